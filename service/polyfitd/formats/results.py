"""The table of results, as a polars frame and as bytes."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyfitd.deadline import Deadline
from polyfitd.fitting.dataset import Dataset, Pointers
from polyfitd.fitting.fits import Fits
from polyfitd.fitting.results import Texts, result_columns
from polyfitd.formats.csv_writer import TIME_FORMAT
from polyfitd.numerics.arrays import ExtremeValues, spans
from polyfitd.refusal import invalid
from polyfitd.schemas.fit import FitOptions

_CELLS_AT_A_TIME = 2**20
_FORMULA, _NUMBER = r"^(\s*[=+@-]|[\t\r\n])", r"^[+-]?[0-9]+(\.[0-9]+)?$"


def fits_of_all(datasets: Iterable[Dataset], options: FitOptions, deadline: Deadline) -> Iterator[Fits]:
    """A run of series at a time. With no series there is one empty run, so that the table still has its columns."""
    filled = [dataset for dataset in datasets if len(dataset.offsets) > 1]
    for dataset in filled:
        yield from Fits.in_parts(dataset, options, deadline)
    if not filled:
        yield Fits(Dataset(np.empty(0), np.empty(0), None, None, np.zeros(1, np.intp), Pointers("")), options, deadline)


def results_frame(parts: Iterable[Fits]) -> pl.DataFrame:
    """A row for each series of one part or more. Times are in UTC."""
    with ExtremeValues():
        frames = [_frame(fits) for fits in parts]
    fitted = [frame for frame in frames if frame["origin"].count()] or frames[:1]
    schema = fitted[0].schema
    if any(frame["origin"].dtype != schema["origin"] for frame in fitted):
        raise invalid(
            "/format", "Some series have times as x and some numbers, and a column holds one kind. Send them apart."
        )
    return pl.concat(frame if frame["origin"].dtype == schema["origin"] else frame.cast(schema) for frame in frames)


def write_results(frame: pl.DataFrame, name: str, deadline: Deadline | None = None) -> list[bytes]:
    """The pieces of a file in the format "csv", "arrow" (a stream) or "parquet"."""
    if name == "csv":
        return list(_csv_pieces(frame, deadline or Deadline()))
    file = io.BytesIO()
    if name == "arrow":
        frame.write_ipc_stream(file, compat_level=pl.CompatLevel.oldest())  # text in a form that every reader knows
    else:
        frame.write_parquet(file, compression="snappy")
    return [file.getvalue()]


def _frame(fits: Fits) -> pl.DataFrame:
    ids = pl.Series("id", fits.dataset.ids if len(fits.dataset.ids) else [None] * len(fits), pl.String)
    return pl.DataFrame([ids, *(_column(name, values) for name, values in result_columns(fits).items())])


def _column(name: str, values: NDArray[Any] | Texts) -> pl.Series:
    if isinstance(values, Texts):
        return pl.Series(name, values.choices, pl.String).gather(values.picks)
    if isinstance(values, np.ma.MaskedArray):
        column = pl.Series(name, values.data)
        return column.scatter(np.flatnonzero(values.mask), None) if values.mask.any() else column
    column = pl.Series(name, values, nan_to_null=True)
    return column.cast(pl.Datetime("us", "UTC")) if values.dtype.kind == "M" else column


def _csv_pieces(frame: pl.DataFrame, deadline: Deadline) -> Iterator[bytes]:
    """An apostrophe before a formula makes a spreadsheet show it as text."""
    text = pl.col("id", "detail")
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    harmless = pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
    yield ",".join(frame.columns).encode() + b"\n"
    for span in spans(len(frame), deadline, _CELLS_AT_A_TIME // frame.width + 1):
        frame[span].with_columns(harmless).write_csv(
            file := io.BytesIO(), include_header=False, datetime_format=TIME_FORMAT
        )
        yield file.getvalue()
