"""The settings that a refusal offers give the fit that the table's writer meant."""

import pytest

from tests.support.advice import advised, assert_advice_works
from tests.support.calls import call, fit, fit_table, refusal

X, Y = [1, 2, 3, 5], [2.5, 4.25, 6.5, 9.75]
ROWS = "1,2.5\n2,4.25\n3,6.5\n5,9.75\n"

# The table, which of the offers to take, and the points.
CASES = {
    "years as names": ("1995,2005\n" + ROWS, 0, X, Y),
    "years as a point": ("1995,2005\n" + ROWS, 1, [1995, *X], [2005, *Y]),
    "a decimal comma": ("x;y\n1;1,500\n2;2,250\n", 0, [1, 2], [1.5, 2.25]),
    "a comma of thousands": ("x;y\n1;1,500\n2;2,250\n", 1, [1, 2], [1500, 2250]),
    "a marker": (ROWS + "6,-999\n", 0, [*X, 6], [*Y, None]),
    "three columns": ("a,b,c\n" + ROWS.replace("\n", ",7\n"), 0, X, Y),
    "row numbers as x": (",b\n1,2\n2,5\n3,7\n", 0, [1, 2, 3], [2, 5, 7]),
}


@pytest.mark.parametrize("name", CASES)
def test_advice_works_when_followed(name):
    table, choice, x, y = CASES[name]
    assert_advice_works(table, fit(x, y, 1), choice)


def test_settings_are_read_out_of_prose():
    detail = "Use decimal=, or decimal=. If so, x=1&y=2; else date_format=%25d.%25m.%25y."
    assert advised(detail) == [{"decimal": ","}, {"decimal": "."}, {"x": "1", "y": "2"}, {"date_format": "%d.%m.%y"}]


def test_a_switch_may_stand_beside_its_settings():
    settings = {"calibration.alpha": 0.01}
    assert fit_table(ROWS, calibration="true", **settings) == fit_table(ROWS, **settings)


def test_an_option_with_parts_names_them():
    assert "`transform.y`" in refusal(fit_table, ROWS, transform="log").detail


def test_a_whole_reply_is_told_which_part_to_send():
    summarised = call("/v1/summary", {"points": {"x": X, "y": Y}, "order": 1})
    assert "only its `model`" in refusal(call, "/v1/evaluate", {"model": fit(X, Y, 1), "x": [1]}).detail
    assert "only its `summary`" in refusal(call, "/v1/fit", {"summaries": [summarised], "order": 1}).detail
