"""Replies as JSON. Long lists are written a slice at a time, so that the deadline and other threads get a turn."""

from collections.abc import Iterator

import numpy as np
import orjson

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import spans
from polyfitd.schemas.answers import Solutions
from polyfitd.schemas.part import Part

_SLICE = 2**15
_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z


def write_json(reply: object, value_count: int, deadline: Deadline) -> list[bytes]:
    return [dumps(reply)] if value_count <= _SLICE else list(_pieces(reply, deadline))


def dumps(value: object) -> bytes:
    return orjson.dumps(value, _plain, _OPTIONS)


def _plain(value: object) -> object:
    """What orjson does not write itself: solutions, and arrays that are not contiguous."""
    if isinstance(value, Solutions):
        return value[:]
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(type(value))


def _pieces(value: object, deadline: Deadline) -> Iterator[bytes]:
    if not _is_long(value):
        deadline.check()
        yield dumps(value)
    elif isinstance(value, dict | Part):
        for index, (name, item) in enumerate((vars(value) if isinstance(value, Part) else value).items()):
            yield (b"," if index else b"{") + dumps(name) + b":"
            yield from _pieces(item, deadline)
        yield b"}"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from _pieces(item, deadline)
        yield b"]"
    elif isinstance(value, np.ndarray | Solutions):
        for span in spans(len(value), deadline, _SLICE if isinstance(value, np.ndarray) else _SLICE // 16):
            yield b"," if span.start else b"["
            yield dumps(value[span])[1:-1]
        yield b"]"


def _is_long(value: object) -> bool:
    if isinstance(value, Part):
        value = vars(value)
    if type(value) is dict:
        return any(map(_is_long, value.values()))
    if type(value) is list:
        return len(value) > 0 and type(value[0]) is dict and "id" in value[0]
    return isinstance(value, np.ndarray | Solutions) and len(value) > _SLICE // 16
