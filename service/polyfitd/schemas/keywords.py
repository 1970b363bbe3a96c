"""Options as Python callers give them, and a cache for the common ones, which are all scalars."""

from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from polyfitd.schemas.base import Schema, validate
from polyfitd.schemas.columns import iso_time
from polyfitd.schemas.points import COLUMN_NAMES

_Valid = TypeVar("_Valid", bound=Schema)
_SCALARS = frozenset((bool, int, float, str, type(None)))


def validate_keywords(schema: type[_Valid], options: Mapping[str, object]) -> _Valid:
    """Accepts numpy scalars and arrays, tuples, dates, and whole numbers as keys, beside what JSON can hold."""
    return _validate_scalars(schema, options) or validate_cached(schema, _as_json(options))


def validate_cached(schema: type[_Valid], options: Mapping[str, object]) -> _Valid:
    return _validate_scalars(schema, options) or validate(schema, options)


def _validate_scalars(schema: type[_Valid], options: Mapping[str, object]) -> _Valid | None:
    if not _SCALARS.issuperset(map(type, options.values())):
        return None
    valid: _Valid = _remembered(schema, **options)
    return valid


@lru_cache(maxsize=256, typed=True)  # typed, since True == 1
def _remembered(schema: type[Schema], /, **options: object) -> Any:
    return validate(schema, options)


def _as_json(value: Any) -> Any:
    """Columns are left as they are, for their fields to make arrays of."""
    if isinstance(value, Mapping):
        return {str(name): item if name in COLUMN_NAMES else _as_json(item) for name, item in value.items()}
    if isinstance(value, date | np.datetime64):
        return iso_time(value) or "NaT"
    if isinstance(value, np.generic):
        return value if isinstance(value, np.timedelta64) else value.item()
    if hasattr(value, "__array__"):
        value = np.asarray(value)
        if not value.ndim:
            return _as_json(value[()])
    return [_as_json(item) for item in value] if isinstance(value, list | tuple | np.ndarray) else value
