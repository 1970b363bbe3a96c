"""`polyfitd fit` in this process, with parts so small that a few thousand rows stream."""

import gzip
import io
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from polyfitd.cli import cutting, fit, whole

ROWS = 9000
_RANDOM = np.random.default_rng(3)
_T = np.round(_RANDOM.uniform(0, 10, ROWS), 6)
FRAME = pl.DataFrame(
    {
        "t": _T,
        "v": np.round(1 + 2 * _T - 0.5 * _T**2 + _RANDOM.normal(0, 1, ROWS), 6),
        "site": _RANDOM.choice(["b", "a", 'two\nlines, "quoted"'], ROWS),
    }
)
XY = "--order", "2", "--x", "t", "--y", "v"


def expected(frame):
    return pytest.approx(np.polynomial.polynomial.polyfit(frame["t"], frame["v"], 2), rel=1e-9)


@pytest.fixture
def command(capsysbinary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        fit.main(list(arguments))
        output = capsysbinary.readouterr().out
        return json.loads(output) if output.startswith(b"{") else output

    return run


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(cutting, "PART_ROWS", 1000)
    monkeypatch.setattr(cutting, "PART_BYTES", 20_000)
    monkeypatch.setattr(fit, "SMALL_MEMORY", 0)


def write_arrow(path, new):
    table = FRAME.to_arrow(compat_level=pl.CompatLevel.oldest())
    table = table.set_column(2, "site", table["site"].dictionary_encode())
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table, 700)


WRITERS = {
    "a.csv": FRAME.write_csv,
    "a.txt": lambda path: FRAME.write_csv(path, separator=";", decimal_comma=True, line_terminator="\r\n"),
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "a.jsonl": FRAME.write_ndjson,
    "a.json": FRAME.write_json,
    "a.parquet": lambda path: FRAME.write_parquet(path, row_group_size=400),
    "one_group.parquet": FRAME.write_parquet,
    "a.arrow": lambda path: write_arrow(path, pa.ipc.new_file),
    "a.arrows": lambda path: write_arrow(path, pa.ipc.new_stream),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_streams(command, small_parts, tmp_path, name):
    WRITERS[name](tmp_path / name)
    reply = command(name, *XY)
    assert reply["coefficients"] == expected(FRAME)
    assert (reply["statistics"]["n"], reply["statistics"]["mae"]) == (ROWS, None)
    assert reply["columns"] == {"x": "t", "y": "v"}
    groups = FRAME.partition_by("site", as_dict=True)
    results = command(name, *XY, "--group", "site")["results"]
    assert [(each["id"],) for each in results] == list(groups)
    assert [each["fit"]["coefficients"] for each in results] == [expected(each) for each in groups.values()]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.arrows"])
@pytest.mark.parametrize("rows", [50, 5432, ROWS + 1234])
def test_rows_are_counted_across_parts_and_files(command, small_parts, tmp_path, name, rows):
    WRITERS[name](tmp_path / name)
    frame = pl.concat([FRAME, FRAME]).head(rows).with_columns(t=pl.int_range(1, rows + 1))
    reply = command(name, name, "--order=2", "--x=row", "--y=v", f"--max_rows={rows}")
    assert (reply["coefficients"], reply["statistics"]["n"]) == (expected(frame), rows)


def test_a_small_file_gets_the_answer_of_the_service(command, client, tmp_path):
    FRAME.write_csv(tmp_path / "a.csv")
    query = "order=2&x=t&y=v&residuals=false&curve.samples=3&bands=true&x_min=-1e5&fixed.0=1"
    served = client.post(f"/v1/fit?{query}", content=FRAME.write_csv(), headers={"content-type": "text/csv"}).json()
    assert command(*XY, "--curve.samples", "3", "--x-min", "-1e5", "--fixed.0=1", "--bands", "a.csv") == served


def test_a_folder_of_mixed_files_is_one_table(command, tmp_path):
    (folder := tmp_path / "data").mkdir()
    FRAME[:3000].write_csv(folder / "1.csv")
    FRAME[3000:6000].write_parquet(folder / "2.parquet")
    FRAME[6000:].write_excel(folder / "3.xlsx")
    (folder / "_SUCCESS").touch()
    assert command("data", *XY)["coefficients"] == expected(FRAME)


@pytest.mark.parametrize("line", ["1.5,oops", "Second run"])
def test_a_bad_line_is_named_wherever_a_part_ends(command, small_parts, tmp_path, monkeypatch, line):
    monkeypatch.setattr(cutting, "PART_BYTES", 1)  # every line below the head ends a part
    lines = ["# a title", *FRAME.drop("site")[:2010].write_csv().splitlines()]
    lines[2005] = line
    (tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(SystemExit, match=r"a\.csv: Line 2006, column") as stop:
        command("a.csv", *XY)
    assert "--max-rows" not in str(stop.value)


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_a_bad_row_is_named(command, small_parts, tmp_path, name):
    frame = FRAME.with_columns(FRAME["v"].clone().scatter(7776, np.inf))
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ipc(tmp_path / "a.arrow", record_batch_size=500)
    with pytest.raises(SystemExit, match=f"{name}: Row 7777, column 'v'"):
        command(name, *XY)


@pytest.mark.parametrize(
    ("first", "second", "refusal"),
    [
        (
            "t,v\n13/01/2024,1\n02/01/2024,2\n",
            "t,v\n01/14/2024,3\n01/03/2024,4\n",
            "--date-format %d/%m/%Y or --date-format %m/%d/%Y.$",
        ),
        ("t,v\n1,5 kg\n2,6 kg\n", "t,v\n3,7 g\n4,8 g\n", "one unit"),
        ("t,v\n23:58:00,1\n23:59:00,2\n", "t,v\n00:00:00,3\n00:01:00,4\n", "start again"),
        ("t,v\n1,1\n2,3\n", "v,t\n1,1\n2,3\n", "same header"),
    ],
)
def test_parts_that_read_differently_are_not_merged(command, small_parts, tmp_path, first, second, refusal):
    (tmp_path / "1.csv").write_text(first)
    (tmp_path / "2.csv").write_text(second)
    with pytest.raises(SystemExit, match=refusal):
        command("1.csv", "2.csv", "--order=1")


def test_a_decimal_mark_that_changes_between_parts_is_refused(command, small_parts, tmp_path):
    rows = [f"{row}\t{value}\n" for value in ("7", "1,5", "7", "2.5") for row in range(5000)]
    (tmp_path / "a.txt").write_text("t\tv\n" + "".join(rows))
    with pytest.raises(SystemExit, match=r"Line 15002.*both '2.5' and '1,5'"):
        command("a.txt", *XY)


def test_a_later_part_settles_day_and_month(command, small_parts, tmp_path):
    (tmp_path / "1.csv").write_text("t,v\n02/01/2024,2\n03/01/2024,3\n")
    (tmp_path / "2.csv").write_text("t,v\n13/01/2024,13\n14/01/2024,14\n")
    assert command("1.csv", "2.csv", "--order=1")["coefficients"] == pytest.approx([2, 1])


def test_what_needs_the_points_is_fitted_whole_or_refused(command, small_parts, tmp_path, monkeypatch):
    FRAME.write_parquet(tmp_path / "a.parquet")
    assert command("a.parquet", *XY, "--loss", "huber")["statistics"]["mae"] > 0
    monkeypatch.setattr(whole, "free_memory", lambda: 500_000)
    assert command("a.parquet", *XY)["coefficients"] == expected(FRAME)
    with pytest.raises(SystemExit, match=r"must be in memory.*`loss`"):
        command("a.parquet", *XY, "--loss", "huber")


def test_the_suffix_chooses_the_format(command, tmp_path):
    FRAME.with_columns(w=-pl.col("v")).write_parquet(tmp_path / "a.parquet")
    for name in "fit.png", "fit.csv", "fit.parquet":
        command("a.parquet", *XY, "--output", name)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert pl.read_csv(tmp_path / "fit.csv", infer_schema=False)["kind"].eq("point").sum() == ROWS
    assert list(pl.read_parquet(tmp_path / "fit.parquet").select("c0", "c1", "c2").row(0)) == expected(FRAME)
    wide = pl.read_csv(io.BytesIO(command("a.parquet", "--order=2", "--x=t", "--y=w,v", "--format=csv")))
    assert (wide["id"].to_list(), list(wide.select("c0", "c1", "c2").row(1))) == (["w", "v"], expected(FRAME))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.csv"], "--order is required"),
        (["a.csv", "--order=2"], "as in --x 1 --y 2"),
        (["b.csv", *XY], "b.csv: No such file"),
        (["a.csv", *XY, "--los", "huber"], "loss"),
        (["a.csv", *XY, "--output", "a.csv"], "both read and written"),
        (["a.csv", *XY, "--output", "fit.xlsx"], "Give --format"),
        (["a.csv", *XY, "--output", "no/fit.json"], "no/fit.json: No such file"),
        (["a.csv", "--order=2", "--x=t", "--y=volts"], "a.csv: There is no column 'volts'"),
    ],
)
def test_mistakes_are_named(command, tmp_path, arguments, message):
    FRAME.write_csv(tmp_path / "a.csv")
    with pytest.raises(SystemExit, match=message):
        command(*arguments)


def test_help_lists_the_options_of_the_schemas(command, capsysbinary):
    with pytest.raises(SystemExit):
        command("--help")
    text = capsysbinary.readouterr().out.decode()
    assert all(flag in text for flag in ("--curve.samples", "--date-format", "--gradient-descent.", "--scheduler"))


def test_without_dask_the_flag_says_what_to_install(command, monkeypatch):
    monkeypatch.setattr(fit.engines, "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match=r"polyfitd\[dask\]"):
        command("a.csv", *XY, "--scheduler", "local")
