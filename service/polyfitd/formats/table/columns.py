"""Choosing a table's columns, and what a reader hands on."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import orjson
import polars as pl

from polyfitd.numerics.arrays import Mask
from polyfitd.refusal import Refusal, check_size, excerpt
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.table import ROLES, TableOptions

MOST_COLUMNS = 2000
SEVERAL_Y = "/v1/fit takes one column as `y`."
_MOST_LISTED, _LONGEST_NAME = 30, 200
_NO_NAMES = (("x", "row"), ("y", "*"))
_WEIGHINGS = ("weights", "sigma", "x_sigma")


def unreadable(detail: str) -> Refusal:
    return Refusal("unreadable_table", detail)


def check_columns(count: int) -> None:
    check_size(count, "columns", MOST_COLUMNS, "fixed", "Send only the columns to fit.")


def first_row(mask: pl.Series) -> int | None:
    rows = mask.arg_true()
    return int(rows[0]) if len(rows) else None


def role_of(key: str) -> str:
    """Chosen columns are keyed by role, and a role's further columns as in "x:1". With no "x", the rows are counted.

    Columns of y that each make a series are all keyed by their position, as in "y:3".
    """
    return key.partition(":")[0]


def column_labels(names: list[str], chosen: dict[str, int]) -> dict[str, str | int]:
    return {role: names[column] or column + 1 for role, column in chosen.items()}


@dataclass
class Table:
    """The chosen columns, keyed as `role_of` describes."""

    cells: dict[str, pl.Series]
    labels: dict[str, str | int]
    place: Callable[[int], str]  # "Line 12", for the index of a row
    warnings: list[Notice] = field(default_factory=list)
    delimiter: str = ""
    is_cut: Mask | None = None  # the times that had digits past the microsecond
    readings: dict[str, str] = field(default_factory=dict)  # choices made from whole columns, such as the decimal mark
    rejections: list[tuple[str, Mask, Callable[[int], Refusal]]] = field(default_factory=list)

    def reject(self, role: str, is_bad: pl.Series, detail: Callable[[int], str]) -> None:
        """Bad cells fail the request, or in a batch only their own series."""
        if not role.startswith("y:") and ("group" not in self.cells or is_bad.all()):
            row = is_bad.arg_true()[0]
            raise self.refusal(role, row, detail(row))
        where = self.without_cells()
        self.rejections.append((role, is_bad.to_numpy(), lambda row: where.refusal(role, row, detail(row))))

    def reject_column(self, role: str, row: int, detail: str) -> None:
        """Doubt about a whole column fails the request, unless the column has series of its own."""
        where = self.without_cells()
        if not role.startswith("y:"):
            raise self.refusal(role, row, detail)
        everywhere = np.ones(len(self.cells[role]), bool)
        self.rejections.append((role, everywhere, lambda _: where.refusal(role, row, detail)))

    def without_cells(self) -> "Table":
        """Enough to word a refusal later, while the cells are let go."""
        return Table({}, self.labels, self.place)

    def refusal(self, role: str, row: int, detail: str) -> Refusal:
        return unreadable(f"{self.where(role, row)}: {detail}")

    def where(self, role: str, row: int) -> str:
        return f"{self.place(row)}, column {excerpt(self.labels[role])}"


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def position(selector: str, width: int) -> int | None:
    """The index that a 1-based position stands for."""
    text = selector.strip()
    return int(text) - 1 if text.isdecimal() and len(text) < 6 and 1 <= int(text) <= width else None


def selectors(options: TableOptions) -> dict[str, str]:
    return {role: selector for role in ROLES if (selector := getattr(options, role)) is not None}


def _parts(selector: str) -> list[str]:
    """The columns in a JSON list, or between commas."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(listed := orjson.loads(selector), list) and listed:
            return [str(part) for part in listed]
    return selector.split(",")


def asked_names(options: TableOptions, width: int) -> dict[str, set[str]]:
    """Each selector that names columns, with the names that a header must have if it lacks that whole one."""
    names = {
        plain(selector): {plain(part) for part in _parts(selector) if position(part, width) is None}
        for role, selector in selectors(options).items()
        if (role, plain(selector)) not in _NO_NAMES
    }
    return {whole: parts for whole, parts in names.items() if parts}


class _Header:
    def __init__(self, names: list[str], filled: list[int]) -> None:
        self.names, self.filled = names, filled
        self.keys = [plain(name) for name in names]

    def unclear(self, detail: str) -> Refusal:
        names, filled = self.names, self.filled
        listing = ", ".join(f"{i + 1}: {excerpt(names[i]) if names[i] else '(no name)'}" for i in filled[:_MOST_LISTED])
        refusal = unreadable(f"{detail} The columns are {listing}{', ...' * (len(filled) > _MOST_LISTED)}.")
        refusal.columns = [(i + 1, names[i] if len(names[i]) <= _LONGEST_NAME else "") for i in filled]
        return refusal

    def find(self, role: str, selector: str) -> int:
        wanted = plain(selector)
        matches = [index for index, key in enumerate(self.keys) if key and key == wanted]
        if len(matches) > 1:
            matches = [index for index in matches if self.names[index] == selector.strip()] or matches
        if len(matches) > 1:
            raise self.unclear(
                f"Several columns are called {excerpt(selector)}. "
                f"Give `{role}` as a position, as in {role}={matches[0] + 1}."
            )
        if (index := matches[0] if matches else position(selector, len(self.names))) is None:
            raise self.unclear(f"There is no column {excerpt(selector)} for `{role}`. Give a name or a position.")
        return index

    def find_all(self, role: str, selector: str) -> dict[str, int]:
        """A column with the whole name wins. `row` and `*` name none."""
        wanted = plain(selector)
        if wanted not in self.keys and (role, wanted) in _NO_NAMES:
            return {}
        if wanted in self.keys or role in _WEIGHINGS or (parts := _parts(selector)) == [selector]:
            return {role: self.find(role, selector)}
        check_columns(len(parts))
        columns = [self.find(role, part) for part in parts]
        if len(set(columns)) < len(columns):
            raise self.unclear(f"`{role}` lists a column twice. List each once.")
        if role == "y":
            return _each_a_series(columns)
        return {f"{role}:{place}" if place else role: column for place, column in enumerate(columns)}


def _each_a_series(columns: list[int]) -> dict[str, int]:
    return {f"y:{column + 1}": column for column in columns}


def _taken(chosen: dict[str, int], *roles: str) -> set[int]:
    return {column for key, column in chosen.items() if role_of(key) in roles}


def choose_columns(names: list[str], filled: list[int], options: TableOptions, is_batch: bool) -> dict[str, int]:
    """`names` is blank where a column has none; `filled` lists the columns that hold anything, x before y."""
    header, given = _Header(names, filled), selectors(options)
    keys, unclear = header.keys, header.unclear
    chosen = {key: c for role, selector in given.items() for key, c in header.find_all(role, selector).items()}
    is_wide = "y" in given and "y" not in chosen
    if is_wide and not is_batch:
        raise unclear(f"{SEVERAL_Y} To fit several, send the table to /v1/fit/batch.")
    for role in ("x", "y", "group") if is_batch else ("x", "y"):
        is_open = role not in given and role in keys and len(filled) > 1
        if is_open and keys.index(role) not in _taken(chosen, "x", "y", "group"):
            chosen[role] = header.find(role, role)
    if is_batch and "group" not in chosen and not is_wide:
        raise unclear(
            "A batch needs `group`, the column that names each row's series, as in group=1; "
            "or, for a series from each column, x=1&y=*."
        )
    grouping = _taken(chosen, "group")
    others = [index for index in filled if index not in grouping]
    if given.keys() <= {"group"} and len(others) > 2:  # of two columns, sigma is a y such as stress
        chosen |= {role: header.find(role, role) for role in _WEIGHINGS if any(keys[c] == role for c in others)}
        if chosen.keys() >= {"weights", "sigma"}:
            raise unclear("`weights` and `sigma` do not combine. Choose one column, as in sigma=sigma.")
    if is_wide and not _taken(chosen, "y"):
        if "x" not in given and "x" not in chosen and len(others) > 1:
            raise unclear("It is not clear which column is x. Choose it, as in x=1, or count the rows with x=row.")
        chosen |= _each_a_series([c for c in filled if c not in chosen.values()])
        if not _taken(chosen, "y"):
            raise unclear("No column is left for `y`. Send more, or count the rows with x=row.")
    if open_roles := [role for role in "xy" if role not in chosen and role not in given]:
        chosen |= _by_elimination(header, open_roles, chosen, others, options)
    if _taken(chosen, "x") & _taken(chosen, "y"):
        raise unclear("`x` and `y` are the same column. Choose two, or count the rows with x=row.")
    for role in given.keys() & _WEIGHINGS:
        if keys[chosen[role]] != plain(given[role]) and chosen[role] in _taken(chosen, "x", "y"):
            raise unclear(
                f"`{role}` is the position of a column, not a value, and column {chosen[role] + 1} is already x or y. "
                f"Choose another, or give its name if you mean it."
            )
    return dict(sorted(chosen.items(), key=lambda item: ROLES.index(role_of(item[0]))))


def _by_elimination(
    header: _Header, roles: list[str], chosen: dict[str, int], others: list[int], options: TableOptions
) -> dict[str, int]:
    """x, y or both, from the columns that are left. `others` are those that name no group."""
    filled, taken = header.filled, set(chosen.values())
    if len(filled) == 1 and not chosen:
        if options.delimiter and not options.x and re.search(r"\S[,;\t|]\S", header.names[filled[0]]):
            raise header.unclear("`delimiter` leaves one column. Remove it, or if one is meant, set x=row.")
        return {"y": filled[0]}
    left = [index for index in filled if index not in taken]
    if roles == ["x"] and _taken(chosen, "y") >= set(filled):
        return {}
    if len(left) < len(roles):  # x or y may give the weights too
        taken = _taken(chosen, "x", "y")
        left = [index for index in others if index not in taken]
    # In a table of t and x, that x is as likely to be the y.
    is_misnamed = (
        len(roles) == len(left) == 1
        and not (options.x or options.y)
        and (
            filled.index(left[0]) > filled.index(chosen["y"])
            if "y" in chosen
            else filled.index(left[0]) < filled.index(chosen["x"])
        )
    )
    if len(left) == len(roles) and not is_misnamed:
        return dict(zip(roles, left, strict=True))
    # pandas and R write row labels first, and leave the header one name short.
    has_labels = len(others) > 2 and header.names.count("") == 1 and "" in (header.names[0], header.names[-1])
    example = "&".join(f"{role}={index + 1}" for role, index in zip("xy", others[has_labels:], strict=False))
    fix = f"Choose them by name or position, as in {example}"
    if options.x and roles == ["y"] and left:
        fix = f"Choose y by name or position, as in y={left[-1] + 1}"
    elif len(others) == 1:
        fix = f"To fit one column against its row numbers, set x=row&y={others[0] + 1}"
    raise header.unclear(f"It is not clear which columns are x and y. {fix}.")
