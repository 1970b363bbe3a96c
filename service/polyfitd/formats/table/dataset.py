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
from polyfitd.formats.table.columns import Table, role_of, unreadable
from polyfitd.formats.table.groups import Groups, find_groups
from polyfitd.formats.table.joining import join_columns, joined_names
from polyfitd.formats.table.markers import describe_markers, far_markers
from polyfitd.formats.table.misreadings import refuse_unlabelled_totals
from polyfitd.formats.table.numbers import read_numbers, without_markers
from polyfitd.formats.table.times import read_times, refuse_dates_as_numbers
from polyfitd.formats.table.units import quantities
from polyfitd.numerics.arrays import Indices
from polyfitd.refusal import Fault, Refusal
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.times.reader import TIME, TOO_FINE, is_too_fine

# A column; its places that fail their series, ascending; and the refusal, given those of one series.
_Flaw = tuple[str, Indices, Callable[[Indices], Refusal]]
_SAMPLE = 1000


def to_dataset(table: Table, options: TableOptions, limits: ReadLimits) -> Dataset:
    """The columns may be of any polars type. In a batch, a flaw fails only its series; otherwise it is raised."""
    ys = _y_keys(table, options, limits)
    height, is_wide, is_joined = len(table.cells[ys[0]]), ys != ["y"], "x:1" in table.cells
    limits.check_points(height * len(ys))
    for role in "x", "group":
        if f"{role}:1" in table.cells:
            join_columns(table, role, options, limits)
    for role, cells in table.cells.items():
        table.cells[role] = readable(cells, role, table, options)
    is_batch = is_wide or "group" in table.cells
    groups, names = find_groups(table, limits) if "group" in table.cells else (Groups(np.array((0, height))), None)
    limits.check_series((len(groups.offsets) - 1) * len(ys))
    columns = _columns(table, is_joined, options, limits)
    if table.delimiter and not is_batch and "x" in columns and columns["x"].dtype != TIME:
        refuse_unlabelled_totals(table, columns["x"], columns["y"])
    columns = {role: groups.arrange(values) for role, values in columns.items()}
    faults = _faults(_flaws(table, columns, groups, options), groups, ys, is_batch, limits)
    if "x" not in columns:
        columns["x"] = np.arange(1.0, height + 1) - groups.offsets[:-1].repeat(np.diff(groups.offsets))
        table.labels = {"x": "row", **table.labels}
    offsets, labels = groups.offsets, table.labels
    if is_wide:  # one column's series after another's
        y = np.concatenate([columns.pop(key) for key in ys])
        columns = {role: np.tile(values, len(ys)) for role, values in columns.items()} | {"y": y}
        offsets = np.append(np.add.outer(height * np.arange(len(ys)), offsets[:-1]), len(y))
        names = _column_ids(table, ys, names, limits)
        labels = {role_of(key): label for key, label in labels.items()} | {"y": ",".join(str(labels[y]) for y in ys)}
    return Dataset(
        columns["x"],
        columns["y"],
        columns.get("weights"),
        columns.get("sigma"),
        offsets,
        _Cells(table.without_cells(), groups, ys),
        () if names is None else _Names(names),
        faults,
        labels,
        table.warnings,
        x_sigma=columns.get("x_sigma"),
    )


def _y_keys(table: Table, options: TableOptions, limits: ReadLimits) -> list[str]:
    """For y=*, the columns that are not numbers are dropped from the table."""
    if "y" in table.cells:
        return ["y"]
    keys = [key for key in table.cells if role_of(key) == "y"]
    for key in keys if (options.y or "").strip() == "*" else ():
        limits.deadline.check()
        if not _is_numeric(table.cells[key], options):
            del table.cells[key], table.labels[key]
    if not (keys := [key for key in keys if key in table.cells]):
        raise unreadable("No column of numbers is left for `y`. Name the columns to fit, or send more.")
    return keys


def _is_numeric(cells: pl.Series, options: TableOptions) -> bool:
    """Half of the cells will do, so that a few bad ones fail the series and do not hide it."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() and not _is_empty(cells, options)
    known = without_markers(cells, options).drop_nulls()
    sample = known.gather_every(len(known) // _SAMPLE + 1)
    plain = sample.cast(pl.Float64, strict=False).is_not_null()
    return len(sample) > 0 and (
        plain.all() or 2 * (plain | quantities(sample)["unit"].is_not_null()).sum() >= len(sample)
    )


def _column_ids(table: Table, ys: list[str], group_names: pl.Series | None, limits: ReadLimits) -> pl.Series:
    """The column's name, after its group's if there is one. Columns of one name are told apart by position."""
    ids = pl.Series([str(table.labels[key]) for key in ys])
    while (is_shared := ids.is_duplicated()).any():
        ids = (ids + pl.Series([f" ({key.partition(':')[2]})" for key in ys])).zip_with(is_shared, ids)
    if group_names is None:
        return ids
    column, group = np.divmod(np.arange(len(ys) * len(group_names)), len(group_names))
    return joined_names([group_names.gather(group), ids.gather(column)], limits)


def _faults(
    flaws: Iterator[_Flaw], groups: Groups, ys: list[str], is_batch: bool, limits: ReadLimits
) -> dict[int, Fault]:
    faults: dict[int, Fault] = {}
    for key, places, refusal in flaws:
        count = len(groups.offsets) - 1
        firsts = [count * ys.index(key)] if key in ys else range(0, count * len(ys), count)
        owners, starts = np.unique(groups.series_of(places), return_index=True)
        for group, own in zip(owners.tolist(), np.split(places, starts[1:]), strict=True):
            if not is_batch:
                raise refusal(own)
            if unblamed := [first + group for first in firsts if first + group not in faults]:
                limits.deadline.check()
                faults.update(dict.fromkeys(unblamed, refusal(own).fault))
    return faults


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
    ys: list[str]

    def blame(self, column: str, row: int, detail: str) -> Fault:
        which, row = divmod(row, int(self.groups.offsets[-1]))
        key = self.ys[which] if column == "y" else column
        detail = f"{self.table.where(key, self.groups.row(row))}: {detail}"
        return Fault("invalid_request", detail, [(f"/{column}", detail)])


def _columns(table: Table, is_joined: bool, options: TableOptions, limits: ReadLimits) -> dict[str, Positions]:
    for role in "weights", "sigma", "x_sigma":
        if role in table.cells and getattr(options, role) is None and _is_empty(table.cells[role], options):
            del table.cells[role], table.labels[role]  # a heading over an empty column
    times = read_times(table, options, limits.deadline) if "x" in table.cells else None
    if times is None and is_joined:
        raise table.refusal(
            "x",
            0,
            "joined with blanks, the cells are not a date and a time. Put the date first, or give `date_format`, "
            "such as date_format=%25Y%20%25m%20%25d for a year, a month and a day.",
        )
    if "x" not in table.cells and options.time_format:
        raise unreadable("`date_format` has no effect, as x counts the rows. Remove it, or choose a column as `x`.")
    roles = [role for role in table.cells if role != "group" and (role != "x" or times is None)]
    columns: dict[str, Positions] = read_numbers(table, roles, options)
    if times is not None:
        columns["x"] = times
    elif "x" in columns and options.date_format is None:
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

    for key, is_bad, refusal in table.rejections:
        yield key, np.flatnonzero(groups.arrange(is_bad)), at_first(refusal)
    if table.is_cut is not None and table.is_cut.any():
        places = np.flatnonzero(groups.arrange(table.is_cut))
        if len(places := places[is_too_fine(columns["x"], groups.offsets[:-1])[groups.series_of(places)]]):
            yield "x", places, at_first(partial(table.refusal, "x", detail=f"{TOO_FINE}."))
    for role, values in columns.items():
        if (
            options.markers == "refuse"
            and values.dtype != TIME
            and len(places := far_markers(values, groups, role == "x"))
        ):
            yield role, places, partial(of_markers, role)
