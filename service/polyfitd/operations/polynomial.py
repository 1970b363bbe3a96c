"""A polynomial with what is known about it, whether just fitted or sent by the caller."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axis
from polyfitd.numerics.arrays import Array, require_finite
from polyfitd.numerics.chebyshev import Domain
from polyfitd.numerics.inference.uncertainty import Spread
from polyfitd.numerics.polynomial.series import ChebyshevSeries, PowerSeries, Series
from polyfitd.schemas.answers import Bands, Notice
from polyfitd.schemas.evaluation import Measurements, PolynomialSource

_FIX = "Stay nearer to the x that were fitted."


@dataclass(slots=True)
class Polynomial:
    series: Series
    axis: Axis
    domain: Domain | None = None
    spread: Spread | None = None
    weighting: str = "none"

    @classmethod
    def of(cls, source: PolynomialSource) -> "Polynomial":
        if source.model is None:
            coefficients = np.array(source.coefficients)
            if isinstance(source.origin, datetime):
                return cls(PowerSeries(coefficients), Axis(source.origin, source.time_unit))
            return cls(PowerSeries(coefficients, source.origin or 0.0), Axis())
        model, known = source.model, source.model.uncertainty
        domain = Domain(*model.domain)
        series = ChebyshevSeries(np.array(model.chebyshev_coefficients), domain)
        axis = Axis(model.origin, model.time_unit or "day") if isinstance(model.origin, datetime) else Axis()
        if known is None:
            return cls(series, axis, domain)
        return cls(
            series,
            axis,
            domain,
            Spread(np.array(known.covariance_factor), known.residual_sd, known.dof),
            known.weighting,
        )

    def to_model(self) -> dict[str, object]:
        """The inverse of `of`, for a fitted polynomial."""
        model: dict[str, object] = {
            "version": 1,
            "domain": list(self.domain or ()),
            "chebyshev_coefficients": self.series.coefficients,
        }
        if self.axis.origin:
            model |= {"origin": self.axis.origin, "time_unit": self.axis.unit}
        if self.spread:
            model["uncertainty"] = {
                "covariance_factor": self.spread.factor.tolist(),
                "residual_sd": self.spread.residual_sd,
                "dof": self.spread.dof,
                "weighting": self.weighting,
            }
        return model

    def values(self, x: Array, deadline: Deadline) -> Array:
        return require_finite(self.series.values(x, deadline), "The polynomial at one of the x", _FIX)

    def measurement_errors(self, measurements: Measurements | None) -> Array | float | None:
        """The standard deviation of each new measurement, if it is known."""
        if self.spread is None:
            return None
        root_replicates = math.sqrt(measurements.replicates if measurements else 1)
        if measurements and measurements.sigma is not None:
            return measurements.sigma / root_replicates
        if measurements and measurements.weights is not None:
            return self.spread.residual_sd / np.sqrt(measurements.weights) / root_replicates
        return self.spread.residual_sd / root_replicates if self.weighting == "none" else None

    def why_no_intervals(self, measurements: Measurements | None) -> list[Notice]:
        if self.measurement_errors(measurements) is not None:
            return []
        if self.spread:
            message = (
                f"The fit has `{self.weighting}`, so the interval of a new measurement is null without its own. "
                f"Give `{self.weighting}` for each, in `evaluate` or `invert`."
            )
        elif self.domain:
            message = "The model has no `uncertainty`, so every interval is null. Its fit's warnings say why."
        else:
            message = "`coefficients` carry no uncertainty, so every interval is null. For intervals, send a `model`."
        return [Notice(code="no_uncertainty", message=message)]

    def bands(
        self, x: Array, y: Array, confidence: float, measurements: Measurements | None, deadline: Deadline
    ) -> Bands:
        bands = Bands(confidence_low=None, confidence_high=None, prediction_low=None, prediction_high=None)
        if self.spread is None or self.domain is None:
            return bands

        def limits(errors: Array) -> tuple[Array, Array]:
            margins = errors * quantile
            require_finite(np.abs(y) + margins, "A band", _FIX)
            return y - margins, y + margins

        quantile, curve_errors = (self.spread.quantile(confidence), self.spread.curve_errors(x, self.domain, deadline))
        bands.confidence_low, bands.confidence_high = limits(curve_errors)
        if (new_errors := self.measurement_errors(measurements)) is not None:
            bands.prediction_low, bands.prediction_high = limits(np.hypot(curve_errors, new_errors))
        return bands

    def extrapolation(self, x: Array, what: str) -> list[Notice]:
        if self.domain is None or not len(x):
            return []
        low, high = self.domain
        slack = 1e-12 * self.domain.width
        if low - slack <= x.min() and x.max() <= high + slack:
            return []
        message = (
            f"{what} outside the fitted range, {self.axis.text(low)} to {self.axis.text(high)}, where a "
            "polynomial soon goes astray."
        )
        return [Notice(code="extrapolation", message=message)]
