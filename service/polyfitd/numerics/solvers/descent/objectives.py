"""The mean losses, their gradients, and how far a point is from the optimum."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from polyfitd.numerics.arrays import BLOCK, EPSILON, Array, spans
from polyfitd.numerics.factor import factorise, norm
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.solvers.absolute import absolute_loss, least_absolute
from polyfitd.numerics.solvers.descent.coordinates import Coordinates
from polyfitd.numerics.solvers.least_squares import least_squares
from polyfitd.numerics.solvers.robust import median

Batch = tuple[Design, Iterable[tuple[slice, Array]], int]  # points, the blocks of them to use, their number

_MOST_BLUR = 1e-6  # of the spread of y: rounding excuses no more than this


class Measures(NamedTuple):
    mean_loss: float
    typical_residual: float
    distance: float  # from the optimum; it only ever decides when to stop


class Objective(ABC):
    """The weights of `design` are those of this loss. `curvature` is the Hessian of its squared counterpart."""

    stop_within: float  # of `measure`'s distance: where a run stops early
    converged_within: float

    def __init__(self, design: Design, triangle: Array, coordinates: Coordinates) -> None:
        self.design, self.coordinates, self.total_weight = design, coordinates, design.total_weight
        self.matrix: Array = np.concatenate((triangle @ coordinates.to_chebyshev, coordinates.to_penalty))
        self.curvature = self.matrix.T @ self.matrix / self.total_weight
        self._penalty_curvature: Array = coordinates.to_penalty.T @ coordinates.to_penalty / self.total_weight
        self.spread = math.sqrt(design.sum_about_mean() / self.total_weight)
        self.rounding = 8 * EPSILON * design.largest_y

    @abstractmethod
    def measure(self, v: Array) -> Measures: ...

    @abstractmethod
    def bowl(self, v: Array, measures: Measures) -> tuple[float, Array]:
        """The value and gradient of a function with the same optimum, which grows as a square far from it."""

    @abstractmethod
    def slope(self, residuals: Array) -> Array:
        """The derivative of the loss of each residual."""

    @abstractmethod
    def gradient(self, v: Array) -> Array: ...

    def batch_gradient(self, v: Array, batch: Batch) -> Array:
        points, blocks, size = batch
        chebyshev = self.coordinates.to_chebyshev.dot(v)
        total = np.zeros(len(chebyshev))
        for span, rows in blocks:
            total += rows @ points.weighted(self.slope(points.y[span] - chebyshev @ rows), span)
        share = self.design.size / (size * self.total_weight)
        return self._penalty_curvature @ v - total @ self.coordinates.to_chebyshev * share

    def batches(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        """One epoch. Small batches share a block of rows, which is cheaper than making their own."""
        shuffled = random.permutation(self.design.size)
        for chunk in spans(len(shuffled), self.design.deadline, max(1, BLOCK // size) * size):
            points = self.design.subset(shuffled[chunk])
            if size >= BLOCK:
                yield points, points.blocks(), points.size
                continue
            _, rows = next(points.blocks())
            for span in spans(points.size, self.design.deadline, size):
                yield points, [(span, rows[:, span])], span.stop - span.start


class SquaredLoss(Objective):
    """With all the points in each step, it needs only the small factor."""

    def __init__(self, design: Design, system: System, coordinates: Coordinates, tolerance: float | None) -> None:
        triangle, self._target = system.factor
        super().__init__(design, triangle, coordinates)
        optimum, terms = least_squares(design, system), design.order + 1
        self._target_image = np.concatenate((self._target, np.zeros(len(self.matrix) - terms)))
        self._optimum_image = np.zeros(len(self.matrix))
        self._optimum_image[:terms] = triangle @ optimum.chebyshev
        if penalised := system.parameterisation.penalised:
            root_ridge = math.sqrt(system.parameterisation.constraints.ridge) / design.misfit_scale
            self._optimum_image[terms:] = [root_ridge * float(optimum.powers[k]) for k in penalised]
        explainable = norm(self._optimum_image[:terms] - self._target)
        self._least_squares = max(0.0, norm(design.root_weighted(optimum.residuals)) ** 2 - explainable**2)
        # By Cauchy-Schwarz, no fitted value is further off than this many times the distance in the image.
        self._reach = math.sqrt(design.variances(system.covariance_factor).max())
        floor = self._reach * math.sqrt(self.total_weight) * self.rounding
        # The gradient comes from the float64 factor, whose own optimum is a little off where x is very uneven.
        blur = norm(triangle @ (system.chebyshev(system.solve()) - optimum.chebyshev))
        blur += EPSILON * norm(np.abs(triangle) @ np.abs(optimum.chebyshev))
        floor = max(floor, min(2 * self._reach * blur, _MOST_BLUR * self.spread))
        self.converged_within = self.stop_within = max((tolerance or 1e-9) * self.spread, floor)

    def measure(self, v: Array) -> Measures:
        image = self.matrix.dot(v)
        misfit = image[: len(self._target)] - self._target
        mean_square = (float(misfit.dot(misfit)) + self._least_squares) / self.total_weight
        return Measures(mean_square / 2, math.sqrt(mean_square), self._reach * norm(image - self._optimum_image))

    def bowl(self, v: Array, measures: Measures) -> tuple[float, Array]:
        misfit = self.matrix.dot(v) - self._target_image
        return float(misfit.dot(misfit)) / (2 * self.total_weight), self.gradient(v)

    def slope(self, residuals: Array) -> Array:
        return residuals

    def gradient(self, v: Array) -> Array:
        gradient: Array = (self.matrix.dot(v) - self._target_image).dot(self.matrix) / self.total_weight
        return gradient


class AbsoluteLoss(Objective):
    def __init__(self, design: Design, system: System, coordinates: Coordinates, tolerance: float | None) -> None:
        optimum = least_absolute(design, system)
        least_loss = absolute_loss(design, optimum.residuals)
        triangle = system.factor.triangle
        if design.weights is not None:
            design = design.reweighted(np.sqrt(design.weights))
            triangle = factorise(design).triangle
        super().__init__(design, triangle, coordinates)
        self._least_loss = least_loss / self.total_weight
        # A far outlier swells the spread of y, which would let any curve pass as converged.
        fitted = design.fitted(optimum.chebyshev)
        height = float(np.abs(fitted).max())
        self.rounding = 8 * EPSILON * (height + self._least_loss)
        ordinary_spread = float(np.ptp(fitted)) + 10 * median(np.abs(optimum.residuals))
        self.spread = min(self.spread, ordinary_spread if ordinary_spread > self.rounding else height)
        tolerance = tolerance or 1e-6
        self.converged_within = max(tolerance * self.spread, self.rounding)
        # Where the fit is close, a tolerance on the spread of y is coarse beside the loss itself.
        self.stop_within = max(tolerance * min(self.spread, max(self._least_loss, self.spread / 100)), self.rounding)
        self._measured: tuple[Array, Array] | None = None

    def measure(self, v: Array) -> Measures:
        """The same pass makes the gradient, which the next step asks for."""
        chebyshev, design = self.coordinates.to_chebyshev.dot(v), self.design
        total, loss = np.zeros(len(chebyshev)), 0.0
        for span, rows in design.blocks():
            residuals = design.y[span] - chebyshev.dot(rows)
            slopes = design.weighted(self.slope(residuals), span)
            total += rows.dot(slopes)
            loss += float(slopes.dot(residuals))
        self._measured = (v, total.dot(self.coordinates.to_chebyshev) / -self.total_weight)
        loss /= self.total_weight
        return Measures(loss, loss, loss - self._least_loss)

    def bowl(self, v: Array, measures: Measures) -> tuple[float, Array]:
        return measures.mean_loss**2 / 2, measures.mean_loss * self.gradient(v)

    def slope(self, residuals: Array) -> Array:
        return np.sign(residuals)

    def gradient(self, v: Array) -> Array:
        while self._measured is None or self._measured[0] is not v:
            self.measure(v)
        return self._measured[1]
