"""Replies as one CSV table. It holds only numbers, times and fixed words, so no caller's text reaches a spreadsheet."""

import io
from collections.abc import Mapping

import numpy as np
import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import spans
from polyfitd.operations.report import Report
from polyfitd.schemas.replies import Bands, GenerateReply

_ROWS_AT_A_TIME = 2**16
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"


def fit_csv(report: Report, deadline: Deadline) -> list[bytes]:
    reply, points = report.reply, report.points
    names = ["kind", "x", "y", "fitted", "residual", *(Bands.__annotations__ if report.options.bands else ())]
    pieces = [",".join(names).encode() + b"\n"]
    if "residuals" in reply:
        residuals = reply["residuals"]
        fitted = points.y - residuals
        # Beside an outlier that subtraction loses the fit's digits, and without a y it has none.
        doubtful = ~(np.abs(residuals) <= np.abs(fitted)) & np.isfinite(points.x)
        fitted[doubtful] = report.polynomial.series.values(
            report.polynomial.axis.numbers(points.x[doubtful], ""), deadline
        )
        fitted[np.isinf(fitted)] = np.nan
        columns = {"x": points.x, "y": points.y, "fitted": fitted, "residual": residuals}
        pieces += _rows(names, columns, deadline, "point")
    if curve := reply.get("curve"):
        pieces += _rows(names, {**curve, "y": None, "fitted": curve["y"]}, deadline, "curve")
    return pieces


def generated_csv(reply: GenerateReply, deadline: Deadline) -> list[bytes]:
    return [b"x,y,truth\n", *_rows(["x", "y", "truth"], reply, deadline)]


def _rows(names: list[str], columns: Mapping[str, object], deadline: Deadline, kind: str | None = None) -> list[bytes]:
    arrays = {name: values for name, values in columns.items() if isinstance(values, np.ndarray)}
    selection = [
        pl.col(name) if name in arrays else pl.lit(kind if name == "kind" else None).alias(name) for name in names
    ]
    pieces = []
    for span in spans(len(arrays["x"]), deadline, _ROWS_AT_A_TIME):
        frame = pl.DataFrame({name: values[span] for name, values in arrays.items()}, nan_to_null=True)
        frame.select(selection).write_csv(text := io.BytesIO(), include_header=False, datetime_format=_TIME_FORMAT)
        pieces.append(text.getvalue())
    return pieces
