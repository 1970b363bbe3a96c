"""Keep a huge y, such as a logger's 1e20 for "no reading", from rounding away the digits of the rest.

To a loss that resists outliers, only the side of the curve that a far point lies on matters. So such points are
moved in to a distance that float64 can bear. If the curve leaves them there as outliers, it is the fit to the real y.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.numerics.linear.constraints import Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.solution import History, Solution
from polyfitd.numerics.solvers.least_squares import reduce
from polyfitd.refusal import Refusal

_GAP = 1e3  # between one |y| and the next larger, that makes the larger ones far
_GAP_OF_A_FILL_VALUE = 1e8  # a smaller gap may be real, so the curve is allowed to follow

Solver = Callable[[Design, System, Mask | None], Solution]  # the mask marks the far points


def resist_fill_values(design: Design, system: System, solve: Solver) -> Solution:
    followed = None
    for bound in _sizes_below_gaps(design):
        far = np.abs(design.y) > bound
        least_squares_errors = np.abs(design.residuals(system.chebyshev(system.solve())))
        if least_squares_errors[~far].max() <= 10 * bound:
            continue  # one curve suits all the points
        near = _moved_in(design, far, bound)
        parameterisation = Parameterisation(near, design.order, system.parameterisation.constraints)
        solution = solve(near, reduce(near, parameterisation), far)
        moved = near.y * (near.y_scale / design.y_scale) != design.y
        if _are_outliers(moved, near, solution):
            return _moved_back(solution, moved, near, design)
        if np.abs(design.y[far]).min() > _GAP_OF_A_FILL_VALUE * bound:
            followed = int(np.where(far, np.abs(solution.residuals), np.inf).argmin())
    if followed is not None:
        raise Refusal(
            "ill_conditioned",
            f"y = {design.y[followed] * design.y_scale:g} looks like a fill value, and this loss cannot set it aside: "
            f"too few other points hold order {design.order} down near its x. Remove it or send it as null, "
            "lower the order, or use the loss `bisquare`.",
        )
    return solve(design, system, None)


def _sizes_below_gaps(design: Design) -> list[float]:
    """Smallest first. More than half of the points are within each."""
    sizes, middle = np.abs(design.y), design.size // 2
    sizes.partition(middle)
    if design.largest_y <= _GAP * sizes[middle]:
        return []
    upper = np.sort(sizes[middle:])
    below: list[float] = upper[:-1][(upper[1:] > _GAP * upper[:-1]) & (upper[:-1] > 0)].tolist()
    return below


def _moved_in(design: Design, far: Mask, bound: float) -> Design:
    limit: Array | float = _GAP * bound
    if design.weights is not None:  # a light point has to be further out to count as an outlier
        limit = limit * np.sqrt(np.fmax(np.median(design.weights[~far]) / design.weights, 1.0))
    near = Design.of(design.x, np.clip(design.y, -limit, limit) * design.y_scale, design.order, design.deadline)
    return replace(near, weights=design.weights, root_weight_scale=design.root_weight_scale)


def _are_outliers(moved: Mask, near: Design, solution: Solution) -> bool:
    is_beyond_curve = (solution.residuals[moved] / near.y[moved] > 1 / _GAP).all()
    return bool(is_beyond_curve and (not solution.robustness or (solution.robustness.weights[moved] < 1).all()))


def _moved_back(solution: Solution, moved: Mask, near: Design, design: Design) -> Solution:
    unit = near.y_scale / design.y_scale
    near_residuals, excess = solution.residuals * unit, design.y - near.y * unit
    solution.chebyshev, solution.residuals = solution.chebyshev * unit, near_residuals + excess
    if robustness := solution.robustness:
        robustness.weights[moved] *= near_residuals[moved] / solution.residuals[moved]  # the pull stays the same
        error_scale = robustness.error_scale and robustness.error_scale * unit
        solution.robustness = replace(robustness, scale=robustness.scale * unit, error_scale=error_scale)
    if history := solution.history:
        roots = design.root_weighted(np.ones(design.size))
        added = float(np.average(np.abs(excess), weights=roots)) * design.y_scale
        solution.history = History(history.epochs, [loss + added for loss in history.mean_losses])
    return solution
