"""How well each fit matches its points, with the conventions of R's lm. NaN stands for undefined."""

import math
from enum import IntFlag
from typing import Annotated

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Cube, Matrix, OutCube, OutMatrix, Vector, array_of, kernel, routine
from polyfitd.numerics.kernels.double_double import add, at, divide, larger, multiply, smaller, subtract, tally
from polyfitd.numerics.kernels.formula import WORK_SHAPE, is_reproduced
from polyfitd.numerics.kernels.records import Frames, OutStates, Record, Records, Status, record_type


class Concern(IntFlag):
    """What a fit should be warned of. fitting/notices.py words each."""

    POINTS_DROPPED = 1
    NOT_CONVERGED = 2
    COEFFICIENTS_LOSE_PRECISION = 4
    NO_DEGREES_OF_FREEDOM = 8
    NO_UNCERTAINTY = 16
    UNSTABLE_BETWEEN_POINTS = 32
    CORRELATED_RESIDUALS = 64
    POOR_FIT = 128


# The figures of a reply, in the caller's units, and then: `error_scale` multiplies the unit-variance factors;
# `reading_sd` is that of a new measurement of weight 1; `t_dof` is infinite for the normal law; `f_dof` is the first
# of F; `tolerance` is how near a formula must come. `is_rounding` marks residuals that are only the rounding of y.
REPORTED = "n dropped dof rss rmse mae max_error r_squared adjusted_r_squared residual_sd aic aicc bic f_statistic"
REPORTED += " f_p_value durbin_watson"
STATISTICS = record_type(
    int64=" ".join(REPORTED.split()[:3]),
    float64=" ".join(REPORTED.split()[3:]) + " error_scale reading_sd t_dof f_dof tolerance",
    uint8="concerns",
    bool="is_rounding has_covariance has_overflow",
)
OutStatistics = Annotated[Records, array_of(STATISTICS, is_written=True)]

MOST_WOBBLE = 2.5  # the curve's largest standard error, in those of one reading
_FORMULA_TOLERANCE = 1e-9  # of the largest fitted magnitude
_BEYOND_DOUBT = 3.1  # standard deviations: once in a thousand
_NOT_CONVERGED, _LOSES_PRECISION, _NO_DOF, _NO_UNCERTAINTY, _UNSTABLE, _CORRELATED = map(int, list(Concern)[1:7])


@routine
def information_criteria(
    frame: Record, squares: float, log_weights: float, free: int, is_sigma: bool
) -> tuple[float, float, float]:
    """AIC, AICc and BIC, from sum(w r²) and sum(ln w) in the frame's units."""
    count, parameters = frame.count, free if is_sigma else free + 1
    if is_sigma:
        deviance = (math.sqrt(squares) * frame.y_scale * frame.root_weight_scale) ** 2
    else:
        deviance = count * (math.log(2 * math.pi * squares / count) + 2 * math.log(frame.y_scale) + 1) - log_weights
    if not math.isfinite(deviance):
        return np.nan, np.nan, np.nan
    aic, spare = deviance + 2 * parameters, count - parameters - 1
    aicc = aic + 2 * parameters * (parameters + 1) / spare if spare > 0 else np.nan
    return aic, aicc, deviance + parameters * math.log(count)


@routine
def sum_of_logs(weights: Array) -> float:
    total = 0.0
    for weight in weights:
        total += math.log(weight)
    return total


@routine
def _measure_errors(y: Array, residuals: Array, frame: Record, figures: Record) -> None:
    squares = sizes = largest = height = 0.0
    centre = frame.y_centre / frame.y_scale
    for i in range(len(residuals)):
        size = abs(residuals[i])
        squares, sizes, largest = tally(squares, size * size), tally(sizes, size), larger(largest, size)
        height = larger(height, abs(y[i] - residuals[i] + centre))
    figures.rmse, figures.mae = math.sqrt(squares / len(y)) * frame.y_scale, sizes / len(y) * frame.y_scale
    figures.max_error = largest * frame.y_scale
    figures.tolerance = min(figures.tolerance, _FORMULA_TOLERANCE * height * frame.y_scale)


@routine
def _is_correlated(x: Array, weights: Array, residuals: Array, total: float, figures: Record) -> bool:
    """Set Durbin and Watson's statistic if x is sorted, and say if neighbours are alike beyond doubt."""
    least = most = jumps = products = product_squares = 0.0
    later_x, later_residuals, later_weights = x[1:], residuals[1:], weights[1:]
    for i in range(len(later_x)):
        least, most = smaller(least, later_x[i] - x[i]), larger(most, later_x[i] - x[i])
    if least < 0 < most or not len(x):
        return False
    for i in range(len(later_x)):
        before, after = residuals[i], later_residuals[i]
        if len(weights):
            before, after = before * math.sqrt(weights[i]), after * math.sqrt(later_weights[i])
        product = before * after if later_x[i] != x[i] else 0.0  # replicates may have been sorted by y
        jumps, products = tally(jumps, (after - before) ** 2), tally(products, product)
        product_squares = tally(product_squares, product * product)
    figures.durbin_watson = jumps / total
    # The spread of the products' sum is the first for even noise, and the second where the noise is uneven.
    return products > _BEYOND_DOUBT * max(total / math.sqrt(len(x)), math.sqrt(product_squares))


@routine
def _compare_with_baseline(
    sums: Array,
    frame: Record,
    state: Record,
    is_about_zero: bool,
    contains_baseline: bool,
    is_ridge: bool,
    figures: Record,
) -> None:
    """R² and F, against a constant or against 0."""
    terms, centre = sums.shape[1] // 3, (frame.y_centre / frame.y_scale, 0.0)
    weight, squares, total = at(sums, 0), at(sums, 2 * terms - 1), at(sums, 2 * terms)
    if is_about_zero:
        spread = add(squares, multiply(centre, add(add(total, total), multiply(centre, weight))))[0]
    else:
        spread = subtract(squares, multiply(total, divide(total, weight)))[0] if frame.height else 0.0
    if not spread > 0:
        return
    baseline, unexplained = 0 if is_about_zero else 1, state.weighted_squares / spread
    is_nested = state.is_least_squares and contains_baseline
    if is_nested:
        unexplained = min(unexplained, 1.0) if state.free > baseline else 1.0
    figures.r_squared = 1 - unexplained
    if figures.dof and not is_ridge:
        figures.adjusted_r_squared = 1 - unexplained * (frame.count - baseline) / figures.dof
    if is_nested and figures.dof and state.free > baseline and unexplained > 1e-300 and not figures.is_rounding:
        figures.f_dof = state.free - baseline
        figures.f_statistic = figures.r_squared / unexplained * figures.dof / figures.f_dof


@routine
def _set_error_scales(frame: Record, state: Record, is_sigma: bool, figures: Record) -> None:
    if state.error_scale > 0 and state.is_converged:
        figures.residual_sd = figures.reading_sd = state.robust_scale * frame.y_scale * frame.root_weight_scale
        figures.error_scale, figures.t_dof = state.error_scale * frame.y_scale, figures.dof
    elif state.is_least_squares and figures.dof:
        figures.residual_sd = math.sqrt(state.weighted_squares / figures.dof) * frame.y_scale * frame.root_weight_scale
        figures.reading_sd, figures.t_dof = (1.0, np.inf) if is_sigma else (figures.residual_sd, float(figures.dof))
        figures.error_scale = figures.reading_sd / frame.root_weight_scale


@routine
def _set_errors(powers: Array, power_factor: Array, is_testable: bool, figures: Record, errors: Array) -> bool:
    """Set one series' `errors` (3, T), as `Description` has them. False if an interval would overflow."""
    for j in range(len(powers)):
        largest = squares = 0.0
        for value in power_factor[j]:
            largest = max(largest, abs(value)) if value == value else np.inf
        for value in power_factor[j]:
            squares += (value / largest) ** 2 if largest else 0.0
        error = largest * figures.error_scale * math.sqrt(squares) if figures.error_scale else 0.0
        errors[0, j], errors[1, j] = error, -abs(powers[j]) / error if error and is_testable else np.nan
        errors[2, j] = figures.t_dof
        if figures.error_scale >= 0 and not math.isfinite(abs(powers[j]) + 1e3 * error):
            return False
    return True


@routine
def _set_covariance(power_factor: Array, standard_errors: Array, scale: float, covariance: Array) -> bool:
    """False if it leaves the range of float64."""
    for i in range(len(covariance) if scale else 0):
        if not (standard_errors[i] == 0 or 1e-153 < standard_errors[i] < 1e154):
            return False
        for j in range(i + 1):
            total = 0.0
            for k in range(len(covariance)):
                total = tally(total, (power_factor[i, k] * scale) * (power_factor[j, k] * scale))
            covariance[i, j] = covariance[j, i] = total
    return True


@routine
def _may_swing(factor: Array, mean_weight: float) -> bool:
    """A quick upper bound on the curve's standard error, from abs(T_k) <= 1."""
    variance = 0.0
    for j in range(factor.shape[1]):
        reach = 0.0
        for k in range(len(factor)):
            reach += abs(factor[k, j])
        variance += reach * reach
    return variance * mean_weight > MOST_WOBBLE**2


@kernel
def describe(
    x: Vector,
    y: Vector,
    weights: Vector,
    residuals: Vector,
    frames: Frames,
    states: OutStates,
    sums: Cube,
    factor: Cube,
    powers: Matrix,
    model: Matrix,
    power_factor: Cube,
    is_about_zero: bool,
    contains_baseline: bool,
    is_ridge: bool,
    is_sigma: bool,
    f_tests: OutMatrix,
    statistics: OutStatistics,
    errors: OutCube,
    readings: OutMatrix,
    domains: OutMatrix,
    model_factor: OutCube,
    covariance: OutCube,
) -> int:
    """Fill the arrays that `Description` holds, and `f_tests` (3, S) with both degrees of freedom and F.

    Returns the number of series that may swing between their points.
    """
    work, unsure = np.empty(WORK_SHAPE), 0
    for s in range(len(frames)):
        frame, state, figures = frames[s], states[s], statistics[s]
        figures.rmse = figures.mae = figures.max_error = figures.r_squared = figures.adjusted_r_squared = np.nan
        figures.residual_sd = figures.aic = figures.aicc = figures.bic = figures.f_statistic = np.nan
        figures.durbin_watson = figures.error_scale = figures.reading_sd = figures.t_dof = figures.f_dof = np.nan
        domains[s, 0], domains[s, 1], readings[0, s], readings[1, s] = frame.low, frame.high, np.nan, np.nan
        if state.status:
            continue
        points, squares, terms = slice(frame.start, frame.stop), state.weighted_squares, frame.terms
        figures.n, figures.dof = frame.count, max(0, frame.count - state.free)
        figures.rss = (math.sqrt(squares) * frame.y_scale * frame.root_weight_scale) ** 2
        for k in range(terms):
            figures.tolerance += _FORMULA_TOLERANCE * abs(model[s, k])
        if frame.start < frame.stop:
            _measure_errors(y[points], residuals[points], frame, figures)
        else:
            figures.tolerance = min(figures.tolerance, _FORMULA_TOLERANCE * frame.y_size * frame.y_scale)
            figures.rmse = math.sqrt(figures.rss / frame.count)
        # x is rounded too, which moves y by the slope. The cap keeps an offset in y from hiding real scatter.
        rounding = frame.y_size + frame.height * max(-frame.low, frame.high) / (frame.high - frame.low)
        figures.is_rounding = state.largest_residual <= min(2.0**-49 * rounding, 1e-12 * frame.height)
        _compare_with_baseline(sums[s], frame, state, is_about_zero, contains_baseline, is_ridge, figures)
        f_tests[0, s], f_tests[1, s], f_tests[2, s] = figures.f_dof, figures.dof, figures.f_statistic
        _set_error_scales(frame, state, is_sigma, figures)
        readings[0, s], readings[1, s] = figures.reading_sd, figures.t_dof
        is_testable = is_sigma or not figures.is_rounding
        if state.is_least_squares and figures.dof and is_testable:
            log_weights = 0.0 if is_sigma else frame.log_weights + sum_of_logs(weights[points])
            figures.aic, figures.aicc, figures.bic = information_criteria(
                frame, squares, log_weights, state.free, is_sigma
            )
        if not math.isfinite(figures.rss):
            state.status = Status.RSS_OVERFLOWS.value
        elif not _set_errors(powers[s], power_factor[s], is_testable, figures, errors[:, s]):
            state.status = Status.INTERVAL_OVERFLOWS.value
        figures.has_overflow = state.status != 0
        figures.has_covariance = _set_covariance(power_factor[s], errors[0, s], figures.error_scale, covariance[s])
        for k in range(terms):
            for j in range(terms):
                model_factor[s, k, j] = factor[s, k, j] * figures.error_scale

        has_errors, concerns = figures.error_scale >= 0, 0 if state.is_converged else _NOT_CONVERGED
        concerns |= _NO_DOF if not figures.dof else _NO_UNCERTAINTY if state.is_converged and not has_errors else 0
        own_model, own_powers = model[s, :terms], powers[s, :terms]
        if state.has_underflow or not is_reproduced(
            own_model, frame.low, frame.high, own_powers, frame.origin, 1.0, figures.tolerance, work
        ):
            concerns |= _LOSES_PRECISION
        if not figures.is_rounding and _is_correlated(x[points], weights[points], residuals[points], squares, figures):
            # A descent stops near the optimum, and on exact data what it leaves is smooth.
            is_leftover = state.iterations and state.largest_residual <= 1e-6 * frame.height
            concerns |= _CORRELATED if has_errors and not is_leftover else 0
        if (
            terms > 2
            and not (figures.is_rounding and figures.dof)
            and _may_swing(factor[s], sums[s, 0, 0] / frame.count)
        ):
            concerns, unsure = concerns | _UNSTABLE, unsure + 1
        figures.concerns = concerns
    return unsure


@kernel
def fill_tables(powers: Matrix, errors: Cube, tails: Matrix, quantiles: Vector, tables: OutCube) -> None:
    """Fill the array that `Description.tabulate` returns."""
    for s in range(len(powers)):
        for j in range(powers.shape[1]):
            margin = errors[0, s, j] * quantiles[s]
            tables[s, 0, j], tables[s, 1, j] = errors[0, s, j], 2 * tails[s, j]
            tables[s, 2, j], tables[s, 3, j] = powers[s, j] - margin, powers[s, j] + margin
