"""/v1/fit: choose the points, the order and the solver. `report` turns the outcome into the reply."""

from collections.abc import Callable
from datetime import datetime

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axis
from polyfitd.fitting.dataset import Dataset, Pointers
from polyfitd.numerics.fit import Fit, Method, solve
from polyfitd.numerics.generators import Truth
from polyfitd.numerics.inference.order_choice import select_order
from polyfitd.numerics.linear.constraints import Constraints, Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.solvers.descent.settings import DescentSettings
from polyfitd.numerics.solvers.least_squares import reduce
from polyfitd.operations.generate import make_points
from polyfitd.operations.report import Report
from polyfitd.operations.usable import Usable
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.columns import TIME, Positions
from polyfitd.schemas.fit import DEFAULT_DESCENT, DEFAULT_SELECTION, FitOptions, FitRequest
from polyfitd.schemas.points import PointSet
from polyfitd.schemas.replies import GeneratedPoints


def fit(
    request: FitRequest, datasets: list[Dataset], deadline: Deadline, add_solutions: Callable[[int], None]
) -> Report:
    if request.generator is None:
        return fit_series(datasets[0], 0, request, deadline, add_solutions)
    made, truth = make_points(request.generator, deadline)
    dataset = Dataset.of_one(made["x"], made["y"], None, None, Pointers("/generator"))
    report = fit_series(dataset, 0, request, deadline, add_solutions, truth)
    if request.residuals:
        report.reply["points"] = GeneratedPoints(x=made["x"], y=made["y"])
        if made["truth_coefficients"] is not None:
            report.reply["points"]["truth_coefficients"] = made["truth_coefficients"]
    return report


def fit_series(
    dataset: Dataset,
    series: int,
    options: FitOptions,
    deadline: Deadline,
    add_solutions: Callable[[int], None],
    truth: Truth | None = None,
) -> Report:
    if series in dataset.faults:
        raise Refusal(*dataset.faults[series])
    rows = slice(*dataset.offsets[series : series + 2].tolist())
    weights, sigma = (None if column is None else column[rows] for column in (dataset.weights, dataset.sigma))
    points = PointSet(dataset.x[rows], dataset.y[rows], weights, sigma)
    usable = Usable.of(points, options.missing, dataset.source, rows.start)
    positions = usable.take(points.x)
    axis = _axis(positions, options)
    weights, sigma = (None if column is None else usable.take(column) for column in (points.weights, points.sigma))
    x = axis.numbers(positions, "/points/x")
    design = Design.of(x, usable.take(points.y), options.highest_order, deadline, weights, sigma)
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
        Fit(design, system, solution, sigma is not None),
        options,
        points,
        usable,
        axis,
        deadline,
        add_solutions,
        truth,
        candidates,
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
