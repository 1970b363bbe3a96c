"""A short cut for small, tame fits: one correction and the change of basis in the processor's long double.

It takes a fifth of the time of double-double arithmetic. The answer is kept only if its error bound
proves every coefficient and the residuals good; where long double is just float64, it never does.
"""

import math

import numpy as np

from polyfitd.numerics.chebyshev import fill_rows
from polyfitd.numerics.factor import norm, row_norms
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.polynomial.power_basis import power_matrix
from polyfitd.numerics.solution import Solution

_LONG = np.longdouble
_LONG_EPSILON = float(np.finfo(_LONG).eps)
_WORST_BOUND = 1e-14  # on the relative error
_WORST_CONDITION = 1e3  # up to which one correction leaves nothing of the first error


def correct_in_long_double(design: Design, system: System) -> Solution | None:
    terms, domain = design.order + 1, design.domain
    if not (system.parameterisation.is_identity and system.condition < _WORST_CONDITION and design.y_scale == 1):
        return None
    origin, width = _LONG(system.parameterisation.constraints.origin), _LONG(domain.width)
    shift = ((origin - domain.low) - (domain.high - origin)) / width
    to_powers = np.array(power_matrix(shift, 2 / width, design.order), _LONG)
    first, rough_to_powers = system.solve(), to_powers.astype(float)
    power_factor = rough_to_powers.dot(system.inverse)

    misfit = norm(design.root_weighted(design.residuals(first)))
    error = _LONG_EPSILON * terms * (math.sqrt(design.total_weight) * norm(first) + system.condition * misfit)
    if not error <= _WORST_BOUND * misfit:
        return None
    for power, unit_error in zip(rough_to_powers.dot(first).tolist(), row_norms(power_factor).tolist(), strict=True):
        if not 1e-200 < unit_error * error <= _WORST_BOUND * abs(power) < 1e200:
            return None

    rows = fill_rows(domain.to_unit(design.x.astype(_LONG)), np.empty((terms, design.size), _LONG))
    chebyshev = first.astype(_LONG)
    residuals = design.y.astype(_LONG) - chebyshev.dot(rows)
    step = system.inverse.dot(rows.dot(design.weighted(residuals)).astype(float).dot(system.inverse))
    powers = to_powers.dot(chebyshev + step).astype(float).tolist()
    return Solution(first + step, powers, residuals.astype(float) - design.fitted(step), power_factor=power_factor)
