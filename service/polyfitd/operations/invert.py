"""/v1/invert: the x that gives each y, with a Wald interval."""

import math
from typing import Any

import numpy as np

from polyfitd.numerics import roots
from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.operations.budget import Budget
from polyfitd.operations.polynomial import Polynomial
from polyfitd.refusal import invalid
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, Invert, InvertRequest
from polyfitd.schemas.replies import InvertReply, LazyList, Notice

_MARGIN = 0.1  # of the domain, on each side


def invert(request: InvertRequest, budget: Budget) -> InvertReply:
    reserve_inversion(request, budget)
    polynomial = Polynomial.of(request)
    budget.expect_work(inversion_work(request, len(polynomial.series.coefficients) - 1))
    return answer_inversion(polynomial, request, DEFAULT_CONFIDENCE, budget, "")


def reserve_inversion(question: Invert, budget: Budget) -> None:
    budget.reserve(samples=len(question.y))


def inversion_work(question: Invert, order: int) -> float:
    return order * (3e-4 * order + 2e-6 * len(question.y))


def answer_inversion(
    polynomial: Polynomial, question: Invert, confidence: float, budget: Budget, place: str
) -> InvertReply:
    axis, domain, sizes = polynomial.axis, polynomial.domain, np.abs(polynomial.series.coefficients)
    if not sizes[1:].sum() > (4 * EPSILON * sizes[0] if domain else 0):
        raise invalid(
            place or ("/model" if domain else "/coefficients"),
            "A constant has no inverse. Use a polynomial that varies with x.",
        )
    default = (-math.inf, math.inf)
    if domain:
        default = (domain.low - _MARGIN * domain.width, domain.high + _MARGIN * domain.width)
    x_range = axis.range(question.x_min, question.x_max, default, place)

    found = roots.solve(
        polynomial.series, question.y, x_range, budget.deadline, lambda count: budget.check_reply(3 * count)
    )
    budget.reserve(reply_values=3 * len(found.x))
    margins = _margins(polynomial, found, question, question.confidence or confidence, budget)
    x, starts = axis.positions(found.x), np.searchsorted(found.owners, np.arange(len(question.y) + 1))

    def build(span: slice) -> list[Any]:
        bounds = starts[span.start : span.stop + 1]
        part = slice(bounds[0], bounds[-1])
        low, high = (axis.optional_positions(found.x[part] + sign * margins[part]).tolist() for sign in (-1, 1))
        flat = [{"x": a, "low": b, "high": c} for a, b, c in zip(x[part].tolist(), low, high, strict=True)]
        edges = (bounds - bounds[0]).tolist()
        return [flat[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]

    warnings = polynomial.extrapolation(found.x, "Some solutions are")
    if len(unsolved := np.flatnonzero(np.diff(starts) == 0)):
        where = f" from {axis.text(x_range[0])} to {axis.text(x_range[1])}" if math.isfinite(sum(x_range)) else ""
        message = (
            f"No x{where} gives y = {question.y[unsolved[0]]}"
            + f", nor {len(unsolved) - 1:,} more" * (len(unsolved) > 1)
            + "."
        )
        message += " To look further, set `x_min` and `x_max`." * bool(where)
        warnings.append(Notice(code="no_solution", message=message))
    return InvertReply(solutions=LazyList(len(question.y), build), warnings=warnings)


def _margins(polynomial: Polynomial, found: roots.Roots, question: Invert, confidence: float, budget: Budget) -> Array:
    """quantile * sqrt(curve error² + measurement error²) / |slope|, or NaN."""
    new_errors = polynomial.measurement_errors(question)
    if new_errors is None or polynomial.spread is None or polynomial.domain is None:
        return np.full(len(found.x), np.nan)
    curve_errors = polynomial.spread.curve_errors(found.x, polynomial.domain, budget.deadline)
    errors = np.hypot(curve_errors, new_errors if isinstance(new_errors, float) else new_errors[found.owners])
    slopes = np.abs(polynomial.series.derivative(1).values(found.x, budget.deadline))
    margins = polynomial.spread.quantile(confidence) * errors / slopes
    return np.where(found.tangent | ~np.isfinite(margins), np.nan, margins)
