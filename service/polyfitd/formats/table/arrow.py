"""Read the chosen columns of an Arrow stream."""

import io
import os
import struct
from contextlib import suppress

import orjson
import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.mistaken_bodies import other_format
from polyfitd.formats.table.arrow_bounds import check_stream, schema_metadata
from polyfitd.formats.table.columns import Table, choose_columns, column_labels, first_row, unreadable
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.table import TableOptions

# polars knows no zone such as +05:30. The values are UTC whatever the zone, so it need not.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def read_arrow(body: bytes, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    for name in options.changed("delimiter", "skip_rows", "header"):
        raise invalid(f"/{name}", f"`{name}` has no effect with an Arrow body. Remove it.")
    try:
        check_stream(body, limits)
        pandas_metadata = schema_metadata(body, b"pandas")
        frame = pl.read_ipc_stream(io.BytesIO(body))
    except (ValueError, OSError, struct.error, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        advice = not body.startswith(b"\xff") and other_format(body)
        raise Refusal(
            "malformed_body",
            advice
            or "The body is not one whole Arrow IPC stream with distinct column names. Write it with "
            "pyarrow.ipc.new_stream or polars' write_ipc_stream, and send it with --data-binary.",
        ) from None
    limits.check_points(frame.height)
    names = [name.strip() for name in frame.columns]
    chosen = choose_columns(names, _in_pandas_order(frame, pandas_metadata, options, is_batch), options, is_batch)
    if options.x is None and _is_unnamed_index(names[chosen["x"]]) and frame.dtypes[chosen["x"]].is_integer():
        raise unreadable(
            f"pandas' index has no name, and may count the rows. If it is x, say so with x={chosen['x'] + 1}."
        )
    table = Table({}, column_labels(names, chosen), lambda row: f"Row {row + 1}")
    for role, column in chosen.items():
        table.cells[role] = _supported(frame.to_series(column), role, table, options)
    return table


def _is_unnamed_index(name: str) -> bool:
    return name.startswith("__index_level_")


def _in_pandas_order(frame: pl.DataFrame, metadata: bytes | None, options: TableOptions, is_batch: bool) -> list[int]:
    """The columns to choose from. pandas writes its index last, though it is x; one with no name is a last resort."""
    names, index = frame.columns, []
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        index = list(orjson.loads(metadata or b"")["index_columns"])[: frame.width]
    columns = [c for c, name in enumerate(names) if not _is_unnamed_index(name)]
    if len(columns) < 2 + is_batch + bool(options.weights or options.sigma):
        columns = list(range(frame.width))
    return sorted(columns, key=lambda c: not (names[c] in index or _is_unnamed_index(names[c])))


def _supported(cells: pl.Series, role: str, table: Table, options: TableOptions) -> pl.Series:
    """As numbers, text, or times to the microsecond."""
    kind = cells.dtype
    if kind == pl.String or isinstance(kind, pl.Categorical | pl.Enum):
        text = cells.cast(pl.String)
        if role == "x" and (row := first_row(text.str.contains("\0", literal=True))) is not None:
            raise table.refusal(role, row, "the cell holds a NUL character. Remove it.")
        return text
    if role == "group" and (kind.is_numeric() or kind in (pl.Boolean, pl.Date)):
        return cells.cast(pl.String)
    if kind.is_numeric() or kind == pl.Null:
        return cells.cast(pl.String).str.strip_suffix(".0") if role == "x" and options.time_format else cells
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
