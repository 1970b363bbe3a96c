"""Loading matplotlib so that nobody's settings for it can break or change a picture."""

import os
from contextlib import ExitStack, chdir
from importlib.util import find_spec
from pathlib import Path


def load_matplotlib() -> None:
    """Its import fails on an unknown MPLBACKEND or an unreadable matplotlibrc, so it is shown only its own file."""
    spec = find_spec("matplotlib")
    origin = spec.origin if spec else None
    assert origin, "matplotlib is not installed"
    own_settings = Path(origin).with_name("mpl-data")
    with ExitStack() as undo:
        for name, value in ("MPLBACKEND", ""), ("MATPLOTLIBRC", str(own_settings)):
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            else:
                undo.callback(os.environ.pop, name)
            os.environ[name] = value
        if os.path.exists("matplotlibrc"):  # the working folder outranks every variable
            undo.enter_context(chdir(own_settings))
        import matplotlib

    matplotlib.rcdefaults()  # a program that embeds this one may have imported it earlier
    matplotlib.rcParams.update(
        {
            "text.parse_math": False,  # a $ in a column name is a dollar
            "text.hinting": "no_hinting",  # hinting glyphs takes a sixth of a small picture's time
            "svg.fonttype": "none",
            "svg.hashsalt": "polyfitd",  # the same request gives the same bytes
            "axes.formatter.limits": (-4, 6),
        }
    )
