"""A table and its query, as the request that a JSON body would have made."""

from typing import Any

import numpy as np
import polars as pl

from polyfitd.formats.query import Query, read_query
from polyfitd.formats.table.arrow import read_arrow
from polyfitd.formats.table.columns import Table, first_row
from polyfitd.formats.table.numbers import read_numbers
from polyfitd.formats.table.suspects import marker_warnings, refuse_unlabelled_totals
from polyfitd.formats.table.text import read_text
from polyfitd.formats.table.times import read_times
from polyfitd.numerics.arrays import Indices
from polyfitd.operations.budget import Budget
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.columns import NOT_A_TIME, TIME, Positions
from polyfitd.schemas.points import PointSet
from polyfitd.schemas.replies import Notice
from polyfitd.schemas.table import TableOptions


def read_table(
    body: bytes, body_format: str, query: Query, is_batch: bool, budget: Budget
) -> tuple[dict[str, Any], dict[str, str | int], list[Notice]]:
    """The request, the columns used, and warnings about the table."""
    options, request = read_query(query)
    if options.group is not None and not is_batch:
        raise invalid("/group", "`group` has no effect on /v1/fit. To fit each group, send the table to /v1/fit/batch.")
    table = (read_arrow if body_format == "arrow" else read_text)(body, options, is_batch, budget)
    if "order" not in request:
        raise invalid("/order", "This is required. With a table it goes in the query, as in ?order=2.")
    budget.deadline.check()
    groups = _groups(table, budget) if is_batch else []
    columns = _columns(table, options)
    if is_batch:
        request["series"] = [{"id": name, "points": _points(table, columns, rows)} for name, rows in groups]
    else:
        if body_format == "text" and columns["x"].dtype != TIME:
            refuse_unlabelled_totals(table, columns["x"], columns["y"])
        request["points"] = _points(table, columns, None)
    return request, table.labels, table.warnings


def _columns(table: Table, options: TableOptions) -> dict[str, Positions]:
    x = table.cells["x"]
    times = x.to_physical() if isinstance(x.dtype, pl.Datetime) else read_times(table, options)
    roles = [role for role in table.cells if role != "group" and (role != "x" or times is None)]
    columns: dict[str, Positions] = read_numbers(table, roles, options)
    for role, values in columns.items():
        table.warnings += marker_warnings(table, role, values)
    if times is not None:
        columns["x"] = times.fill_null(NOT_A_TIME).to_numpy().view(TIME)
    return columns


def _points(table: Table, columns: dict[str, Positions], rows: Indices | None) -> PointSet | Refusal:
    for is_bad, refusal in table.rejections:
        if rows is not None and is_bad[rows].any():
            return refusal(int(rows[is_bad[rows].argmax()]))
    source = table.without_cells()

    def blame(role: str, index: int, detail: str) -> Refusal:
        where = source.where(role, index if rows is None else int(rows[index]))
        return Refusal("invalid_request", f"{where}: {detail}", [(f"/{role}", f"{where}: {detail}")])

    chosen = columns if rows is None else {role: values[rows] for role, values in columns.items()}
    return PointSet(chosen["x"], chosen["y"], chosen.get("weights"), chosen.get("sigma"), blame=blame)


def _groups(table: Table, budget: Budget) -> list[tuple[str, Indices]]:
    """In order of first appearance."""
    names = table.cells["group"].cast(pl.String).str.strip_chars().fill_null("").alias("name")
    if (row := first_row(names.eq(""))) is not None:
        raise table.refusal("group", row, "the row has no group. Fill it in on every row.")
    for top in 4 * budget.settings.max_series, len(names):  # counting millions of names takes much memory
        budget.check_series(names.head(top).n_unique())
    groups = names.to_frame().with_row_index().group_by("name", maintain_order=True).agg("index")
    return [(name, rows.to_numpy().astype(np.intp)) for name, rows in zip(groups["name"], groups["index"], strict=True)]
