"""Minimise sum((x - xi)² / x_sigma² + (y - f(xi))² / sigma²) over f and every xi, as ISO/TS 28037 clause 7 does.

Each xi is solved for exactly, which leaves Newton's method on the coefficients alone. The covariance is that of the
problem made linear at the xi, where a point has the variance sigma² + (f'(xi) x_sigma)². The design is left with those
weights, so that the statistics are of this problem.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.failure import Unsolvable, for_each
from polyfitd.numerics.kernels.nearest_points import measure_distances
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.solvers.least_squares import least_squares

_TOLERANCE = 1e-12  # on the fall in chi squared that a step promises, as a share of one point's part
_MOST_PASSES = 100
_MOST_GROWTH = 1e4  # of the coefficients: past this the curve is turning into vertical lines
_WIDE = 0.1  # an x_sigma, in half ranges of x, at which there may be several minima
_FEW_POINTS, _STARTS_FOR_FEW, _STARTS_FOR_MANY = 1000, 16, 2
_VALUES_PER_SLICE = 2**16


class ErrorsInX:
    """`x_sigma` (N) is in the units of the design's x."""

    def __init__(self, x_sigma: Array) -> None:
        self._x_sigma = x_sigma
        self._linear: dict[int, Array] = {}

    def minimise(self, solution: Solution) -> None:
        states = solution.system.states
        chosen = np.flatnonzero(states["status"] == Status.OK.value)
        for_each(chosen, lambda s: self._minimise_one(solution, s), states, solution.figures)

    def made_linear(self, one: Solution, series: int) -> Solution:
        """That series as the least-squares problem at its xi, which gives each point's leverage and influence."""
        if (found := self._linear.get(series)) is None:
            return one
        x = one.design.x + found[0] * (one.design.domain.width / 2)
        return replace(one, design=replace(one.design, x=x), residuals=found[1])

    def _minimise_one(self, solution: Solution, series: int) -> None:
        x_sigma = self._x_sigma[solution.design.points_of(series)]
        if not x_sigma.any() or solution.design.terms == 1:
            return
        one = solution.one(series)
        design, system, (low, high) = one.design, one.system, one.design.domain
        unit = 1 / float(design.frame["y_scale"] * design.frame["root_weight_scale"])  # the sigma of weight 1
        points = np.empty((4, len(x_sigma)))
        points[0], points[1] = ((design.x - low) - (high - design.x)) / (high - low), design.y
        points[2], points[3] = (x_sigma * (2 / (high - low))) ** 2, unit**2 / design.weights

        _weigh(design, points[3] + points[2] * (design.frame["height"] / 2) ** 2)
        start = least_squares(design, Summary.of(design), system.subspace, {}).system
        if start.states["status"][0]:
            raise Unsolvable(Status.ILL_CONDITIONED)
        free, terms = start.states["free"][0], design.terms
        directions = np.ascontiguousarray(start.factor[0, :terms, :free].T)
        best = _Problem(points, start.u[0, 0, :terms], directions, design.deadline).solve()

        least_sd = _weigh(design, best.found[2])
        solution.design.frames["root_weight_scale"][series] = design.frame["root_weight_scale"]
        system.summary.sums[:] = Summary.of(design).sums
        inverse = start.inverse[0, :, :free]
        system.inverse[0, :, :free] = inverse @ np.linalg.inv(np.linalg.cholesky(best.information).T) / least_sd
        one.move_to(0, start.z[0, 0] + inverse @ best.move)
        state = system.states[0]
        state["is_least_squares"], state["iterations"] = True, best.passes
        state["weighted_squares"], self._linear[series] = best.chi_squared * least_sd**2, best.found


def _weigh(design: Design, variances: Array) -> float:
    """Give one series the weights of these variances of scaled y. Returns the deviation that has the weight 1."""
    least = float(variances.min())
    if not 0 < least <= (most := float(variances.max())) < math.inf:
        raise OverflowError
    np.divide(least, variances, out=design.weights)
    frame = design.frame
    frame["root_weight_scale"], frame["least_weight"] = 1 / (math.sqrt(least) * frame["y_scale"]), least / most
    return math.sqrt(least)


class _End(NamedTuple):
    """Where a descent stopped. `found` and the inverse covariance `information` are as `measure_distances` gives."""

    chi_squared: float
    is_minimum: bool
    move: Array
    found: Array
    information: Array
    passes: int


@dataclass(slots=True)
class _Problem:
    """The Chebyshev coefficients are start + move @ directions, which keeps the constraints and is well conditioned."""

    points: Array
    start: Array
    directions: Array
    deadline: Deadline

    def solve(self) -> _End:
        (free, terms), count = self.directions.shape, self.points.shape[1]
        best = self._descend(np.zeros(free))
        is_poor = best.chi_squared > count - free + 4 * math.sqrt(2 * count)
        is_wide = self.points[2].max() * (terms - 1) ** 2 > _WIDE**2
        if free and (is_poor or is_wide or not best.is_minimum):
            for move in self._other_starts():
                end = self._descend(move)
                margin = 1e-9 if best.is_minimum or not end.is_minimum else -1e-9
                if end.chi_squared < best.chi_squared * (1 - margin):
                    best = end
        if not best.is_minimum:
            raise Unsolvable(Status.OPTIMUM_NOT_REACHED)
        return best

    def _other_starts(self) -> Iterator[Array]:
        """Seeded fits that each trust a few of the points, with x moved within its error."""
        random, (free, terms), count = np.random.default_rng(0), self.directions.shape, self.points.shape[1]
        t, y, vx, _ = self.points[:, :: count // _FEW_POINTS + 1]
        for turn in range(_STARTS_FOR_FEW if count <= _FEW_POINTS else _STARTS_FOR_MANY):
            basis = chebvander(t + np.sqrt(vx) * random.normal(size=len(t)), terms - 1)
            roots = np.where(random.permutation(len(t)) < free * (1 + turn % 2), 1.0, 0.01)
            rows = basis @ self.directions.T * roots[:, None]
            yield np.linalg.lstsq(rows, (y - basis @ self.start) * roots)[0]

    def _descend(self, move: Array) -> _End:
        count, size = self.points.shape[1], float(np.abs(self.start).sum())
        found, step, allowed, is_settled = np.zeros((3, count)), np.zeros(len(move)), math.inf, False
        limit = _MOST_GROWTH * (size + float(np.abs(self.points[1]).max()))
        end = _End(math.inf, False, move, found, np.empty(0), 0)
        for passes in range(1, _MOST_PASSES + 1):
            chebyshev = self.start + move @ self.directions
            chi_squared, sums = self._measure(chebyshev, found)
            if not chi_squared <= allowed:
                step = step / 4
                move, is_settled = end.move + step, False
                continue
            end = _End(chi_squared, is_settled or not len(move), move, found, sums[1], passes)
            if end.is_minimum or (size := float(np.abs(chebyshev).sum())) > limit or not np.isfinite(sums).all():
                break
            curvatures, axes = np.linalg.eigh(sums[0])
            if not (is_convex := bool(curvatures[0] > 0)):  # Gauss and Newton's step always leads down
                curvatures, axes = np.linalg.eigh(sums[1])
            step = axes @ (sums[2, 0] @ axes / curvatures)
            rounding = (4 * EPSILON * size) ** 2 * float(np.reciprocal(found[2]).sum())
            is_settled = bool(step @ sums[2, 0] <= _TOLERANCE * chi_squared / count + rounding)
            if is_settled and not is_convex:
                break
            move, allowed = move + step, chi_squared * (1 + 1e-11) + 2 * math.sqrt(chi_squared * rounding) + rounding
        return end

    def _measure(self, chebyshev: Array, found: Array) -> tuple[float, Array]:
        free, length, total = len(self.directions), _VALUES_PER_SLICE // len(chebyshev), 0.0
        sums = np.zeros((3, free, free))
        for first in range(0, found.shape[1], length):
            self.deadline.check()
            total += measure_distances(self.points, chebyshev, self.directions, first, first + length, found, sums)
        return total, sums
