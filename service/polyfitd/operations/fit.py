"""/v1/fit: choose the points, the order and the solver. `report` turns the outcome into the reply."""

from datetime import datetime

from polyfitd.fitting.axis import Axis
from polyfitd.numerics.fit import Fit, Method, solve
from polyfitd.numerics.generators import Truth
from polyfitd.numerics.inference.order_choice import select_order
from polyfitd.numerics.linear.constraints import Constraints, Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.solvers.descent.settings import DescentSettings
from polyfitd.numerics.solvers.least_squares import reduce
from polyfitd.operations.budget import Budget
from polyfitd.operations.evaluate import evaluation_work, reserve_evaluation
from polyfitd.operations.generate import make_points
from polyfitd.operations.invert import inversion_work, reserve_inversion
from polyfitd.operations.report import Report
from polyfitd.operations.usable import Usable
from polyfitd.refusal import invalid
from polyfitd.schemas.columns import TIME, Positions
from polyfitd.schemas.fit import DEFAULT_DESCENT, DEFAULT_SELECTION, REWEIGHTED_LOSSES, FitOptions, FitRequest
from polyfitd.schemas.points import PointSet
from polyfitd.schemas.replies import GeneratedPoints

_NUMBERS_IN_ANY_REPLY = 25


def fit(request: FitRequest, budget: Budget) -> Report:
    if request.generator is None:
        assert request.points is not None
        budget.expect_work(reserve_fit(request, len(request.points.y), budget))
        return fit_points(request.points, request, budget, "/points")

    work = reserve_fit(request, request.generator.n, budget)
    budget.reserve(reply_values=2 * request.generator.n * request.residuals)
    budget.expect_work(work)
    made, truth = make_points(request.generator, budget)
    report = fit_points(PointSet(made["x"], made["y"]), request, budget, "/generator", truth)
    if request.residuals:
        report.reply["points"] = GeneratedPoints(x=made["x"], y=made["y"])
        if made["truth_coefficients"] is not None:
            report.reply["points"]["truth_coefficients"] = made["truth_coefficients"]
    return report


def reserve_fit(options: FitOptions, count: int, budget: Budget) -> float:
    """Reserve the sizes of one fit, and return the rough seconds that it will take."""
    terms, curve = options.highest_order + 1, options.sampled_curve
    samples = curve.samples if curve else 0
    per_point = options.residuals + options.diagnostics * (4 if options.loss in REWEIGHTED_LOSSES else 3)
    values = count * per_point + samples * (6 if options.bands else 2) + 2 * terms * (terms + 3)
    budget.reserve(points=count, samples=samples, reply_values=values + _NUMBERS_IN_ANY_REPLY)

    work = 2e-4 + 1e-6 * terms**2 + (count + samples) * (1e-7 + 5e-9 * terms)
    if options.evaluate:
        reserve_evaluation(options.evaluate, budget)
        work += evaluation_work(options.evaluate, terms)
    if options.invert:
        reserve_inversion(options.invert, budget)
        work += inversion_work(options.invert, terms - 1)
    if options.ridge or options.fixed or options.through:
        fits = min(terms, count) if options.order == "auto" else 1
        work += fits * (
            2e-4 + 3e-7 * terms**2 * (terms if options.ridge else len(options.through or ()) + len(options.held))
        )
    is_iterative = options.method != "closed_form" or options.loss != "squared" or options.monotonic
    return 0.01 + 20 * work if is_iterative else work


def fit_points(points: PointSet, options: FitOptions, budget: Budget, place: str, truth: Truth | None = None) -> Report:
    usable = Usable.of(points, options.missing, place)
    positions = usable.take(points.x)
    axis = _axis(positions, options)
    weights, sigma = (None if column is None else usable.take(column) for column in (points.weights, points.sigma))
    x = axis.numbers(positions, f"{place}/x")
    design = Design.of(x, usable.take(points.y), options.highest_order, budget.deadline, weights, sigma)
    constraints = Constraints(
        options.origin if isinstance(options.origin, float) else 0.0,
        options.held,
        [(axis.number(x, f"/through/{index}/0"), y) for index, (x, y) in enumerate(options.through or ())],
        options.ridge,
        options.ridge_intercept,
    )

    candidates = None
    if options.order == "auto":
        criterion = (options.selection or DEFAULT_SELECTION).criterion
        selection = select_order(design, constraints, criterion, sigma is not None, truth)
        system, candidates = selection.system, selection.candidates
        design = design.at_order(system.parameterisation.order)
    else:
        system = reduce(design, Parameterisation(design, design.order, constraints))
    descent = None
    if options.method == "gradient_descent":
        descent = DescentSettings(**dict(options.gradient_descent or DEFAULT_DESCENT))
    solution = solve(design, system, Method(options.loss, options.monotonic, descent))
    return Report(
        Fit(design, system, solution, sigma is not None), options, points, usable, axis, budget, truth, candidates
    )


def _axis(positions: Positions, options: FitOptions) -> Axis:
    if positions.dtype == TIME:
        if isinstance(options.origin, float):
            raise invalid("/origin", "`origin` is a number, but `x` is times. Send a time such as 2024-01-01.")
        return Axis(options.origin or positions.min().item(), options.time_unit)
    if isinstance(options.origin, datetime):
        raise invalid("/origin", "`origin` is a time, but `x` is numbers. Send a number, or x as ISO 8601 times.")
    if options.time_unit != "day":
        raise invalid(
            "/time_unit", "`time_unit` has no effect when `x` is numbers. Remove it, or send x as ISO 8601 times."
        )
    return Axis()
