"""`x_sigma` reaches the fit by every way in, or is refused."""

import io
import json

import polars as pl
import pytest

from polyfitd.cli import cutting, fit

POINTS = pl.DataFrame(
    {
        "x": [1.2, 1.9, 2.9, 4.0, 4.7, 5.9],
        "y": [3.4, 4.4, 7.2, 8.5, 10.8, 13.5],
        "sigma": [0.2, 0.2, 0.2, 0.4, 0.4, 0.4],
        "x_sigma": [0.2] * 6,
    }
)
COLUMNS, MANY = POINTS.to_dict(as_series=False), pl.concat([POINTS] * 5000)
PUBLISHED = pytest.approx([0.57882212, 2.15965657])


@pytest.mark.parametrize("frame", [POINTS, MANY], ids=["short", "long"])
def test_columns_and_rows(client, frame):
    for points in frame.to_dict(as_series=False), frame.to_dicts():
        assert client.post("/v1/fit", json={"points": points, "order": 1}).json()["coefficients"] == PUBLISHED


@pytest.mark.parametrize("write", ["write_csv", "write_parquet", "write_ipc", "write_ndjson", "write_excel"])
def test_tables(client, write):
    for frame, query in (POINTS, ""), (POINTS.rename({"x_sigma": "u"}), "&sigma=sigma&x_sigma=u"):
        getattr(frame, write)(body := io.BytesIO())
        reply = client.post(f"/v1/fit?order=1{query}", files={"file": ("points", body.getvalue())})
        assert reply.json().get("coefficients") == PUBLISHED, reply.text


def test_each_series_of_a_batch_has_its_own(client):
    changes = [{}, {"x_sigma": None}, {"x_sigma": [0, -1, 0, 0, 0, 0]}, {}]
    series = [{"id": str(index), "points": COLUMNS | change} for index, change in enumerate(changes)]
    first, plain, bad, last = client.post("/v1/fit/batch", json={"series": series, "order": 1}).json()["results"]
    assert first["fit"]["coefficients"] == PUBLISHED == last["fit"]["coefficients"]
    assert plain["fit"]["coefficients"] != PUBLISHED
    assert "/series/2/points/x_sigma/1" in json.dumps(bad["error"])


def test_summaries_refuse_it(client):
    reply = client.post("/v1/summary", json={"points": COLUMNS, "order": 1})
    assert reply.status_code == 422
    assert "Summaries cannot hold `x_sigma`" in reply.text


def test_the_command_fits_a_large_file_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(cutting, "PART_BYTES", 20_000)
    monkeypatch.setattr(fit, "SMALL_MEMORY", 0)
    MANY.write_csv(tmp_path / "a.csv")
    fit.main([str(tmp_path / "a.csv"), "--order", "1", "--output", str(tmp_path / "fit.json")])
    assert json.loads((tmp_path / "fit.json").read_text())["coefficients"] == PUBLISHED
