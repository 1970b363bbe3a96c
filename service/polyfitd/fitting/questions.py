"""The library's `evaluate` and `invert`, and a caller's arguments as the questions that a request would hold."""

from collections.abc import Mapping
from datetime import date
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from polyfitd.deadline import Deadline
from polyfitd.fitting.polynomial import Polynomial
from polyfitd.schemas.answers import EvaluateReply, InvertReply
from polyfitd.schemas.base import Schema
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, EvaluateRequest, InvertRequest
from polyfitd.schemas.keywords import validate_keywords

_Question = TypeVar("_Question", bound=Schema)
_COLUMNS = ("x", "y", "weights", "sigma")
_ONE_VALUE = (float, int, str, date, np.generic)


def evaluate(model: Mapping[str, Any], x: ArrayLike, **options: Any) -> EvaluateReply:
    """Values, derivatives, integrals or bands of a stored `model`. The options are those of /v1/evaluate."""
    request = question(EvaluateRequest, {"model": model, "x": x, **options})
    return Polynomial.of(request).evaluate(request, DEFAULT_CONFIDENCE, Deadline())


def invert(model: Mapping[str, Any], y: ArrayLike, **options: Any) -> InvertReply:
    """Every x at which a stored `model` gives each y, with its interval. The options are those of /v1/invert."""
    request = question(InvertRequest, {"model": model, "y": y, **options})
    return Polynomial.of(request).invert(request, DEFAULT_CONFIDENCE, Deadline())


def question(kind: type[_Question], arguments: Mapping[str, Any]) -> _Question:
    """Validate as a request is. A column may be a list, an array, a series or one value."""
    columns = {name: [value] for name in _COLUMNS if isinstance(value := arguments.get(name), _ONE_VALUE)}
    return validate_keywords(kind, {**arguments, **columns})
