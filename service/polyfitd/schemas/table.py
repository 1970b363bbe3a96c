"""Query options that say how to read a table."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.scalars import MAX_ENTRIES, Count

ROLES = ("x", "y", "weights", "sigma", "group")
DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "whitespace": " ", "blank": " "}


class TableOptions(Schema):
    x: str | None = Field(
        None,
        description="The column of x, by name or 1-based position. By default the one called x, or the first of two.",
    )
    y: str | None = Field(
        None, description="The column of y, likewise. By default the one called y, or the second of two."
    )
    weights: str | None = Field(None, description="The column of weights, if any.")
    sigma: str | None = Field(None, description="The column of known standard deviations, if any.")
    group: str | None = Field(None, description="The column that names each row's series.")
    na_values: Annotated[list[str], Field(max_length=MAX_ENTRIES)] | None = Field(
        None,
        description="More markers of a missing value: `-200`, `ND,-200` or a JSON list. Numbers match by value.",
    )
    delimiter: str | None = Field(
        None, description="One character, or `tab`, `semicolon` or `space` (runs of blanks). Found by default."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark. Found by default.")
    skip_rows: Count | None = Field(None, description="Lines to skip before the header or the data. Found by default.")
    date_format: Annotated[str, StringConstraints(max_length=100)] | None = Field(
        None, description="Read x as times in this strftime format, such as `%d/%m/%Y`. Found by default."
    )

    @property
    def separator(self) -> str | None:
        return self.delimiter and DELIMITERS.get(self.delimiter.lower(), self.delimiter)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n\0'):
            raise FieldError(("delimiter",), "Should be one punctuation character, or `tab`, `semicolon` or `space`")
        if self.weights is not None:
            self.forbid(("sigma",), "does not combine with `weights`")
        return self
