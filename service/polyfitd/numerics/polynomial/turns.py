"""Where S Chebyshev series turn: the roots of the slope across which it changes sign by more than rounding."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import EPSILON, Array, Mask
from polyfitd.numerics.polynomial.bands import Spreads
from polyfitd.numerics.polynomial.roots import Roots, solve
from polyfitd.numerics.polynomial.series import Series

_ZERO = np.zeros(1)
_PROBES = np.array([0.13, 0.5, 0.87])  # shares of a stretch; the slope may be all but 0 at any one of them
_STANDARD_ERRORS_OF_ROUNDING = 6


class Turns(NamedTuple):
    """One entry per turn. The owner of a root is its series."""

    roots: Roots
    is_peak: Mask
    is_zero: Mask  # of the series itself, where only its square turns
    ends: Array  # (3, turns): the low end, high end and standard error of x; NaN where there is none


def find_turns(
    series: Series,
    spreads: Spreads,
    ranges: Array,
    rounding_shares: Array,
    is_squared: bool,
    confidence: float,
    deadline: Deadline,
) -> Turns:
    """Strictly inside `ranges` (S, 2). `rounding_shares` (S) says how much of each spread is only the rounding of y.

    An interval is the stretch over which the confidence band of the slope holds 0: Fieller's, for a parabola.
    """
    units = np.ldexp(0.5, np.frexp(np.abs(series.coefficients).max(axis=1))[1])[:, None]  # so that none overflows
    scaled, factors = series.coefficients / units, spreads.factors / units[:, :, None]
    roundings = EPSILON * np.abs(scaled).sum(axis=1)

    def sign_changes(coefficients: Array, factors: Array) -> tuple[NDArray[Any], ...]:
        own = Series(coefficients, series.domains), Spreads(factors, spreads.residual_sds, spreads.dofs)
        return _sign_changes(*own, ranges, roundings, rounding_shares, confidence, deadline)

    found = sign_changes(_differentiated(scaled), _differentiated(factors))
    count = len(found[0])
    if is_squared:
        found = tuple(np.concatenate(pair, axis=-1) for pair in zip(found, sign_changes(scaled, factors), strict=True))
    owners, x, tangent, is_falling, ends = found
    return Turns(Roots(owners, x, tangent), is_falling, np.arange(len(x)) >= count, ends)


def _sign_changes(
    slopes: Series,
    spreads: Spreads,
    ranges: Array,
    roundings: Array,
    rounding_shares: Array,
    confidence: float,
    deadline: Deadline,
) -> tuple[NDArray[Any], ...]:
    """The three columns of the roots, whether the sign falls at each, and their ends."""
    count, flags = len(ranges), np.zeros(len(ranges), np.int64)
    roots = solve(slopes, _ZERO, ranges, flags, deadline)

    firsts = roots.owners.searchsorted(np.arange(count + 1))
    edges = ranges[:, 1:].repeat(np.diff(firsts).max(initial=0) + 2, axis=1)
    edges[:, 0], edges[roots.owners, 1 + np.arange(len(roots.x)) - firsts[roots.owners]] = ranges[:, 0], roots.x
    noise = np.nan_to_num(rounding_shares[:, None, None] * spreads.factors)
    signs = _slope_signs(slopes, edges, roundings, noise)

    owners, stretches = np.nonzero(signs)
    sides = signs[owners, stretches]
    before = np.flatnonzero((owners[1:] == owners[:-1]) & (sides[1:] != sides[:-1]))
    first, last = stretches[before], stretches[before + 1] - 1  # a flat top has several roots; take the middle one
    chosen = firsts[owners[before]] + (first + last) // 2
    roots = Roots(owners[before], roots.x[chosen], roots.tangent[chosen] | (first < last))
    ends = spreads.intervals(slopes, _ZERO, roots, (np.zeros(count), _ZERO[None]), confidence, True, flags, deadline)
    return *roots, sides[before] > 0, ends


def _differentiated(coefficients: Array) -> Array:
    """Along axis 1, which keeps its length."""
    slopes = np.zeros(coefficients.shape)
    slopes[:, :-1] = chebyshev.chebder(coefficients, axis=1)  # of a constant, one zero, which fills nothing
    return slopes


def _slope_signs(slopes: Series, edges: Array, roundings: Array, noise: Array) -> Array:
    """Between each two of `edges` (S, k): 1 or -1, or 0 where the slope is lost in rounding.

    `roundings` (S) is that of any one coefficient of the curve, and `noise` a factor of the slope's covariance.
    """
    low, high, terms = slopes.domains[:, :1], slopes.domains[:, 1:], slopes.coefficients.shape[1]
    edges = ((edges - low) - (high - edges)) / (high - low)
    widths, strongest = np.diff(edges), np.zeros((len(edges), edges.shape[1] - 1))
    degrees = np.arange(terms) * (np.arange(terms) <= _last_nonzero(slopes.coefficients)[:, None] + 1)
    for share in _PROBES:
        t = edges[:, :-1] + share * widths
        basis = chebyshev.chebvander(t, terms - 1)
        # The slope of T_k is at most k², and at most k / sqrt(1 - t²).
        steepest = np.fmin((degrees**2).sum(axis=1)[:, None], degrees.sum(axis=1)[:, None] / np.sqrt(1 - t * t))
        doubt = roundings[:, None] * steepest + _STANDARD_ERRORS_OF_ROUNDING * np.linalg.norm(basis @ noise, axis=2)
        strengths = np.einsum("skj,sj->sk", basis, slopes.coefficients) / doubt
        strongest = np.where(np.abs(strengths) > np.abs(strongest), strengths, strongest)
    return np.where((np.abs(strongest) > 1) & (widths > 0), np.sign(strongest), 0.0)


def _last_nonzero(rows: Array) -> Array:
    """So that the zeros which pad a row change nothing."""
    last: Array = ((rows != 0) * np.arange(rows.shape[1])).max(axis=1)
    return last
