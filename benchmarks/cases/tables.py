"""Tables in, and tables out."""

import gzip
import io
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from benchmarks.case import MILLION, Call, Case, Race, points, times
from benchmarks.cases.fits import fit, same_fit
from tests.support.arrow import arrow_stream


def text(peer_path: str, count: int, dialect: str = "plain") -> Race:
    x, y = points(count)
    rows = zip((times(count) if dialect == "dates" else x).tolist(), y.tolist(), strict=True)
    table = "x,y\n" + "".join(f"{a},{b}\n" for a, b in rows)
    rewritten = {"european": table.replace(",", ";").replace(".", ","), "blanks": table.replace(",", "   ")}
    ours = Call("/v1/fit?order=10", rewritten.get(dialect, table).encode(), "text/csv")
    theirs = replace(ours, target=peer_path)
    if dialect == "gzip":
        ours = replace(ours, body=gzip.compress(ours.body, 1), encoding="gzip")
    return Race(ours, theirs, same_fit if dialect == "dates" else partial(same_fit, x=x, y=y))


def arrow(count: int) -> Race:
    body = arrow_stream(dict(zip("xy", points(count), strict=True)))
    return fit("/plain", count, 10)._replace(ours=Call("/v1/fit?order=10", body, "application/vnd.apache.arrow.stream"))


def csv_reply(count: int, order: int) -> Race:
    def check(ours: bytes, theirs: bytes) -> None:
        rows = pl.read_csv(ours).filter(kind="point").select("x", "y", "fitted", "residual")
        assert_allclose(rows.to_numpy(), np.loadtxt(io.BytesIO(theirs), delimiter=","), atol=1e-9, equal_nan=False)

    theirs = fit("/savetxt", count, order).theirs
    return Race(replace(theirs, target="/v1/fit?format=csv"), theirs, check)


CASES = [
    Case("100 rows, CSV", "loadtxt", text, "/loadtxt?order=10", 100),
    Case("1M rows, CSV", "loadtxt", text, "/loadtxt?order=10", MILLION, memory=True),
    Case("300,000 rows, gzip CSV", "loadtxt, no gzip", text, "/loadtxt?order=10", 300_000, "gzip"),
    Case("300,000 rows, decimal commas", "pandas", text, "/pandas?order=10&sep=%3B&decimal=,", 300_000, "european"),
    Case("300,000 rows, runs of blanks", "pandas", text, "/pandas?order=10&sep=%5Cs%2B", 300_000, "blanks"),
    Case("300,000 rows, dates", "pandas", text, "/pandas?order=10", 300_000, "dates"),
    Case("100 rows, Arrow", "plain, JSON", arrow, 100),
    Case("1M rows, Arrow", "plain, JSON", arrow, MILLION, memory=True),
    Case("CSV reply, 300,000 points", "savetxt", csv_reply, 300_000, 5),
]
