"""Replies as JSON. Long lists are written a slice at a time, so that the deadline and other threads get a turn."""

from collections.abc import Iterator

import numpy as np
import orjson

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, spans
from polyfitd.schemas.answers import Solutions
from polyfitd.schemas.part import Part
from polyfitd.schemas.replies import BatchResult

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
    if isinstance(value, Part):
        for index, (name, item) in enumerate(vars(value).items()):
            yield (b"," if index else b"{") + dumps(name) + b":"
            yield from _pieces(item, deadline)
        yield b"}"
    elif isinstance(value, np.ndarray | Solutions) and len(value):
        yield from _in_slices(value, _SLICE if isinstance(value, np.ndarray) else _SLICE // 16, deadline)
    elif isinstance(value, list) and value and isinstance(value[0], BatchResult):
        yield from _results(value, deadline)
    else:
        yield dumps(value)


def _in_slices(values: Array | Solutions, length: int, deadline: Deadline) -> Iterator[bytes]:
    for span in spans(len(values), deadline, length):
        yield b"," if span.start else b"["
        yield dumps(values[span])[1:-1]
    yield b"]"


def _results(results: list[BatchResult], deadline: Deadline) -> Iterator[bytes]:
    for index, result in enumerate(results):
        deadline.check()
        yield b"," if index else b"["
        if (fit := result.fit) and (fit.statistics.n > _SLICE or fit.curve or fit.evaluation or fit.inversion):
            yield from _pieces(result, deadline)
        else:
            yield dumps(result)
    yield b"]"
