"""Measure a workbook before it is decoded. Its reader holds every cell of the rectangle that a sheet spans."""

import io
import re
import zipfile

import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import check_columns
from polyfitd.refusal import Refusal, check_size

_MOST_PARTS, _STEP, _BYTES_PER_CELL = 10_000, 2**20, 32
_TAG = r"<(?:[^\s<>:]*:)?"  # with any prefix of a namespace
_PLACE = r"""\br\s*=\s*["'][A-Za-z]*[0-9]+["']"""
_EMPTY = r'<(?:c r="[A-Z]+[0-9]+"(?: s="[0-9]+")?(?: t="[a-z]+")?|row r="[0-9]+"(?: [\w:]+="[\w:.]*")*) ?/>'
_PLAIN_SHARED = r't="s"(?: s="[0-9]+")?><v>[0-9]{1,9}</v></c>'


def checked_workbook(body: bytes, limits: ReadLimits) -> tuple[bytes, Refusal | None]:
    """A new archive of the parts that were measured. A sheet past a limit is left out, and its refusal returned."""
    parts = _parts(body, limits)
    if "xl/workbook.xml" not in parts:
        raise ValueError
    lengths = _string_lengths(parts.get("xl/sharedstrings.xml", b""))
    archive, refusal = io.BytesIO(), None
    with zipfile.ZipFile(archive, "w") as target:
        while parts:
            name, content = parts.popitem()
            limits.deadline.check()
            try:
                if b"sheetData" in content:
                    _check_sheet(pl.Series([content.decode(errors="replace")]), lengths, limits)
            except Refusal as error:
                refusal = error.with_traceback(None)
            else:  # the reader would set memory aside for any count of strings that is declared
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


def _string_lengths(shared: bytes) -> pl.Series:
    """At least those of the shared strings. Where the markup is unusual, one length that is at least any of them."""
    text = pl.Series([shared.decode(errors="replace")])
    count = text.str.count_matches(_TAG + r"si[\s/>]")[0]
    if not count:
        return pl.Series([0])
    is_plain = count == shared.count(b"<si>") == shared.count(b"</si>") and b"<!" not in shared
    if is_plain and not text.str.contains(r"(?s)<sst.*<\?|<si>[^/]*<si>")[0]:
        strings: pl.Series = text.str.split("<si>")[0]
        return strings[1:].str.len_bytes().cast(pl.Int64)
    ends = text.str.replace_all(r"</(?:[^\s<>:]*:)?si\s*>", "\0").str.split("\0")[0].str.len_bytes()
    return pl.Series([len(shared) if b"<!" in shared else ends.max()], dtype=pl.Int64)


def _check_sheet(xml: pl.Series, string_lengths: pl.Series, limits: ReadLimits) -> None:
    def count(pattern: str) -> int:
        return int(xml.str.count_matches(pattern)[0])

    most_cells, fix = 2 * limits.max_body_bytes // _BYTES_PER_CELL, "Delete stray cells, and the columns not to fit."
    # A cell or row that does not give its place follows the one before.
    loose_cells, loose_rows = (count(rf"{_TAG}{tag}[\s/>]") - count(rf'{_TAG}{tag} r="') for tag in ("c", "row"))
    check_size(loose_cells + loose_rows, "cells and rows", most_cells, "max_body_bytes / 16", fix)
    if not loose_cells + loose_rows:
        xml = xml.str.replace_all(_EMPTY, "")  # formats alone take no room
    check_size(count(_PLACE), "cells and rows", most_cells, "max_body_bytes / 16", fix)
    places = xml.str.extract_all(_PLACE)[0].str.strip_chars_start("r= \t\r\n").str.strip_chars("\"'")
    rows = places.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz").cast(pl.Int64)
    letters = places.str.strip_chars_end("0123456789").unique().str.to_uppercase()
    last = letters.filter(letters.str.len_bytes() == letters.str.len_bytes().max()).max() if len(letters) else ""
    width = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(str(last)[:8][::-1]))
    if loose_cells:
        runs = xml.str.split("</row>")[0] if count("</row>") else xml.str.split(":row>")[0]
        in_a_row = runs.str.count_matches(rf"{_TAG}c[\s/>]").to_numpy().max()
        width = max(width, in_a_row) if count(r'<c [^<>]*\br="[A-Z]+[0-9]+"') == loose_cells else width + in_a_row
    check_columns(int(width))
    height = int(rows.to_numpy().max(initial=0)) + loose_rows
    check_size(height * int(width), "cells from A1 to the sheet's last", most_cells, "max_body_bytes / 16", fix)

    uses, longest = count(r"""\bt\s*=\s*["']s["']"""), int(string_lengths.to_numpy().max())
    size = uses * longest
    if size > limits.max_body_bytes and len(string_lengths) > 1:
        indices = xml.str.extract_all(_PLAIN_SHARED)[0].str.extract("<v>([0-9]+)").cast(pl.Int64)
        size = int(string_lengths.gather(indices).sum()) + (uses - len(indices)) * longest
    limits.check_decoded("The sheet's text", size)
