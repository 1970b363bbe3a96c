"""Columns to float64. Any cell may prove the decimal mark; where it stays in doubt, the caller must name it."""

import re
from contextlib import suppress
from urllib.parse import quote

import numpy as np
import polars as pl

from polyfitd.formats.table.cells import MISSING_MARKERS
from polyfitd.formats.table.columns import Table, first_row
from polyfitd.formats.table.units import NOT_PLAIN, without_unit
from polyfitd.numerics.arrays import Array
from polyfitd.refusal import excerpt
from polyfitd.schemas.table import TableOptions

_OTHER = {".": ",", ",": "."}
_SPACER = "['\u2019 \xa0\u202f]"
_TWO_WAYS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,360: a decimal mark, or a mark of thousands


def without_markers(cells: pl.Series, options: TableOptions) -> pl.Series:
    cells = cells.str.strip_chars()
    markers = [*MISSING_MARKERS, *(marker.strip().lower() for marker in options.na_values or ())]
    if not (cells.str.len_bytes() <= max(len(marker.encode()) for marker in markers)).any():
        return cells
    return cells.set(cells.str.to_lowercase().is_in(markers).fill_null(False), None)


def read_numbers(table: Table, roles: list[str], options: TableOptions) -> dict[str, Array]:
    texts = {
        role: without_unit(table, role, without_markers(table.cells[role], options))
        for role in roles
        if table.cells[role].dtype == pl.String
    }
    marks = {role: options.decimal or _shown_mark(table, role, cells) for role, cells in texts.items()}
    if {".", ","} <= set(marks.values()):
        role = next(role for role, mark in marks.items() if mark == ".")
        row = first_row(texts[role].is_not_null()) or 0
        fix = "Write the numbers one way; if these are dates, set `date_format`"
        raise table.refusal(role, row, f"this column has decimal points, and another has decimal commas. {fix}.")
    columns = {}
    for role in roles:
        cells = table.cells[role]
        if role in texts:
            mark = marks[role] or _implied_mark(table, role, texts[role], set(marks.values()))
            if marks[role] or texts[role].str.contains("[.,]").any():
                table.readings["decimal mark"] = mark
            cells = _parse(table, role, texts[role], mark)
        columns[role] = _without_numeric_markers(cells, options)
    return columns


def _grouped(mark: str) -> str:
    """Numbers with marks of thousands, and `mark` before any decimals."""
    return rf"^[-+]?[1-9]\d{{0,2}}(?:(?:[{_OTHER[mark]}]\d{{3}})+|(?:{_SPACER}\d{{3}})+)(?:[{mark}]\d*)?$"


def _shown_mark(table: Table, role: str, cells: pl.Series) -> str | None:
    """The decimal mark that some cell proves."""
    is_numeric = ~cells.str.contains(NOT_PLAIN)  # other text proves nothing
    has = {mark: cells.str.contains(mark, literal=True) & is_numeric for mark in ".,"}
    if not has[","].any() and not has["."].any():
        return None
    is_clear = ~cells.str.contains(_TWO_WAYS)
    if not (has[","].any() and has["."].any()):
        mark = "," if has[","].any() else "."
        if (row := first_row(is_clear & has[mark])) is None:
            return None
        return _OTHER[mark] if cells[row].count(mark) > 1 else mark
    for mark in ".,":
        if (is_clear & has[_OTHER[mark]] & cells.str.contains(_grouped(mark))).any():
            return mark
    dot, comma = first_row(has["."]) or 0, first_row(has[","]) or 0
    table.reject_column(
        role,
        max(dot, comma),
        f"the column has both {excerpt(cells[dot])} and {excerpt(cells[comma])}. Write its numbers one way; "
        "if one mark is for thousands, name the other with decimal=. or decimal=,",
    )
    return None


def _implied_mark(table: Table, role: str, cells: pl.Series, shown: set[str | None]) -> str:
    mark = "," if "," in shown else "."
    two_ways = cells.str.contains(_TWO_WAYS).fill_null(False)
    is_doubtful = two_ways & cells.str.contains(_OTHER[mark], literal=True)
    if shown == {None} and table.delimiter not in ("", ","):
        # Semicolons go with dots for thousands; so does 1.200 beside a bare 600.
        has_dot = two_ways & cells.str.contains(".", literal=True)
        if table.delimiter == ";" or (not has_dot.all() and (has_dot & cells.str.ends_with("0")).any()):
            is_doubtful |= has_dot
    if shown == {None} and two_ways.any():  # few prices have three decimals
        is_doubtful |= two_ways & table.cells[role].str.contains("€", literal=True)
    if (row := first_row(is_doubtful)) is not None:
        cell = cells[row]
        table.reject_column(
            role,
            row,
            f"{excerpt(cell)} may be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. "
            "Name the decimal mark with decimal=, or decimal=.",
        )
    return mark


def _parse(table: Table, role: str, cells: pl.Series, mark: str) -> pl.Series:
    def cast(text: pl.Series) -> pl.Series:
        if mark == ",":  # a dot that is left is not a decimal mark, and must not parse
            text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return text.cast(pl.Float64, strict=False)

    numbers = cast(cells)
    if numbers.null_count() > cells.null_count():
        text = cells.str.replace_all("\u2212", "-", literal=True)
        ungrouped = text.str.replace_all(f"[{_OTHER[mark]}]|{_SPACER}", "")
        numbers = cast(ungrouped.zip_with(text.str.contains(_grouped(mark)).fill_null(False), text))
    if numbers.null_count() > cells.null_count():
        table.reject(role, numbers.is_null() & cells.is_not_null(), lambda row: _not_a_number(cells[row], role, row))
    return numbers


def _not_a_number(cell: str, role: str, row: int) -> str:
    if role == "x" and re.search(r"\d[-/:. ]\w+[-/:. ]\d|\d:\d", cell):
        return (
            f"{excerpt(cell)} looks like a time. Write all of x one way, and give its `date_format` if it is unusual."
        )
    listing = f", as in na_values={quote(cell, safe='')}" if re.fullmatch(r"[^,\[\]]{0,39}[^,.\[\]]", cell) else ""
    line = "a header, set header=true; if a title, `skip_rows`" if row == 0 else f"no point, set max_rows={row}"
    return (
        f"{excerpt(cell)} is not a number. Correct it, or if it means missing, list it in `na_values`{listing}. "
        f"If the line is {line}."
    )


def _without_numeric_markers(cells: pl.Series, options: TableOptions) -> Array:
    markers = []
    for marker in options.na_values or ():
        with suppress(ValueError):
            markers.append(float(marker.replace(",", ".")))
    numbers = (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy()
    if cells.dtype == pl.Float32:
        markers = np.array(markers, np.float32).tolist()
    return np.where(np.isin(numbers, markers), np.nan, numbers) if markers else numbers
