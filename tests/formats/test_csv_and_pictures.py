import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from polyfitd.api.examples import EXAMPLES
from polyfitd.deadline import Deadline
from polyfitd.formats.thinning import thin
from tests.support.calls import call, send


def rendered(body, reply_format, path="/v1/fit", headers=None, **query):
    return b"".join(send(path, body, {"format": reply_format, **query}, headers).pieces)


def svg_texts(image):
    return [element.text for element in ElementTree.fromstring(image).iter("{http://www.w3.org/2000/svg}text")]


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
