"""A polynomial to evaluate, differentiate or integrate: a fitted model, or plain coefficients."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev, legendre, polynomial

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import BLOCK, EPSILON, Array, spans
from polyfitd.numerics.chebyshev import Domain


@dataclass(frozen=True)
class Series(ABC):
    """Coefficients over a local variable t, which is x shifted and scaled."""

    coefficients: Array

    @property
    @abstractmethod
    def x_per_t(self) -> float: ...

    @abstractmethod
    def to_local(self, x: Array) -> Array: ...

    @abstractmethod
    def from_local(self, t: Array) -> Array: ...

    @abstractmethod
    def at_local(self, t: Array) -> Array: ...

    @abstractmethod
    def rounding(self, t: Array) -> Array:
        """About how far rounding can move the value at t."""

    @abstractmethod
    def local_derivative(self) -> Self:
        """By t, not by x."""

    def values(self, x: Array, deadline: Deadline) -> Array:
        if len(x) <= BLOCK:
            return self.at_local(self.to_local(x))
        return np.concatenate([self.at_local(self.to_local(x[span])) for span in spans(len(x), deadline)])

    def derivative(self, order: int) -> Self:
        series = self
        for _ in range(min(order, len(self.coefficients))):
            series = replace(series, coefficients=series.local_derivative().coefficients / self.x_per_t)
        return series

    def integrals(self, start: float, x: Array, deadline: Deadline) -> Array:
        """By Gauss-Legendre quadrature: exact for a polynomial, and no cancellation over a short interval."""
        nodes, weights = legendre.leggauss((len(self.coefficients) + 1) // 2)
        first = self.to_local(np.array([start]))
        means = np.zeros(len(x))
        for span in spans(len(x), deadline):
            half = (self.to_local(x[span]) - first) / 2
            for node, weight in zip(nodes, weights, strict=True):
                means[span] += weight / 2 * self.at_local(first + half * (1 + node))
        return means * (x - start)


@dataclass(frozen=True)
class ChebyshevSeries(Series):
    domain: Domain

    @property
    def x_per_t(self) -> float:
        return self.domain.width / 2

    def to_local(self, x: Array) -> Array:
        return self.domain.to_unit(x)

    def from_local(self, t: Array) -> Array:
        return self.domain.from_unit(t)

    def at_local(self, t: Array) -> Array:
        return np.asarray(chebyshev.chebval(t, self.coefficients))

    def rounding(self, t: Array) -> Array:
        return np.asarray(chebyshev.chebval(np.maximum(np.abs(t), 1.0), EPSILON * np.abs(self.coefficients)))

    def local_derivative(self) -> Self:
        return replace(self, coefficients=np.asarray(chebyshev.chebder(self.coefficients)))


@dataclass(frozen=True)
class PowerSeries(Series):
    origin: float = 0.0

    @property
    def x_per_t(self) -> float:
        return 1.0

    def to_local(self, x: Array) -> Array:
        return x - self.origin

    def from_local(self, t: Array) -> Array:
        return t + self.origin

    def at_local(self, t: Array) -> Array:
        return np.asarray(polynomial.polyval(t, self.coefficients))

    def rounding(self, t: Array) -> Array:
        return np.asarray(polynomial.polyval(np.abs(t), EPSILON * np.abs(self.coefficients)))

    def local_derivative(self) -> Self:
        return replace(self, coefficients=np.asarray(polynomial.polyder(self.coefficients)))
