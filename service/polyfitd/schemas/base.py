"""The conventions that every request follows, and the wording of their refusals."""

import difflib
from collections.abc import Collection, Iterator
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from polyfitd.refusal import Refusal, excerpt

Location = tuple[str | int, ...]
_Valid = TypeVar("_Valid", bound="Schema")

_MOST_ERRORS = 10
REQUIRED = "This is required. Add it"

# What other fitting tools call our fields.
_SYNONYMS = {
    "degree": "order", "deg": "order", "max_degree": "max_order", "w": "weights", "data": "points",
    "x": "points", "y": "points", "alpha": "ridge", "lambda": "ridge", "lr": "learning_rate",
    "iterations": "epochs", "max_iter": "epochs", "tol": "tolerance", "sep": "delimiter", "num": "samples",
}  # fmt: skip


class FieldError(ValueError):
    """Raised in a validator to blame fields below the one being validated."""

    def __init__(self, location: Location, detail: str, *others: tuple[Location, str]) -> None:
        super().__init__(detail)
        self.problems = [(location, detail), *others]

    @classmethod
    def expected(cls, wanted: str, value: object, location: Location = ()) -> Self:
        return cls(location, _quoting(f"Should be {wanted}", value))

    def refusal(self, *location: str | int) -> Refusal:
        """`location` is that of the value that was being validated."""
        return invalid_fields([(pointer((*location, *place)), detail) for place, detail in self.problems])


class Schema(BaseModel):
    """Unknown fields are refused with the nearest valid name, and null means "not given"."""

    model_config = ConfigDict(extra="forbid", frozen=True, protected_namespaces=(), defer_build=True)
    _names: ClassVar[frozenset[str]]
    stored_from: ClassVar[str | None] = None  # the field of a reply that callers keep, and send back as this

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls._names = frozenset(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _known_and_given(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        if cls.stored_from in data:
            raise FieldError((), f"This is a whole reply. Send only its `{cls.stored_from}`")
        require_known(data, cls._names)
        return {name: value for name, value in data.items() if value is not None}

    def changed(self, *names: str) -> list[str]:
        """Which of these fields, or of all, differ from their defaults."""
        fields, given = type(self).__pydantic_fields__, self.__pydantic_fields_set__
        return [
            name
            for name in names or fields
            if name in given and (fields[name].default is None or getattr(self, name) != fields[name].default)
        ]

    def forbid(self, names: Collection[str], reason: str) -> None:
        """Refuse any of these fields that is set; `reason` names the other option."""
        if not self.__pydantic_fields_set__.isdisjoint(names):
            for name in self.changed(*names):
                raise FieldError((name,), f"`{name}` {reason}. Remove one of them")


def require_known(data: Collection[str], names: frozenset[str], location: Location = ()) -> None:
    if not names.issuperset(data):
        unknown = [name for name in data if name not in names][:_MOST_ERRORS]
        first, *others = (((*location, str(name)[:40]), unknown_name(str(name), names)) for name in unknown)
        raise FieldError(*first, *others)


def unknown_name(name: str, names: Collection[str], kind: str = "field") -> str:
    word = name[:40].lower()
    meant = [valid for valid in sorted(names) if valid.rpartition(".")[2] in (word, _SYNONYMS.get(word))]
    if nearest := sorted(meant, key=len) or difflib.get_close_matches(word, sorted(names), n=1):
        return f"Unknown {kind} {excerpt(name)}. Did you mean `{nearest[0]}`?"
    return f"Unknown {kind} {excerpt(name)}. Valid names: {', '.join(sorted(names)) or 'none'}"


def validate(schema: type[_Valid], data: object, *location: str | int) -> _Valid:
    """`location` is that of `data` in the request."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        errors = [(pointer((*location, *place)), detail) for place, detail in problems(error)]
    raise invalid_fields(errors)


def invalid_fields(errors: list[tuple[str, str]]) -> Refusal:
    detail = " ".join(
        f"{place or 'The request'}: {text.rstrip('.')}{'' if text[-1] == '?' else '.'}" for place, text in errors[:3]
    )
    return Refusal("invalid_request", detail, errors[:_MOST_ERRORS])


def problems(error: ValidationError) -> Iterator[tuple[Location, str]]:
    for details in error.errors(include_url=False)[:_MOST_ERRORS]:
        cause = details.get("ctx", {}).get("error")
        if isinstance(cause, Refusal):  # pydantic collects any ValueError, but this one has a code of its own
            raise cause from None
        if isinstance(cause, FieldError):
            yield from (((*details["loc"], *place), detail) for place, detail in cause.problems)
        else:
            yield tuple(part for part in details["loc"] if part != "[key]"), _wording(details)


def pointer(location: Location) -> str:
    return "".join("/" + str(part)[:40].replace("~", "~0").replace("/", "~1") for part in location)


def _wording(details: ErrorDetails) -> str:
    if details["type"] == "missing":
        return REQUIRED
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "Should")
    if details["type"] in ("model_type", "dict_type"):
        message = "Should be an object"
    if details["type"] == "tuple_type":
        message = "Should be a pair [x, y]"
    return _quoting(message, details["input"])


def _quoting(message: str, value: object) -> str:
    if value is None or isinstance(value, bool):
        return f"{message}, not {'null' if value is None else str(value).lower()}"
    is_short = isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 10**40)
    return f"{message}, not {excerpt(value)}" if is_short else message
