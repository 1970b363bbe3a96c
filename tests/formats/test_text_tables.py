import gzip

import numpy as np
import pytest

from tests.support.calls import call, codes, fit, fit_table, refusal

X, Y = [0.5, 1.5, 2.5, 4], [1.25, 3.5, -5.25, 1200.5]
ROWS = "0.5,1.25\n1.5,3.5\n2.5,-5.25\n4,1200.5\n"
EUROPEAN = "0,5;1,25\n1,5;3,5\n2,5;-5,25\n4;1200,5\n"
CLEAN = "dose,signal\n" + ROWS
NAMED = {"x": "dose", "y": "signal"}


def labelled(template):
    return "".join(template.format(x=x, y=y, n=n) + "\n" for n, (x, y) in enumerate(zip(X, Y, strict=True), 1))


SAME_FIT = {
    "no header": (ROWS, {}),
    "no last line end": (CLEAN.strip(), {}),
    "CRLF": (CLEAN.replace("\n", "\r\n"), {}),
    "CR": (CLEAN.replace("\n", "\r"), {}),
    "byte-order mark": (ROWS.encode("utf-8-sig"), {}),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), NAMED),
    "Windows-1252": (("dose;T (°C)\n" + EUROPEAN).encode("cp1252"), {"y": "t (°c)"}),
    "decimal commas without a header": (EUROPEAN, {}),
    "decimal commas between blanks": (EUROPEAN.replace(";", "  "), {}),
    "decimal commas in quotes": ('"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1], {}),
    "thousands with dots": (EUROPEAN.replace("1200", "1.200"), {}),
    "thousands with commas": (CLEAN.replace("1200.5", '"1,200.5"'), {}),
    "thousands with spaces": (EUROPEAN.replace("1200", "1\xa0200"), {}),
    "Unicode minus": (CLEAN.replace("-", "\u2212"), {}),
    "aligned blanks": ("  dose   signal\n" + labelled("  {x:5}  \t {y:8} "), NAMED),
    "names with spaces over blanks": ("dose (mg)   signal (V)\n" + labelled("{x} {y}"), {}),
    "units in names over blanks": ("dose (mg) signal n\n" + labelled("{x} {y} {n}"), {"x": 1, "y": "signal"}),
    "stray spaces": (CLEAN.replace(",", " , "), NAMED),
    "spaces before quotes": ('"note", "dose", "signal"\n' + labelled('"a, b", "{x}", "{y}" '), NAMED),
    "stray quotes": ("part,dose,signal\n" + labelled('{n}" pipe,{x},{y}'), NAMED),
    "cells of two lines": ('note,"dose\n(mg)",signal\n' + labelled('"a\nb",{x},{y}'), {"x": "dose (mg)", "y": 3}),
    "comments": ("# 1,2\n" + CLEAN.replace("2.5,", "  # it's 3,4\n2.5,").replace("3.5\n", "3.5 # odd, 7\n"), {}),
    "a header in a comment": ("# y x\n" + labelled("{y} {x}"), {}),
    "a title": ("Run 5, by the lab\n\n" + CLEAN, {}),
    "a title without a header": ("Results\n" + ROWS, {}),
    "a padded title": ("Results,\n,\n" + CLEAN, NAMED),
    "settings above": ("Gain,2,3\nDate,2024-01-01\n" + CLEAN, NAMED),
    "settings above, columns unnamed": ("Gain,2,3\nDate,2024-01-01\n" + CLEAN, {}),
    "tabs and spaces mixed": (CLEAN.replace(",", " ", 2).replace(",", "\t"), {}),
    "a label after a tab": (labelled('{x}  {y}\t"lot {n}"'), {"x": 1, "y": 2}),
    "a long preamble": ("Some words here\n" * 200 + CLEAN, {}),
    "a numeric title, skipped": ("4,2\n" + CLEAN, {"skip_rows": 1}),
    "Excel's separator line": ("sep=;\na;b\n" + EUROPEAN, {}),
    "units": ("dose,signal\nmg,1/s\n" + ROWS, NAMED),
    "units, columns unnamed": ("dose,signal\n[mg],(V)\n" + ROWS, {}),
    "dashes for units": ("dose,signal\n-,-\n" + ROWS, {}),
    "an empty last column": ("dose,signal,note\n" + labelled("{x},{y},"), NAMED),
    "# inside a label": ("lot,x,y\n" + labelled('"lot {n} # a",{x},{y}').replace('"', "", 2), {}),
    "empty rows": ("\n" + CLEAN.replace("2.5,", "\n,\n  \n2.5,") + "\n\n", {}),
    "trailing separators": (CLEAN.replace("\n", ",,\n"), {}),
    "leading separators": (",dose,signal\n" + labelled(",{x},{y}"), {}),
    "other case and order": ("note, Y ,X\n" + labelled("n{n},{y},{x}"), {}),
    "numbers in text beside tabs": ("run\tdose\tsignal\n" + labelled("lot 12 of 2024\t{x}\t{y}"), NAMED),
    "years as names": ("land,2019,2020\n" + labelled("a,{x},{y}"), {"x": 2019, "y": 2020}),
    "numbers as names, by position": ("n,10,20\n" + labelled("{n},{x},{y}"), {"x": 2, "y": 3}),
    "an unquoted comma in a last note": ("x,y,note\n" + labelled("{x},{y},ok").replace("ok", "so, 5", 1), {}),
}


@pytest.mark.parametrize("name", SAME_FIT)
def test_a_table_as_people_save_it_gives_the_clean_fit(name):
    table, query = SAME_FIT[name]
    reply = fit_table(table, **query)
    del reply["columns"]
    assert reply == fit(X, Y, 1)


@pytest.mark.parametrize(
    ("table", "query", "words"),
    [
        (CLEAN.replace("3.5", "3.S"), {}, "Line 3|signal|3.S|na_values"),
        (CLEAN.replace("1.25", "oops"), {}, "Line 2|oops"),
        ("x,y\n1,oops\n" + ROWS, {}, "Line 2|oops"),
        (ROWS.replace("1.25", "oops"), {}, "Line 1|oops"),
        ("dose,signal\n0.5mg,1.25V\n" + ROWS, {}, "Line 2|0.5mg"),
        ("x,y\n1,5%\n2,7\n", {}, "Line 3|5%"),
        ("# note\n\n" + CLEAN + "\nTotal,1200\n", {}, "Line 9|Total"),
        ("name,x,y\n" + labelled("a{n},{x},{y}") + "Total,8.5,1200\n", {}, "Line 6|totals"),
        (CLEAN + "8.5,1200\n", {}, "Line 6|totals"),
        ("x;y\n1;1,360\n2;2,100\n", {}, "Line 2|1,360|decimal"),
        ("x;y\n0,5;1.360\n2,5;2.100\n", {}, "Line 2|1.360|decimal"),
        ("x;y\n1;1.5\n2;2,5\n", {}, "Line 3|decimal"),
        (CLEAN.replace("1200.5", "1,200.5"), {}, "Line 5|more than"),
        ("a b c\n1 2 3\n2 4\n3 4 5\n", {"x": "a", "y": "b"}, "Line 3|fewer"),
        ("d,v\n01/02/2024,1\n02/03/2024,2\n", {}, "Line 2|%25d/%25m/%25Y|%25m/%25d/%25Y"),
        ("d,v\n13/02/2024,1\n02/13/2024,2\n", {}, "Line 3|like the others"),
        ("d,v\n11/02/24,1\n12/02/24,2\n", {}, "Line 2|date_format"),
        ("n,dose,signal\n" + labelled("{n},{x},{y}"), {}, "1: 'n'|3: 'signal'"),
        (",signal\n" + labelled("{n},{y}"), {}, "counts the rows"),
        ("x,y\n" + EUROPEAN.replace(";", ","), {}, "commas may be both"),
        ("x;y\n1;600\n2;1.200\n3;1.800\n", {}, "Line 3|1.200|1200|decimal"),
        ("x\ty\n1\t600\n2\t1.200\n3\t1.800\n", {}, "Line 3|decimal"),
        ("x;y\n10.2023;1,5\n11.2023;2,5\n", {}, "decimal points|date_format"),
        ("name,x,y\nblank,0,0\n#1,1,1\nQC,5,4\n", {}, "Line 3|comment"),
        ("name,x,y\nS0,<LOD,<LOD\nS1,1,1\nS2,2,3\n", {}, "Line 2|<LOD"),
        ("name,x,y\n" + labelled("a{n},{x},{y}") + "Avg (n=4),2.1,300\n", {}, "Line 6|totals"),
        ("x\ty\n" + labelled("{n}\t{x}\t{y}"), {}, "row names"),
        ("t a b\n2024-01-01 10:00 1 5\n2024-01-02 10:00 2 6\n", {"x": "t", "y": "b"}, "date from its time"),
        ("t,v\n23:59:50,1\n00:00:00,2\n", {"date_format": "%H:%M:%S"}, "Line 3|no date"),
        ("t,v\n2024-03-31 01:00 CET,1\n2024-03-31 03:00 CEST,2\n", {"date_format": "%F %R %Z"}, "%Z"),
        ('x,y\n1,"$1,000.00"\n2,"€2,000.00"\n', {}, "currency"),
        ("t,x\n" + ROWS, {}, "which columns"),
        (CLEAN, {"y": "signl"}, "signl|signal"),
        ("a,a,b\n1,2,3\n2,3,5\n", {"x": "a", "y": "b"}, "position"),
        (CLEAN.replace("\n", ""), {}, "--data-binary"),
        ("", {}, "empty"),
        ("x,y\n", {}, "no row of numbers"),
        (b"PK\x03\x04....", {}, "workbook|--data-binary"),
        ('{"points": []}', {}, "application/json"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_place_and_fix(table, query, words):
    found = refusal(fit_table, table, **query)
    assert found.code == "unreadable_table"
    assert all(word in found.detail for word in words.split("|")), found.detail


@pytest.mark.parametrize(("decimal", "slope"), [(",", 1), (".", 1000)])
def test_decimal_settles_what_reads_two_ways(decimal, slope):
    assert fit_table("x;y\n1;1,500\n2;2,500\n", decimal=decimal)["coefficients"][1] == slope


def test_the_first_decimal_comma_may_come_late():
    table = "x;y\n" + "".join(f"{i};{2 * i}\n" for i in range(5000)) + "0,5;1,0\n"
    reply = fit_table(table)
    assert (reply["statistics"]["n"], reply["coefficients"]) == (5001, pytest.approx([0, 2], abs=1e-11))


@pytest.mark.parametrize("marker", ["", "NA", "n/a", "NaN", "null", "#N/A", "?", "-", "***", "-200.0", "gone"])
@pytest.mark.parametrize("row", ["{},7", "7,{}"])
@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_a_missing_marker_drops_its_point_even_in_the_first_row(marker, row, header):
    reply = fit_table(header + row.format(marker) + "\n" + ROWS, na_values='[-200, "gone"]')
    assert reply["residuals"] == [None, *fit(X, Y, 1)["residuals"]]


def test_markers_may_be_listed_with_commas():
    assert fit_table(CLEAN + "5,-999\n6,ND\n", na_values="ND,-999")["statistics"]["dropped"] == 2


def test_warnings_about_the_table():
    assert codes(fit_table("x,y\n-200,-200\n0,4\n200,190\n400,410\n")) == []
    ragged = fit_table("x,y\n" + labelled("{x},{y},9"))
    assert (codes(ragged), ragged["coefficients"]) == (["ragged_header"], fit(X, Y, 1)["coefficients"])


@pytest.mark.parametrize(
    ("days", "query"),
    [
        ("2024-02-12|2024-02-13 00:00|2024-02-14T13:00:00+01:00", {}),
        ("12/02/2024|13/02/2024|14/02/2024 12:00", {}),
        ("2/12/2024|2/13/2024|2/14/2024 12:00 PM", {}),
        ("2024-02-12 00:00:00 UTC|2024-02-13 01:00:00 +0100|2024-02-14 12:00:00 UTC", {}),
        ("12.02.2024|13.02.2024|14.02.2024 12:00:00", {}),
        ("12-Feb-2024|13-Feb-2024|14-Feb-2024 12:00", {}),
        ("2402120000|2402130000|2402141200", {"date_format": "%y%m%d%H%M"}),
    ],
)
def test_dates_are_read_in_the_usual_spellings(days, query):
    reply = fit_table("".join(f"{day},{y}\n" for day, y in zip(days.split("|"), (1, 3, 6), strict=True)), **query)
    assert (reply["origin"], reply["coefficients"]) == ("2024-02-12T00:00:00Z", [1, 2])


def test_options_go_in_the_query():
    table = "w,dose,signal\n" + labelled("{n},{x},{y}")
    query = {"curve.samples": 5, "fixed": '{"1": 0}', "bands": "true", "invert.y": "[3]", "order": 2, "origin": ".5"}
    reply = fit_table(table, weights="W", **query)
    assert reply.pop("columns") == {"x": "dose", "y": "signal", "weights": "w"}
    assert reply == fit(
        X, Y, 2, [1, 2, 3, 4], curve={"samples": 5}, fixed={"1": 0}, bands=True, invert={"y": [3]}, origin=0.5
    )
    assert "`order`" in refusal(fit_table, CLEAN, degree=2).detail
    assert "Line 3, column 'w'" in refusal(fit_table, table.replace("\n2,", "\n-2,"), weights="w").detail


def test_gzip_bodies():
    headers = {"content-type": "text/csv", "content-encoding": "gzip"}
    body = gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode())
    assert call("/v1/fit", body, {"order": 1}, headers) == fit_table(CLEAN)
    assert refusal(call, "/v1/fit", body[:-5], {"order": 1}, headers).code == "malformed_body"


@pytest.mark.parametrize("seed", range(300))
def test_random_tables_in_random_dialects_read_back(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    count, delimiter, quote = pick(3, 8, 100), pick(",", ";", "\t", " ", "   ", "|", ", "), pick("", "", '"')
    decimal = pick(".", ",") if quote or "," not in delimiter else "."
    x, y = (np.round(random.normal(0, 10.0 ** random.integers(0, 6), count), pick(1, 2, 5)) for _ in "xy")
    columns = {"Dose": x, "Signal": y} | pick({}, {"note": [pick("ok", "lot7", "é") for _ in x]}, {"other": x + y})
    names = [str(name) for name in random.permutation(list(columns))]
    has_header, ending = pick(True, True, False), pick("", "", delimiter)

    def line(cells):
        return delimiter.join(quote + str(cell).replace(".", decimal) + quote for cell in cells) + ending

    lines = [line(row) for row in zip(*(columns[name] for name in names), strict=True)]
    lines.insert(random.integers(count), pick("", "# checked, 2 times", "  "))
    if has_header:
        lines = [
            *pick([], ["Trial 7"], ["# made by hand", ""]),
            line(names),
            *pick([], [line(["unit"] * len(names))]),
            *lines,
        ]
    body = pick("\n", "\r\n", "\r").join(lines).encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    by_name = has_header and pick(True, False)
    query = {"x": "dose", "y": "SIGNAL"} if by_name else {"x": names.index("Dose") + 1, "y": names.index("Signal") + 1}
    reply, clean = fit_table(body, **query), fit(x, y, 1)
    assert (reply["coefficients"], reply["residuals"]) == (clean["coefficients"], clean["residuals"])
