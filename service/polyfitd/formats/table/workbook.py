"""A workbook's sheet, written out as CSV with a line for each row, so that the text reader finds its layout."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import fastexcel
import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.mistaken_bodies import other_format
from polyfitd.formats.table.columns import Table, plain, position, unreadable
from polyfitd.formats.table.frame import DECODING_ERRORS
from polyfitd.formats.table.text import read_text
from polyfitd.formats.table.workbook_bounds import checked_workbook
from polyfitd.refusal import Refusal, excerpt
from polyfitd.schemas.table import TableOptions

_DAMAGE = (*DECODING_ERRORS, fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_NUMBER = r"^\s*[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*$"
_LINE = re.compile(r"\b([Ll])ine(?=s? \d)")


def read_workbook(body: bytes, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    with _refusing_damage(body):
        name, text = _chosen_sheet(body, options.sheet, limits)
    try:
        table = read_text(text, "utf-8", options.model_copy(update={"delimiter": ","}), is_batch, limits)
    except Refusal as refusal:
        refusal.detail = f"Sheet {excerpt(name)}: {_in_rows(refusal.detail)}"
        raise
    line = table.place
    table.place = lambda row: f"Sheet {excerpt(name)}: {_in_rows(line(row))}"
    return table


def _in_rows(message: str) -> str:
    return _LINE.sub(lambda found: "Row" if found[1] == "L" else "row", message)


@contextmanager
def _refusing_damage(body: bytes) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except BaseException as error:
        # Each library in Rust has its own class for a panic, and fastexcel does not export it.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise Refusal(
            "malformed_body",
            (not body.startswith(b"PK") and other_format(body))
            or "The body is not one whole .xlsx workbook. Save it as one, and send it with --data-binary.",
        ) from None


def _chosen_sheet(body: bytes, wanted: str | None, limits: ReadLimits) -> tuple[str, bytes]:
    archive, too_large = checked_workbook(body, limits)
    reader = fastexcel.read_excel(archive)
    names = reader.sheet_names
    listing = f"The sheets are {', '.join(f'{i}: {excerpt(name)}' for i, name in enumerate(names[:30], 1))}."
    candidates = list(range(len(names)))
    if wanted is not None:
        index = next((i for i in candidates if plain(names[i]) == plain(wanted)), position(wanted, len(names)))
        if index is None:
            raise unreadable(f"There is no sheet {excerpt(wanted)}. Give a name or a position. {listing}")
        candidates = [index]
    for index in candidates:
        limits.deadline.check()
        try:
            cells = _cells(reader, index)
        except fastexcel.FastExcelError:
            if too_large:
                raise too_large from None
            raise
        rows = cells.select(pl.any_horizontal(pl.all().str.contains(_NUMBER)).sum()).item() if cells.width else 0
        if rows or (wanted is not None and cells.width):
            return names[index], cells.write_csv(include_header=False).encode()
    raise unreadable(f"{'No sheet has' if wanted is None else 'That sheet has no'} numbers. {listing}")


def _cells(reader: fastexcel.ExcelReader, index: int) -> pl.DataFrame:
    """As text, from A1. fastexcel rounds the numbers that it gives as text, so they are read a second time."""
    sheet = reader.load_sheet(index, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width:
        return pl.DataFrame()
    texts, first_column = sheet.to_polars(), sheet.selected_columns[0].absolute_index
    del sheet  # it holds every cell
    numbers = reader.load_sheet(index, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = [pl.Series(dtype=pl.String).clear(texts.height)] * first_column
    for text, number in zip(texts, numbers, strict=True):
        is_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        text = number.cast(pl.String).zip_with(is_rounded, text).alias(text.name)
        if _are_durations(text):
            spans = reader.load_sheet(index, header_row=None, skip_rows=0, dtypes="duration").to_polars()[text.name]
            text = _as_clock(spans).zip_with(spans.is_not_null(), text)
        # A line end in a cell would put the rows' numbers out.
        columns.append(text.str.replace_all(r"[\r\n]+", " ").replace("", None))
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)})


def _are_durations(text: pl.Series) -> bool:
    """Times of day and elapsed times come as dates, counted from the last day of 1899."""
    is_early = text.str.contains(r"^(?:1899-12-3\d |1900-01-\d\d (?:0[1-9]|[12]|00:0[1-9]|00:[1-5]))")
    return is_early.any() and not text.str.contains(r"^19[1-9]\d-\d\d-\d\d ").any()


def _as_clock(spans: pl.Series) -> pl.Series:
    """Such as 36:00:00, with thousandths if any cell has them."""
    ticks = spans.dt.total_milliseconds()
    rest = (
        (ticks.abs() % 3_600_000 * 10**6)
        .cast(pl.Time)
        .dt.to_string(":%M:%S%.3f" if (ticks % 1000 != 0).any() else ":%M:%S")
    )
    sign = pl.select(pl.when(ticks < 0).then(pl.lit("-")).otherwise(pl.lit(""))).to_series()
    return sign + (ticks.abs() // 3_600_000).cast(pl.String).str.zfill(2) + rest
