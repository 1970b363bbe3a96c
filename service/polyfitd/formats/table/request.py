"""A table and its query, as options and a dataset."""

from polyfitd.fitting.dataset import Dataset
from polyfitd.formats.charset import as_utf8
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.query import Query, read_query
from polyfitd.formats.table.arrow import read_arrow
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.dataset import to_dataset
from polyfitd.formats.table.parquet import read_parquet
from polyfitd.formats.table.records import read_records
from polyfitd.formats.table.text import read_text
from polyfitd.refusal import invalid
from polyfitd.schemas.base import Schema
from polyfitd.schemas.fit import BatchRequest, beside_points
from polyfitd.schemas.table import TableOptions

_OF_LAYOUT = ("sheet", "delimiter", "skip_rows", "transpose")
# What each kind of table is called, and the options that have no effect on it.
_KINDS = {
    "text": ("a text table", ("sheet",)),
    "workbook": ("a workbook", ("delimiter",)),
    "records": ("JSON rows", _OF_LAYOUT),
    "parquet": ("Parquet", (*_OF_LAYOUT, "header")),
    "arrow": ("an Arrow stream", (*_OF_LAYOUT, "header")),
    "arrow_file": ("an Arrow file", (*_OF_LAYOUT, "header")),
}


def read_table(
    body: bytes, body_format: str, charset: str | None, query: Query, schema: type[Schema], limits: ReadLimits
) -> tuple[Schema, Dataset]:
    options, request = read_query(query)
    is_batch = schema is BatchRequest
    if options.group is not None and not is_batch:
        raise invalid("/group", "`group` has no effect here. To fit each group, send the table to /v1/fit/batch.")
    table = read_body(body, body_format, charset, options, is_batch, limits)
    if "order" not in request:
        raise invalid("/order", "This is required. With a table it goes in the query, as in ?order=2.")
    limits.deadline.check()
    dataset = to_dataset(table, options, limits)
    return beside_points(schema, request), dataset


def read_body(
    body: bytes, kind: str, charset: str | None, options: TableOptions, is_batch: bool, limits: ReadLimits
) -> Table:
    called, idle = _KINDS[kind]
    for name in options.changed(*idle):
        raise invalid(f"/{name}", f"`{name}` has no effect with {called}. Remove it.")
    if kind == "text":
        return read_text(body, charset, options, is_batch, limits)
    if kind == "records":
        return read_records(as_utf8(body, charset, "malformed_body"), options, is_batch, limits)
    if kind == "workbook":
        from polyfitd.formats.table.workbook import read_workbook  # few servers need its library

        return read_workbook(body, options, is_batch, limits)
    return (read_parquet if kind == "parquet" else read_arrow)(body, options, is_batch, limits)
