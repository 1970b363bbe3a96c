"""Made-up tables in the manner of instruments, loggers, dashboards and consoles."""

import pytest

from tests.support.advice import assert_advice_works
from tests.support.calls import codes, fit, fit_table, refusal

X, Y = [1, 2, 3, 5], [2.5, 4.25, 6.5, 9.75]
FIRST_TWO = {"x": 1, "y": 2}


def rows(template):
    return "".join(template.format(x=x, y=y, n=n, i=n - 1) + "\n" for n, (x, y) in enumerate(zip(X, Y, strict=True), 1))


ROWS, TABS, BLANKS = rows("{x},{y}"), rows("{x}\t{y}"), rows("  {x}  {y}")
CLEAN = "t,v\n" + ROWS

# The table, the query, and the name that y should be given.
EXPORTS = {
    "LabVIEW": (
        "LabVIEW Measurement\t\nDate\t2023/01/09\n***End_of_Header***\t\n\nChannels\t2\t\nSamples\t4\t4\n"
        "Date\t2023/01/09\t2023/01/09\nTime\t09:15:02.5\t09:15:02.5\nY_Unit_Label\tVolts\tVolts\n"
        "X_Dimension\tTime\tTime\nX0\t0.0E+0\t0.0E+0\nDelta_X\t1\t1\n***End_of_Header***\t\t\n"
        "X_Value\tLoad\tHeat\tComment\n" + rows("{x}\t{y}\t7"),
        FIRST_TWO,
        "Load",
    ),
    "TOA5": (
        '"TOA5","Ridge","CR300","4411","Std.10","CPU:a.CR300","802","Hourly"\n"TIMESTAMP","RECORD","AirT"\n'
        '"TS","RN","Deg C"\n"","","Avg"\n' + rows('"2024-03-0{n} 00:00:00",{x},{y}'),
        {"x": 2, "y": 3},
        "AirT",
    ),
    "HOBO": ('"Plot Title: 7"\n"#","Temp, °C","Stopped"\n' + rows("{x},{y},"), FIRST_TWO, "Temp, °C"),
    "Ocean Optics": ("Date: Mon Mar 04 2024\nPixels: 4\n>>>>>Begin<<<<<\n" + TABS + ">>>>>End<<<<<\n", {}, 2),
    "Tektronix": ("Model,MSO44\nRecord Length,4\nSample Interval,1e-3\n\nTIME,CH1\n" + ROWS, {}, "CH1"),
    "Tektronix, settings beside": (
        "Record Length,4,,1,2.5,\nSample Interval,1,,2,4.25,\nSource,CH1,,3,6.5,\n,,,5,9.75,\n",
        {"x": 4, "y": 5},
        5,
    ),
    "Rigol": ("X,CH1,Start,Increment,\nSequence,Volt,-6e-3,1e-5\n" + rows("{x},{y},"), FIRST_TWO, "CH1"),
    "Keithley": ("Style,Standard\nCount,4\nBase Time,03/04/2024 10:00:00\nIndex,Reading\n" + ROWS, {}, "Reading"),
    "Instron": ('Width:,"12.5",mm\nRate:,"2",mm/min\n\nTime,Load\n(s),(kN)\n' + rows('"{x}","{y}"'), {}, "Load"),
    "plate reader": ("Date\t3/4/2024\nWavelengths\t450\t620\n\nDose\tOD\n" + TABS + "\nEnd Time:\t10:15\n", {}, "OD"),
    "JCAMP": ("##TITLE=film\n##NPOINTS=4\n##XYPOINTS=(XY..XY)\n" + rows("{x}, {y}") + "##END=\n", {}, 2),
    "GISS": (
        "Index in 0.01 degrees, base 1951 to 1980\n-----------\nYear Mean\n-----------\n"
        + BLANKS
        + "\nDivide by one hundred.\nExample: 40 is 0.40\n",
        {},
        "Mean",
    ),
    "Grafana": ('sep=,\n"Step","Used"\n' + rows("{x},{y} GiB"), {}, "Used"),
    "Google Trends": ("Category: All categories\n\nWeek,tea: (Worldwide)\n" + ROWS, {}, "tea: (Worldwide)"),
    "prices": ("Day,Close\n" + rows("{x},${y}") + "Prices are delayed, and may change\n", {}, "Close"),
    "R": ("  t    v\n" + rows("{n} {x} {y}"), {}, "v"),
    "R's write.table": ('"t" "v"\n' + rows('"{n}" {x} {y}'), {}, "v"),
    "pandas": ("   t     v\n" + rows("{i}  {x}  {y}") + "\n[4 rows x 2 columns]\n", {"x": "t", "y": "v"}, "v"),
    "Markdown": ("| dose | signal |\n|:-----|-------:|\n" + rows("| {x} | {y} |"), {}, "signal"),
    "psql": (" dose | signal\n------+-------\n" + rows("    {x} | {y}") + "(4 rows)\n\n", {}, "signal"),
    "MySQL": ("+---+---+\n| t | v |\n+---+---+\n" + rows("| {x} | {y} |") + "+---+---+\n", {}, "v"),
    "Fortran": (" STEP ENERGY\n" + rows("  {x}  {y}D+00") + " NORMAL TERMINATION\n", {}, "ENERGY"),
    "short names under a setting": ("Operator,Kim\ntime,temp\n" + ROWS, {}, "temp"),
    "a date above the names": ("2024-03-04,10:15:00\n" + CLEAN, {}, "v"),
    "settings and no names": ("Gain,2\nRate,100\n\n" + ROWS, {}, 2),
    "many settings": ("".join(f"Limit {c},1,2\n" for c in "abcdefghij" * 3) + CLEAN, {}, "v"),
    "a name that starts with a digit": ("2theta,counts\n" + ROWS, {}, "counts"),
    "blanks in a cell": ("lot,t,v\n" + rows("lot 1234 of 2024 b,{x},{y}"), {"x": 2, "y": 3}, "v"),
    "along rows": ("Run 4\nt,1,2,3,5\nv,2.5,4.25,6.5,9.75\n", {"transpose": "true"}, "v"),
    "along rows, by blanks": ("t  1 2 3 5\nv 2,5 4,25 6,5 9,75", {"transpose": "true"}, "v"),
    "max_rows": (CLEAN.replace("3,", "\n# gap\n3,") + '\na,b,"c\n' + "9,9,9\n" * 50, {"max_rows": 4}, "v"),
    "max_rows past the end": (CLEAN + "Done\n", {"max_rows": 99}, "v"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_clean_fit_and_its_real_names(name):
    table, query, y_name = EXPORTS[name]
    reply, clean = fit_table(table, **query), fit(X, Y, 1)
    assert (reply["coefficients"], reply["residuals"]) == (clean["coefficients"], clean["residuals"])
    assert reply["columns"]["y"] == y_name
    assert name in ("Rigol", "LabVIEW") or codes(reply) == codes(clean)


@pytest.mark.parametrize("top", ["", "Daily use\n", "Started 2024-03-04 10:15\nDaily use\n"])
@pytest.mark.parametrize("cell", ["{y}", "{y} kWh"])
def test_a_lone_column_is_y(top, cell):
    reply = fit_table(top + rows(cell) + "End of report\n")
    assert reply["coefficients"] == fit([1, 2, 3, 4], Y, 1)["coefficients"]
    assert reply["columns"]["y"] == ("Daily use" if top else 1)


@pytest.mark.parametrize(
    "end", ["6,1O.5", "six,11", "6 11.5", "6;11.5", "l6,", "Total,23", "Total: 23", "Mean,2.75,5.75", "Note\n6,11"]
)
def test_a_last_row_that_may_be_data_is_not_a_note(end):
    assert "Line 6" in refusal(fit_table, f"{CLEAN}{end}\nEnd of file\n").detail


@pytest.mark.parametrize(
    ("table", "query"),
    [
        (CLEAN + "11,23\n", {}),
        (CLEAN + "\nTotal,23\n", {}),
        (CLEAN + "\na,b\n" + "9,9\n" * 9, {}),
        (CLEAN + "\na,b,c\n" + "9,9,9\n" * 9, FIRST_TWO),
        ("lot,t,v\n" + rows("a{n},{x},{y}") + "\nMean,2.75,5.75\n", {"x": 2, "y": 3}),
        ("t,1,2,3,5\nv,2.5,4.25,6.5,9.75\n", {}),
    ],
)
def test_the_advice_on_totals_second_tables_and_rows_works(table, query):
    choice = int("na_values=" in refusal(fit_table, table, **query).detail)
    assert_advice_works(table, fit(X, Y, 1), choice, **query)


def test_the_advice_on_a_lone_column_of_decimal_commas_works():
    assert_advice_works("Level\n2,5\n4,25\n6,5\n", fit([1, 2, 3], Y[:3], 1))


def test_a_header_shows_that_a_comma_after_a_clock_parts_the_cells():
    table = "t,v\n2024:01:05 10:00:00,1\n2024:01:06 10:00:00,3\n"
    assert fit_table(table, date_format="%Y:%m:%d %H:%M:%S")["coefficients"] == [1, 2]
