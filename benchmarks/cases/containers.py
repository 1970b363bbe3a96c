"""Workbooks, Parquet, Arrow files, JSON rows and forms."""

from dataclasses import replace
from functools import partial

import polars as pl

from benchmarks.case import MILLION, Call, Case, Race, points
from benchmarks.cases.fits import same_fit
from tests.support.containers import WRITERS, form


def container(kind: str, count: int) -> Race:
    x, y = points(count)
    columns = {"x": x.tolist(), "y": y.tolist()}
    if kind == "form":
        body, media_type = form(pl.DataFrame(columns).write_csv().encode(), "data.csv", "text/csv")
    else:
        media_type, write = WRITERS[kind]
        body = write(columns)
    ours = Call("/v1/fit?order=10", body, media_type)
    theirs = replace(ours, target=f"/container?order=10&kind={kind.replace(' ', '+')}")
    return Race(ours, theirs, partial(same_fit, x=x, y=y))


CASES = [
    Case(f"{name} rows, {kind}", "pandas", container, kind, count, memory=count > 100)
    for kind in (*WRITERS, "form")
    for name, count in (("100", 100), ("100,000", 100_000) if kind == "workbook" else ("1M", MILLION))
]
