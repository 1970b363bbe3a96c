"""Fitting only a range of x, and points with no x."""

import numpy as np
import pytest

from tests.support.calls import call, fit, fit_table, noisy_cubic, refusal


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"diagnostics": True}], ids=str)
def test_points_outside_the_range_count_as_weight_zero(options):
    x, y = noisy_cubic()
    low, high = np.sort(x)[[5, 30]]
    ranged = fit(x, y, 2, x_min=low, x_max=high, **options)
    weighted = fit(x, y, 2, 1.0 * ((low <= x) & (x <= high)), **options)
    assert (ranged["statistics"]["n"], ranged["statistics"]["dropped"]) == (26, 0)
    for name in "coefficients", "residuals":
        assert ranged[name] == pytest.approx(weighted[name])


def test_a_range_of_times_in_a_query():
    reply = fit_table("t,v\n2024-01-01,9\n2024-01-02,1\n2024-01-03,3\n2024-01-04,5\n", x_min="2024-01-02")
    assert (reply["origin"], reply["coefficients"], reply["residuals"]) == (
        "2024-01-02T00:00:00Z",
        [1, 2],
        [10, 0, 0, 0],
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [({"x_min": 2, "x_max": 1}, "Swap"), ({"x_max": "2024-01-01"}, "Send a number"), ({"x_min": 9}, "`x_min`")],
)
def test_a_range_that_cannot_hold_is_refused(options, words):
    assert words in refusal(fit, [1, 2, 3], [1, 2, 4], 1, **options).detail


@pytest.mark.parametrize("count", [4, 20_000])
def test_with_no_x_it_counts_from_one(count):
    points = {"y": [None, *range(5, 2 * count + 5, 2)]}
    assert call("/v1/fit", {"points": points, "order": 1})["coefficients"] == [1, 2]
    [result] = call("/v1/fit/batch", {"series": [{"id": "a", "points": points}], "order": 1})["results"]
    assert result["fit"]["coefficients"] == [1, 2]
