"""JSON lines and JSON lists, of records or of rows. They are parsed a piece at a time, to bound the objects alive."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson
import polars as pl
from pydantic_core import from_json

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.cells import is_missing, is_value
from polyfitd.formats.table.columns import Table, check_columns, unreadable
from polyfitd.formats.table.frame import Field, typed_table
from polyfitd.refusal import Refusal, check_size, excerpt
from polyfitd.schemas.table import TableOptions

_PIECE, _LONGEST_ROW = 2**16, 2**20
_LIST = re.compile(rb"\s*+\[\s*+")
_LINE_OF_CELLS = re.compile(rb"\s*+\[[^\n]*\][ \t\r]*+\n\s*+\[")
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?|[\[\]{},]')
_NUMBERS = {int, float, type(None)}


def read_records(body: bytes, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    columns, header = _Columns(limits), None
    for rows in (_list_pieces if is_one_list(body) else _line_pieces)(body):
        limits.deadline.check()
        if rows and header is None:
            header = _header(rows[0], options)
            columns.skipped, rows = bool(header), rows[bool(header) :]
        columns.add(rows[: options.max_rows and options.max_rows - columns.height])
        if columns.height == options.max_rows:
            break
    if not columns.pieces:
        raise unreadable('The JSON holds no rows. Send records, as in [{"x": 1, "y": 2}], or rows, as in [[1, 2]].')
    if header and len(header) != len(columns.pieces):
        raise unreadable(f"Row 1 has {len(header)} names for {len(columns.pieces)} columns. Name each one.")
    names = header or [key if isinstance(key, str) else "" for key in columns.pieces]
    cells = [_joined(pieces) for pieces in columns.pieces.values()]
    fields: list[Field] = [(name, each.dtype) for name, each in zip(names, cells, strict=True)]
    table = typed_table(fields, lambda chosen: [cells[c] for c in chosen], None, options, is_batch, limits)
    first = 1 + columns.skipped
    table.place = lambda row: f"Row {row + first}"
    return table


def is_one_list(body: bytes) -> bool:
    """As against a row on each line."""
    return bool(_LIST.match(body)) and not _LINE_OF_CELLS.match(body, 0, _LONGEST_ROW)


def _header(row: object, options: TableOptions) -> list[str]:
    if isinstance(row, dict) and options.header is not None:
        raise unreadable("`header` has no effect on records, whose keys name the columns. Remove it.")
    if not isinstance(row, list):
        row = [row]
    assert isinstance(row, list)
    has_names = all(isinstance(cell, str) and not is_value(cell) for cell in row) and not all(map(is_missing, row))
    return list(map(str, row)) if options.header or (options.header is None and has_names) else []


class _Columns:
    def __init__(self, limits: ReadLimits) -> None:
        self.pieces: dict[str | int, list[pl.Series]] = {}
        self.height, self.skipped, self._limits = 0, 0, limits
        self._shape: str | None = None

    def add(self, rows: list[Any]) -> None:
        if not rows:
            return
        self._limits.check_points(self.height + len(rows))
        self._require_one_shape(rows)
        if isinstance(rows[0], dict):
            keys: Any = dict.fromkeys(chain(self.pieces, chain.from_iterable(rows)))
        else:
            rows = rows if isinstance(rows[0], list) else [[cell] for cell in rows]
            keys = range(len(rows[0]))
        check_columns(len(keys))
        self._limits.check_decoded("The table, with its gaps filled,", 4 * len(keys) * (self.height + len(rows)))
        for key in keys:
            if key not in self.pieces:
                self.pieces[key] = [pl.Series().clear(self.height)]
            cells = [row.get(key) for row in rows] if isinstance(key, str) else [row[key] for row in rows]
            self.pieces[key].append(_series(cells))
        self.height += len(rows)

    def _require_one_shape(self, rows: list[Any]) -> None:
        self._shape = self._shape or _shape(rows[0])
        kinds = set(map(type, rows))
        is_uniform = kinds == {dict} or (kinds == {list} and len(set(map(len, rows))) == 1) or not kinds & {dict, list}
        for number, row in enumerate(rows[:1] if is_uniform else rows, self.height + self.skipped + 1):
            if _shape(row) != self._shape:
                raise unreadable(
                    f"Row {number} is {_shape(row)}, but the first is {self._shape}. "
                    "Write every row alike, with null in any gap."
                )


def _shape(row: object) -> str:
    return f"a list of {len(row)}" if isinstance(row, list) else "a record" if isinstance(row, dict) else "one value"


def _series(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells))
    if kinds <= _NUMBERS:
        with suppress(TypeError, OverflowError):
            return pl.Series(cells, dtype=pl.Float64 if float in kinds else pl.Int64)
    if not kinds <= {str, type(None)}:
        cells = [cell if cell is None or isinstance(cell, str) else _as_text(cell) for cell in cells]
    return pl.Series(cells, dtype=pl.String)


def _as_text(cell: object) -> str:
    return "[...]" if isinstance(cell, list) else "{...}" if isinstance(cell, dict) else str(cell).lower()


def _joined(pieces: list[pl.Series]) -> pl.Series:
    kinds = [piece.dtype for piece in pieces]
    kind = next(kind for kind in (pl.String, pl.Float64, pl.Int64) if kind in kinds)
    return pl.concat([piece.cast(kind) for piece in pieces], rechunk=True)


def _parse(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except ValueError:
        return from_json(text)  # slower, but it takes the NaN that Python writes


def _line_pieces(body: bytes) -> Iterator[list[Any]]:
    start, lines_above = 0, 0
    while start < len(body):
        end = body.find(b"\n", start + _PIECE) + 1 or len(body)
        check_size(end - start - _PIECE, "bytes in a line", _LONGEST_ROW, "fixed", "Write one record on each line.")
        lines, rows = body[start:end].split(b"\n"), []
        try:
            rows = list(map(orjson.loads, filter(None, lines)))
        except ValueError:
            for number, line in enumerate(lines, lines_above + 1):
                try:
                    rows += [_parse(line)] if line.strip() else []
                except ValueError:
                    yield rows  # which may be all that `max_rows` wants
                    raise Refusal(
                        "malformed_body",
                        f"Line {number}, {excerpt(line.decode(errors='replace'))}, is not valid JSON. "
                        "Write one whole record on each line, or all of them in one list.",
                    ) from None
        yield rows
        start, lines_above = end, lines_above + len(lines) - 1


def _list_pieces(body: bytes) -> Iterator[list[Any]]:
    """A piece that parses as a list was cut between two rows, so a guess at the cut needs no other check."""
    start = body.index(b"[") + 1
    closing = {b"{": b"},", b"[": b"],"}.get(body[start : start + _PIECE].lstrip()[:1], b",")
    try:
        while len(body) - start > _PIECE:
            cut, rows = body.rfind(closing, start, start + _PIECE) + len(closing) - 1, None
            with suppress(ValueError):
                rows = _parse(b"[%b]" % body[start:cut]) if cut > start else None
            if rows is None:
                if not (cut := _comma_between_rows(body, start)):
                    break
                rows = _parse(b"[%b]" % body[start:cut])
            if not rows:
                raise ValueError("a comma too many")
            yield rows
            start = cut + 1
        check_size(len(body) - start, "bytes in a row", _LONGEST_ROW, "fixed", "Send a list of shorter rows.")
        if not (rows := _parse(b"[" + body[start:])) and body[start - 1] == ord(","):
            raise ValueError("a comma too many")
        yield rows
    except Refusal:
        raise
    except ValueError as error:
        raise Refusal(
            "malformed_body", f"The body is not valid JSON: {error}, counting from byte {start:,}. Correct it."
        ) from None


def _comma_between_rows(body: bytes, start: int) -> int:
    """The first that ends a full piece, or else the last in reach; 0 if there is none."""
    depth = cut = 0
    for token in _TOKEN.finditer(body, start, start + _LONGEST_ROW):
        depth += (token[0] in b"[{") - (token[0] in b"]}")
        if token[0] == b"," and not depth and (cut := token.start()) > start + _PIECE:
            break
    return cut
