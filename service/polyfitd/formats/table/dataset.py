"""Columns with roles to a Dataset: the step that every kind of table shares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polyfitd.fitting.dataset import Dataset
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.column_types import readable
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.groups import Groups, find_groups
from polyfitd.formats.table.markers import describe_markers, far_markers
from polyfitd.formats.table.misreadings import refuse_unlabelled_totals
from polyfitd.formats.table.numbers import read_numbers, without_markers
from polyfitd.formats.table.times import read_times, refuse_dates_as_numbers
from polyfitd.numerics.arrays import Indices
from polyfitd.refusal import Fault, Refusal
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.times.reader import TIME, TOO_FINE, is_too_fine

# Places in the dataset that fail their series, ascending; and the refusal, given those of one series.
_Flaw = tuple[Indices, Callable[[Indices], Refusal]]


def to_dataset(table: Table, options: TableOptions, limits: ReadLimits) -> Dataset:
    """The columns may be of any polars type. With a `group`, a flaw fails only its series; without, it is raised."""
    for role, cells in table.cells.items():
        table.cells[role] = readable(cells, role, table, options)
    is_batch = "group" in table.cells
    groups, names = find_groups(table, limits) if is_batch else (Groups(np.array((0, len(table.cells["y"])))), None)
    columns = _columns(table, options, limits)
    if table.delimiter and not is_batch and columns["x"].dtype != TIME:
        refuse_unlabelled_totals(table, columns["x"], columns["y"])
    columns = {role: groups.arrange(values) for role, values in columns.items()}
    faults: dict[int, Fault] = {}
    for places, refusal in _flaws(table, columns, groups, options):
        owners, starts = np.unique(groups.series_of(places), return_index=True)
        for series, own in zip(owners.tolist(), np.split(places, starts[1:]), strict=True):
            if not is_batch:
                raise refusal(own)
            if series not in faults:
                limits.deadline.check()
                faults[series] = refusal(own).fault
    return Dataset(
        columns["x"],
        columns["y"],
        columns.get("weights"),
        columns.get("sigma"),
        groups.offsets,
        _Cells(table.without_cells(), groups),
        () if names is None else _Names(names),
        faults,
        table.labels,
        table.warnings,
    )


@dataclass(slots=True)
class _Names(Sequence[str]):
    """They stay in polars until they are read."""

    cells: pl.Series

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: Any) -> Any:
        return self.cells[index if isinstance(index, slice) else int(index)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)


@dataclass(slots=True)
class _Cells:
    table: Table
    groups: Groups

    def blame(self, column: str, row: int, detail: str) -> Fault:
        detail = f"{self.table.where(column, self.groups.row(row))}: {detail}"
        return Fault("invalid_request", detail, [(f"/{column}", detail)])


def _columns(table: Table, options: TableOptions, limits: ReadLimits) -> dict[str, Positions]:
    for role in "weights", "sigma":
        if role in table.cells and getattr(options, role) is None and _is_empty(table.cells[role], options):
            del table.cells[role], table.labels[role]  # a heading over an empty column
    times = read_times(table, options, limits.deadline)
    roles = [role for role in table.cells if role != "group" and (role != "x" or times is None)]
    columns: dict[str, Positions] = read_numbers(table, roles, options)
    if times is not None:
        columns["x"] = times
    elif options.date_format is None:
        refuse_dates_as_numbers(table, columns["x"])
    return columns


def _is_empty(cells: pl.Series, options: TableOptions) -> bool:
    return not (
        without_markers(cells, options) if cells.dtype == pl.String else cells.cast(pl.Float64).fill_nan(None)
    ).count()


def _flaws(table: Table, columns: dict[str, Positions], groups: Groups, options: TableOptions) -> Iterator[_Flaw]:
    """Each kind that is present: bad cells, then times that are too fine, then markers."""

    def at_first(refusal: Callable[[int], Refusal]) -> Callable[[Indices], Refusal]:
        return lambda places: refusal(groups.row(int(places[0])))

    def of_markers(role: str, places: Indices) -> Refusal:
        return table.refusal(role, groups.row(int(places[0])), describe_markers(columns[role][places]))

    for is_bad, refusal in table.rejections:
        yield np.flatnonzero(groups.arrange(is_bad)), at_first(refusal)
    if table.is_cut is not None and table.is_cut.any():
        places = np.flatnonzero(groups.arrange(table.is_cut))
        if len(places := places[is_too_fine(columns["x"], groups.offsets[:-1])[groups.series_of(places)]]):
            yield places, at_first(partial(table.refusal, "x", detail=f"{TOO_FINE}."))
    for role, values in columns.items():
        if (
            options.markers == "refuse"
            and values.dtype != TIME
            and len(places := far_markers(values, groups, role == "x"))
        ):
            yield places, partial(of_markers, role)
