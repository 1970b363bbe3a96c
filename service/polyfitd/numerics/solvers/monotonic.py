"""Least squares with a slope of one sign over the whole domain, by the exchange method.

Find where the slope is most wrong, require the right sign around there, and repeat.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.failure import Unsolvable
from polyfitd.numerics.kernels.inequalities import meet_inequalities
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.constraints import UNCONSTRAINED
from polyfitd.numerics.linear.solution import Solution

_TOLERANCE = 1e-13  # on the wrong slope, relative to the size of the curve's slope
_ACCEPTED = 1e-9
_MOST_WRONG = 1e-6  # relative to the size of the least-squares slope
_MOST_ROUNDS = 200
_AROUND = np.linspace(-2, 2, 65)  # new places around a dip, in distances to the nearest place so far


@dataclass(frozen=True, slots=True)
class Monotonic:
    sign: float  # 1 for increasing, -1 for decreasing

    def minimise(self, solution: Solution) -> None:
        solution.for_each(self._minimise_one)

    def _minimise_one(self, one: Solution) -> None:
        terms = one.design.terms
        to_slope = self.sign * _derivative(terms)
        slope = to_slope[:, 1:] @ (one.model[0, 1:terms] / one.design.frame["y_scale"])
        if _lowest_slopes(slope)[1].min() >= -8 * EPSILON * np.abs(slope).sum():
            return
        z, (found, steps) = np.zeros(one.model.shape[1]), _exchange(one, to_slope)
        z[: len(found)] = found
        if one.system.subspace is UNCONSTRAINED:  # T_1 has a constant slope, which lifts the last of the error
            z[1] -= self.sign * min(0.0, _lowest_slopes(to_slope @ z[:terms])[1].min())
        one.move_to(0, z)
        one.system.states["iterations"] = steps


def _exchange(one: Solution, to_slope: Array) -> tuple[Array, int]:
    """The best z whose slope, to_slope @ c, is nowhere negative, and the number of constraints imposed."""
    system, frame, terms = one.system, one.design.frame, one.design.terms
    offset, directions = (part[:terms] for part in system.plain_directions())
    free, steps, is_feasible = directions.shape[1], 0, True
    z, inverse = system.z[0, 0, :free].copy(), system.inverse[0, :free, :free].copy()
    active, multipliers = np.full(free + 1, -1), np.zeros(free + 1)
    places, rows, bounds = np.empty(0), np.empty((0, free)), np.empty(0)
    term_sizes, fresh = np.abs(to_slope).sum(axis=0), np.cos(np.linspace(0, np.pi, 16 * terms + 1))
    for round_number in range(_MOST_ROUNDS + 1):
        one.design.deadline.check()
        slope = to_slope @ (offset + directions @ z)
        minima, values = _lowest_slopes(slope)
        lowest, size = values.min(), np.abs(slope).sum() + frame["height"]
        cancelling = term_sizes @ (np.abs(offset) + np.abs(directions) @ np.abs(z))
        allowed = _TOLERANCE * size + 4 * EPSILON * cancelling + EPSILON**2 * frame["y_size"]
        if not round_number:
            most_wrong = _MOST_WRONG * size + 2 * allowed
        if lowest >= -allowed or not is_feasible or round_number == _MOST_ROUNDS:
            break
        dips = minima[values < -allowed, None]
        if round_number:
            fresh = dips + np.abs(places - dips).min(axis=1, keepdims=True) * _AROUND
            fresh = fresh[np.abs(fresh) <= 1]
        else:
            fresh = np.append(fresh, dips)
        slopes = _basis(fresh, terms - 1) @ to_slope
        new_rows = slopes @ directions
        new_rows[np.abs(new_rows).sum(axis=1) <= 64 * EPSILON * np.abs(slopes).sum(axis=1)] = 0.0  # held already
        places, rows = np.concatenate((places, fresh)), np.concatenate((rows, new_rows))
        bounds, slack = np.concatenate((bounds, -slopes @ offset)), max(allowed / 2, -lowest / 1e4)
        imposed, is_feasible = meet_inequalities(rows, rows @ inverse, bounds, inverse, slack, z, active, multipliers)
        steps += imposed
    # Constraints that cannot be met drive the curve to a size beside which any wrong slope would pass for rounding.
    has_blown_up = EPSILON * size - min(lowest, 0.0) > most_wrong and allowed > most_wrong
    if has_blown_up or not lowest >= -min(_ACCEPTED * size + 2 * allowed, most_wrong):
        constraints = system.subspace.constraints_of(0)
        names = ["`through`"] * bool(constraints.through) + ["`fixed`"] * any(constraints.fixed.values())
        if names and (has_blown_up or not is_feasible):
            raise Unsolvable(Status.NO_MONOTONIC_FIT, " and ".join(names))
        raise Unsolvable(Status.MONOTONIC_ILL_CONDITIONED)
    return np.where(np.abs(z) <= _TOLERANCE * size / system.states["condition"][0], 0.0, z), steps


@cache
def _derivative(terms: int) -> Array:
    """The matrix that differentiates a Chebyshev series."""
    return np.asarray(chebyshev.chebder(np.eye(terms)), float)


def _basis(places: Array, terms: int) -> Array:
    """(places, terms), by T_k(cos a) = cos(k a)."""
    return np.cos(np.arccos(places)[:, None] * np.arange(terms))


def _lowest_slopes(slope: Array) -> tuple[Array, Array]:
    """Places in [-1, 1] among which are all the minima of a Chebyshev series, and its values there."""
    curvature, places = _derivative(len(slope)) @ slope, [-1.0, 1.0]
    sizes = np.abs(curvature)
    if degree := np.flatnonzero(sizes > 1e-14 * sizes.max()).max(initial=0):
        roots = np.linalg.eigvals(chebyshev.chebcompanion(curvature[: degree + 1])[::-1, ::-1]).tolist()
        places += [root.real for root in roots if abs(root.real) < 1 and abs(root.imag) < 1e-3]
    return np.array(places), _basis(np.array(places), len(slope)) @ slope
