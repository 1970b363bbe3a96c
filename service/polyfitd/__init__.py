"""Fit polynomials, exactly and fast: `polyfitd.fit(x, y, order=2)`. The `polyfitd` command serves it over HTTP."""

from importlib import import_module
from typing import TYPE_CHECKING

from polyfitd.refusal import Refusal

if TYPE_CHECKING:
    from polyfitd.fitting.fit import Fit
    from polyfitd.fitting.library import fit
    from polyfitd.fitting.questions import evaluate, invert
    from polyfitd.fitting.summary import Summary, summary
    from polyfitd.formats.table.library import fit_batch

__version__ = "0.2.0"
__all__ = ["Fit", "Refusal", "Summary", "evaluate", "fit", "fit_batch", "invert", "summary"]

_HOMES = {
    "Fit": "fitting.fit",
    "fit": "fitting.library",
    "evaluate": "fitting.questions",
    "invert": "fitting.questions",
    "Summary": "fitting.summary",
    "summary": "fitting.summary",
    "fit_batch": "formats.table.library",
}


def __getattr__(name: str) -> object:
    """numpy loads on first use, since the command must set its number of threads before it does."""
    if name not in _HOMES:
        raise AttributeError(f"module 'polyfitd' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"polyfitd.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
