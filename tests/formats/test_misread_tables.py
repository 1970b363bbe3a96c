"""Tables that read cleanly in a way that their writer did not mean."""

import numpy as np
import pytest

from tests.support.calls import call, fit, fit_table, refusal

BATCH = "/v1/fit/batch"
X, Y = [1, 2, 3, 5], [2.5, 4.25, 6.5, 9.75]


def table(header, *columns, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [header.split(","), *zip(*columns, strict=True)])


def same(reply, expected):
    return (reply["coefficients"], reply["residuals"]) == (expected["coefficients"], expected["residuals"])


@pytest.mark.parametrize(
    ("header", "x", "y"),
    [
        ("0,1", [100.0, 101.0, 102.0], [501.0, 501.25, 501.5]),
        ("0,1", [0.37, 0.95, 0.73], [0.6, 0.15, 1.05]),
        ("0,1", [0, 1, 2, 3], [2, 3, 5, 6]),
        ("0,1", [1, 2, 3], [2.0, 3.5, 4.5]),
        ("1995,2005", X, Y),
        ("2020,2010", [100, 5000, 9000], [150, 5200, 9900]),
    ],
)
def test_a_first_row_that_may_be_names_is_settled_by_header(header, x, y):
    body, (first_x, first_y) = table(header, x, y), map(int, header.split(","))
    assert "header=true" in refusal(fit_table, body).detail
    assert same(fit_table(body, header="true"), fit(x, y, 1))
    assert same(fit_table(body, header="false"), fit([first_x, *x], [first_y, *y], 1))


@pytest.mark.parametrize("header", ["region,1995,2005,2015", "sample,400,450,500"])
def test_numbers_beside_a_name_may_be_a_header(header):
    body = table(header, "abcd", X, X, Y)
    assert "Line 1" in refusal(fit_table, body, x=2, y=4).detail
    assert same(fit_table(body, x=2, y=4, header="true"), fit(X, Y, 1))


@pytest.mark.parametrize(
    "body", ["0,1\n1,3\n2,5\n3,7\n", "0,1\n1,2.7\n2,7.4\n3,20\n", "1990,2000\n1991,2040\n1992,2150\n1993,2200\n"]
)
def test_a_first_row_like_the_rest_is_a_point(body):
    assert fit_table(body)["statistics"]["n"] == 4


def test_header_false_makes_names_an_error():
    assert "Line 1" in refusal(fit_table, table("x,y", X, Y), header="false").detail


@pytest.mark.parametrize("delimiter", ["\t", ";", "|", ",", ", ", " "])
@pytest.mark.parametrize("header", ["Day,Used", "Day,Space used"])
def test_units_that_differ_are_not_dropped(delimiter, header):
    body = table(header, X, ["870 MB", "945 MB", "1.03 GB", "1.11 GB"], delimiter=delimiter)
    assert "MB" in refusal(fit_table, body, x=1, y=2).detail


@pytest.mark.parametrize(
    "body", ["Level\n14,2\n15,75\n17,1\n", "14,2\n15,05\n17,1\n", "14,2\n15\n17,1\n18,5\n", "Sales\n1,200\n2,350\n"]
)
def test_one_column_is_not_split_at_its_commas(body):
    assert "delimiter=comma" in refusal(fit_table, body).detail
    assert fit_table(body, delimiter="comma")["columns"] == {"x": 1, "y": 2}


@pytest.mark.parametrize("label", ["#general", "#2", "#ff0000", "#lot 7"])
def test_a_label_that_starts_with_a_hash_is_not_dropped(label):
    body = table("group,x,y", ["a", "a", label, label], X, Y)
    assert "Line 4" in refusal(fit_table, body, path=BATCH).detail
    assert fit_table(body.replace(label, f'"{label}"'), path=BATCH)["results"][1]["id"] == label


@pytest.mark.parametrize("line", ["# e,9,9", "#Total,11,23", "#a,9,9", "#checked, twice, today"])
def test_a_row_may_still_be_commented_out(line):
    assert same(fit_table(table("name,x,y", "abcd", X, Y) + line + "\n"), fit(X, Y, 1))


@pytest.mark.parametrize(
    "marker", [-999, -999.9, -7999, 9999, 9.9e37, -9.9e37, 9.99999999e37, 9.96921e36, 9.969209968386869e36]
)
def test_a_marker_far_from_the_rest_is_refused_until_settled(marker):
    body = table("x,y", [*X, 6], [*Y, marker])
    detail = refusal(fit_table, body).detail
    assert detail.startswith("Line 6")
    listed = detail.partition("na_values=")[2].partition(";")[0]
    assert same(fit_table(body, na_values=listed), fit([*X, 6], [*Y, None], 1))
    assert same(fit_table(body, markers="keep"), fit([*X, 6], [*Y, marker], 1))


def test_one_marker_does_not_hide_another():
    assert "na_values=-9999,-7999" in refusal(fit_table, table("x,y", [*X, 6, 7], [*Y, -7999, -9999])).detail


@pytest.mark.parametrize("y", [[-999, -500, 20, 480], [10, 200, 500, 999], [0, 25, 40, 99.9]])
def test_such_a_number_among_the_rest_is_data(y):
    assert same(fit_table(table("x,y", X, y)), fit(X, y, 1))


def test_a_marker_is_judged_within_its_series_and_fails_only_that():
    body = table("group,x,y", "aaaabbbb", X + X, [-5000, -2000, 0, 4000, 1, 2, -999, 4])
    wide, marked = fit_table(body, path=BATCH)["results"]
    assert (wide["fit"]["statistics"]["n"], marked["error"]["detail"][:6]) == (4, "Line 8")


@pytest.mark.parametrize("role", ["weights", "sigma"])
@pytest.mark.parametrize("names", ["x,y", "dose,signal"])
def test_a_column_called_weights_or_sigma_is_used_unless_columns_are_chosen(role, names):
    body = table(f"{role.title()},{names}", [1, 2, 4, 3], X, Y)
    assert same(fit_table(body), fit(X, Y, 1, **{role: [1, 2, 4, 3]}))
    assert same(fit_table(body, x=2, y=3), fit(X, Y, 1))


def test_sigma_is_not_used_where_it_is_y_or_empty_or_has_a_rival():
    assert fit_table(table("strain,sigma", X, Y))["columns"] == {"x": "strain", "y": "sigma"}
    assert same(fit_table(table("x,y,sigma", X, Y, [""] * 4)), fit(X, Y, 1))
    results = fit_table(table("group,x,y,sigma", "aaaa", X, Y, ["low", "", "", ""]), path=BATCH)["results"]
    assert "'low' is not a number" in results[0]["error"]["detail"]
    assert "do not combine" in refusal(fit_table, table("x,y,sigma,weights", X, Y, X, X)).detail


@pytest.mark.parametrize("role", ["weights", "sigma"])
@pytest.mark.parametrize("columns", [{}, {"x": 1, "y": 2}])
def test_y_may_give_the_weights_by_name_but_not_by_position(role, columns):
    body = table("x,y,z", X, Y, X)
    assert "already x or y" in refusal(fit_table, body, **columns, **{role: 2}).detail
    assert same(fit_table(body, **columns, **{role: "y"}), fit(X, Y, 1, **{role: Y}))


@pytest.mark.parametrize("name", ["x^2", "x\u0680"])
def test_text_that_starts_like_zlib_is_text(name):
    assert same(fit_table(table(f"{name},y", X, Y)), fit(X, Y, 1))
    assert "Line 3" in refusal(fit_table, table(f"{name},y", X, [1, "oops", 2, 3])).detail


@pytest.mark.parametrize(
    ("charset", "name"), [("shift_jis", "濃度"), ('"KOI8-R"', "доза"), ("utf-16le", "dose"), ("utf-8", "é")]
)
def test_a_declared_charset_is_honoured(charset, name):
    body = table(f"{name},y", X, Y).encode(charset.strip('"'))
    assert fit_table(body, f"text/csv; Charset={charset}")["columns"]["x"] == name


def test_json_may_declare_a_charset_too():
    body = '{"order": 0, "series": [{"id": "é", "points": [[1, 2]]}]}'.encode("latin-1")
    assert call(BATCH, body, headers={"content-type": "application/json;charset=ISO-8859-1"})["results"][0]["id"] == "é"


@pytest.mark.parametrize("content_type", ["text/csv", "text/csv; charset=utf-8", "text/csv; charset=us-ascii"])
def test_bytes_that_cannot_be_decoded_are_refused(content_type):
    body = b"group,x,y\n\x81a,1,1\n\x81a,2,2\n\x8da,1,5\n\x8da,2,7\n"
    assert "charset=" in refusal(fit_table, body, content_type, BATCH).detail


@pytest.mark.parametrize("charset", ["klingon", "zlib", "punycode", "undefined"])
def test_an_unknown_charset_is_refused(charset):
    assert refusal(fit_table, table("x,y", X, Y), f"text/csv; charset={charset}").code == "unsupported_media_type"


@pytest.mark.parametrize("seed", range(40))
def test_undeclared_text_is_read_whatever_its_characters(seed):
    random = np.random.default_rng(seed)
    for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252":
        letters = "°µ²±€§" if encoding == "cp1252" else "°µ²Ωé濃д±€—✓"
        name = "".join(random.choice(list(letters), random.integers(1, 30)))
        assert fit_table(table(f"{name},y", X, Y).encode(encoding))["columns"]["x"] == name


def test_one_value_needs_no_brackets_in_a_query():
    body = table("x,y", X, Y)
    bare = {"invert.y": ".4", "invert.replicates": 2, "evaluate.x": 2, "through": "[0,0]"}
    assert fit_table(body, **bare) == fit_table(
        body, **bare | {"invert.y": "[0.4]", "evaluate.x": "[2]", "through": "[[0,0]]"}
    )
    reply = fit_table("2024-01-01,1\n2024-01-03,5\n", **{"evaluate.x": "2024-01-02"})
    assert reply["evaluation"]["y"] == pytest.approx([3])
    assert "JSON list" in refusal(fit_table, body, **{"invert.y": "1,2"}).detail
