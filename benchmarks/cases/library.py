"""The Python library, in this process."""

import numpy as np
from numpy.polynomial.polynomial import polyder, polyfit, polyval, polyvander
from numpy.testing import assert_allclose
from odrpack import odr_fit

import polyfitd
from benchmarks.case import MILLION, Case, Race, points


def coefficients_and_residuals(count: int, order: int) -> Race:
    x, y = points(count)

    def ours() -> tuple[np.ndarray, np.ndarray]:
        fit = polyfitd.fit(x, y, order=order)
        return fit.coefficients, fit.residuals

    def theirs() -> tuple[np.ndarray, np.ndarray]:
        coefficients = np.polyfit(x, y, order)
        return coefficients[::-1], y - np.polyval(coefficients, x)

    def check(*answers: tuple[np.ndarray, np.ndarray]) -> None:
        for both in zip(*answers, strict=True):
            assert_allclose(*both, rtol=0, atol=1e-9, equal_nan=False)

    return Race(ours, theirs, check)


def errors_in_x(count: int, order: int) -> Race:
    random, (x, y) = np.random.default_rng(0), points(count)
    sigma, x_sigma = random.uniform(0.1, 0.15, count), random.uniform(0.02, 0.06, count)
    x = random.normal(x, x_sigma)

    def ours() -> tuple[np.ndarray, np.ndarray]:
        fit = polyfitd.fit(x, y, order, sigma=sigma, x_sigma=x_sigma)
        return fit.coefficients, fit.uncertainty.standard_errors

    def theirs() -> tuple[np.ndarray, np.ndarray]:
        fit = odr_fit(
            polyval,
            x,
            y,
            polyfit(x, y, order, w=1 / sigma),
            weight_x=x_sigma**-2,
            weight_y=sigma**-2,
            jac_beta=lambda x, _: polyvander(x, order).T,
            jac_x=lambda x, beta: polyval(x, polyder(beta)),
        )
        return fit.beta, np.sqrt(fit.cov_beta.diagonal())

    def check(own: tuple[np.ndarray, np.ndarray], other: tuple[np.ndarray, np.ndarray]) -> None:
        assert_allclose((own[0] - other[0]) / other[1], 0, atol=0.01, equal_nan=False)
        assert_allclose(own[1], other[1], rtol=1e-3, equal_nan=False)

    return Race(ours, theirs, check)


CASES = [
    Case("Library, 100 points, order 3", "polyfit, polyval", coefficients_and_residuals, 100, 3),
    Case("Library, 1M points, order 10", "polyfit, polyval", coefficients_and_residuals, MILLION, 10),
    Case("Errors in x, 200 points, order 3", "ODRPACK", errors_in_x, 200, 3),
    Case("Errors in x, 100,000 points, order 3", "ODRPACK", errors_in_x, 100_000, 3),
]
