"""NIST's Statistical Reference Datasets for linear regression."""

import re
from fractions import Fraction

import numpy as np

from tests.support.calls import SHARED


def read_nist(name):
    """x, y, and the certified coefficients and standard errors."""
    lines = (SHARED / "data" / "nist" / f"{name}.dat").read_text().splitlines()
    certified = [line.split()[1:3] for line in lines[:60] if re.match(r"\s*B\d+ ", line)]
    y, x = np.loadtxt(lines[60:]).T
    return x, y, [Fraction(row[0]) for row in certified], [Fraction(row[1]) for row in certified]
