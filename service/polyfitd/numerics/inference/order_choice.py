"""Choose the order. One solve at the highest order holds every lower fit; one more pass scores them all."""

from dataclasses import dataclass

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.failure import Figures, Unsolvable, for_each
from polyfitd.numerics.inference.leverage import score
from polyfitd.numerics.kernels.orders import CANDIDATE, CRITERIA, choose_orders
from polyfitd.numerics.kernels.records import REPORT, Records, Status
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, ConstraintsOf, Parameterisation, Subspace
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.polynomial.power_basis import ZERO


@dataclass(slots=True)
class Candidates:
    """A CANDIDATE record (S, T) for each order, and the highest fit with its `steps` (S, T) along each direction."""

    scores: Records
    system: System
    steps: Array

    def chebyshev(self, series: int, order: int) -> Array:
        """That candidate's coefficients (T), in the caller's units."""
        level, frame = self.scores[series, order]["level"], self.system.summary.frames[series]
        scaled: Array = self.system.u[series, 0] - self.system.factor[series, :, level:] @ self.steps[series, level:]
        scaled[0] += frame["y_centre"] / frame["y_scale"]
        return scaled * float(frame["y_scale"])


def choose_order(
    design: Design,
    summary: Summary,
    constraints_of: ConstraintsOf | None,
    criterion: str,
    is_sigma: bool,
    figures: dict[int, Figures],
) -> Candidates:
    """Lower the `terms` of each frame to those of its best order."""
    frames, subspace = design.frames, UNCONSTRAINED
    scores, steps = np.zeros((len(frames), design.terms), CANDIDATE), np.zeros((len(frames), design.terms))
    scores["level"], held = np.arange(1, design.terms + 1), np.empty((len(frames), 0))
    if constraints_of:
        subspace, places = Subspace.blank(len(frames), design.terms, constraints_of), constraints_of(0).through
        held = np.empty((len(frames), len(places) + (0 in constraints_of(0).fixed)))

        def nest(s: int) -> None:
            held[s] = [*(x for x, _ in constraints_of(s).through), frames[s]["origin"]][: held.shape[1]]
            scores["level"][s] = _nest_directions(design, subspace, s)

        for_each(np.flatnonzero(frames["status"] == Status.OK), nest, frames, figures)
    highest = Solution.blank(design, system := System.of(summary, subspace, steps), figures)
    highest.find_residuals(REPORT)
    levels, kind = score(highest, frames["status"] == Status.OK, steps), CRITERIA.index(criterion)
    choose_orders(design.x, design.weights, frames, system.states, summary.sums, levels, held, kind, is_sigma, scores)
    return Candidates(scores, system, steps)


def _nest_directions(design: Design, subspace: Subspace, series: int) -> list[int]:
    """Set directions such that each order has the first few. Returns how many, or -1 where it cannot be met."""
    constraints, most = subspace.constraints_of(series), design.terms
    lowest = max((power for power, value in constraints.fixed.items() if value), default=0)
    rows, levels = [[] for _ in range(most)], [-1] * most  # type: ignore[var-annotated]
    for order in range(lowest, most):
        try:
            solved = Parameterisation(design.frames[series], order + 1, constraints.within(order + 1), design.deadline)
        except Unsolvable as failure:
            if rows[0]:
                break
            if failure.status != Status.CONSTRAINTS_CONFLICT or order == most - 1:
                raise
            continue
        levels[order], columns = len(solved.free), range(1 + len(solved.free))
        if levels[order] >= len(rows[0]):  # a new direction is any that has the top term
            new = [max(columns[1:], key=lambda j: abs(solved.rows[order][j]))] if rows[0] else columns
            for k, row in enumerate(rows):
                row += [solved.rows[k][j] if k <= order else ZERO for j in new]
    subspace.set_directions(series, rows)
    return levels
