"""Correct digits in the worst coefficient, beside numpy and statsmodels."""

import warnings

import numpy as np
import statsmodels.api as sm

from tests.support.calls import SHARED, fit
from tests.support.exact import correct_digits, exact_fit
from tests.support.nist import read_nist

NIST = ("Norris", "Pontius", "Filip", "Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5")


def print_row(name: str, x: np.ndarray, y: np.ndarray, truth: list) -> None:
    order = len(truth) - 1
    converted = np.polynomial.Chebyshev.fit(x, y, order).convert(kind=np.polynomial.Polynomial).coef
    answers = (
        fit(x, y, order)["coefficients"],
        np.polyfit(x, y, order)[::-1],
        np.pad(converted, (0, order + 1 - len(converted))),
        sm.OLS(y, np.vander(x, order + 1, increasing=True)).fit().params,
    )
    digits = " | ".join(f"{max(0.0, correct_digits(answer, truth)):.1f}" for answer in answers)
    print(f"| {name}, order {order} | {digits} |")


def main() -> None:
    warnings.simplefilter("ignore")  # the peers warn of poor conditioning
    print("| Data | polyfitd | polyfit | Chebyshev.fit | statsmodels OLS |\n|---|--:|--:|--:|--:|")
    for name in NIST if SHARED.is_dir() else ():
        print_row(f"NIST {name}", *read_nist(name)[:3])
    random = np.random.default_rng(0)
    for name, x, order in (
        ("100 even x", np.linspace(-2, 3, 100), 3),
        ("140 years", np.arange(1880.0, 2020), 5),
        ("500 Unix times in a day", 1.7e9 + random.uniform(0, 86400, 500), 4),
        ("200 x over four decades", 10 ** random.uniform(-3, 1, 200), 8),
        ("20,000 random x", random.uniform(0, 10, 20_000), 8),
    ):
        y = np.sin(3 * (x - x.min()) / np.ptp(x)) + 0.01 * random.standard_normal(len(x))
        print_row(name, x, y, exact_fit(x, y, order))


if __name__ == "__main__":
    main()
