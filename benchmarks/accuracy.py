"""Correct digits in the worst coefficient, beside numpy and statsmodels."""

import warnings

import numpy as np
import statsmodels.api as sm

from tests.support.calls import SHARED, fit
from tests.support.exact import correct_digits, exact_fit
from tests.support.nist import read_nist

NIST = ("Norris", "Pontius", "Filip", "Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5")


def print_row(name: str, x: np.ndarray, y: np.ndarray, truth: list, weights: np.ndarray | None = None) -> None:
    order = len(truth) - 1
    roots = None if weights is None else np.sqrt(weights)  # numpy weighs the residuals, not their squares
    converted = np.polynomial.Chebyshev.fit(x, y, order, w=roots).convert(kind=np.polynomial.Polynomial).coef
    answers = (
        fit(x, y, order, weights=weights)["coefficients"],
        np.polyfit(x, y, order, w=roots)[::-1],
        np.pad(converted, (0, order + 1 - len(converted))),
        sm.WLS(y, np.vander(x, order + 1, increasing=True), 1.0 if weights is None else weights).fit().params,
    )
    digits = " | ".join(f"{max(0.0, correct_digits(answer, truth)):.1f}" for answer in answers)
    print(f"| {name}, order {order} | {digits} |")


def main() -> None:
    warnings.simplefilter("ignore")  # the peers warn of poor conditioning
    print("| Data | polyfitd | polyfit | Chebyshev.fit | statsmodels |\n|---|--:|--:|--:|--:|")
    for name in NIST if SHARED.is_dir() else ():
        print_row(f"NIST {name}", *read_nist(name)[:3])
    random = np.random.default_rng(0)
    many = 100_000
    for name, x, order, weights in (
        ("100 even x", np.linspace(-2, 3, 100), 3, None),
        ("140 years", np.arange(1880.0, 2020), 5, None),
        ("500 Unix times in a day", 1.7e9 + random.uniform(0, 86400, 500), 4, None),
        ("200 x over four decades", 10 ** random.uniform(-3, 1, 200), 8, None),
        ("20,000 random x", random.uniform(0, 10, 20_000), 8, None),
        ("100,000 random x, weighted", random.uniform(0, 10, many), 8, random.uniform(0.1, 10, many)),
        ("100,000 Unix times, weights over six decades", 1.7e9 + np.arange(many), 3, 10 ** random.uniform(-3, 3, many)),
    ):
        y = np.sin(3 * (x - x.min()) / np.ptp(x)) + 0.01 * random.standard_normal(len(x))
        print_row(name, x, y, exact_fit(x, y, order, weights), weights)


if __name__ == "__main__":
    main()
