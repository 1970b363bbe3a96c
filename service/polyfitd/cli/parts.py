"""A part of a file: small enough to send to a worker, which reads it with the service's readers."""

import re
from dataclasses import dataclass, replace

import polars as pl

from polyfitd.cli.files import File
from polyfitd.deadline import Deadline
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.frame import DECODING_ERRORS, typed_table
from polyfitd.formats.table.request import read_body
from polyfitd.refusal import Refusal
from polyfitd.schemas.table import TableOptions

NO_LIMITS = ReadLimits(Deadline(), 2**60, 2**60, 2**60, 2**60)
_PLACE = re.compile(r"^(Line|Row) (\d+)")


class NeedsWhole(Exception):
    """Parts cannot give the answer that all the rows at once would. Its text says why."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """The whole file, unless a subclass says less."""

    file: File
    memory: int  # roughly the bytes that it takes to fit its points
    shift: int = 0  # from a line or row as the reader numbers it, to the file's own
    max_rows: int | None = None
    rows_above: int = 0  # in all the files; known only where x counts the rows

    def read(self, options: TableOptions, is_batch: bool) -> Table:
        """Its refusals, now and later, name the file and the true line or row."""
        try:
            table = self._read(options.model_copy(update={"max_rows": self.max_rows}), is_batch)
        except Refusal as refusal:
            raise Refusal(refusal.code, self.advice(self._placed(refusal.detail))) from None
        place = table.place
        return replace(table, place=lambda row: self._placed(place(row)))

    def advice(self, detail: str) -> str:
        """A count of rows from the top of a part would be wrong for the file."""
        return re.sub(r"max_rows=\d+", "`max_rows`", detail) if self.shift else detail

    def _placed(self, text: str) -> str:
        return f"{self.file.name}: " + _PLACE.sub(lambda found: f"{found[1]} {int(found[2]) + self.shift}", text)

    def _read(self, options: TableOptions, is_batch: bool) -> Table:
        return read_body(self.file.path.read_bytes(), self.file.kind, None, options, is_batch, NO_LIMITS)


@dataclass(frozen=True, kw_only=True)
class Ranges(Part):
    """Runs of bytes that make a file when joined, such as an Arrow stream's dictionaries and some of its batches."""

    ranges: tuple[tuple[int, int], ...]
    prefix: bytes = b""

    def _body(self) -> bytes:
        pieces = [self.prefix]
        with self.file.path.open("rb") as file:
            for start, stop in self.ranges:
                file.seek(start)
                pieces.append(file.read(stop - start))
        return b"".join(pieces)

    def _read(self, options: TableOptions, is_batch: bool) -> Table:
        return read_body(self._body(), self.file.kind, None, options, is_batch, NO_LIMITS)


@dataclass(frozen=True, kw_only=True)
class Lines(Ranges):
    """Lines of text between borrowed rows, which are dropped once read.

    The top of the file goes above them, so that every part finds the same layout. One row goes below, so that no
    line in the middle of the file passes for a closing note.
    """

    borrowed_above: int
    borrowed_below: int

    def _read(self, options: TableOptions, is_batch: bool) -> Table:
        body, above = self._body(), self.borrowed_above
        if options.max_rows:
            options = options.model_copy(update={"max_rows": options.max_rows + above + self.borrowed_below})
        table = read_body(body, self.file.kind, None, options, is_batch, NO_LIMITS)
        count = len(next(iter(table.cells.values()))) - above - self.borrowed_below
        if not body.isascii():
            table.readings["encoding"] = "UTF-8" if body.decode(errors="ignore").encode() == body else "Windows-1252"
        if self.file.kind == "text" and any(map(_has_fractions, table.cells.values())):
            table.readings["decimal mark"] = options.decimal or ("." if b"." in body else ",")
        place, cells = table.place, {role: cells.slice(above, count) for role, cells in table.cells.items()}
        return replace(table, cells=cells, place=lambda row: place(row + above))


def _has_fractions(cells: pl.Series) -> bool:
    return cells.dtype == pl.Float64 and (cells != cells.floor()).any()


@dataclass(frozen=True, kw_only=True)
class ParquetRows(Part):
    """`count` rows, from row `shift` on."""

    count: int
    pandas_metadata: bytes | None

    def _read(self, options: TableOptions, is_batch: bool) -> Table:
        def load(columns: list[int]) -> list[pl.Series]:
            return scan.select(pl.nth(columns)).slice(self.shift, self.count).collect().get_columns()

        scan = pl.scan_parquet(self.file.path, glob=False)
        try:
            fields = list(scan.collect_schema().items())
            return typed_table(fields, load, self.pandas_metadata, options, is_batch, NO_LIMITS)
        except (Refusal, FileNotFoundError):
            raise
        except DECODING_ERRORS:
            raise NeedsWhole(f"{self.file.name} cannot be decoded in parts") from None
