"""Minimise sum(sqrt(w) r (share - (r < 0))). With a share of one half, that is least absolute deviations.

The simplex method finds the points that the optimum passes through, and least squares puts the curve through them
exactly. Its exact residuals then confirm the optimum, or are the start of another round with less rounding.
"""

from dataclasses import dataclass

import numpy as np

from polyfitd.numerics.arrays import Array, Indices, Mask
from polyfitd.numerics.kernels.exchange import confirm, exchange
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.design import NO_WEIGHTS, Design
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.solvers.fill_values import resist_fill_values
from polyfitd.numerics.solvers.least_squares import least_squares

_MOST_ROUNDS = 60  # one or two are usual, and about ten for a series that has to be blurred
_LEAST_SHARE = 2.0**-52  # far less than one point, and the least that a sum with 1 keeps


@dataclass(frozen=True, slots=True)
class Quantile:
    """The curve below which this share of the points lies, between 0 and 1 exclusive."""

    share: float = 0.5

    def minimise(self, solution: Solution) -> None:
        resist_fill_values(solution, self.minimise_plainly)

    def minimise_plainly(self, solution: Solution, far: Mask | None = None) -> None:
        """With no protection from fill values. Far points need no special start."""
        design, system, states = solution.design, solution.system, solution.system.states
        roots = design.root_weights()
        is_open, states["is_least_squares"], states["iterations"] = states["status"] == 0, False, 0
        blurs = np.zeros(len(states))
        for _ in range(_MOST_ROUNDS):
            vertices, pulls = self._find_vertices(solution, roots, is_open, blurs)
            if not is_open.any():
                return
            _pass_through(solution, vertices, is_open)
            if not confirm(design.y, design.frames, system.u, pulls, solution.residuals, is_open):
                return
        states["status"][is_open] = Status.OPTIMUM_NOT_REACHED

    def _find_vertices(self, solution: Solution, roots: Array, is_open: Mask, blurs: Array) -> tuple[Indices, Array]:
        design, system, frames, terms = solution.design, solution.system, solution.design.frames, solution.design.terms
        vertices, pulls, longest = np.full(len(frames) * terms, -1), np.zeros(len(roots)), frames["count"].max()
        share = min(max(self.share, _LEAST_SHARE), 1 - _LEAST_SHARE)
        problem = design.x, design.y, roots, frames, system.subspace.directions, share
        results = is_open, blurs, system.states, system.z, solution.residuals, pulls, vertices
        room = np.empty((terms + 2, 2, 2 * terms)), np.empty((3, longest)), np.empty(longest, np.int64)
        series = 0
        while series < len(frames):
            design.deadline.check()
            series = exchange(series, *(problem + results + room))
        return vertices.reshape(-1, terms), pulls


def _pass_through(solution: Solution, vertices: Indices, is_open: Mask) -> None:
    """Report the open series. One whose vertex is too clustered for least squares stays where its steps ended."""
    design, system, frames = solution.design, solution.system, solution.design.frames.copy()
    chosen = np.where(vertices < 0, vertices[:, :1], vertices) + frames["start"][:, None]
    x, y = design.x[chosen], design.y[chosen]
    frames["height"] = height = np.abs(y).max(axis=1)  # what counts as rounding must not depend on the outliers
    frames["y_size"] = height + np.abs(frames["y_centre"]) / frames["y_scale"]
    frames["start"] = starts = np.arange(0, x.size, design.terms)
    frames["count"] = counts = system.states["free"]
    frames["stop"], frames["least_weight"], frames["status"] = starts + counts, 1.0, ~is_open
    corners = Design(x.ravel(), y.ravel(), NO_WEIGHTS, frames, design.terms, design.deadline)
    exact = least_squares(corners, Summary.of(corners), system.subspace, {})
    is_exact = exact.system.states["status"] == 0
    np.copyto(system.z, exact.system.z, where=is_exact[:, None, None])
    system.expand()
    solution.report()
    np.copyto(solution.powers, exact.powers, where=is_exact[:, None])
    np.copyto(solution.model, exact.model, where=is_exact[:, None])
    np.copyto(system.states["has_underflow"], exact.system.states["has_underflow"], where=is_exact)
