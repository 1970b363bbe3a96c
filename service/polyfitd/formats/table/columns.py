"""Choosing a table's columns, and what a reader hands on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from polyfitd.numerics.arrays import Mask
from polyfitd.refusal import Refusal, check_size, excerpt
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.table import ROLES, TableOptions

MOST_COLUMNS = 2000
_MOST_LISTED = 30
_WEIGHINGS = ("weights", "sigma")


def unreadable(detail: str) -> Refusal:
    return Refusal("unreadable_table", detail)


def check_columns(count: int) -> None:
    check_size(count, "columns", MOST_COLUMNS, "fixed", "Send only the columns to fit.")


def first_row(mask: pl.Series) -> int | None:
    rows = mask.arg_true()
    return int(rows[0]) if len(rows) else None


def role_of(key: str) -> str:
    """Chosen columns are keyed by role, and a role's further columns as in "x:1". With no "x", the rows are counted."""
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
    rejections: list[tuple[Mask, Callable[[int], Refusal]]] = field(default_factory=list)

    def reject(self, role: str, is_bad: pl.Series, detail: Callable[[int], str]) -> None:
        """Bad cells fail the request, or in a batch only their own series."""
        if "group" not in self.cells or is_bad.all():
            row = is_bad.arg_true()[0]
            raise self.refusal(role, row, detail(row))
        where = self.without_cells()
        self.rejections.append((is_bad.to_numpy(), lambda row: where.refusal(role, row, detail(row))))

    def without_cells(self) -> "Table":
        """Enough to word a refusal later, while the cells are let go."""
        return Table({}, self.labels, self.place)

    def refusal(self, role: str, row: int, detail: str) -> Refusal:
        return unreadable(f"{self.where(role, row)}: {detail}")

    def where(self, role: str, row: int) -> str:
        return f"{self.place(row)}, column {excerpt(self.labels[role])}"


def plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def position(selector: str, width: int) -> int | None:
    """The index that a 1-based position stands for."""
    text = selector.strip()
    return int(text) - 1 if text.isdecimal() and len(text) < 6 and 1 <= int(text) <= width else None


def selectors(options: TableOptions) -> dict[str, str]:
    return {role: selector for role in ROLES if (selector := getattr(options, role)) is not None}


def choose_columns(names: list[str], filled: list[int], options: TableOptions, is_batch: bool) -> dict[str, int]:
    """`names` is blank where a column has none; `filled` lists the columns that hold anything, x before y."""
    keys = [plain(name) for name in names]
    given = selectors(options)

    def unclear(detail: str) -> Refusal:
        listing = ", ".join(f"{i + 1}: {excerpt(names[i]) if names[i] else '(no name)'}" for i in filled[:_MOST_LISTED])
        return unreadable(f"{detail} The columns are {listing}{', ...' * (len(filled) > _MOST_LISTED)}.")

    def find(role: str, selector: str) -> int:
        wanted = plain(selector)
        matches = [index for index, key in enumerate(keys) if key and key == wanted]
        if len(matches) > 1:
            matches = [index for index in matches if names[index] == selector.strip()] or matches
        if len(matches) > 1:
            raise unclear(f"Several columns are called {excerpt(selector)}. Give `{role}` as a position.")
        if (index := matches[0] if matches else position(selector, len(names))) is None:
            raise unclear(f"There is no column {excerpt(selector)} for `{role}`. Give a name or a position.")
        return index

    chosen = {role: find(role, selector) for role, selector in given.items()}
    for role in ("x", "y", "group") if is_batch else ("x", "y"):
        if role not in chosen and role in keys and keys.index(role) not in map(chosen.get, ("x", "y", "group")):
            chosen[role] = find(role, role)
    if is_batch and "group" not in chosen:
        raise unclear("A batch needs `group`, the column that names each row's series, as in group=1.")
    others = [index for index in filled if index != chosen.get("group")]
    if given.keys() <= {"group"} and len(others) > 2:  # of two columns, sigma is a y such as stress
        chosen |= {role: find(role, role) for role in _WEIGHINGS if any(keys[index] == role for index in others)}
        if chosen.keys() >= set(_WEIGHINGS):
            raise unclear("`weights` and `sigma` do not combine. Choose one column, as in sigma=sigma.")
    if open_roles := [role for role in "xy" if role not in chosen]:
        left = [index for index in filled if index not in chosen.values()]
        if len(left) < len(open_roles):  # x or y may give the weights too
            left = [index for index in others if index not in (chosen.get("x"), chosen.get("y"))]
        # In a table of t and x, that x is as likely to be the y.
        is_misnamed = (
            len(open_roles) == len(left) == 1
            and not (options.x or options.y)
            and (
                filled.index(left[0]) > filled.index(chosen["y"])
                if "y" in chosen
                else filled.index(left[0]) < filled.index(chosen["x"])
            )
        )
        if len(left) != len(open_roles) or is_misnamed:
            fix = (
                "Choose them by name or position, as in x=1&y=2" if len(filled) > 1 else "Set `delimiter`, or send two"
            )
            raise unclear(f"It is not clear which columns are x and y. {fix}.")
        chosen |= dict(zip(open_roles, left, strict=True))
    if chosen["x"] == chosen["y"]:
        raise unclear("`x` and `y` are the same column. Choose two.")
    for role, selector in given.items():
        is_position = keys[chosen[role]] != plain(selector)
        if role in _WEIGHINGS and is_position and chosen[role] in (chosen["x"], chosen["y"]):
            raise unclear(
                f"`{role}` is the position of a column, not a value, and column {chosen[role] + 1} is already x or y. "
                f"Choose another, or give its name if you mean it."
            )
    return {role: chosen[role] for role in ROLES if role in chosen}
