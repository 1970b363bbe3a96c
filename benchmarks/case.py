"""What a row of the benchmark is made of. The rows themselves are in `cases`, one file to a topic."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

MILLION = 1_000_000
DEGREE_TEN = [10, 0.3, -0.2, 0.1, 0.4, 0.05, -0.04, 0.03, -0.06, 0.012, 0.02]


@dataclass(frozen=True)
class Call:
    target: str
    body: bytes
    content_type: str = "application/json"
    encoding: str = "identity"


class Race(NamedTuple):
    """One job done two ways: by two requests, or by two functions in this process."""

    ours: Call | Callable[[], Any]
    theirs: Call | Callable[[], Any]
    check: Callable[[Any, Any], None]  # given both answers, raises if either is wrong


class Case:
    """`make(*arguments, **keywords)` gives the Race. With `memory`, it gets fresh servers, whose peaks are its own."""

    def __init__(
        self, name: str, peer: str, make: Callable[..., Race], *arguments: Any, memory: bool = False, **keywords: Any
    ) -> None:
        self.name, self.peer, self.measures_memory = name, peer, memory
        self.make = lambda: make(*arguments, **keywords)


def points(count: int, spread: str = "uniform", outliers: bool = False) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(count)
    draws = {
        "uniform": lambda: random.uniform(-2, 3, count),
        "normal": lambda: random.standard_normal(count),
        "lognormal": lambda: random.lognormal(0, 1, count),
    }
    x = draws[spread]()
    return x, np.sin(x) + 0.1 * (random.standard_t(2, count) if outliers else random.standard_normal(count))


def times(count: int) -> np.ndarray:
    return np.datetime_as_string(np.datetime64("2024-01-01T00:00:00") + 7 * np.arange(count))


def as_json(target: str, **body: object) -> Call:
    return Call(target, json.dumps(body, default=np.ndarray.tolist).encode())
