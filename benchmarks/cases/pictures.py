"""Pictures of a fit. Each is checked by tracing the curve that it draws."""

import io
import re
from dataclasses import replace

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from numpy.testing import assert_allclose
from scipy import ndimage

from benchmarks.case import MILLION, Case, Race, as_json, points

_CURVE_COLOURS = "#c8401f", "#ff7f0e"  # ours, and the peer's


def trace_png(image: bytes, colour: str) -> np.ndarray:
    """Places (2, n) along the tallest patch of the colour, across and down. Points may lie over parts of it."""
    is_coloured = np.abs(imread(io.BytesIO(image))[..., :3] - to_rgb(colour)).max(axis=2) < 0.1
    patches, _ = ndimage.label(ndimage.maximum_filter(is_coloured, 15))
    tallest = 1 + np.argmax([rows.stop - rows.start for rows, _ in ndimage.find_objects(patches)])
    return np.array(np.nonzero(is_coloured & (patches == tallest))[::-1], float)


def trace_svg(image: bytes, colour: str) -> np.ndarray:
    """Places (2, n) along the longest path of the colour, across and down."""
    path = max(re.findall(rf'<path d="([^"]*)"[^>]*stroke: {colour}', image.decode()), key=len)
    return np.array(re.findall(r"[-\d.]+", path), float).reshape(-1, 2).T


def picture(kind: str, count: int) -> Race:
    x, y = points(count)

    def check(*images: bytes) -> None:
        for image, colour in zip(images, _CURVE_COLOURS, strict=True):
            across, down = {"png": trace_png, "svg": trace_svg}[kind](image, colour)
            curve = np.polyval(np.polyfit(x, y, 3), np.interp(across, (across.min(), across.max()), (x.min(), x.max())))
            heights = np.interp(-down, (-down.max(), -down.min()), (curve.min(), curve.max()))
            assert_allclose(heights, curve, atol=0.03 * np.ptp(curve), equal_nan=False)

    ours = as_json(f"/v1/fit?format={kind}", points={"x": x, "y": y}, order=3)
    return Race(ours, replace(ours, target=f"/plot?format={kind}"), check)


CASES = [
    Case("PNG, 100 points", "matplotlib", picture, "png", 100),
    Case("PNG, 1M points", "matplotlib", picture, "png", MILLION, memory=True),
    Case("SVG, 20,000 points", "matplotlib", picture, "svg", 20_000),
]
