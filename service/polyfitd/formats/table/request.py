"""A table and its query, as the request that a JSON body would have made."""

from typing import Any

import numpy as np
import polars as pl

from polyfitd.formats.query import Query, read_query
from polyfitd.formats.table.arrow import read_arrow
from polyfitd.formats.table.columns import Table, first_row
from polyfitd.formats.table.markers import far_markers
from polyfitd.formats.table.numbers import read_numbers, without_markers
from polyfitd.formats.table.suspects import refuse_unlabelled_totals
from polyfitd.formats.table.text import read_text
from polyfitd.formats.table.times import read_times, refuse_dates_as_numbers
from polyfitd.numerics.arrays import Indices
from polyfitd.operations.budget import Budget
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.points import PointSet
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.times.reader import TIME, TOO_FINE, is_too_fine


def read_table(
    body: bytes, body_format: str, charset: str | None, query: Query, is_batch: bool, budget: Budget
) -> tuple[dict[str, Any], dict[str, str | int], list[Notice]]:
    """The request, the columns used, and warnings about the table."""
    options, request = read_query(query)
    if options.group is not None and not is_batch:
        raise invalid("/group", "`group` has no effect on /v1/fit. To fit each group, send the table to /v1/fit/batch.")
    if body_format == "arrow":
        table = read_arrow(body, options, is_batch, budget)
    else:
        table = read_text(body, charset, options, is_batch, budget)
    if "order" not in request:
        raise invalid("/order", "This is required. With a table it goes in the query, as in ?order=2.")
    budget.deadline.check()
    groups = _groups(table, budget) if is_batch else []
    columns = _columns(table, options, budget)
    if is_batch:
        request["series"] = [{"id": name, "points": _points(table, columns, rows, options)} for name, rows in groups]
    else:
        if body_format == "text" and columns["x"].dtype != TIME:
            refuse_unlabelled_totals(table, columns["x"], columns["y"])
        request["points"] = _points(table, columns, None, options)
    return request, table.labels, table.warnings


def _columns(table: Table, options: TableOptions, budget: Budget) -> dict[str, Positions]:
    for role in "weights", "sigma":
        if role in table.cells and getattr(options, role) is None and _is_empty(table.cells[role], options):
            del table.cells[role], table.labels[role]  # a heading over an empty column
    times = read_times(table, options, budget.deadline)
    roles = [role for role in table.cells if role != "group" and (role != "x" or times is None)]
    columns: dict[str, Positions] = read_numbers(table, roles, options)
    if times is not None:
        columns["x"] = times.view(TIME)
    elif options.date_format is None:
        refuse_dates_as_numbers(table, columns["x"])
    return columns


def _is_empty(cells: pl.Series, options: TableOptions) -> bool:
    return not (
        without_markers(cells, options) if cells.dtype == pl.String else cells.cast(pl.Float64).fill_nan(None)
    ).count()


def _points(
    table: Table, columns: dict[str, Positions], rows: Indices | None, options: TableOptions
) -> PointSet | Refusal:
    """The series in `rows`, or the whole table. A refusal is returned, so that in a batch it fails only its series."""
    for is_bad, refusal in table.rejections:
        if rows is not None and is_bad[rows].any():
            return refusal(int(rows[is_bad[rows].argmax()]))
    source = table.without_cells()

    def row_of(index: int) -> int:
        return index if rows is None else int(rows[index])

    def blame(role: str, index: int, detail: str) -> Refusal:
        where = source.where(role, row_of(index))
        return Refusal("invalid_request", f"{where}: {detail}", [(f"/{role}", f"{where}: {detail}")])

    chosen = columns if rows is None else {role: values[rows] for role, values in columns.items()}
    if table.is_cut is not None:
        is_cut = table.is_cut if rows is None else table.is_cut[rows]
        if is_cut.any() and is_too_fine(chosen["x"]):
            return table.refusal("x", row_of(int(is_cut.argmax())), f"{TOO_FINE}.")
    for role, values in chosen.items():
        if options.markers == "refuse" and values.dtype != TIME and (markers := far_markers(values, role == "x")):
            listed = ",".join(repr(marker).replace("e+", "e").removesuffix(".0") for marker in markers[:10])
            return table.refusal(
                role,
                row_of(int(np.isin(values, markers).argmax())),
                f"{listed} stands far from the rest, like a marker of a missing value. "
                f"If it is one, add na_values={listed}; if it is data, add markers=keep.",
            )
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
