"""A table and its query, as options and a dataset."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polyfitd.fitting.dataset import Dataset
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.query import Query, read_query
from polyfitd.formats.table.arrow import read_arrow
from polyfitd.formats.table.columns import Table, first_row
from polyfitd.formats.table.markers import far_markers
from polyfitd.formats.table.numbers import read_numbers, without_markers
from polyfitd.formats.table.suspects import refuse_unlabelled_totals
from polyfitd.formats.table.text import read_text
from polyfitd.formats.table.times import read_times, refuse_dates_as_numbers
from polyfitd.numerics.arrays import Indices
from polyfitd.refusal import Fault, Refusal, invalid
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.fit import FitOptions, table_options
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.times.reader import TIME, TOO_FINE, is_too_fine


def read_table(
    body: bytes, body_format: str, charset: str | None, query: Query, is_batch: bool, limits: ReadLimits
) -> tuple[FitOptions, Dataset]:
    options, request = read_query(query)
    if options.group is not None and not is_batch:
        raise invalid("/group", "`group` has no effect on /v1/fit. To fit each group, send the table to /v1/fit/batch.")
    if body_format == "arrow":
        table = read_arrow(body, options, is_batch, limits)
    else:
        table = read_text(body, charset, options, is_batch, limits)
    if "order" not in request:
        raise invalid("/order", "This is required. With a table it goes in the query, as in ?order=2.")
    limits.deadline.check()
    groups = _groups(table, limits) if is_batch else []
    columns = _columns(table, options, limits)
    if not is_batch and body_format == "text" and columns["x"].dtype != TIME:
        refuse_unlabelled_totals(table, columns["x"], columns["y"])
    series: list[Indices | None] = [rows for _, rows in groups] if is_batch else [None]
    faults = {
        index: refusal.fault
        for index, rows in enumerate(series)
        if (refusal := _refusal(table, columns, rows, options))
    }
    rows, offsets = None, np.array([0, len(columns["y"])])
    if is_batch:
        rows = np.concatenate([np.arange(0), *(rows for _, rows in groups)])
        offsets = np.cumsum([0, *(len(rows) for _, rows in groups)])
        columns = {role: values[rows] for role, values in columns.items()}
    elif faults:
        raise Refusal(*faults[0])
    dataset = Dataset(
        columns["x"],
        columns["y"],
        columns.get("weights"),
        columns.get("sigma"),
        offsets,
        _Cells(table.without_cells(), rows),
        [name for name, _ in groups],
        faults,
        table.labels,
        table.warnings,
    )
    return table_options(request, is_batch), dataset


@dataclass(slots=True)
class _Cells:
    table: Table
    rows: Indices | None  # the table's row for each of the dataset's, where they differ

    def blame(self, column: str, row: int, detail: str) -> Fault:
        detail = f"{self.table.where(column, row if self.rows is None else int(self.rows[row]))}: {detail}"
        return Fault("invalid_request", detail, [(f"/{column}", detail)])


def _columns(table: Table, options: TableOptions, limits: ReadLimits) -> dict[str, Positions]:
    for role in "weights", "sigma":
        if role in table.cells and getattr(options, role) is None and _is_empty(table.cells[role], options):
            del table.cells[role], table.labels[role]  # a heading over an empty column
    times = read_times(table, options, limits.deadline)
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


def _refusal(
    table: Table, columns: dict[str, Positions], rows: Indices | None, options: TableOptions
) -> Refusal | None:
    """Why the series in `rows`, or the whole table, cannot be fitted."""
    for is_bad, refusal in table.rejections:
        if rows is not None and is_bad[rows].any():
            return refusal(int(rows[is_bad[rows].argmax()]))

    def row_of(index: int) -> int:
        return index if rows is None else int(rows[index])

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
    return None


def _groups(table: Table, limits: ReadLimits) -> list[tuple[str, Indices]]:
    """In order of first appearance."""
    names = table.cells["group"].cast(pl.String).str.strip_chars().fill_null("").alias("name")
    if (row := first_row(names.eq(""))) is not None:
        raise table.refusal("group", row, "the row has no group. Fill it in on every row.")
    for top in 4 * limits.max_series, len(names):  # counting millions of names takes much memory
        limits.check_series(names.head(top).n_unique())
    groups = names.to_frame().with_row_index().group_by("name", maintain_order=True).agg("index")
    return [(name, rows.to_numpy().astype(np.intp)) for name, rows in zip(groups["name"], groups["index"], strict=True)]
