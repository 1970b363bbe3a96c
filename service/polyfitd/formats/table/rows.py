"""Read the chosen columns below the header, and refuse rows that may have shifted or are not points."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.cells import SI_UNIT, literal, total_pattern
from polyfitd.formats.table.columns import first_row, role_of, unreadable
from polyfitd.formats.table.layout import Layout
from polyfitd.formats.table.splitting import BLANKS, value_counts
from polyfitd.numerics.arrays import Indices
from polyfitd.refusal import excerpt
from polyfitd.schemas.table import TableOptions

_SMALL_BYTES = 2**15  # numpy reads a table of plain numbers this small before polars has started its engine
_LIKE_ZLIB = (b"x\x01", b"x^", b"x\xda")  # polars would try to decompress text that starts so
_TIME_LIKE = re.compile(r"[-/:](?<=\d.)\d")
_PLAIN_NUMBERS = re.compile(r"[-+0-9.eE ]*")
_PROVES_DOT = re.compile(r"\b0\.|\d{4}\.|\.(?!\d{3}\b)\d")  # it cannot be a mark of thousands
_PROVES_COMMA = re.compile(r",(?!\d{3}\b)\d")


class RowReader:
    def __init__(self, body: bytes, header_lines: int, layout: Layout, lines_above: int) -> None:
        """`body` has `header_lines` before its rows; the caller's file had `lines_above`."""
        self._body, self._layout, self._lines_above, self._header_lines = body, layout, lines_above, header_lines
        if body.startswith(_LIKE_ZLIB):
            body, header_lines = b"\n" + body, header_lines + 1
        self._read_csv = partial(pl.read_csv, body, has_header=False, skip_lines=header_lines)
        rows = layout.rows[1:] or layout.rows
        counts = value_counts(rows, layout.width)
        self._last_numeric = max((c for c, count in enumerate(counts) if 2 * count >= len(rows)), default=0)

    def read(
        self, chosen: dict[str, int], options: TableOptions, limits: ReadLimits
    ) -> tuple[pl.DataFrame, Callable[[int], str]]:
        layout, used = self._layout, sorted(set(chosen.values()))
        self._last_numeric = max(self._last_numeric, *(c for role, c in chosen.items() if role_of(role) != "group"))
        may_have_units = layout.delimiter == BLANKS and "group" not in chosen
        units = [c + 1 for c in used if may_have_units and c + 1 not in used and layout.rows[-1].has_text(c + 1)]
        watched = sorted({*used, *units, self._last_numeric, self._last_numeric + 1, layout.width})
        frame = self._frame(watched, *self._typed(chosen, options))
        limits.deadline.check()
        kept = np.arange(0)
        if all(frame[str(column)].null_count() or frame[str(column)].dtype == pl.String for column in used):
            is_empty = frame.select(pl.all_horizontal(_is_blank(frame[str(column)]) for column in used)).to_series()
            if is_empty.any():
                kept = np.flatnonzero(~self._empty_lines(is_empty, len(used)).to_numpy())
                frame = frame[kept]
        limits.check_points(frame.height)
        if layout.width == 1 and len(kept):
            _refuse_gaps(kept + self._lines_above + 1)

        first_line = self._lines_above + 1  # `place` outlives the reader, and must not keep its body alive

        line = "Position" if options.transpose else "Line"

        def place(row: int) -> str:
            return f"{line} {first_line + (int(kept[row]) if len(kept) else row)}"

        self._refuse_shifted_cells(frame, len(used), place)
        for column in units:
            _refuse_mixed_units(frame[str(column)], place)
        if len(used) < layout.width:
            self._refuse_totals(chosen.get("group") is not None)
        return frame, place

    def _typed(self, chosen: dict[str, int], options: TableOptions) -> tuple[list[int], str]:
        """The columns to parse while reading, which is fastest, and their decimal mark, if there is no doubt."""
        as_text = {c for role, c in chosen.items() if role_of(role) in ("group", "x:1" in chosen and "x")}
        columns = {role: c for role, c in chosen.items() if c not in as_text}
        rows = self._layout.rows[1:]
        samples = {role: [row.cells[c] for row in rows if c < len(row.cells)] for role, c in columns.items()}
        if options.time_format or _TIME_LIKE.search(" ".join(samples.get("x", ()))):
            columns.pop("x", None)
        cells = " ".join([" ".join(samples[role]) for role in columns])
        is_clear = options.decimal or self._layout.delimiter == "," or _PROVES_DOT.search(cells)
        if options.decimal != "," and _PLAIN_NUMBERS.fullmatch(cells) and (is_clear or b"." not in self._body):
            return list(columns.values()), "."
        if options.decimal != "." and _PROVES_COMMA.search(cells) and b"." not in self._body:
            return list(columns.values()), ","
        return [], "."

    def _frame(self, columns: list[int], typed: list[int], mark: str) -> pl.DataFrame:
        width = self._layout.width
        if len(self._body) <= _SMALL_BYTES and mark == "." and len(set(typed)) == width:
            with suppress(ValueError):
                lines = self._body.decode().rstrip("\n").split("\n")[self._header_lines :]
                values = np.loadtxt(lines, delimiter=self._layout.delimiter, comments=None, ndmin=2)
                if values.shape == (len(lines), width):
                    cells = [pl.Series(str(c), column) for c, column in enumerate(values.T.copy())]
                    return pl.DataFrame([*cells, cells[0].clear(len(lines)).alias(str(width))])
        try:
            return self._read_csv(
                decimal_comma=mark == ",",
                separator=self._layout.delimiter,
                schema={str(c): pl.Float64 if c in typed else pl.String for c in range(self._layout.width + 1)},
                columns=None if len(columns) > self._layout.width else columns,  # choosing has a cost
                truncate_ragged_lines=True,
                extra_columns="ignore",
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            if not typed:
                raise unreadable("The rows cannot be split into cells. Check the quotes, or set `delimiter`.") from None
        return self._frame(columns, [], ".")

    @cached_property
    def _lines(self) -> pl.Series:
        return self._read_csv(separator="\0", quote_char=None, schema={"line": pl.String}).to_series()

    @property
    def _is_filled(self) -> pl.Series:
        return self._lines.str.strip_chars(f' \t"{self._layout.delimiter}').fill_null("").ne("")

    def _empty_lines(self, is_blank: pl.Series, used_count: int) -> pl.Series:
        """A row that is blank only in the chosen columns is a point with missing values."""
        if self._layout.width == used_count or len(self._lines) != len(is_blank):
            return is_blank
        return is_blank & ~self._is_filled

    def _refuse_shifted_cells(self, frame: pl.DataFrame, used_count: int, place: Callable[[int], str]) -> None:
        width, beyond = self._layout.width, frame[str(self._layout.width)]
        if beyond.null_count() < len(beyond):
            after_numbers = (
                frame[str(self._last_numeric + 1)].cast(pl.String).str.contains(r"^\s*[-+.]?\d[\d.,:eE+-]*\s*$")
            )
            if (row := first_row(after_numbers & ~frame.select(_is_blank(beyond)).to_series())) is not None:
                raise unreadable(
                    f"{place(row)} has more than the {width} cells of the other rows, so its values may have "
                    f"shifted. Quote any number that holds the delimiter; to stop above it, set max_rows={row}."
                )
        is_blank_separated = self._layout.delimiter == BLANKS and used_count < width
        if is_blank_separated and (row := first_row(frame[str(self._last_numeric)].is_null())) is not None:
            raise unreadable(
                f"{place(row)} has fewer cells than the other rows, and blanks cannot show which is missing. "
                "Write NA in the gap."
            )

    def _refuse_totals(self, has_groups: bool) -> None:
        """A label such as Total, in a column that is not read. One that most rows have is just a word."""
        separator = literal(self._layout.delimiter)
        label = f'(?im)(?:^|{separator})[ "]*' + total_pattern(f'[ "]*(?:{separator}|$)')
        is_all_numbers = all(all(row.values) for row in self._layout.rows)
        if is_all_numbers and not re.search(label.encode(), self._body[-1024:]):
            return
        rows = self._lines.str.contains(label).arg_true()
        is_rare = 3 * len(rows) <= self._lines.count()
        if len(rows) and is_rare and (len(rows) == 1 or not has_groups):
            raise unreadable(
                f"Line {self._lines_above + 1 + rows[0]}, {excerpt(self._lines[rows[0]])}, looks like a row of totals. "
                f"Delete it, or stop above it with max_rows={self._is_filled[: rows[0]].sum()}; "
                "if it is a point, change its label."
            )


def _refuse_mixed_units(cells: pl.Series, place: Callable[[int], str]) -> None:
    """Blanks part 945 from its MB, and 1.03 from its GB."""
    first_of_kind: dict[str, str] = {}
    for cell in cells.drop_nulls().unique(maintain_order=True).head(100):
        if (unit := SI_UNIT.fullmatch(cell)) and (first := first_of_kind.setdefault(unit[1], cell)) != cell:
            raise unreadable(
                f"{place(first_row(cells == cell) or 0)} has a number in {cell}, below one in {first}. "
                "Convert the column to one unit."
            )


def _refuse_gaps(lines: Indices) -> None:
    """In a lone column, a missing value is saved as an empty line; to skip it would shift every later x."""
    steps = np.diff(lines)
    is_double_spaced = len(steps) > 1 and (steps == 2).all()
    if (steps > 1).any() and not is_double_spaced:
        raise unreadable(
            f"Line {lines[(steps > 1).argmax()] + 1} has no value, and x counts the rows. "
            "Write NA there if a value is missing, or else delete the line."
        )


def _is_blank(column: pl.Series) -> pl.Expr:
    cells = pl.col(column.name)
    return cells.str.strip_chars().fill_null("").eq("") if column.dtype == pl.String else cells.is_null()
