"""The Python library, in this process."""

import numpy as np
from numpy.testing import assert_allclose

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


CASES = [
    Case("Library, 100 points, order 3", "polyfit, polyval", coefficients_and_residuals, 100, 3),
    Case("Library, 1M points, order 10", "polyfit, polyval", coefficients_and_residuals, MILLION, 10),
]
