"""Read the chosen columns of an Arrow stream."""

import io
import os
import struct

import polars as pl

from polyfitd.formats.habits import other_format
from polyfitd.formats.table.arrow_bounds import check_stream
from polyfitd.formats.table.columns import Table, choose_columns, column_labels, first_row
from polyfitd.operations.budget import Budget
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.table import TableOptions

# polars knows no zone such as +05:30. The values are UTC whatever the zone, so it need not.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def read_arrow(body: bytes, options: TableOptions, is_batch: bool, budget: Budget) -> Table:
    for name in options.changed("delimiter", "skip_rows"):
        raise invalid(f"/{name}", f"`{name}` has no effect with an Arrow body. Remove it.")
    try:
        check_stream(body, budget)
        frame = pl.read_ipc_stream(io.BytesIO(body))
    except (ValueError, OSError, struct.error, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        advice = not body.startswith(b"\xff") and other_format(body)
        raise Refusal(
            "malformed_body",
            advice
            or "The body is not one whole Arrow IPC stream with distinct column names. Write it with "
            "pyarrow.ipc.new_stream or polars' write_ipc_stream, and send it with --data-binary.",
        ) from None
    budget.check_points(frame.height)
    names = [name.strip() for name in frame.columns]
    chosen = choose_columns(names, list(range(frame.width)), options, is_batch)
    table = Table({}, column_labels(names, chosen), lambda row: f"Row {row + 1}")
    for role, column in chosen.items():
        table.cells[role] = _supported(frame.to_series(column), role, table, options)
    return table


def _supported(cells: pl.Series, role: str, table: Table, options: TableOptions) -> pl.Series:
    """As numbers, text, or times to the microsecond."""
    kind = cells.dtype
    if kind == pl.String or isinstance(kind, pl.Categorical | pl.Enum):
        return cells.cast(pl.String)
    if role == "group" and (kind.is_numeric() or kind in (pl.Boolean, pl.Date)):
        return cells.cast(pl.String)
    if kind.is_numeric() or kind == pl.Null:
        return cells.cast(pl.String) if role == "x" and options.date_format else cells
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
    if (ticks % 1000 != 0).any() and (seconds - seconds.min() < 1).all():
        raise table.refusal(
            "x", 0, "times count to the microsecond, which is too coarse for under a second of data. Send x as numbers."
        )
    return (ticks // 1000).cast(pl.Datetime("us"))
