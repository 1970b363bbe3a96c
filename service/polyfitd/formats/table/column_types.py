"""Columns of any polars type, as one of the few that the readers of numbers, times and groups take."""

import polars as pl

from polyfitd.formats.table.columns import Table, first_row
from polyfitd.formats.table.times import UNIX_TICKS
from polyfitd.schemas.table import TableOptions

_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def readable(cells: pl.Series, role: str, table: Table, options: TableOptions) -> pl.Series:
    """As numbers, text, or times to the microsecond."""
    kind = cells.dtype
    if role == "group" and (kind.is_integer() or isinstance(kind, pl.Categorical | pl.Enum)):
        return cells  # which group faster than text
    if kind == pl.String or isinstance(kind, pl.Categorical | pl.Enum):
        text = cells.cast(pl.String)
        if (
            role == "x"
            and not table.delimiter
            and (row := first_row(text.str.contains("\0", literal=True))) is not None
        ):
            raise table.refusal(role, row, "the cell holds a NUL character. Remove it.")
        return text
    if role == "group" and (kind.is_numeric() or kind in (pl.Boolean, pl.Date)):
        return cells.cast(pl.String)
    if kind.is_numeric() or kind == pl.Null:
        is_spelled = role == "x" and options.time_format not in (None, *UNIX_TICKS)
        return cells.cast(pl.String).str.strip_suffix(".0") if is_spelled else cells
    if isinstance(kind, pl.Duration | pl.Time):
        seconds = (
            cells.to_physical().to_numpy() / _PER_SECOND[kind.time_unit if isinstance(kind, pl.Duration) else "ns"]
        )
        return pl.Series(seconds)
    if role == "x" and isinstance(kind, pl.Datetime | pl.Date):
        return _microseconds(cells, table)
    raise table.refusal(
        role, 0, f"its type, {kind.base_type()}, cannot be `{role}`. Cast it, or choose another column."
    )


def _microseconds(cells: pl.Series, table: Table) -> pl.Series:
    ticks = cells.to_physical().cast(pl.Int64)
    per_second = _PER_SECOND[cells.dtype.time_unit] if isinstance(cells.dtype, pl.Datetime) else 1 / 86400
    seconds = ticks.cast(pl.Float64) / per_second
    if (row := first_row(~seconds.is_between(-62_135_596_800, 253_402_300_799))) is not None:
        raise table.refusal("x", row, "the time is outside the years 1 to 9999. Correct it, or make it null.")
    if per_second <= 1e6:
        return (ticks * round(1e6 / per_second)).cast(pl.Datetime("us"))
    table.is_cut = (ticks % 1000 != 0).fill_null(False).to_numpy()
    return (ticks // 1000).cast(pl.Datetime("us"))
