"""Read the chosen columns of an Arrow stream."""

import os
import struct
from contextlib import suppress

import orjson
import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.mistaken_bodies import other_format
from polyfitd.formats.table.arrow_bounds import check_stream, schema_metadata
from polyfitd.formats.table.columns import Table, choose_columns, column_labels, unreadable
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.table import TableOptions

# polars knows no zone such as +05:30. The values are UTC whatever the zone, so it need not.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def read_arrow(body: bytes, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    for name in options.changed("delimiter", "skip_rows", "header"):
        raise invalid(f"/{name}", f"`{name}` has no effect with an Arrow body. Remove it.")
    try:
        check_stream(body, limits)
        pandas_metadata = schema_metadata(body, b"pandas")
        frame = pl.read_ipc_stream(body)
    except Refusal:
        raise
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
    x = chosen.get("x") if options.x is None else None
    if x is not None and _is_unnamed_index(names[x]) and frame.dtypes[x].is_integer():
        raise unreadable(f"pandas' index has no name, and may count the rows. If it is x, say so with x={x + 1}.")
    cells = {role: frame.to_series(column) for role, column in chosen.items()}
    return Table(cells, column_labels(names, chosen), lambda row: f"Row {row + 1}")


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
