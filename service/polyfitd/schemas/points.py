"""Points as columns, and the rules that those follow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from polyfitd.numerics.arrays import Array
from polyfitd.schemas.base import REQUIRED, FieldError, Location, Schema, require_known
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.scalars import Time

_WEIGHTS = "Relative weights, 0 or more, on the squared residual. A point of weight 0 is not used, but gets a residual."
_SIGMA = "Known standard deviations of y, above 0. The weights are 1 / sigma², and errors are not rescaled."
_X_SIGMA = "Known standard deviations of x, beside `sigma`; 0 is an exact x. With times it counts in `time_unit`."
BOTH_WEIGHINGS = "`weights` and `sigma` do not combine. Remove one of them"


@dataclass(slots=True)
class PointSet:
    """Columns of one length, as sent: NaN or NaT where a value is missing."""

    x: Positions
    y: Array
    weights: Array | None = None
    sigma: Array | None = None
    x_sigma: Array | None = None
    are_rows: bool = False


class PointColumns(Schema):
    """Points as lists of one length. `null` or `NaN` marks a missing value."""

    x: list[float | Time | None] | None = Field(
        None,
        description="Numbers, or ISO 8601 times (UTC where no zone is given), in any order. By default 1, 2, 3...",
    )
    y: list[float | None] = Field(description="The value at each x.")
    weights: list[float | None] | None = Field(None, description=_WEIGHTS)
    sigma: list[float | None] | None = Field(None, description=_SIGMA)
    x_sigma: list[float | None] | None = Field(None, description=_X_SIGMA)


COLUMN_NAMES = frozenset(PointColumns.model_fields)


def point_columns(given: Mapping[str, object], convert: Callable[[str, object], Positions]) -> PointSet:
    """`convert` makes the array for a column's name and value. The FieldError names every bad column."""
    require_known(given, COLUMN_NAMES)
    columns: dict[str, Positions] = {}
    problems: list[tuple[Location, str]] = []
    for name in "x", "y", "weights", "sigma", "x_sigma":
        if (value := given.get(name)) is not None:
            try:
                columns[name] = convert(name, value)
            except FieldError as error:
                problems += [((name, *location), detail) for location, detail in error.problems]
        elif name == "y":
            problems.append(((name,), REQUIRED))
    if problems:
        raise FieldError(*problems[0], *problems[1:])
    if "x" not in columns:
        columns["x"] = np.arange(1.0, len(columns["y"]) + 1)
    if "weights" in columns and "sigma" in columns:
        raise FieldError(("sigma",), BOTH_WEIGHINGS)
    length = len(columns["x"])
    for name, column in columns.items():
        if len(column) != length:
            raise FieldError(
                (name,),
                f"`{name}` has {len(column)} values and `x` has {length}. "
                "Send one for each x, null where it is missing",
            )
    return PointSet(**columns, are_rows=False)
