from datetime import datetime, timedelta

import pytest

from tests.formats.test_times import assert_read_as, table
from tests.support import advice
from tests.support.arrow import arrow_stream
from tests.support.calls import fit, fit_table, refusal


def days(*texts):
    return [datetime.fromisoformat(text) for text in texts]


def advised(cells, **query):
    return [each["date_format"] for each in advice.advised(refusal(fit_table, table(cells), **query).detail)]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["8:40:00", "9:10:30", "10:20:00"], [31200, 33030, 37200]),
        (["12:05 AM", "11:30:15 am", "12:00 PM", "1 PM"], [300, 41415, 43200, 46800]),
        (["23:00:00", "125:30:00.5", "1:00:00"], [82800, 451800.5, 3600]),
        (["00:45.5", "01:30", "75:00.25"], [45.5, 90, 4500.25]),
        (["-0:00:01.5", "0:00:00", "0:01:00"], [-1.5, 0, 60]),
        (["-1 days +23:00:00", "0 days 01:00:00", "30000 days 00:00:01.5"], [-3600, 3600, 2592000001.5]),
        (["23:00:00", "1 day, 0:00:00", "2 days, 1:00:00"], [82800, 86400, 176400]),
        ([f"0 days 00:00:00.000000{step}" for step in (100, 200, 700)], [1e-7, 2e-7, 7e-7]),
    ],
)
def test_times_with_no_date_are_seconds(cells, seconds):
    assert fit_table(table(cells))["coefficients"] == fit(seconds, list(range(len(cells))), 1)["coefficients"]


@pytest.mark.parametrize("cells", [["23:58:00", "23:59:00", "0:00:00"], ["59:58.5", "59:59.5", "00:00.5"]])
def test_a_clock_that_starts_again_is_refused(cells):
    assert "start again" in refusal(fit_table, table(cells)).detail


def test_two_fields_are_refused_with_both_settings():
    cells, start = ["0:30", "12:30", "75:10"], datetime(1900, 1, 1)
    for date_format, unit in zip(advised(cells), (60, 1), strict=True):
        assert_read_as(cells, [start + timedelta(0, unit * n) for n in (30, 750, 4510)], date_format=date_format)
    assert "h:mm:ss" in refusal(fit_table, table(["12:30", "12:30:15", "12:31"])).detail


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (["Oct 2023", "november 2023", "Sept 2024"], days("2023-10-01", "2023-11-01", "2024-09-01")),
        (["Nov-22", "Dec-22", "Feb-23"], days("2022-11-01", "2022-12-01", "2023-02-01")),
        (["2022Q3", "2022-Q4", "2023 q1"], days("2022-07-01", "2022-10-01", "2023-01-01")),
        (["08/23/22 1:15 PM", "9/1/22 12:00 AM", "9/2/22"], days("2022-08-23T13:15", "2022-09-01", "2022-09-02")),
        (["30/12/68", "31/12/68", "02/01/69"], days("1968-12-30", "1968-12-31", "1969-01-02")),
        (["23/08/22", "24/08/22", "01/09/22"], days("2022-08-23", "2022-08-24", "2022-09-01")),
    ],
)
def test_dates_need_no_format(cells, times):
    assert_read_as(cells, times)


@pytest.mark.parametrize(
    "cell",
    [
        *("2016-12-31t23:59:60z", "2017-01-01 00:00:00-00:00", f"2017-01-01T00:00:00.{'0' * 30}Z"),
        *(
            "2017-01-01 00:00:00 +0000 UTC",
            "2016-12-31 17:00:00 -0700 MST m=+0.000012",
            "2017-01-01 03:00:00 +0300 +03",
        ),
    ],
)
def test_rfc_3339_and_go_are_read_in_tables_and_json(cell):
    assert_read_as([cell, "2017-01-02"], days("2017-01-01", "2017-01-02"))
    assert fit([cell, "2017-01-02"], [0, 1], 1)["origin"] == "2017-01-01T00:00:00Z"


@pytest.mark.parametrize(
    "date_format",
    [
        *("%m/%d/%y", "%d/%m/%y %H:%M", "%y/%m/%d", "%y-%m-%d %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%b-%d", "%d %b"),
        *(
            "%a %b %d %H:%M:%S CET %Y",
            "%a, %d %b %Y %H:%M:%S +0000",
            "%d/%b/%Y %H:%M",
            "%d/%b/%Y:%H:%M:%S +0000",
            "%Y-%m-%d_%H-%M-%S",
            "%Y-%m-%d %H:%M:%S:000",
            "%H:%M %d.%m.%Y",
        ),
    ],
)
def test_a_format_in_the_advice_gives_the_true_times(date_format):
    cells = [datetime(2024, 3, day, 14, day).strftime(date_format) for day in (4, 5, 7)]
    truth = fit_table(table(cells), date_format=date_format)
    replies = [fit_table(table(cells), date_format=each) for each in advised(cells)]
    assert (truth["origin"], truth["residuals"]) in [(each["origin"], each["residuals"]) for each in replies]


def test_advice_holds_for_clocks_written_in_several_ways_and_for_a_wrong_format():
    cells = ["01/02/24", "01/03/24 6:00", "01/05/24 6:00:30 PM"]
    times = days("2024-01-02", "2024-01-03T06", "2024-01-05T18:00:30")
    assert_read_as(cells, times, date_format=advised(cells)[1])
    assert advised(["01/12/24", "01/13/24"], date_format="%d/%m/%y") == ["%m/%d/%y"]
    for wrong in "unix", "ISO":
        assert advised(["2024-01-12", "2024-01-13"], date_format=wrong) == ["%Y-%m-%d"]


def test_no_format_is_advised_that_would_take_a_day_for_an_unknown_month():
    assert advised(["1 Mai 2024", "2 Mai 2024"]) == []


@pytest.mark.parametrize(("date_format", "scale"), [("unix", 1), ("unix_ms", 1000)])
def test_unix_times_are_read_from_text_and_numbers(date_format, scale):
    seconds = [-1.25, 1700000000, 1700000000.123456]
    numbers = [scale * float(each) for each in seconds]
    assert_read_as(numbers, [datetime(1970, 1, 1) + timedelta(0, each) for each in seconds], date_format=date_format)
    stream = arrow_stream({"t": numbers, "v": [0, 1, 2]})
    reply = fit_table(stream, "application/vnd.apache.arrow.stream", date_format=date_format)
    assert reply == fit_table(table(numbers), date_format=date_format)


def test_unix_times_in_the_wrong_unit_or_too_fine_are_refused():
    assert advised([1700000000000, 1700000001000], date_format="unix") == ["unix_ms"]
    assert "microsecond" in refusal(fit_table, table([1.0000001, 1.0000025, 1.0000044]), date_format="unix").detail
