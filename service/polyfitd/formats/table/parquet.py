"""Read the chosen columns of a Parquet file."""

import io

import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.frame import DECODING_ERRORS, typed_table
from polyfitd.formats.table.parquet_bounds import Footer
from polyfitd.refusal import Refusal
from polyfitd.schemas.table import TableOptions


def read_parquet(body: bytes, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    def load(columns: list[int]) -> list[pl.Series]:
        footer.check(columns, options.max_rows)
        chosen = scan.select(pl.nth(columns))
        return (chosen.head(rows) if rows < footer.rows else chosen).collect().get_columns()

    try:
        footer = Footer(body, limits)
        rows = min(footer.rows, options.max_rows or footer.rows)
        limits.check_points(rows)
        try:
            schema = (scan := pl.scan_parquet(io.BytesIO(body))).collect_schema()
        except DECODING_ERRORS:  # the writer's note of Arrow types names one that polars lacks; Parquet's own will do
            schema = (scan := pl.scan_parquet(io.BytesIO(footer.without_arrow_types()))).collect_schema()
        return typed_table(list(schema.items()), load, footer.metadata(b"pandas"), options, is_batch, limits)
    except Refusal:
        raise
    except (*DECODING_ERRORS, LookupError, TypeError, AttributeError):
        raise Refusal(
            "malformed_body",
            "The body is not one whole Parquet file with distinct column names. Write it again, unencrypted, "
            "and send it with --data-binary.",
        ) from None
