"""Read the chosen columns of a Parquet file."""

import base64
import io
import struct

import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.arrow_messages import ArrowMessages
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.frame import DECODING_ERRORS, Field, typed_table
from polyfitd.formats.table.parquet_bounds import Footer
from polyfitd.refusal import Refusal
from polyfitd.schemas.table import TableOptions


def read_parquet(body: bytes, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    def load(columns: list[int]) -> list[pl.Series]:
        footer.check(columns, options.max_rows)
        chosen = scan.select(pl.nth(columns))
        frame = (chosen.head(rows) if rows < footer.rows else chosen).collect()
        return [
            pl.Series(cells.to_numpy() / durations[column])
            if column in durations and cells.dtype == pl.Int64
            else cells
            for column, cells in zip(columns, frame, strict=True)
        ]

    try:
        footer = Footer(body, limits)
        rows = min(footer.rows, options.max_rows or footer.rows)
        limits.check_points(rows)
        # With the writer's Arrow types, polars fails on any that it lacks, and copies a dictionary's string for each
        # row. Parquet's own types say all but which integers are durations.
        arrow_types = footer.metadata(b"ARROW:schema")
        durations = ArrowMessages(base64.b64decode(arrow_types)).ticks_per_second() if arrow_types else {}
        scan = pl.scan_parquet(io.BytesIO(footer.without_arrow_types()))
        fields: list[Field] = [
            (name, "Decimal256" if isinstance(kind, pl.Decimal) and (kind.precision or 0) > 38 else kind)
            for name, kind in scan.collect_schema().items()
        ]
        return typed_table(fields, load, footer.metadata(b"pandas"), options, is_batch, limits)
    except Refusal:
        raise
    except (*DECODING_ERRORS, LookupError, TypeError, AttributeError, struct.error):
        raise Refusal(
            "malformed_body",
            "The body is not one whole Parquet file with distinct column names. Write it again, unencrypted, "
            "and send it with --data-binary.",
        ) from None
