"""/v1/invert: the x that gives each y, with a Wald interval."""

import math

import numpy as np

from polyfitd.numerics import roots
from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.operations.budget import Budget
from polyfitd.operations.polynomial import Polynomial
from polyfitd.refusal import invalid
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, Invert, InvertRequest
from polyfitd.schemas.replies import InvertReply, Notice, Solutions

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
        polynomial.series, question.y, x_range, budget.deadline, lambda count: budget.check_reply(4 * count)
    )
    budget.reserve(reply_values=4 * len(found.x))
    errors = _standard_errors(polynomial, found, question, budget)
    margins = errors * (polynomial.spread.quantile(question.confidence or confidence) if polynomial.spread else 0)
    low, high = (axis.optional_positions(found.x + sign * margins) for sign in (-1, 1))
    solutions = Solutions(len(question.y), found.owners, axis.positions(found.x), low, high, errors)

    warnings = polynomial.extrapolation(found.x, "Some solutions are")
    if len(unsolved := np.flatnonzero(np.bincount(found.owners, minlength=len(question.y)) == 0)):
        where = f" from {axis.text(x_range[0])} to {axis.text(x_range[1])}" if math.isfinite(sum(x_range)) else ""
        message = (
            f"No x{where} gives y = {question.y[unsolved[0]]}"
            + f", nor {len(unsolved) - 1:,} more" * (len(unsolved) > 1)
            + "."
        )
        message += " To look further, set `x_min` and `x_max`." * bool(where)
        warnings.append(Notice(code="no_solution", message=message))
    return InvertReply(solutions=solutions, warnings=warnings)


def _standard_errors(polynomial: Polynomial, found: roots.Roots, question: Invert, budget: Budget) -> Array:
    """sqrt(curve error² + measurement error²) / |slope|, or NaN."""
    new_errors = polynomial.measurement_errors(question)
    if new_errors is None or polynomial.spread is None or polynomial.domain is None:
        return np.full(len(found.x), np.nan)
    curve_errors = polynomial.spread.curve_errors(found.x, polynomial.domain, budget.deadline)
    errors = np.hypot(curve_errors, new_errors if isinstance(new_errors, float) else new_errors[found.owners])
    slopes = np.abs(polynomial.series.derivative(1).values(found.x, budget.deadline))
    errors /= slopes
    return np.where(found.tangent | ~np.isfinite(errors), np.nan, errors)
