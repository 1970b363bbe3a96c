"""Measure a workbook before it is decoded. Its reader holds every cell of the rectangle that a sheet spans."""

import io
import re
import zipfile

import numpy as np
import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import check_columns
from polyfitd.refusal import Refusal, check_size

_MOST_PARTS, _STEP, _BYTES_PER_CELL = 10_000, 2**20, 64
_SETTING = f"max_body_bytes / {_BYTES_PER_CELL}"
_TAG = r"<(?:[^\s<>:]*:)?"  # with any prefix of a namespace
_STRING_END, _ROW_END = (re.compile(rb"</(?:\w{1,20}:)?%b>" % tag) for tag in (b"si", b"row"))
_PLACE = r"""\br\s*=\s*["'][A-Za-z]*[0-9]+["']"""
_EMPTY = r'<(?:c r="[A-Z]+[0-9]+"(?: s="[0-9]+")?(?: t="[a-z]+")?|row r="[0-9]+"(?: [\w:]+="[\w:.]*")*) ?/>'
_PLAIN_SHARED = r't="s"(?: s="[0-9]+")?><v>[0-9]{1,9}</v></c>'


def checked_workbook(body: bytes, limits: ReadLimits) -> tuple[bytes, Refusal | None]:
    """A new archive of the parts that were measured. A sheet past a limit is left out, and its refusal returned."""
    parts = _parts(body, limits)
    shared = [name for name in parts if name.endswith("sharedstrings.xml")]
    if "xl/workbook.xml" not in parts or len(shared) > 1:
        raise ValueError
    lengths = _string_lengths(parts[shared[0]] if shared else b"", limits)
    archive, refusal = io.BytesIO(), None
    with zipfile.ZipFile(archive, "w") as target:
        while parts:
            name, content = parts.popitem()
            limits.deadline.check()
            try:
                if b"sheetData" in content:
                    _check_sheet(_in_pieces(content), lengths, limits)
            except Refusal as error:
                refusal = error.with_traceback(None)
            else:
                # The reader would take #DIV/0! for an empty cell, and set memory aside for any declared count.
                content = content.replace(b' t="e">', b' t="str">')
                target.writestr(name, re.sub(rb"uniqueCount(?=\s*=)", b"unused", content))
    return archive.getvalue(), refusal


def _parts(body: bytes, limits: ReadLimits) -> dict[str, bytes]:
    check_size(body.count(b"PK\x01\x02"), "parts of a workbook", _MOST_PARTS, "fixed", "Send only the sheet to fit.")
    parts, size = {}, 0
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        for entry in archive.infolist():
            name = entry.filename.lower().replace("\\", "/")
            if not name.endswith((".xml", ".rels")) or name.startswith(("xl/calc", "xl/pivot", "xl/charts/")):
                continue
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError
            entry.file_size = 2**62  # the declared size may be false, so read to the real end
            content = io.BytesIO()
            with archive.open(entry) as source:
                while count := content.write(source.read(_STEP)):
                    limits.check_decoded("The unzipped workbook", size := size + count)
                    limits.deadline.check()
            parts[name] = content.getvalue()
    limits.deadline.expect_bytes(size)
    return parts


def _string_lengths(shared: bytes, limits: ReadLimits) -> pl.Series:
    """At least those of the shared strings. Where the markup is unusual, one length that is at least any of them."""
    count = shared.count(b"si>") // 2 + shared.count(b"si/>")
    check_size(count, "strings", limits.max_body_bytes // _BYTES_PER_CELL, _SETTING, "Send only the sheet to fit.")
    if b"<!" in shared or shared.count(b"<?") > 1:
        return pl.Series([len(shared)])
    ends = np.fromiter((found.end() for found in _STRING_END.finditer(shared)), np.int64)
    lengths = np.diff(ends, prepend=0, append=len(shared))
    is_plain = len(ends) == shared.count(b"<si>") == shared.count(b"<si") == shared.count(b"</si>") > 0
    return pl.Series(lengths if is_plain and b":si" not in shared else [lengths.max()])


def _in_pieces(sheet: bytes) -> pl.Series:
    """Cut between rows, because polars makes several copies of the text that it works on."""
    pieces, start = [], 0
    while start < len(sheet):
        found = _ROW_END.search(sheet, start + _STEP // 4)
        end = found.end() if found else len(sheet)
        check_size(end - start, "bytes in a row", 16 * _STEP, "fixed", "Send only the columns to fit.")
        pieces.append(pl.Series([sheet[start:end].decode(errors="replace")]))
        start = end
    return pl.concat([*pieces, pl.Series([""])])


def _check_sheet(xml: pl.Series, string_lengths: pl.Series, limits: ReadLimits) -> None:
    def count(pattern: str) -> int:
        return int(xml.str.count_matches(pattern).sum())

    most_cells, fix = limits.max_body_bytes // _BYTES_PER_CELL, "Delete stray cells, and the columns not to fit."
    # A cell or row that does not give its place follows the one before.
    loose_cells, loose_rows = (count(rf"{_TAG}{tag}[\s/>]") - count(rf'{_TAG}{tag} r="') for tag in ("c", "row"))
    check_size(loose_cells + loose_rows, "cells and rows", most_cells, _SETTING, fix)
    empty = 0 if loose_cells + loose_rows else count(_EMPTY)  # formats alone take no room
    check_size(count(_PLACE) - empty, "cells and rows", 3 * most_cells // 2, _SETTING + " * 1.5", fix)
    if empty:
        xml = xml.str.replace_all(_EMPTY, "")
    places = (
        xml.str.extract_all(_PLACE).explode().drop_nulls().str.strip_chars_start("r= \t\r\n").str.strip_chars("\"'")
    )
    rows = places.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz").cast(pl.Int64)
    letters = places.str.strip_chars_end("0123456789").unique().str.to_uppercase()
    last = letters.filter(letters.str.len_bytes() == letters.str.len_bytes().max()).max() if len(letters) else ""
    width = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(str(last)[:8][::-1]))
    if loose_cells:
        runs = xml.str.split("</row>" if count("</row>") else ":row>").explode()
        in_a_row = runs.str.count_matches(rf"{_TAG}c[\s/>]").to_numpy().max()
        width = max(width, in_a_row) if count(r'<c [^<>]*\br="[A-Z]+[0-9]+"') == loose_cells else width + in_a_row
    check_columns(int(width))
    height = int(rows.to_numpy().max(initial=0)) + loose_rows
    check_size(height * int(width), "cells from A1 to the sheet's last", most_cells, _SETTING, fix)

    uses, longest = count(r"""\bt\s*=\s*["']s["']"""), int(string_lengths.to_numpy().max())
    size = uses * longest
    if size > limits.max_body_bytes and len(string_lengths) > 1:
        indices = xml.str.extract_all(_PLAIN_SHARED).explode().drop_nulls().str.extract("<v>([0-9]+)").cast(pl.Int64)
        size = int(string_lengths.gather(indices).sum()) + (uses - len(indices)) * longest
    limits.check_decoded("The sheet's text", size)
