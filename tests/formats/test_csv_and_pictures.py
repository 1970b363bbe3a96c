import csv
import io
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from polyfitd.api.examples import EXAMPLES
from polyfitd.deadline import Deadline
from polyfitd.formats.picture.thinning import thin
from tests.support.calls import ROOT, SHARED, call, needs_shared, noisy_cubic, send

DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
PARABOLA = {"points": {"x": [-2, -1, 0, 1, 2, 3], "y": [4.1, 0.9, 0.1, 1.1, 3.9, 9]}, "order": 2}
DAYS = {"points": {"x": [f"2024-03-0{day}" for day in range(1, 7)], "y": PARABOLA["points"]["y"]}, "order": 2}


def rendered(body, reply_format, path="/v1/fit", headers=None, **query):
    return b"".join(send(path, body, {"format": reply_format, **query}, headers).pieces)


def svg_texts(image):
    return [element.text for element in ElementTree.fromstring(image).iter("{http://www.w3.org/2000/svg}text")]


def csv_rows(body, kind):
    return [row for row in csv.DictReader(io.StringIO(rendered(body, "csv").decode())) if row["kind"] == kind]


def column(rows, name):
    return [None if not row[name] else row[name] if row[name].endswith("Z") else float(row[name]) for row in rows]


def printed_curve(image, x):
    """The picture's equation at x, read as a person would read it. For times, x is the count of units."""
    lines = svg_texts(image)
    title = " ".join(lines[next(k for k, line in enumerate(lines) if line.startswith("y = ")) :])
    equation = re.match(r"y = (.*?) (?:t =|order)", title)[1]
    equation = re.sub("[⁰¹²³⁴-⁹]+", lambda power: "**" + power[0].translate(DIGITS), equation)
    definition = re.search(r"t = ([^,]*),", title)
    t = eval(definition[1], {"x": x, "u": x}) if definition and "since" not in definition[1] else x
    return eval(re.sub(" ([xt])", r" * \1", equation), {"x": x, "t": t})


def assert_same_to_the_eye(printed, curve):
    assert np.abs(printed - curve).max() <= 1e-3 * np.ptp(curve)


def test_the_csv_of_a_fit_holds_the_json_values():
    body = {
        "points": {"x": ["2024-01-01", "2024-01-02", "2024-01-03T06:00:00.5", "2024-01-05"], "y": [1, None, 2.5, 3]}
    }
    body |= {"order": 1, "bands": True, "curve": {"samples": 2}}
    reply, rows = call("/v1/fit", body), list(csv.DictReader(io.StringIO(rendered(body, "csv").decode())))
    assert list(rows[0])[:6] == ["kind", "x", "y", "fitted", "residual", "confidence_low"]
    assert [row["kind"] for row in rows] == ["point"] * 4 + ["curve"] * 2
    assert [float(row["residual"]) if row["residual"] else None for row in rows[:4]] == reply["residuals"]
    assert float(rows[1]["fitted"]) == pytest.approx(sum(reply["coefficients"]))
    assert [row["x"] for row in rows[4:]] == reply["curve"]["x"]
    assert [float(row["prediction_high"]) for row in rows[4:]] == reply["curve"]["prediction_high"]


def test_generated_points_as_csv():
    spec = {"function": "sine", "n": 70_000, "noise": 1}
    made, table = (
        call("/v1/generate", spec),
        np.genfromtxt(io.BytesIO(rendered(spec, "csv", "/v1/generate")), delimiter=",", names=True),
    )
    assert {name: table[name].tolist() for name in table.dtype.names} == {
        name: made[name] for name in ("x", "y", "truth")
    }


@pytest.mark.parametrize(
    ("example", "words"),
    [
        ("points", "y = 1 + 2 x + 3 x²"),
        ("auto", "leave one out"),
        ("degree_ten", "mean loss"),
        ("calibration", "95% prediction"),
        ("dates", "Feb"),
    ],
)
def test_a_picture_shows_what_the_fit_has(example, words):
    body = EXAMPLES["/v1/fit"][example][1]
    image = rendered(body, "svg")
    assert words in " ".join(svg_texts(image))
    assert "residual" in svg_texts(image)
    assert image == rendered(body, "svg")


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/generate", {"function": "sine"}), ("/v1/fit", {"points": [[7, 3]], "order": 0})]
)
def test_a_png_has_points_in_it(path, body):
    pixels = imread(io.BytesIO(rendered(body, "png", path)))
    assert (pixels[..., 2] - pixels[..., 0] > 0.3).sum() > 20


def test_column_names_stay_text():
    names = ["$\\frac{a$ <b>&", "</text><script>温度"]
    table = ",".join(names) + "\n1,2\n2,4\n3,5\n"
    assert set(names) <= set(svg_texts(rendered(table.encode(), "svg", headers={"content-type": "text/csv"}, order=1)))


def test_thinning_keeps_the_extremes_and_lone_points():
    random = np.random.default_rng(0)
    x, y = random.random(200_000), random.standard_normal(200_000)
    y[[5, 77, 900]] = 100, 50, -30
    shown = np.concatenate(thin(x, y, Deadline()))
    assert len(shown) < 6000
    assert {5, 77, 900, x.argmin(), x.argmax()} <= set(shown)


@needs_shared
@pytest.mark.parametrize("order", [1, 3, 8, 14, 25])
def test_the_equation_of_a_century_of_temperatures_gives_its_curve(order):
    table, headers = (SHARED / "data/gistemp.csv").read_bytes(), {"content-type": "text/csv"}
    query = {"x": "Year", "y": "J-D", "order": order}
    curve = call("/v1/fit", table, query, headers)["curve"]
    assert_same_to_the_eye(
        printed_curve(rendered(table, "svg", headers=headers, **query), np.array(curve["x"])), curve["y"]
    )


@pytest.mark.parametrize(
    ("start", "width", "level", "order", "options"),
    [
        (0, 1, 0, 11, {}),
        (0, 1, 0, 30, {}),
        (1.7e9, 3600, 0, 3, {}),
        (1.7e9, 0.01, 0, 12, {}),
        (1.7e9, 3600, 0, 2, {"origin": 1.7e9}),
        (-2000, 10, 0, 2, {"origin": -1990.5}),
        (-2000, 10, 0, 6, {}),
        (0, 1, 1e9, 2, {}),
        (1e-20, 1e-22, 0, 5, {}),
        (1900, 100, 0, 8, {"curve": {"x_min": 1950, "x_max": 1950.01}}),
    ],
)
def test_the_equation_gives_the_curve(start, width, level, order, options):
    u = np.linspace(0, 1, 200)
    y = level + np.sin(5 * u) + 0.1 * np.random.default_rng(order).standard_normal(200)
    body = {"points": {"x": start + width * u, "y": y}, "order": order, **options}
    curve = call("/v1/fit", body)["curve"]
    assert_same_to_the_eye(printed_curve(rendered(body, "svg"), np.array(curve["x"])), curve["y"])


@pytest.mark.parametrize(("order", "origin"), [(2, "2024-01-01"), (15, "2024-01-01"), (6, "1970-01-01")])
def test_the_equation_of_dates_gives_the_curve(order, origin):
    days = np.datetime64("2024-01-01") + np.arange(100)
    body = {"points": {"x": days.astype(str), "y": noisy_cubic(100)[1]}, "order": order, "origin": origin}
    image, elapsed = rendered(body, "svg"), (days - np.datetime64(origin)).astype(float)
    assert f"days since {origin}T00:00:00Z" in " ".join(svg_texts(image))
    assert_same_to_the_eye(printed_curve(image, elapsed), call("/v1/fit", body)["curve"]["y"])


def test_no_equation_is_printed_where_none_would_give_the_curve():
    body = {"points": {"x": np.cos(np.linspace(0, np.pi, 200)), "y": noisy_cubic(200)[1]}, "order": 50}
    texts = svg_texts(rendered(body, "svg"))
    assert any(text.startswith("No equation") for text in texts)
    assert not any(text.startswith("y = ") for text in texts)


@pytest.mark.parametrize(("fit", "x"), [(PARABOLA, [0.5, 7]), (DAYS, ["2024-03-02T06:00:00Z"])])
def test_the_csv_carries_all_that_was_asked(fit, x):
    body = {**fit, "diagnostics": True, "evaluate": {"x": x, "bands": True}, "invert": {"y": [-9, 2, -8, 8, -7]}}
    reply = call("/v1/fit", body)
    points, evaluated, solved = (csv_rows(body, kind) for kind in ("point", "evaluation", "solution"))
    assert list(points[0])[:6] == ["kind", "x", "y", "fitted", "residual", "confidence_low"]
    for name, values in reply["diagnostics"].items():
        assert column(points, name) == values
    assert (column(evaluated, "x"), column(evaluated, "fitted")) == (x, reply["evaluation"]["y"])
    for name in "confidence_low", "confidence_high", "prediction_low", "prediction_high":
        assert column(evaluated, name) == reply["evaluation"][name]
    assert column(solved, "y") == [-9, 2, 2, -8, 8, -7]
    assert column(solved, "y_index") == [0, 1, 1, 2, 3, 4]
    expected = [solution for found in reply["inversion"]["solutions"] for solution in found or [{}]]
    for name in "x", "low", "high", "standard_error":
        assert column(solved, name) == [solution.get(name) for solution in expected]


@pytest.mark.parametrize(
    ("fit", "question", "name"),
    [
        (PARABOLA, {"x": [1.5], "derivative": 2}, "derivative_2"),
        (PARABOLA, {"x": [1.5], "integral_from": 0.5}, "integral"),
        (DAYS, {"x": ["2024-03-04"], "integral_from": "2024-03-02T00:00:00Z"}, "integral"),
    ],
)
def test_derivatives_and_integrals_cannot_be_taken_for_values(fit, question, name):
    body = {**fit, "evaluate": question}
    rows, [answer] = csv_rows(body, "evaluation"), call("/v1/fit", body)["evaluation"]["y"]
    assert (column(rows, name), column(rows, "fitted"), column(rows, "y")) == ([answer], [None], [None])
    if name == "integral":
        assert column(rows, "integral_from") == [question["integral_from"]]
    [line] = (text for text in svg_texts(rendered(body, "svg")) if text.endswith(f"  {answer:.6g}"))
    assert line.startswith(name.replace("_", " "))


def test_the_csv_has_diagnostics_without_residuals():
    body = {**PARABOLA, "loss": "huber", "residuals": False, "diagnostics": True}
    assert column(csv_rows(body, "point"), "robust_weights") == call("/v1/fit", body)["diagnostics"]["robust_weights"]


def test_a_picture_carries_all_that_was_asked():
    body = {**PARABOLA, "diagnostics": True, "evaluate": {"x": [0.5, 900], "bands": True}, "invert": {"y": [2, -9]}}
    reply, texts = call("/v1/fit", body), svg_texts(rendered(body, "svg"))
    assert {"leverage", "studentized", "Cook's D", "evaluated (1 of 2)", "solved"} <= set(texts)
    assert "x at y = -9:  no solution" in texts
    values = [reply["evaluation"][name][0] for name in ("y", "confidence_low", "prediction_high")]
    values += [solution[name] for solution in reply["inversion"]["solutions"][0] for name in ("x", "low", "high")]
    assert all(f"{value:.6g}" in " ".join(texts) for value in values)


def test_a_solution_is_marked_where_it_is():
    body = {"points": [[0, 0], [4, 4], [10, 10]], "order": 1, "invert": {"y": [4]}}
    marks = [use.attrib for use in ElementTree.fromstring(rendered(body, "svg")).iterfind(".//{*}use")]
    point, solution = ([(m["x"], m["y"]) for m in marks if colour in m["style"]] for colour in ("#1f5f99", "#00695f"))
    assert solution[0] == point[1]


def test_a_picture_of_many_answers_stays_small():
    x = np.linspace(0.5, 3, 5000)
    image = rendered({**PARABOLA, "evaluate": {"x": x}, "invert": {"y": x}}, "svg")
    assert len(image) < 100_000
    assert {f"and {rest} more; CSV and JSON have them all" for rest in ("4,992", "9,992")} <= set(svg_texts(image))


@pytest.mark.parametrize(
    ("place", "backend", "settings"),
    [
        ("matplotlibrc", "no_such_backend", b"font.size: 30\n\xff\xfe"),
        ("elsewhere", "TkAgg", b"font.size: 30\n\xff\xfe"),
        ("matplotlibrc", "module://absent", b"text.usetex: True\nfont.family: Odd\nsavefig.bbox: tight\nnonsense"),
    ],
    ids=["undecodable in the folder", "undecodable by variable", "valid but odd"],
)
def test_settings_for_matplotlib_change_no_picture(tmp_path, place, backend, settings):
    (tmp_path / place).write_bytes(settings)
    script = f"""
import os, sys
from tests.support.calls import send
before = os.environ["MPLBACKEND"], os.getcwd()
for name in "png", "svg":
    sys.stdout.buffer.write(send("/v1/fit", {DAYS}, {{"format": name}}).pieces[0])
assert (os.environ["MPLBACKEND"], os.getcwd()) == before
"""
    environment = os.environ | {"MPLBACKEND": backend, "MATPLOTLIBRC": str(tmp_path / place)}
    environment["PYTHONPATH"] = os.pathsep.join((str(ROOT / "service"), str(ROOT)))
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout == rendered(DAYS, "png") + rendered(DAYS, "svg")
