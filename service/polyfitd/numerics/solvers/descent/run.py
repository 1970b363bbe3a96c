"""The descent itself: step, measure, and stop at the optimum, the last epoch, or a blow-up."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.numerics.failure import Unsolvable
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.solvers.descent.bfgs import bfgs
from polyfitd.numerics.solvers.descent.coordinates import Coordinates
from polyfitd.numerics.solvers.descent.history import thin
from polyfitd.numerics.solvers.descent.objectives import AbsoluteLoss, Objective, Point, SquaredLoss
from polyfitd.numerics.solvers.descent.schedule import Schedule
from polyfitd.numerics.solvers.descent.settings import DescentSettings
from polyfitd.numerics.solvers.fill_values import resist_fill_values
from polyfitd.numerics.solvers.quantile import Quantile

_MOST_EPOCHS = 200_000  # when the caller sets none
_MOST_BFGS_EPOCHS = 20_000
_BLOW_UP = 1e4  # growth of the typical residual


@dataclass(frozen=True, slots=True)
class Descent:
    settings: DescentSettings
    is_squared: bool  # if not, the loss is absolute

    def minimise(self, solution: Solution) -> None:
        if self.is_squared:
            solution.for_each(self._run)
        else:
            resist_fill_values(solution, self._minimise_absolute)

    def _minimise_absolute(self, solution: Solution, far: Mask | None = None) -> None:
        Quantile().minimise_plainly(solution)  # the optimum, against which the descent is judged
        solution.for_each(self._run)

    def _run(self, one: Solution) -> None:
        settings, state, y_scale = self.settings, one.system.states[0], float(one.design.frame["y_scale"])
        coordinates, constraints = Coordinates(one, settings.basis == "monomial"), one.system.subspace.constraints_of(0)
        objective = (SquaredLoss if self.is_squared else AbsoluteLoss)(one, coordinates, settings.tolerance)
        random = np.random.default_rng(settings.seed)
        start = _starting_powers(one.design.terms, settings, random)
        start[list(constraints.fixed)] = 0.0

        end, losses = _iterate(coordinates.from_powers(start), objective, settings, random)

        epochs, is_converged = len(losses) - 1, end.distance <= objective.converged_within
        if not is_converged and settings.epochs is None:
            raise Unsolvable(Status.DESCENT_NOT_CONVERGED, epochs)
        one.histories[0] = thin(losses, y_scale * (y_scale if self.is_squared else 1.0))
        if not math.isfinite(sum(one.histories[0].mean_losses)):
            raise Unsolvable(Status.DESCENT_OVERFLOWS, "The mean loss", "Send y in larger units.")
        coordinates.move_solution_to(end.v)
        if not epochs:
            one.powers[0] = start
        state["iterations"], state["is_converged"] = epochs, is_converged
        state["is_least_squares"] = is_converged and self.is_squared and not constraints.ridge


def _starting_powers(terms: int, settings: DescentSettings, random: np.random.Generator) -> Array:
    if settings.initial_coefficients is not None:
        return np.array(settings.initial_coefficients, float)
    return random.random(terms) - 0.5 if settings.initial == "random" else np.zeros(terms)


def _iterate(
    v: Array, objective: Objective, settings: DescentSettings, random: np.random.Generator
) -> tuple[Point, "array[float]"]:
    design, here = objective.design, objective.visit(v)
    batch_size = settings.batch_size if settings.batch_size and settings.batch_size < len(design.x) else None
    if not (math.isfinite(here.mean_loss) and np.isfinite(objective.curvature).all()):
        fix = "Start from zeros, or set `origin` near x."
        raise Unsolvable(Status.DESCENT_OVERFLOWS, "The loss at the starting point", fix)
    schedule = Schedule(objective, settings, batch_size)
    losses, first_typical = array("d", [here.mean_loss]), max(here.typical_residual, float(design.frame["y_size"]))

    def dropped(rates: Array) -> Array:
        return rates * (random.random(len(rates)) >= settings.dropout) if settings.dropout else rates

    def gradient(v: Array) -> Array:
        return (here if v is here.v else objective.visit(v)).gradient

    def scheduled(v: Array) -> Iterator[Point]:
        for epoch in count(1):
            rates = schedule.rates(epoch, here.mean_loss, here.typical_residual)
            if batch_size:
                for batch in objective.batches(batch_size, random):
                    v = schedule.optimizer.step(v, partial(objective.batch_gradient, batch=batch), dropped(rates))
            else:
                v = schedule.optimizer.step(v, gradient, dropped(rates))
            yield objective.visit(v)

    if settings.rule == "bfgs":
        epochs, most_epochs = bfgs(objective, here, schedule.stable_rates, dropped), _MOST_BFGS_EPOCHS
    else:
        epochs, most_epochs = scheduled(v), _MOST_EPOCHS
    for epoch in range(1, (most_epochs if settings.epochs is None else settings.epochs) + 1):
        if here.distance <= objective.stop_within:
            break
        design.deadline.check()
        here = next(epochs)
        losses.append(here.mean_loss)
        if not here.typical_residual <= _BLOW_UP * first_typical:
            stable = schedule.suggested_rate(first_typical) / (1 if settings.learning_rate else 10)
            raise Unsolvable(Status.DESCENT_DIVERGED, epoch, 0.9 * stable)
    return here, losses
