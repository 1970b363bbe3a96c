"""The descent itself: step, measure, and stop at the optimum, the last epoch, or a blow-up."""

import math
from array import array
from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from polyfitd.numerics.arrays import Array, overflow
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.solution import Solution
from polyfitd.numerics.solvers.descent.bfgs import bfgs
from polyfitd.numerics.solvers.descent.coordinates import Coordinates
from polyfitd.numerics.solvers.descent.history import thin
from polyfitd.numerics.solvers.descent.objectives import AbsoluteLoss, Measures, Objective, SquaredLoss
from polyfitd.numerics.solvers.descent.schedule import Schedule
from polyfitd.numerics.solvers.descent.settings import DescentSettings
from polyfitd.numerics.solvers.fill_values import resist_fill_values
from polyfitd.refusal import Refusal

_MOST_EPOCHS = 200_000  # when the caller sets none
_MOST_BFGS_EPOCHS = 20_000
_BLOW_UP = 1e4  # growth of the typical residual


def descend(design: Design, system: System, loss: str, settings: DescentSettings) -> Solution:
    if loss == "squared":
        return _run(design, system, loss, settings)
    return resist_fill_values(design, system, lambda design, system, _: _run(design, system, loss, settings))


def _run(design: Design, system: System, loss: str, settings: DescentSettings) -> Solution:
    is_squared = loss == "squared"
    coordinates = Coordinates(design, system, settings.basis == "monomial")
    objective = (SquaredLoss if is_squared else AbsoluteLoss)(design, system, coordinates, settings.tolerance)
    random = np.random.default_rng(settings.seed)
    start = _starting_powers(design.order, settings, random)
    start[list(system.parameterisation.constraints.fixed)] = 0.0

    v, losses, distance = _iterate(coordinates.from_powers(start), objective, settings, random)

    solution = coordinates.solution(v)
    solution.iterations, solution.converged = len(losses) - 1, distance <= objective.converged_within
    if not solution.converged and settings.epochs is None:
        raise Refusal(
            "not_converged",
            f"The descent has not reached the optimum after {solution.iterations:,} epochs. Set `epochs` to "
            'see where it stops, leave the descent settings at their defaults, or use `method: "closed_form"`.',
        )
    if not solution.iterations:
        solution.powers = start.tolist()
    solution.history = thin(losses, design.y_scale * (design.y_scale if is_squared else 1.0))
    if not math.isfinite(sum(solution.history.mean_losses)):
        raise overflow("The mean loss", "Send y in larger units.")
    solution.is_least_squares = solution.converged and is_squared and not system.parameterisation.constraints.ridge
    return solution


def _starting_powers(order: int, settings: DescentSettings, random: np.random.Generator) -> Array:
    if settings.initial_coefficients is not None:
        return np.array(settings.initial_coefficients)
    return random.random(order + 1) - 0.5 if settings.initial == "random" else np.zeros(order + 1)


def _iterate(
    v: Array, objective: Objective, settings: DescentSettings, random: np.random.Generator
) -> tuple[Array, "array[float]", float]:
    design = objective.design
    batch_size = settings.batch_size if settings.batch_size and settings.batch_size < design.size else None
    measures = objective.measure(v)
    if not (math.isfinite(measures.mean_loss) and np.isfinite(objective.curvature).all()):
        raise overflow("The loss at the starting point", "Start from zeros, or set `origin` near x.")
    schedule = Schedule(objective, settings, batch_size)
    losses, first_typical = array("d", [measures.mean_loss]), max(measures.typical_residual, design.largest_y)

    def dropped(rates: Array) -> Array:
        return rates * (random.random(len(rates)) >= settings.dropout) if settings.dropout else rates

    def scheduled(v: Array, measures: Measures) -> Iterator[tuple[Array, Measures]]:
        for epoch in count(1):
            rates = schedule.rates(epoch, measures.mean_loss, measures.typical_residual)
            if batch_size:
                for batch in objective.batches(batch_size, random):
                    v = schedule.optimizer.step(v, partial(objective.batch_gradient, batch=batch), dropped(rates))
            else:
                v = schedule.optimizer.step(v, objective.gradient, dropped(rates))
            measures = objective.measure(v)
            yield v, measures

    if settings.rule == "bfgs":
        epochs, most_epochs = bfgs(objective, v, schedule.stable_rates, dropped), _MOST_BFGS_EPOCHS
    else:
        epochs, most_epochs = scheduled(v, measures), _MOST_EPOCHS
    for epoch in range(1, (most_epochs if settings.epochs is None else settings.epochs) + 1):
        if measures.distance <= objective.stop_within:
            break
        design.deadline.check()
        v, measures = next(epochs)
        losses.append(measures.mean_loss)
        if not measures.typical_residual <= _BLOW_UP * first_typical:
            stable = schedule.suggested_rate(first_typical) / (1 if settings.learning_rate else 10)
            raise Refusal(
                "diverged",
                f"The descent blew up at epoch {epoch}: its steps are too long. "
                f"A `learning_rate` of {0.9 * stable:.2g} would be stable.",
            )
    return v, losses, measures.distance
