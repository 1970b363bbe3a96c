"""Read the chosen columns of an Arrow stream or file."""

import io
import os
import struct

import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.mistaken_bodies import other_format
from polyfitd.formats.table.arrow_messages import ArrowMessages
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.frame import DECODING_ERRORS, typed_table
from polyfitd.refusal import Refusal
from polyfitd.schemas.table import TableOptions

# polars knows no zone such as +05:30. The values are UTC whatever the zone, so it need not.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def read_arrow(body: bytes, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    def load(columns: list[int]) -> list[pl.Series]:
        stream = io.BytesIO(messages.stream(columns, options.max_rows, limits))
        return pl.read_ipc_stream(io.BufferedReader(stream)).get_columns()  # polars would copy bytes or a bare BytesIO

    try:
        messages = ArrowMessages(body)
        return typed_table(messages.fields, load, messages.metadata(b"pandas"), options, is_batch, limits)
    except Refusal:
        raise
    except (*DECODING_ERRORS, LookupError, struct.error):
        advice = not body.startswith((b"\xff", b"ARROW1")) and other_format(body)
        raise Refusal(
            "malformed_body",
            advice
            or "The body is not one whole Arrow IPC stream or file with distinct column names. Write it with "
            "pyarrow.ipc, Feather version 2 or polars' write_ipc, and send it with --data-binary.",
        ) from None
