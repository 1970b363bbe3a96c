"""A table and its query, as options and a dataset."""

from polyfitd.fitting.dataset import Dataset
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.query import Query, read_query
from polyfitd.formats.table.arrow import read_arrow
from polyfitd.formats.table.dataset import to_dataset
from polyfitd.formats.table.text import read_text
from polyfitd.refusal import invalid
from polyfitd.schemas.fit import FitOptions, request_options


def read_table(
    body: bytes, body_format: str, charset: str | None, query: Query, is_batch: bool, limits: ReadLimits
) -> tuple[FitOptions, Dataset]:
    options, request = read_query(query)
    if options.group is not None and not is_batch:
        raise invalid("/group", "`group` has no effect on /v1/fit. To fit each group, send the table to /v1/fit/batch.")
    if body_format == "arrow":
        table = read_arrow(body, options, is_batch, limits)
    else:
        table = read_text(body, charset, options, is_batch, limits)
    if "order" not in request:
        raise invalid("/order", "This is required. With a table it goes in the query, as in ?order=2.")
    limits.deadline.check()
    dataset = to_dataset(table, options, limits)
    return request_options(request, is_batch), dataset
