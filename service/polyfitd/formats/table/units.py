"""Take off the unit, currency sign or percent sign that a column's numbers share."""

import calendar

import polars as pl

from polyfitd.formats.table.columns import Table
from polyfitd.refusal import excerpt

_SIGN = "[-+\u2212]"
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF"
_DIGITS = r"(?:[0-9][0-9.,'\u2019\s]*|[.,])?[0-9]+(?:[eE][-+]?[0-9]+)?"  # 3.S is no number with a unit
_UNIT = r"°\s[CF]|[\p{L}\p{Sc}%‰°℃℉/][\p{L}\p{Sc}%°/²³⁻¹·]*(?:\^-?[0-9])?|[\p{L}/]*[ms][23]"
_QUANTITY = (
    rf"^(?<lead>{_SIGN}|\()?\s*(?<before>{_CURRENCY})?\s*(?<sign>{_SIGN}|\()?"
    rf"(?<digits>{_DIGITS})\s*(?<after>{_UNIT})?(?<close>\))?$"
)
# Slips of the keyboard, and parts of times.
_MONTHS = "|".join(f"{name}|{name[:3]}" for name in calendar.month_name[1:])
_NO_UNIT = f"^(?:[eEoOI]|AM|PM|am|(?i:{_MONTHS}))$"
_FORTRAN = r"^([-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+))[dD]([-+][0-9]+)$|^([-+]?[0-9]*\.[0-9]+)[dD]([0-9]+)$"
NOT_PLAIN = "[^-+\u2212\\d.,eE'\u2019 \xa0\u202f]"


def quantities(cells: pl.Series) -> pl.DataFrame:
    """Each cell's `number`, as text, and its `unit`, which may be blank. The unit is null if it is no number."""
    cells = cells.str.replace(_FORTRAN, "${1}${3}e${2}${4}")
    parts = cells.str.extract_groups(_QUANTITY).struct.unnest().fill_null("")
    sign, unit = pl.col("lead") + pl.col("sign"), pl.col("before") + pl.col("after")
    is_bracketed = sign.eq("(")  # as accountants write a loss
    is_number = (
        pl.col("digits").ne("")
        & sign.str.len_chars().le(1)
        & is_bracketed.eq(pl.col("close").ne(""))
        & (~is_bracketed | unit.str.contains(f"{_CURRENCY}|%"))
        & ~pl.col("after").str.contains(_NO_UNIT)
    )
    number = sign.str.replace("(", "-", literal=True) + pl.col("digits")
    return parts.select(
        number=pl.when(is_number).then(number).otherwise(cells),
        unit=pl.when(is_number).then(unit.str.normalize("NFKC")),
    )


def without_unit(table: Table, key: str, cells: pl.Series) -> pl.Series:
    """Numbers that differ in unit from most of the column are rejected."""
    if not cells.str.contains(NOT_PLAIN).any():
        return cells
    numbers, units = quantities(cells).get_columns()
    if not units.ne("").any():
        return numbers
    counts = units.drop_nulls().to_frame().group_by("unit", maintain_order=True).len()
    usual = counts["unit"][counts["len"].arg_max() or 0]
    table.readings[f"unit of {key}"] = usual
    is_other = units.ne(usual).fill_null(False)
    if not is_other.any():
        return numbers
    example = excerpt(cells.filter(units.eq(usual))[0])

    def detail(row: int) -> str:
        return (
            f"{excerpt(cells[row])} and {example} are not numbers in one unit. Correct it, so that every cell has "
            "the same unit, currency or percent sign, or none has; or list it in `na_values` if it means missing."
        )

    table.reject(key, is_other, detail)
    return numbers.set(is_other, None)
