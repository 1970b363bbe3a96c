"""A clock that ticks once a look shows how much work each solver does between looks."""

import itertools

import pytest

from polyfitd import deadline
from tests.support.calls import call, refusal

DESCENT = {"method": "gradient_descent"}
METHODS = {
    "closed form": {},
    "auto": {"order": "auto"},
    "monotonic": {"monotonic": "increasing"},
    "huber": {"loss": "huber"},
    "bisquare": {"loss": "bisquare"},
    "absolute": {"loss": "absolute"},
    "quantile": {"loss": "quantile", "quantile": 0.9},
    "minimax": {"loss": "minimax"},
    "absolute descent": DESCENT | {"loss": "absolute", "gradient_descent": {"epochs": 5}},
    "mini-batches": DESCENT | {"gradient_descent": {"epochs": 2, "batch_size": 500}},
}


def request(count, options):
    return {"generator": {"function": "sine", "n": count, "noise": 0.1}, "order": 10, "residuals": False} | options


def looks(monkeypatch, body, **limits):
    clock = itertools.count()
    monkeypatch.setattr(deadline, "monotonic", lambda: next(clock))
    call("/v1/fit", body, **{"max_seconds": 1e9} | limits)
    return next(clock)


@pytest.mark.parametrize("method", METHODS)
def test_more_points_mean_more_looks_and_any_look_stops_the_solver(monkeypatch, method):
    few, many = (looks(monkeypatch, request(count, METHODS[method])) for count in (100_000, 1_000_000))
    assert many > 2 * few
    stopped = refusal(looks, monkeypatch, request(1_000_000, METHODS[method]), max_seconds=many / 2)
    assert stopped.code == "too_much_work"


def test_more_epochs_mean_more_looks(monkeypatch):
    settings = [{"epochs": epochs, "learning_rate": 1e-30} for epochs in (1000, 30_000)]
    few, many = (looks(monkeypatch, request(100, DESCENT | {"gradient_descent": each})) for each in settings)
    assert many > 2 * few
