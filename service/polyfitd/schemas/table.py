"""Query options that say how to read a table."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.scalars import MAX_ENTRIES, Count, Flag, PositiveCount

ROLES = ("x", "y", "weights", "sigma", "x_sigma", "group")
DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "whitespace": " ", "blank": " "}


class TableOptions(Schema):
    x: str | None = Field(
        None,
        description="The column of x, by name or 1-based position. By default the one called x, or the first of two. "
        "`Date,Time` joins two, and `row` counts 1, 2, 3...",
    )
    y: str | None = Field(
        None,
        description="The column of y, likewise. By default the one called y, or the second of two. In a batch, "
        '`["a","b"]` or `*` makes a series of each column.',
    )
    weights: str | None = Field(
        None, description="The column of weights. If no column is chosen, the one called weights."
    )
    sigma: str | None = Field(
        None, description="The column of known standard deviations. If no column is chosen, the one called sigma."
    )
    x_sigma: str | None = Field(
        None, description="The column of standard deviations of x. If no column is chosen, the one called x_sigma."
    )
    group: str | None = Field(None, description="The column that names each row's series; `host,mount` joins two.")
    na_values: Annotated[list[str], Field(max_length=MAX_ENTRIES)] | None = Field(
        None,
        description="More markers of a missing value: `-200`, `ND,-200` or a JSON list. Numbers match by value.",
    )
    markers: Literal["refuse", "keep"] = Field(
        "refuse", description="What to do with a number such as -999 or 9.9e37 that stands far from the rest."
    )
    header: Flag | None = Field(None, description="Whether the first row names the columns. Found by default.")
    delimiter: str | None = Field(
        None, description="One character, or `tab`, `semicolon` or `space` (runs of blanks). Found by default."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark. Found by default.")
    skip_rows: Count | None = Field(None, description="Lines to skip before the header or the data. Found by default.")
    date_format: Annotated[str, StringConstraints(max_length=100)] | None = Field(
        None,
        description="Read x as times in this strptime format, such as `%d/%m/%Y`; as Unix times with `unix` or "
        "`unix_ms`; or as numbers with `none`. Found by default.",
    )
    max_rows: PositiveCount | None = Field(None, description="Read this many rows of data, and ignore what follows.")
    transpose: Flag = Field(False, description="Whether the series run along the rows.")
    sheet: str | None = Field(
        None, description="Of a workbook, by name or 1-based position. By default the first with numbers."
    )

    @property
    def time_format(self) -> str | None:
        return None if self.date_format == "none" else self.date_format

    @property
    def separator(self) -> str | None:
        return self.delimiter and DELIMITERS.get(self.delimiter.lower(), self.delimiter)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n\0'):
            raise FieldError(("delimiter",), "Should be one punctuation character, or `tab`, `semicolon` or `space`")
        if self.weights is not None:
            self.forbid(("sigma", "x_sigma"), "does not combine with `weights`")
        return self
