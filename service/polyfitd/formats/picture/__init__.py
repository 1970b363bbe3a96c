"""A fit or generated points as PNG or SVG."""

from polyfitd.formats.picture.startup import load_matplotlib

load_matplotlib()

from polyfitd.formats.picture.charts import fit_picture, generated_picture  # noqa: E402

__all__ = ["fit_picture", "generated_picture"]
