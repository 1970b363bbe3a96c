"""Keep a huge y, such as a logger's 1e20 for "no reading", from rounding away the digits of the rest.

To a loss that resists outliers, only the side of the curve that a far point lies on matters. So such points are
moved in to a distance that float64 can bear. If the curve leaves them there as outliers, it is the fit to the real y.
A series with far points is too wide to have been centred, so its y differs from the caller's only in scale.
"""

from typing import Protocol

import numpy as np

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.numerics.failure import Figures, Unsolvable
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.kernels.survey import find_lopsided
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, Subspace
from polyfitd.numerics.linear.design import NO_WEIGHTS, Design
from polyfitd.numerics.linear.solution import History, Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.solvers.least_squares import least_squares

_GAP = 1e3  # between one |y| and the next larger, that makes the larger ones far
_GAP_OF_A_FILL_VALUE = 1e8  # a smaller gap may be real, so the curve is allowed to follow
_FINISHED = -1  # a status that keeps a series out of the batch for a while


class Minimise(Protocol):
    def __call__(self, solution: Solution, far: Mask | None = None, /) -> None:
        """Work only on the series whose status is OK. `far` comes with a lone series, and marks its far points."""


def resist_fill_values(solution: Solution, minimise: Minimise) -> None:
    """Minimise each series that has far points alone, and the rest as one batch."""
    design, statuses = solution.design, solution.system.states["status"]
    lopsided = np.empty(len(statuses), bool)
    if not find_lopsided(design.y, design.frames, _GAP, lopsided):
        return minimise(solution)
    solution.for_each(lambda one: _resist(one, minimise), np.flatnonzero(lopsided & (statuses == Status.OK)))
    finished = statuses == _FINISHED
    if (statuses == Status.OK).any():
        minimise(solution)
    statuses[finished] = Status.OK


def _resist(one: Solution, minimise: Minimise) -> None:
    design, followed = one.design, None
    for bound in _sizes_below_gaps(design.y):
        far = np.abs(design.y) > bound
        if np.abs(one.residuals[~far]).max() <= 10 * bound:
            continue  # one curve suits all the points
        near = _moved_in(one, far, bound)
        minimise(near, far)
        if status := near.system.states["status"][0]:
            raise Unsolvable(Status(status), *near.figures.get(0, ()))
        unit = near.design.frame["y_scale"] / design.frame["y_scale"]
        if _are_outliers(near.design.y * unit != design.y, near):
            return _move_back(near, unit, one)
        if np.abs(design.y[far]).min() > _GAP_OF_A_FILL_VALUE * bound:
            followed = np.where(far, np.abs(near.residuals), np.inf).argmin()
    if followed is not None:
        raise Unsolvable(Status.FOLLOWS_FILL_VALUE, float(design.y[followed] * design.frame["y_scale"]))


def _sizes_below_gaps(y: Array) -> list[float]:
    """Smallest first. More than half of the points are within each."""
    upper = np.sort(np.abs(y))[len(y) // 2 :]
    below: list[float] = upper[:-1][(upper[1:] > _GAP * upper[:-1]) & (upper[:-1] > 0)].tolist()
    return below


def _moved_in(one: Solution, far: Mask, bound: float) -> Solution:
    """The least-squares fit once the far points are moved in, in units that suit them there."""
    design, subspace, deadline = one.design, one.system.subspace, one.design.deadline
    limit: Array | float = _GAP * bound
    if len(design.weights):  # a light point has to be further out to count as an outlier
        limit = limit * np.sqrt(np.fmax(np.median(design.weights[~far]) / design.weights, 1.0))
    y, offsets = np.clip(design.y, -limit, limit) * design.frame["y_scale"], np.array([0, len(far)])
    near = Design.of(design.x, y, NO_WEIGHTS, False, offsets, design.terms, design.frame["origin"], deadline)
    assert near is not None  # the points were finite before
    near.weights = design.weights
    for name in "terms", "root_weight_scale", "least_weight":
        near.frames[name] = design.frames[name]
    figures: dict[int, Figures] = {}
    if subspace is not UNCONSTRAINED:
        subspace = Subspace.of(near.frames, near.terms, subspace.constraints_of, deadline, figures)
    solution = least_squares(near, Summary.of(near), subspace, figures)
    solution.robust_weights = None if one.robust_weights is None else np.ones(len(y))
    return solution


def _are_outliers(moved: Mask, near: Solution) -> bool:
    is_beyond_curve = (near.residuals[moved] / near.design.y[moved] > 1 / _GAP).all()
    return bool(is_beyond_curve and (near.robust_weights is None or (near.robust_weights[moved] < 1).all()))


def _move_back(near: Solution, unit: float, one: Solution) -> None:
    design, states = one.design, one.system.states
    near_residuals, excess = near.residuals * unit, design.y - near.design.y * unit
    one.residuals[:], one.powers[:], one.model[:] = near_residuals + excess, near.powers, near.model
    one.system.z[:], one.system.u[:], states[:] = near.system.z * unit, near.system.u * unit, near.system.states
    for name in "robust_scale", "error_scale":
        states[name] *= unit
    states["weighted_squares"] = np.square(design.root_weighted(one.residuals)).sum()
    states["largest_residual"], states["status"] = np.abs(one.residuals).max(), _FINISHED
    if one.robust_weights is not None and near.robust_weights is not None:  # each point's pull stays the same
        one.robust_weights[:] = near.robust_weights * np.where(excess, near_residuals / one.residuals, 1.0)
    if history := near.histories.get(0):
        roots = design.root_weighted(np.ones(len(excess)))
        added = float(np.average(np.abs(excess), weights=roots) * design.frame["y_scale"])
        one.histories[0] = History(history.epochs, [loss + added for loss in history.mean_losses])
