"""Derivatives and integrals of S curves in the caller's units, with their standard errors.

`columns` are the independent ways in which a polynomial can be off (`Spreads.columns`). The standard error of an
answer is the root sum of squares of what each does to it, to first order.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axes
from polyfitd.fitting.transforms import forward, inverse, inverse_slope
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.series import OUTSIDE, OVERFLOW
from polyfitd.numerics.polynomial import taylor
from polyfitd.numerics.polynomial.quadrature import integrate
from polyfitd.numerics.polynomial.roots import turning_points
from polyfitd.numerics.polynomial.series import Series
from polyfitd.refusal import invalid
from polyfitd.schemas.evaluation import Evaluate
from polyfitd.schemas.transform import TransformName

MOST_DERIVATIVES = 170  # the last factorial in float64
_AT_A_TIME = 512  # answers; bounds the memory
_LN_10 = math.log(10)


def answer(
    series: Series,
    columns: list[Series],
    axes: Axes,
    question: Evaluate,
    x: Array,
    flags: Indices,
    deadline: Deadline,
    place: str,
) -> tuple[Array, Array]:
    """The answers (S, k) at transformed x, and their standard errors if there are `columns`."""
    start, order = question.integral_from, question.derivative
    x_from = None if start is None else axes.one_x_in(start, place + "/integral_from")
    if not (axes.x_transform or axes.y_transform):

        def of(each: Series, flags: Indices) -> Array:
            if x_from is None:
                return each.values(x, order, flags, deadline)
            return each.integrals(x_from, x, flags, deadline)

        y = of(series, flags)
        return y, reduce(np.hypot, (of(column, flags.copy()) for column in columns), np.zeros(y.shape))

    if order > MOST_DERIVATIVES:
        raise invalid(place + "/derivative", f"With a `transform`, `derivative` is at most {MOST_DERIVATIVES}.")
    noticed, shape = np.zeros_like(flags), (len(flags), x.shape[1])
    for inner in (x,) if x_from is None else (x, x_from):
        series.values(inner, 0, noticed, deadline)
    ends = np.broadcast_to(axes.x_numbers(question.x, ""), shape).ravel()
    if isinstance(start, float) and axes.x_transform and len(ends):
        for end in ends.min().item(), ends.max().item():
            axes.require_one_side(start, end, place + "/integral_from")
        x_from = np.array([[start]])
    starts = None if x_from is None else np.broadcast_to(x_from, shape).ravel()
    out = np.empty((2, len(ends)))
    for first in range(0, len(ends), _AT_A_TIME):
        chosen = np.arange(first, min(len(ends), first + _AT_A_TIME))
        curves = [each.rows(chosen // shape[1]) for each in (series, *columns)]
        with np.errstate(all="ignore"):
            if starts is None:
                found = _derivatives(curves, axes, ends[chosen], order, deadline)
            else:
                found = _integrals(curves, axes, starts[chosen], ends[chosen], deadline)
            out[:, chosen] = found[0] + 0.0, np.hypot.reduce(found[1:], initial=0.0)
    y, errors = np.where(np.isfinite(out), out, math.nan).reshape(2, *shape)
    flags |= noticed & OUTSIDE | OVERFLOW * np.isnan(y).any(axis=1)
    return y, errors


def _derivatives(curves: list[Series], axes: Axes, x: Array, order: int, deadline: Deadline) -> Array:
    """Of the curve, and of what each column adds to it. Row i of each is asked at x[i]."""
    unit = x if axes.x_transform else np.diff(curves[0].domains)[:, 0]  # the series are in h, at x + unit * h
    inner = _transformed_x(axes.x_transform, x, unit, order)
    fitted = taylor.chebyshev(curves[0], inner, deadline)
    match axes.y_transform:
        case "log" | "log10":
            rate = _LN_10 if axes.y_transform == "log10" else 1.0
            slope = rate * (y := taylor.exponential(rate * fitted))
        case "reciprocal":
            slope = -taylor.product(y := taylor.reciprocal(fitted), y)
        case "sqrt":
            y, slope = taylor.product(fitted, fitted), 2 * fitted
        case None:
            y, slope = fitted, np.eye(order + 1, 1)
    changes = [(slope[::-1] * taylor.chebyshev(column, inner, deadline)).sum(axis=0) for column in curves[1:]]
    found = np.array([y[-1], *changes])
    for k in range(1, order + 1):
        found *= k / unit
    return found


def _transformed_x(name: TransformName | None, x: Array, unit: Array, order: int) -> Array:
    value, k = forward(name, x), np.arange(1.0, order + 1)[:, None]
    match name:
        case "log" | "log10":
            rest = -((-1) ** k) / k * np.full(len(x), 1 / _LN_10 if name == "log10" else 1)
        case "reciprocal":
            rest = (-1) ** k * value
        case "sqrt":
            rest = np.cumprod((1.5 - k) / k, axis=0) * value
        case None:
            rest = (k == 1) * unit
    return np.vstack((value, rest))


def _integrals(curves: list[Series], axes: Axes, starts: Array, ends: Array, deadline: Deadline) -> Array:
    """Like `_derivatives`. Each stretch is cut where the curve turns, so that no peak or pole hides between nodes."""
    series, x_name, y_name = curves[0], axes.x_transform, axes.y_transform
    low, high = np.minimum(starts, ends)[:, None], np.maximum(starts, ends)[:, None]
    turns = inverse(x_name, turning_points(series, np.sort(forward(x_name, np.hstack((low, high)))), deadline))
    cuts = np.sort(np.hstack((low, np.fmin(np.maximum(turns, low), high), high)))
    has_pole = np.zeros(len(cuts), bool)
    if y_name == "reciprocal":
        heights = series.at(forward(x_name, cuts), deadline)
        has_pole |= ~((heights > 0).all(axis=1) | (heights < 0).all(axis=1))
        cuts[has_pole] = low[has_pole]
    # Counting x from the domain's start keeps the nodes' digits where x is far from 0.
    shifts = np.zeros(len(cuts)) if x_name else series.domains[:, 0]
    curves = [Series(each.coefficients, each.domains - shifts[:, None]) for each in curves]

    def integrand(column: Series | None) -> Callable[[Indices, Array, Array], Array]:
        def at(rows: Indices, bases: Array, offsets: Array) -> Array:
            x = forward(x_name, (bases - shifts[rows])[:, None] + offsets)
            fitted = curves[0].rows(rows).at(x, deadline)
            if column is None:
                return inverse(y_name, fitted)
            return inverse_slope(y_name, fitted) * column.rows(rows).at(x, deadline)

        return at

    found = np.array([integrate(integrand(column), cuts, bool(x_name)) for column in (None, *curves[1:])])
    return np.where(has_pole, math.nan, found * np.sign(ends - starts))
