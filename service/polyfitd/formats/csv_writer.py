"""Replies as one CSV table. It holds only numbers, times and fixed words, so no caller's text reaches a spreadsheet."""

import io
from collections.abc import Mapping

import numpy as np
import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.fitting.calibration import CALIBRATION_COLUMNS, calibration_figures
from polyfitd.fitting.fit import Fit
from polyfitd.numerics.arrays import Array, spans
from polyfitd.schemas.answers import Bands, EvaluateReply, Solutions
from polyfitd.schemas.evaluation import Evaluate
from polyfitd.schemas.replies import FitReply, GenerateReply

_ROWS_AT_A_TIME = 2**16
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"


def fit_csv(fit: Fit, reply: FitReply, deadline: Deadline) -> list[bytes]:
    """One block of rows per kind. A column that a kind does not have is left empty in its rows."""
    options = fit.fits.options
    blocks: dict[str, Mapping[str, object]] = {}
    if options.residuals or options.diagnostics or options.calibration:
        blocks["point"] = _points(fit, deadline)
    if curve := reply.curve:
        blocks["curve"] = {**vars(curve), "y": None, "fitted": curve.y}
    if options.evaluate and reply.evaluation:
        blocks["evaluation"] = _evaluations(reply.evaluation, options.evaluate)
    if options.invert and reply.inversion:
        blocks["solution"] = _solutions(reply.inversion.solutions, options.invert.y)
    if options.extrema:
        found = fit.fits.extrema.one(fit.index)
        kinds = np.where(found.is_maximum, "maximum", "minimum")
        blocks["extremum"] = {**found.columns, "kind": kinds, "y": None, "fitted": found.y}
    if reply.calibration:
        figures = zip(CALIBRATION_COLUMNS, calibration_figures(reply.calibration)[:, None], strict=True)
        blocks["calibration"] = {"x": np.array([np.nan]), **dict(figures)}
    asked = [name for block in blocks.values() for name in block if name not in ("truth", "warnings")]
    bands = [name for name in Bands.__annotations__ if name in asked]
    names = list(dict.fromkeys(["kind", "x", "y", "fitted", "residual", *bands, *asked]))
    names.sort(key=lambda name: name == "standard_error")  # last, so that it moves no other column
    pieces = [",".join(names).encode() + b"\n"]
    for kind, columns in blocks.items():
        pieces += _rows(names, columns, deadline, kind)
    return pieces


def _points(fit: Fit, deadline: Deadline) -> dict[str, object]:
    x, y, residuals = fit.fits.dataset.x[fit.rows], fit.fits.dataset.y[fit.rows], fit.residuals
    fitted = y - residuals
    # Beside an outlier that subtraction loses the fit's digits, and without a y it has none.
    doubtful = ~(np.abs(residuals) <= np.abs(fitted)) & np.isfinite(x)
    fitted[doubtful] = fit.polynomial.at_numbers(fit.polynomial.axis.numbers(x[doubtful], ""), deadline)
    fitted[np.isinf(fitted)] = np.nan
    diagnostics = vars(fit.diagnostics) if fit.fits.options.diagnostics else {}
    columns: dict[str, object] = {"x": x, "y": y, "fitted": fitted, "residual": residuals, **diagnostics}
    if fit.fits.options.calibration:
        columns |= {name: getattr(fit.calibration, name) for name in ("back_calculated", "recovery_percent")}
    return columns


def _evaluations(answer: EvaluateReply, question: Evaluate) -> dict[str, object]:
    """Derivatives and integrals have columns of their own, so that `fitted` is always a value of the curve."""
    x, start = question.x, question.integral_from
    columns = {**vars(answer), "x": x, "y": None}
    if question.derivative:
        return {f"derivative_{question.derivative}": answer.y, **columns}
    if start is not None:
        return {"integral": answer.y, "integral_from": np.full(len(x), start, x.dtype) if len(x) else x, **columns}
    return {"fitted": answer.y, **columns}


def _solutions(found: Solutions, y: Array) -> dict[str, object]:
    """In the order of y. One that has no solution gets a row with no x."""
    unsolved = np.flatnonzero(np.bincount(found.owners, minlength=len(y)) == 0)
    gaps = np.searchsorted(found.owners, unsolved)
    owners = np.insert(found.owners, gaps, unsolved)
    columns = {"x": found.x, "low": found.low, "high": found.high, "standard_error": found.standard_error}
    filled = {name: np.insert(values, gaps, np.array(None, values.dtype)) for name, values in columns.items()}
    return {"y": y[owners], "y_index": owners, **filled}


def generated_csv(reply: GenerateReply, deadline: Deadline) -> list[bytes]:
    return [b"x,y,truth\n", *_rows(["x", "y", "truth"], vars(reply), deadline)]


def _rows(names: list[str], columns: Mapping[str, object], deadline: Deadline, kind: str | None = None) -> list[bytes]:
    arrays = {name: values for name, values in columns.items() if isinstance(values, np.ndarray)}
    selection = [
        pl.col(name) if name in arrays else pl.lit(kind if name == "kind" else None).alias(name) for name in names
    ]
    pieces = []
    for span in spans(len(arrays["x"]), deadline, _ROWS_AT_A_TIME):
        frame = pl.DataFrame({name: values[span] for name, values in arrays.items()}, nan_to_null=True)
        frame.select(selection).write_csv(text := io.BytesIO(), include_header=False, datetime_format=TIME_FORMAT)
        pieces.append(text.getvalue())
    return pieces
