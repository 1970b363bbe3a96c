"""The mean losses, their gradients, and how far a point is from the optimum."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polyfitd.numerics.arrays import EPSILON, Array, spans
from polyfitd.numerics.kernels.loss_slopes import add_loss_slopes
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.reflections import factorise
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.solvers.descent.coordinates import Coordinates

Batch = tuple[Array, Array, Array]  # x, y and weights

_MOST_BLUR = 1e-6  # of the spread of y: rounding excuses no more than this
_POINTS_PER_CALL = 2**17  # between two looks at the clock


class Point(NamedTuple):
    """`height` grows as a square far from the optimum, and steepness * gradient points up it."""

    v: Array
    mean_loss: float
    typical_residual: float
    distance: float  # from the optimum; it only ever decides when to stop
    gradient: Array  # of the mean loss, with any penalty
    height: float
    steepness: float


class Objective(ABC):
    """The weights of `design` are those of this loss. `curvature` is the Hessian of its squared counterpart."""

    is_squared: bool
    stop_within: float  # of a point's distance: where a run stops early
    converged_within: float

    def __init__(self, design: Design, summary: Summary, coordinates: Coordinates) -> None:
        self.design, self.coordinates, self.total_weight = design, coordinates, float(summary.sums[0, 0, 0])
        terms = design.terms
        self.to_chebyshev, self._offset = coordinates.directions[:terms], coordinates.offset[:terms]
        self._to_penalty, self._penalty_offset = coordinates.directions[terms:], coordinates.offset[terms:]
        self._root, self._target = _small_problem(design, summary)
        self._matrix: Array = np.concatenate((self._root @ self.to_chebyshev, self._to_penalty))
        self.curvature = self._matrix.T @ self._matrix / self.total_weight
        about_mean = design.root_weighted(design.y - summary.sums[0, 0, 2 * terms] / self.total_weight)
        self._spread = _norm(about_mean) / math.sqrt(self.total_weight) if design.frame["height"] else 0.0

    @abstractmethod
    def visit(self, v: Array) -> Point: ...

    def batch_gradient(self, v: Array, batch: Batch) -> Array:
        gradient: Array = self._pass_over(batch, v)[1] * (len(self.design.x) / len(batch[0]))
        if len(self._to_penalty):
            gradient += (self._to_penalty.dot(v) + self._penalty_offset).dot(self._to_penalty) / self.total_weight
        return gradient

    def batches(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        """One epoch."""
        points = self.design.subset(random.permutation(len(self.design.x)))
        for span in spans(len(points.x), points.deadline, size):
            yield points.x[span], points.y[span], points.weights[span]

    def squared_lengths(self, factor: Array) -> Array:
        """Of each point's row of the basis, times `factor` (T, any)."""
        lengths = np.empty(len(self.design.x))
        for span, rows in self.design.blocks():
            image = factor.T @ rows
            np.einsum("ij,ij->j", image, image, out=lengths[span])
        return lengths

    def _pass_over(self, batch: Batch, v: Array) -> tuple[float, Array]:
        """The share of these points in the mean absolute loss, if that is the loss, and in the gradient."""
        (x, y, weights), frames, total = batch, self.design.frames, 0.0
        chebyshev, sums = self.to_chebyshev.dot(v) + self._offset, np.zeros(len(self._offset))
        for span in spans(len(x), self.design.deadline, _POINTS_PER_CALL):
            total += add_loss_slopes(x[span], y[span], weights[span], frames, chebyshev, self.is_squared, sums)
        return total / self.total_weight, sums.dot(self.to_chebyshev) / -self.total_weight


class SquaredLoss(Objective):
    """With all the points in each step, it needs only their sums. `optimum` is the least-squares fit."""

    is_squared = True

    def __init__(self, optimum: Solution, coordinates: Coordinates, tolerance: float | None) -> None:
        design, system, terms = optimum.design, optimum.system, optimum.design.terms
        super().__init__(design, system.summary, coordinates)
        self._start_misfit = np.concatenate((self._root @ self._offset - self._target, self._penalty_offset))
        self._to_gradient = self._matrix / self.total_weight
        best = system.u[0, 0]
        self._least_misfit = np.concatenate((self._root @ best[:terms] - self._target, best[terms:]))
        explainable = _norm(self._least_misfit[:terms]) ** 2
        self._unexplained = max(0.0, float(system.states["weighted_squares"][0]) - explainable)
        # By Cauchy-Schwarz, no fitted value is further off than this many times the distance between misfits.
        self._reach = math.sqrt(self._largest_variance(system.factor[0]))
        floor = self._reach * math.sqrt(self.total_weight) * 8 * EPSILON * float(design.frame["y_size"])
        # The gradient comes from a float64 factor, whose own optimum is a little off where x is very uneven.
        blur = _norm(self._least_misfit) if len(self._least_misfit) == len(coordinates.indices) else 0.0
        if not blur and len(coordinates.indices):
            directions = system.plain_directions()[1]
            basis = np.linalg.qr(np.concatenate((self._root @ directions[:terms], directions[terms:])))[0]
            blur = _norm(self._least_misfit @ basis)
        blur += EPSILON * _norm(np.abs(self._root) @ np.abs(best[:terms]))
        floor = max(floor, min(2 * self._reach * blur, _MOST_BLUR * self._spread))
        self.converged_within = self.stop_within = max((tolerance or 1e-9) * self._spread, floor)

    def _largest_variance(self, factor: Array) -> float:
        """Of any point's fitted value. Unless x has gaps it is at an end, which a grid over the domain shows."""
        angles = np.arange(8 * len(factor) + 1) * (np.pi / (8 * len(factor)))
        on_grid = np.square(np.cos(angles[:, None] * np.arange(len(factor))) @ factor).sum(axis=1)
        return float((on_grid if on_grid.argmax() in (0, len(angles) - 1) else self.squared_lengths(factor)).max())

    def visit(self, v: Array) -> Point:
        misfit = self._matrix.dot(v) + self._start_misfit
        squares = with_penalty = float(misfit.dot(misfit))
        if len(self._to_penalty):
            squares = _norm(misfit[: len(self._target)]) ** 2
        mean_square = (squares + self._unexplained) / self.total_weight
        distance, gradient = self._reach * _norm(misfit - self._least_misfit), misfit.dot(self._to_gradient)
        return Point(v, mean_square / 2, math.sqrt(mean_square), distance, gradient, with_penalty, 1.0)


class AbsoluteLoss(Objective):
    """`optimum` is the fit of least absolute loss."""

    is_squared = False

    def __init__(self, optimum: Solution, coordinates: Coordinates, tolerance: float | None) -> None:
        design, summary, errors = optimum.design, optimum.system.summary, np.abs(optimum.residuals)
        least_loss = float(design.root_weighted(errors).sum())
        if len(design.weights):
            design = design.reweighted(np.sqrt(design.weights))
            summary = Summary.of(design)
        super().__init__(design, summary, coordinates)
        self._least_loss, self._points = least_loss / self.total_weight, (design.x, design.y, design.weights)
        # A far outlier swells the spread of y, which would let any curve pass as converged.
        fitted, centre = design.y - optimum.residuals, design.frame["y_centre"] / design.frame["y_scale"]
        lowest, highest = float(fitted.min()), float(fitted.max())
        height = float(max(highest + centre, -lowest - centre))
        rounding = 8 * EPSILON * (height + self._least_loss)
        ordinary_spread = highest - lowest
        if ordinary_spread < self._spread:
            ordinary_spread += 10 * float(np.median(errors))
        spread = min(self._spread, ordinary_spread if ordinary_spread > rounding else height)
        tolerance = tolerance or 1e-6
        self.converged_within = max(tolerance * spread, rounding)
        # Where the fit is close, a tolerance on the spread of y is coarse beside the loss itself.
        self.stop_within = max(tolerance * min(spread, max(self._least_loss, spread / 100)), rounding)

    def visit(self, v: Array) -> Point:
        loss, gradient = self._pass_over(self._points, v)
        return Point(v, loss, loss, loss - self._least_loss, gradient, loss * loss, loss)


def _small_problem(design: Design, summary: Summary) -> tuple[Array, Array]:
    """R (T, T) and q (T), such that the weighted sum of squares is |R c - q|² + a constant."""
    sums, k = summary.sums[0, 0], np.arange(design.terms)
    values, vectors = np.linalg.eigh((sums[k + k[:, None]] + sums[np.abs(k - k[:, None])]) / 2)
    if not values[0] > 1e-4 * values[-1]:  # rounded sums lose twice the digits that the points themselves do
        return factorise(design)
    roots = np.sqrt(values)
    return (vectors * roots).T, sums[2 * design.terms :] @ vectors / roots


def _norm(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))
