"""The words for each way in which a series can fail. Numbered fields are the failure's figures."""

from polyfitd.numerics.failure import Figures
from polyfitd.numerics.kernels.orders import FEWEST_DOF, FEWEST_POINTS
from polyfitd.numerics.kernels.records import Status
from polyfitd.refusal import Code, Fault
from polyfitd.schemas.fit import FitOptions

_PAST_FLOAT64 = "would pass 1.8e308, the largest float64."

_MESSAGES: dict[Status, tuple[Code, str]] = {
    Status.NO_POINTS: (
        "too_few_points",
        "There are no points to fit. Send at least order + 1 with no missing value and a weight above 0, "
        "within any `x_min` and `x_max`.",
    ),
    Status.TOO_FEW_X: (
        "too_few_points",
        "Order {order} needs {terms} distinct x, and the points used have {0}. "
        "Lower the order to {1}, add points, or set `ridge`.",
    ),
    Status.TOO_FEW_X_FOR_CONSTRAINTS: (
        "too_few_points",
        "{0} distinct x and the constraints leave {1} of the {terms} coefficients undetermined. "
        "Lower the order, add points at other x, or set `ridge`.",
    ),
    Status.TOO_FEW_TO_CHOOSE: (
        "too_few_points",
        f'`order: "auto"` needs {FEWEST_POINTS} points, and {{count}} are used. Add points, or give the order.',
    ),
    Status.NO_ORDER_LEAVES_DOF: (
        "too_few_points",
        f"The points determine no order that meets the constraints and leaves {FEWEST_DOF} degrees of freedom. "
        "Add points, or give the order.",
    ),
    Status.ILL_CONDITIONED: (
        "ill_conditioned",
        "float64 cannot determine order {order} from these points: x is too clustered or the weights too unequal. "
        "Lower the order, fit against a transformed x such as its logarithm, or use more `ridge`.",
    ),
    Status.SUMMARY_TOO_SMALL: (
        "too_few_points",
        "Order {order} needs {terms} points, and the summaries hold {count}. Lower the order, or add points.",
    ),
    Status.SUMMARY_TOO_COARSE: (
        "ill_conditioned",
        "Summaries cannot give order {order} to 8 digits: x has too few distinct values, is too clustered, or is too "
        "far from `origin`. Lower the order, set `origin` near x, or fit the points themselves.",
    ),
    Status.X_RANGE_OVERFLOWS: ("overflow", f"The range of x {_PAST_FLOAT64} Send x in larger units."),
    Status.COEFFICIENT_OVERFLOWS: (
        "overflow",
        f"A coefficient {_PAST_FLOAT64} Set `origin` near x, rescale x or y, or lower the order.",
    ),
    Status.RSS_OVERFLOWS: (
        "overflow",
        f"The sum of squared residuals {_PAST_FLOAT64} Send y in larger units, or smaller weights.",
    ),
    Status.INTERVAL_OVERFLOWS: (
        "overflow",
        f"A coefficient's interval {_PAST_FLOAT64} Set `origin` near x, or rescale x.",
    ),
    Status.STEP_OVERFLOWS: (
        "overflow",
        f"A step of the computation {_PAST_FLOAT64} Bring x, y and the settings nearer to 1.",
    ),
    Status.CONSTRAINTS_CONFLICT: (
        "conflicting_constraints",
        "No polynomial of order {order} meets {0} together with the constraints before it. "
        "Remove one; if they are at different x, a higher order may do.",
    ),
    Status.CONSTRAINTS_TOO_FAR: (
        "ill_conditioned",
        "`origin` or a `through` point is too far from the data, or too near another, for order {order}. "
        "Move it, or lower the order.",
    ),
    Status.CONSTRAINTS_TOO_LARGE: (
        "ill_conditioned",
        "The constraints force the curve so far from the points that float64 cannot hold both. "
        "Check the values in `fixed` and `through`, and `origin`.",
    ),
    Status.THROUGH_MISSED: (
        "ill_conditioned",
        "No float64 coefficients of order {order} pass through `through` point {0}: it is too far from the data. "
        "Lower the order, or move the point.",
    ),
    Status.NO_MONOTONIC_FIT: (
        "conflicting_constraints",
        "No {options.monotonic} polynomial of order {order} meets {0}. "
        "Remove `monotonic` or that constraint; a higher order may also do.",
    ),
    Status.MONOTONIC_ILL_CONDITIONED: (
        "ill_conditioned",
        "float64 cannot find the {options.monotonic} fit of order {order} to these points. Lower the order.",
    ),
    Status.TOO_MANY_OUTLIERS: (
        "too_few_points",
        "The loss sets so many points aside as outliers that the rest do not determine order {order}. "
        "Lower the order, or use the loss `absolute`.",
    ),
    Status.FOLLOWS_FILL_VALUE: (
        "ill_conditioned",
        "y = {0:g} looks like a fill value, and this loss cannot set it aside: too few other points hold order {order} "
        "down near its x. Remove it or send it as null, lower the order, or use the loss `bisquare`.",
    ),
    Status.OPTIMUM_NOT_REACHED: (
        "not_converged",
        "The loss `{options.loss}` did not reach its optimum at order {order}. Lower the order, or remove far y.",
    ),
    Status.DESCENT_NOT_CONVERGED: (
        "not_converged",
        "The descent has not reached the optimum after {0:,} epochs. Set `epochs` to see where it stops, "
        'leave the descent settings at their defaults, or use `method: "closed_form"`.',
    ),
    Status.DESCENT_DIVERGED: (
        "diverged",
        "The descent blew up at epoch {0}: its steps are too long. A `learning_rate` of {1:.2g} would be stable.",
    ),
    Status.DESCENT_OVERFLOWS: ("overflow", f"{{0}} {_PAST_FLOAT64} {{1}}"),
}


_NO_MINIMUM_WITH_X_SIGMA = (
    "The fit with `x_sigma` did not converge at order {order}: ever steeper curves may fit these points better. "
    "Check `x_sigma` and its units, lower the order, or add points over a wider range of x."
)


def word_failure(status: int, figures: Figures, terms: int, count: int, options: FitOptions) -> Fault:
    code, text = _MESSAGES[Status(status)]
    if status == Status.OPTIMUM_NOT_REACHED and options.loss == "squared":
        text = _NO_MINIMUM_WITH_X_SIGMA
    return Fault(code, text.format(*figures, order=terms - 1, terms=terms, count=count, options=options))
