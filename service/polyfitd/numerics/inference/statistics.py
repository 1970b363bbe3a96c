"""How well a fit matches its points, with the conventions of R's lm. None stands for undefined."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfitd.numerics.arrays import overflow
from polyfitd.numerics.factor import norm
from polyfitd.numerics.linear.constraints import Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.solution import Solution


class Criteria(NamedTuple):
    aic: float | None = None
    aicc: float | None = None
    bic: float | None = None


class Statistics(NamedTuple):
    n: int
    dof: int
    rss: float
    rmse: float
    mae: float
    max_error: float
    r_squared: float | None
    adjusted_r_squared: float | None
    residual_sd: float | None
    aic: float | None
    aicc: float | None
    bic: float | None
    f_statistic: float | None
    f_p_value: float | None


class ChiSquared(NamedTuple):
    chi_squared: float
    reduced_chi_squared: float | None
    chi_squared_p_value: float | None


def summarise(design: Design, parameterisation: Parameterisation, solution: Solution, known_sigma: bool) -> Statistics:
    count, free, constraints = design.size, len(parameterisation.free), parameterisation.constraints
    dof = max(0, count - free)
    sizes = np.abs(solution.residuals)
    plain_misfit = norm(sizes)
    misfit = plain_misfit if design.weights is None else norm(design.root_weighted(sizes))
    root_rss = misfit * design.misfit_scale
    if not math.isfinite(root_rss * root_rss):
        raise overflow("The sum of squared residuals", "Send y in larger units, or smaller weights.")

    about_zero = constraints.fixed.get(0) == 0
    total = float(design.weighted(design.y).dot(design.y)) if about_zero else design.sum_about_mean()
    baseline = 0 if about_zero else 1  # coefficients in the model that the fit is compared with
    is_textbook = solution.is_least_squares and dof > 0
    contains_baseline = not constraints.through and len(constraints.fixed) == about_zero
    r_squared = adjusted = f_statistic = f_p_value = None
    if total > 0:
        unexplained = misfit * misfit / total
        if solution.is_least_squares and contains_baseline:
            unexplained = min(unexplained, 1.0) if free > baseline else 1.0
        r_squared = 1 - unexplained
        if dof and not constraints.ridge:
            adjusted = 1 - unexplained * (count - baseline) / dof
        if is_textbook and contains_baseline and free > baseline and unexplained > 1e-300:
            f_statistic = r_squared / unexplained * dof / (free - baseline)
            f_p_value = float(special.fdtrc(float(free - baseline), float(dof), f_statistic))

    residual_sd = root_rss / math.sqrt(dof) if is_textbook else None
    if solution.robustness and solution.robustness.error_scale and solution.converged:
        residual_sd = solution.robustness.scale * design.misfit_scale
    return Statistics(
        count,
        dof,
        root_rss * root_rss,
        plain_misfit / math.sqrt(count) * design.y_scale,
        float(np.add.reduce(sizes)) / count * design.y_scale,
        sizes.item(sizes.argmax()) * design.y_scale,
        r_squared,
        adjusted,
        residual_sd,
        *(information_criteria(design, misfit, free, known_sigma) if is_textbook else Criteria()),
        f_statistic,
        f_p_value,
    )


def chi_squared(statistics: Statistics, solution: Solution) -> ChiSquared:
    rss, dof = statistics.rss, statistics.dof
    p_value = float(special.chdtrc(dof, rss)) if dof and solution.is_least_squares else None
    return ChiSquared(rss, rss / dof if dof else None, p_value)


def information_criteria(design: Design, misfit: float, free: int, known_sigma: bool) -> Criteria:
    """`misfit` is the root of the weighted sum of squares, in the design's units."""
    count = design.size
    if known_sigma:
        root = misfit * design.misfit_scale
        deviance, parameters = root * root, free
    elif misfit:
        log_variance = 2 * (math.log(misfit) + math.log(design.y_scale)) - math.log(count)
        deviance, parameters = count * (math.log(2 * math.pi) + log_variance + 1), free + 1
        if design.weights is not None:
            deviance -= float(np.log(design.weights).sum())
    else:
        return Criteria()
    if not math.isfinite(deviance):
        return Criteria()
    aic, spare = deviance + 2 * parameters, count - parameters - 1
    aicc = aic + 2 * parameters * (parameters + 1) / spare if spare > 0 else None
    return Criteria(aic, aicc, deviance + parameters * math.log(count))
