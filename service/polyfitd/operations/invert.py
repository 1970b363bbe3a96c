"""/v1/invert: the x that gives each y, with its interval."""

import math
from collections.abc import Callable

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.polynomial import roots
from polyfitd.numerics.polynomial.series import ChebyshevSeries
from polyfitd.operations.polynomial import Polynomial
from polyfitd.refusal import invalid
from polyfitd.schemas.answers import InvertReply, Notice, Solutions
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, Invert, InvertRequest

_MARGIN = 0.1  # of the domain, on each side


def invert(request: InvertRequest, deadline: Deadline, add_solutions: Callable[[int], None]) -> InvertReply:
    return answer_inversion(Polynomial.of(request), request, DEFAULT_CONFIDENCE, deadline, add_solutions, "")


def answer_inversion(
    polynomial: Polynomial,
    question: Invert,
    confidence: float,
    deadline: Deadline,
    add_solutions: Callable[[int], None],
    place: str,
) -> InvertReply:
    axis, domain, sizes = polynomial.axis, polynomial.domain, np.abs(polynomial.series.coefficients)
    if not sizes[1:].sum() > (4 * EPSILON * sizes[0] if domain else 0):
        if not place:
            raise invalid(
                "/model" if domain else "/coefficients",
                "A constant has no inverse. Use a polynomial that varies with x.",
            )
        none = np.empty(0)
        notice = Notice(code="no_solution", message="The fit is a constant, so no y picks out an x.")
        return InvertReply(
            solutions=Solutions(len(question.y), np.arange(0), none, none, none, none), warnings=[notice]
        )
    default = (-math.inf, math.inf)
    if domain:
        default = (domain.low - _MARGIN * domain.width, domain.high + _MARGIN * domain.width)
    x_range = axis.range(question.x_min, question.x_max, default, place)

    found = roots.solve(polynomial.series, question.y, x_range, deadline, add_solutions)
    errors, ends, warnings = _intervals(polynomial, found, question, question.confidence or confidence, deadline)
    low, high = map(axis.optional_positions, ends)
    if not warnings and not (np.isfinite(low).all() and np.isfinite(high).all()):
        message = (
            "The points do not bound some x at this confidence, as the slope there may be zero; that side of its "
            "interval is null. Add points or replicates, or lower the order."
        )
        warnings.append(Notice(code="unbounded_interval", message=message))
    solutions = Solutions(len(question.y), found.owners, axis.positions(found.x), low, high, errors)

    warnings += polynomial.extrapolation(found.x, "Some solutions are")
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


def _intervals(
    polynomial: Polynomial, found: roots.Roots, question: Invert, confidence: float, deadline: Deadline
) -> tuple[Array, Array, list[Notice]]:
    """The standard errors, the ends (2, solutions) of the intervals, and why they are NaN if they are."""
    series, spread, x = polynomial.series, polynomial.spread, found.x
    new_errors = polynomial.measurement_errors(question)
    if new_errors is None or spread is None or not isinstance(series, ChebyshevSeries):
        notices = polynomial.why_no_intervals(question) if len(x) else []
        return np.full(len(x), np.nan), np.full((2, len(x)), np.nan), notices
    new_errors = np.broadcast_to(new_errors, len(question.y))[found.owners]
    errors = np.hypot(spread.curve_errors(x, series.domain, deadline), new_errors)
    errors /= np.abs(series.derivative(1).values(x, deadline))
    errors[found.tangent | ~np.isfinite(errors)] = np.nan
    if question.interval == "wald":
        return errors, x + np.outer((-1, 1), spread.quantile(confidence) * errors), []
    return errors, spread.exact_intervals(series, x, question.y[found.owners], new_errors, confidence, deadline), []
