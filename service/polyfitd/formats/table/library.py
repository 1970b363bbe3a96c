"""The library's `fit_batch`: a table in memory in, and the table of results out."""

import json
import sys
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.fitting.results import refuse_idle_options
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.results import fits_of_all, results_frame
from polyfitd.formats.table.columns import unreadable
from polyfitd.formats.table.dataset import to_dataset
from polyfitd.formats.table.frame import frame_table
from polyfitd.numerics.arrays import ExtremeValues
from polyfitd.schemas.fit import BatchRequest, beside_points
from polyfitd.schemas.keywords import validate_keywords
from polyfitd.schemas.table import TableOptions

_Columns = str | Sequence[str] | None
_OF_CELLS = ("weights", "sigma", "x_sigma", "na_values", "markers", "decimal", "date_format", "max_rows")
_NO_LIMITS = ReadLimits(Deadline(), sys.maxsize, sys.maxsize, sys.maxsize, sys.maxsize)


def fit_batch(
    table: Any,
    *,
    x: _Columns = None,
    y: _Columns = None,
    group: _Columns = None,
    order: int | Literal["auto"],
    **options: Any,
) -> pl.DataFrame:
    """Fit each series of a polars, pandas or Arrow table. The result has a row for each, in order of first appearance.

    `group` names the column, or columns, that tell the series apart; several columns as `y` are a series each. The
    other options are those of /v1/fit/batch. A series that has no fit says why in `error` and `detail`, and only a
    fault of the whole table or of the options raises Refusal.
    """
    reading = {name: options.pop(name) for name in _OF_CELLS if name in options}
    for role, names in ("x", x), ("y", y), ("group", group):
        reading[role] = json.dumps(names) if isinstance(names, list | tuple) else names
    table_options = validate_keywords(TableOptions, reading)
    fit_options = beside_points(BatchRequest, {**options, "order": order})
    refuse_idle_options(fit_options)
    with ExtremeValues():
        dataset = to_dataset(frame_table(_as_polars(table), table_options, True, _NO_LIMITS), table_options, _NO_LIMITS)
    for notice in dataset.warnings:
        warnings.warn(f"{notice.code}: {notice.message}", stacklevel=2)
    return results_frame(fits_of_all([dataset], fit_options, _NO_LIMITS.deadline))


def _as_polars(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.collect() if isinstance(table, pl.LazyFrame) else table
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        if levels := [name for name in table.index.names if name is not None and name not in table.columns]:
            table = table.reset_index(levels)
        return pl.DataFrame([_from_pandas(cells).alias(str(name)) for name, cells in table.items()])
    if hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    raise unreadable(f"`table` is of the type {type(table).__name__}. Give a polars, pandas or Arrow table.")


def _from_pandas(cells: Any) -> pl.Series:
    try:
        return pl.Series(cells)
    except (ImportError, TypeError, ValueError):  # pyarrow is absent, or the cells are of mixed types
        return pl.Series(cells.astype(object).where(cells.notna(), None).tolist(), strict=False)
