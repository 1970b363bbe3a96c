import re
from datetime import UTC, date, datetime, timedelta, timezone
from urllib.parse import unquote

import numpy as np
import pytest

from polyfitd.schemas.columns import join, to_positions
from tests.support.calls import fit, fit_table, refusal


def table(times):
    return "t;v\n" + "".join(f"{time};{row}\n" for row, time in enumerate(times))


def random_times(seed, count=60):
    random = np.random.default_rng(seed)
    return [
        datetime(1975, 1, 1, tzinfo=timezone(timedelta(minutes=15 * int(zone)))) + timedelta(microseconds=int(ticks))
        for ticks, zone in zip(random.integers(0, 1.5e15, count), random.integers(-48, 56, count), strict=True)
    ]


def in_utc(time):
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def assert_read_as(cells, times, **query):
    expected = fit([in_utc(time).isoformat() for time in times], list(range(len(times))), 1)
    reply = fit_table(table(cells), **query)
    assert (reply["origin"], reply["residuals"]) == (expected["origin"], expected["residuals"])


@pytest.mark.parametrize("seed", range(5))
def test_iso_times_of_mixed_shapes_are_read_as_python_reads_them(seed):
    formats = ["%Y-%m-%d", "%Y-%m-%dT%H", "%Y-%m-%d %H:%M%z", "%Y%m%dT%H%M%SZ", "%G-W%V-%u", "%Y-%m-%dT%H:%M:%S,%f"]
    times = random_times(seed)
    cells = [time.strftime(each) for time in times for each in formats] + [time.isoformat() for time in times]
    assert to_positions([None, *cells]).tolist() == [None, *(in_utc(datetime.fromisoformat(cell)) for cell in cells)]


def test_every_day_of_four_centuries_is_read():
    days = np.arange("1800-01-01", "2200-01-01", dtype="datetime64[D]")
    assert (to_positions(days.astype(str).tolist()) == days).all()


@pytest.mark.parametrize(
    "cell",
    [
        *("2023-02-29", "2024-13-01", "2024-01-00", "0000-01-01", "9999-99-99", "2024-W53-1", "2024-01-01T24:30"),
        *("2024-01-01T12:30.5", "2024-01-01T12.5", "2024-01-01-05:00", "2024-01-01T123", "0001-01-01T00:00+01:00"),
        *("2024-01-01\x002024-01-02", "2024-01-01\x00", "\uff12024-01-01", "", "2024"),
    ],
)
def test_a_time_that_does_not_exist_or_reads_two_ways_is_refused(cell):
    assert refusal(fit, ["2020-01-01", cell], [1, 2], 1).errors[0][0] == "/points/x/1"
    assert refusal(fit, ["2020-01-01", "2021-01-01"], [1, 2], 1, origin=cell).errors[0][0] == "/origin"
    if cell and "\0" not in cell:
        assert "Line 3" in refusal(fit_table, table(["2020-01-01", cell])).detail


def test_an_offset_after_a_date_is_its_zone():
    days = ["2024-01-01+05:30", "2024-01-02+05:30"]
    assert fit(days, [0, 1], 1)["origin"] == fit_table(table(days))["origin"] == "2023-12-31T18:30:00Z"


def test_nanoseconds_are_refused_where_cutting_them_would_matter():
    close = [f"2024-01-01T00:00:00.{1500 * step:09}Z" for step in range(4)]
    assert "microsecond" in refusal(fit, close, [0, 1, 2, 3], 1).detail
    assert "microsecond" in refusal(fit_table, table(close)).detail
    assert "microsecond" in refusal(fit_table, table(close), date_format="%FT%T.%f%z").detail
    body = "t,v,group\n" + "".join(f"{time},1,a\n" for time in close) + "2024-02-01,1,b\n2024-03-01,2,b\n"
    short, long = fit_table(body, path="/v1/fit/batch")["results"]
    assert ("microsecond" in short["error"]["detail"], long["fit"]["statistics"]["n"]) == (True, 2)

    apart = ["2024-01-01T00:00:00.123456789Z", "2024-01-02T00:00:00.123456789Z"]
    assert fit(apart, [0, 1], 1, evaluate={"x": close})["coefficients"] == [0, 1]
    assert fit([time[:-4] + "000Z" for time in close], [0, 1, 2, 3], 1)["statistics"]["n"] == 4
    assert len(join([to_positions(close), to_positions(apart)])) == 6


@pytest.mark.parametrize(
    "date_format",
    [
        *("%d/%m/%Y %H:%M:%S.%f", "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S %z", "%A %d %B %Y", "%Y%m%d%H%M"),
        *("%Y-%j", "%G week %V day %u", "%c", "%Y年%m月%d日", "%b-%y", "run 10 (%d.%m.%Y)"),
    ],
)
@pytest.mark.parametrize("is_padded", [True, False])
def test_date_format_means_what_strptime_means(date_format, is_padded):
    cells = [time.strftime(date_format) for time in random_times(1)]
    if not is_padded:
        cells = [
            re.sub(r"^0|(?<=/)0(?=\d/)|(?<=\.\d\d)\d{4}$" if "%f" in date_format else "^0", "", cell) for cell in cells
        ]
    assert_read_as(cells, [datetime.strptime(cell, date_format) for cell in cells], date_format=date_format)


@pytest.mark.parametrize("years", [range(1966, 1973), range(1998, 2003), range(1930, 2020, 7), range(2010, 2030)])
def test_two_digit_years_stay_together(years):
    times = [datetime(year, 7, 15) for year in years]
    assert_read_as([f"{time:%m/%d/%y}" for time in times], times, date_format="%m/%d/%y")


@pytest.mark.parametrize("date_format", ["%Q", "%", "%d%d", "ISO", "%Y %y", "%F %H:%M %p"])
def test_a_format_that_strptime_would_refuse_or_partly_ignore_is_refused(date_format):
    assert "in the format" not in refusal(fit_table, table(["2024-01-01 01:00 PM"] * 2), date_format=date_format).detail


def test_dates_with_no_year_may_not_start_again():
    assert "Line 3" in refusal(fit_table, table(["31 Dec", "01 Jan"]), date_format="%d %b").detail
    assert "Line 4" in refusal(fit_table, table(["2 Jan", "1 Jan", "31 Dec", "30 Dec"]), date_format="%d %b").detail
    each_from_january = "group,x,y\na,1 Jan,0\na,1 Dec,334\nb,1 Jan,0\nb,1 Dec,668\n"
    results = fit_table(each_from_january, path="/v1/fit/batch", date_format="%d %b")["results"]
    assert [each["fit"]["coefficients"] for each in results] == [[0, 1], [0, 2]]


@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S.%f%z"])
def test_the_format_advised_for_day_or_month_first_works(clock):
    times = [datetime(2024, month, 3, 14, 5, tzinfo=UTC) for month in (1, 2, 7)]
    cells = [time.strftime("%d/%m/%Y" + clock) for time in times]
    assert f"=%d/%m/%Y{clock} or" in unquote(refusal(fit_table, table(cells)).detail)


@pytest.mark.parametrize("date_format", ["%Y%m", "%Y%m%d", "%Y%m%d%H%M%S"])
def test_dates_in_digits_alone_are_settled_by_date_format(date_format):
    cells = [(date(2023, 10, 26) + timedelta(31 * step)).strftime(date_format) for step in range(6)]
    assert f"={date_format} for dates" in unquote(refusal(fit_table, table(cells)).detail)
    assert_read_as(cells, [datetime.strptime(cell, date_format) for cell in cells], date_format=date_format)
    assert (
        fit_table(table(cells), date_format="none")["residuals"]
        == fit(list(map(int, cells)), list(range(6)), 1)["residuals"]
    )


@pytest.mark.parametrize("start", [20_000_000, 200_000, 1_700_000_000])
def test_other_large_numbers_are_numbers(start):
    assert fit_table(table(range(start, start + 5000, 50)))["coefficients"][1] == pytest.approx(0.02)
