"""Several columns as one: a date beside its time, or the parts of a series' name."""

from dataclasses import replace

import polars as pl

from polyfitd.formats.limits import ReadLimits, body_too_large
from polyfitd.formats.table.column_types import readable
from polyfitd.formats.table.columns import Table, role_of
from polyfitd.formats.table.numbers import without_markers
from polyfitd.schemas.table import TableOptions

_MIDNIGHT = r"[ T]00:00:00(?:\.0+)?$"  # a date that was stored as a time
_SPREADSHEET_DAY_ZERO = r"^1899-12-3[01][ T]"  # a time that was stored with a date
_DAY_NS = 86_400 * 10**9


def join_columns(table: Table, role: str, options: TableOptions, limits: ReadLimits) -> None:
    """Replace the role's columns with one of text, which is missing where any of them is."""
    keys = [key for key in table.cells if role_of(key) == role]
    parts = [_as_text(table, key, options) for key in keys]
    table.labels[role] = ",".join(str(table.labels[key]) for key in keys)
    for key in keys[1:]:
        del table.cells[key], table.labels[key]
    if role == "group":
        table.cells[role] = joined_names(parts, limits)
        return
    _check_length(parts, limits)
    date, *rest = (without_markers(part, options) for part in parts)
    times = [part.str.replace(_SPREADSHEET_DAY_ZERO, "") for part in rest]
    table.cells[role] = _join([date.str.replace(_MIDNIGHT, ""), *times], " ")


def joined_names(parts: list[pl.Series], limits: ReadLimits) -> pl.Series:
    """Written as a line of CSV, so that different parts never give the same name."""
    _check_length(parts, limits)

    def quoted(names: pl.Series) -> pl.Series:
        names = names.str.strip_chars().replace("", None)
        if not (needs_quotes := names.str.contains('[,"]').fill_null(False)).any():
            return names
        return ('"' + names.str.replace_all('"', '""', literal=True) + '"').zip_with(needs_quotes, names)

    return _join([quoted(part) for part in parts], ",")


def _join(parts: list[pl.Series], separator: str) -> pl.Series:
    return pl.select(pl.concat_str(parts, separator=separator)).to_series()


def _check_length(parts: list[pl.Series], limits: ReadLimits) -> None:
    """A container may store a long text once for many rows; joining writes it out for each."""
    if sum(part.str.len_bytes().cast(pl.Int64).sum() for part in parts) > limits.max_body_bytes:
        raise body_too_large("The text of the joined columns", limits.max_body_bytes)


def _as_text(table: Table, key: str, options: TableOptions) -> pl.Series:
    cells, role = table.cells[key], role_of(key)
    if (
        isinstance(cells.dtype, pl.Duration)
        and (ticks := cells.dt.total_nanoseconds()).is_between(0, _DAY_NS - 1).all()
    ):
        cells = ticks.cast(pl.Time)
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if not isinstance(cells.dtype, pl.Date | pl.Datetime):
        cells = readable(cells, role, replace(table, labels={role: table.labels[key]}), options)
        return cells.cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells.cast(pl.String)
    days = cells.cast(pl.Date, strict=False).to_physical()
    if not days.is_between(-719_162, 2_932_896).all() or days.null_count() > cells.null_count():
        raise table.refusal(key, 0, "a time in it is outside the years 1 to 9999. Correct it, or make it null.")
    return cells.cast(pl.String)
