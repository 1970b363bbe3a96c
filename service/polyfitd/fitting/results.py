"""The fits of a run of series as columns, a row for each. Only a failure or a calibration costs Python for each."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyfitd.fitting.calibration import CALIBRATION_COLUMNS, calibrate, calibration_figures
from polyfitd.fitting.fit import Fit
from polyfitd.fitting.fits import Fits
from polyfitd.numerics.arrays import Indices, Mask
from polyfitd.numerics.kernels import series as flag
from polyfitd.numerics.kernels.statistics import Concern
from polyfitd.refusal import Fault, Refusal, invalid
from polyfitd.schemas.evaluation import Evaluate, Invert
from polyfitd.schemas.fit import FitOptions

_STATISTICS = ("rmse", "r_squared", "residual_sd")
_ENDS = ("", "_low", "_high", "_standard_error")


class Texts(NamedTuple):
    """A column of text, whose row s is choices[picks[s]]."""

    choices: list[str | None]
    picks: Indices


def refuse_idle_options(options: FitOptions) -> None:
    """Those that ask for what a table of results has no column for."""
    names = [
        name
        for name in ("residuals", "bands", "diagnostics", "curve", "float32")
        if options.changed(name) and getattr(options, name)
    ]
    if options.evaluate:  # these shape the prediction band, and the table has the confidence band
        names += [f"evaluate.{name}" for name in options.evaluate.changed("replicates", "weights", "sigma")]
    for name in names:
        raise invalid(
            "/" + name.replace(".", "/"),
            f"`{name}` has no effect on a table of results (`format` csv, arrow or parquet). Remove one of them.",
        )


def refuse_unshown_options(options: FitOptions, reply_format: str) -> None:
    """Those that the CSV or the picture of one fit has no place for."""
    if options.float32 and reply_format != "json":
        raise invalid("/float32", f"`float32` has no effect with `format` {reply_format}. Remove it, or ask for json.")


def result_columns(fits: Fits) -> dict[str, NDArray[Any] | Texts]:
    """Every column but `id`, in order; the options alone decide which there are. NaN, NaT or a mask stands for none."""
    rows = _Rows(fits)
    if fits.options.evaluate:
        rows.add_values(fits.options.evaluate)
    if fits.options.invert:
        rows.add_solutions(fits.options.invert)
    if fits.options.calibration:
        rows.add_calibrations()
    if fits.options.extrema:
        rows.add_extrema()
    return rows.columns()


class _Rows:
    """Gathers the columns of the fits and of the answers to their questions, and each series' warnings or fault."""

    def __init__(self, fits: Fits) -> None:
        concerns = fits.description.figures["concerns"]  # first, since describing may fail a series
        self._fits, self._answers = fits, dict[str, NDArray[Any]]()
        self._warnings: list[tuple[str, Mask]] = [(str(c.name).lower(), concerns & c.value != 0) for c in Concern]
        self._faults = {s: fits.fault(s) for s in np.flatnonzero(fits.solution.system.states["status"]).tolist()}

    def add_values(self, question: Evaluate) -> None:
        fits, ends = self._fits, _ENDS if question.bands else _ENDS[:1]
        values = np.full((len(ends), len(fits), len(question.x)), np.nan)
        try:
            found = fits.polynomials.evaluate(question, fits.options.confidence, fits.deadline, "/evaluate")
        except Refusal as refusal:
            self._fail_all(refusal)
        else:
            values[0] = found.y
            if found.bands is not None:
                values[1:3], values[3] = found.bands[:2], found.standard_error
            self._warnings.append(("extrapolation", found.flags & flag.OUTSIDE != 0))
            if found.bands is not None:
                is_open = np.isnan(found.bands[:2]).any(axis=(0, 2)) & (found.flags & flag.UNBOUNDED != 0)
                self._warnings.append(("unbounded_interval", is_open))
            self._fail_if_refused(found.flags & (flag.OVERFLOW | flag.BAND_OVERFLOW) != 0, "evaluation")
        self._add_answers("value", values)

    def add_solutions(self, question: Invert) -> None:
        fits, polynomials, count = self._fits, self._fits.polynomials, len(question.y)
        origins = polynomials.axes.origins
        firsts = np.full((3, len(fits) * count), None, float if origins is None else origins.dtype)
        try:
            found = polynomials.invert(question, fits.options.confidence, fits.deadline, "/invert")
        except Refusal as refusal:
            self._fail_all(refusal)
        else:
            places = np.flatnonzero(np.diff(found.owners, prepend=-1))
            firsts[:, found.owners[places]] = found.x[places], found.low[places], found.high[places]
            if not polynomials.knows_noise(question):
                is_solved = np.bincount(found.owners // max(1, count), minlength=len(fits)) > 0
                self._warnings.append(
                    ("no_uncertainty", is_solved & ~np.isnan(fits.description.figures["error_scale"]))
                )
            varies = found.flags & flag.CONSTANT == 0
            self._warnings += [
                ("unbounded_interval", varies & (found.flags & flag.UNBOUNDED != 0)),
                ("no_uncertainty", found.flags & flag.NO_WEIGHT != 0),
                ("extrapolation", varies & (found.flags & flag.OUTSIDE != 0)),
                ("no_solution", found.flags & (flag.UNSOLVED | flag.CONSTANT) != 0),
            ]
            self._fail_if_refused(found.flags & (flag.OVERFLOW | flag.EMPTY_RANGE) != 0, "inversion")
        self._add_answers("x", firsts.reshape(3, len(fits), count))

    def add_calibrations(self) -> None:
        values = np.full((len(CALIBRATION_COLUMNS), len(self._fits)), np.nan)
        for series in range(len(self._fits)):
            if series not in self._faults:
                values[:, series] = calibration_figures(calibrate(self._fits, series))
        self._answers |= dict(zip(CALIBRATION_COLUMNS, values, strict=True))

    def add_extrema(self) -> None:
        """The highest maximum and the lowest minimum of each series."""
        found, count = self._fits.extrema, len(self._fits)
        for kind, is_kind, sign in ("maximum", found.is_maximum, -1), ("minimum", ~found.is_maximum, 1):
            ranked = np.lexsort((sign * found.y, found.owners))
            ranked = ranked[is_kind[ranked]]
            best = ranked[np.diff(found.owners[ranked], prepend=-1) > 0]
            for name, values in found.columns.items():
                self._answers[f"{kind}_{name}"] = column = np.full(count, None, values.dtype)
                column[found.owners[best]] = values[best]
        self._warnings.append(("unbounded_interval", np.bincount(found.owners, found.is_unbounded, count) > 0))
        self._fail_if_refused(np.bincount(found.owners, ~np.isfinite(found.y), count) > 0, "extrema")

    def columns(self) -> dict[str, NDArray[Any] | Texts]:
        fits, frames, figures = self._fits, self._fits.points.design.frames, self._fits.description.figures
        picks, distinct = np.zeros(len(fits), np.intp), dict[tuple[str | None, str | None], int]({(None, None): 0})
        for series, fault in self._faults.items():
            assert fault
            picks[series] = distinct.setdefault((fault.code, fault.detail), len(distinct))
        is_failed, origins = picks > 0, fits.points.axes.origins

        def unless_failed(values: NDArray[Any]) -> NDArray[Any]:
            if values.dtype.kind == "i":
                return np.ma.masked_array(values.astype(np.int64), is_failed)
            return np.where(is_failed, np.array(None, values.dtype), values)

        numbers = {"n": figures["n"], "order": frames["terms"] - 1}
        numbers["origin"] = frames["origin"] if origins is None else origins
        for prefix, matrix in ("c", fits.solution.powers), ("se", fits.description.errors[0]):
            for power in range(fits.options.highest_order + 1):
                numbers[f"{prefix}{power}"] = np.where(power < frames["terms"], matrix[:, power], np.nan)
        numbers |= {name: figures[name] for name in _STATISTICS}
        return {
            **{name: unless_failed(values) for name, values in numbers.items()},
            "warnings": self._warning_codes(is_failed),
            "error": Texts([code for code, _ in distinct], picks),
            "detail": Texts([detail for _, detail in distinct], picks),
            **{name: unless_failed(values) for name, values in self._answers.items()},
        }

    def _add_answers(self, name: str, answers: NDArray[Any]) -> None:
        """`answers` has a layer (S, k) for each of the first of `_ENDS`."""
        for k in range(answers.shape[2]):
            self._answers |= {f"{name}_{k + 1}{end}": each[:, k] for end, each in zip(_ENDS, answers, strict=False)}

    def _fail_if_refused(self, is_doubtful: Mask, answer: str) -> None:
        """Ask these series one by one, so that a refusal has the words that it has in JSON."""
        for series in np.flatnonzero(is_doubtful).tolist():
            if series not in self._faults:
                try:
                    getattr(Fit(self._fits, series), answer)
                except Refusal as refusal:
                    self._faults[series] = _series_fault(refusal)

    def _fail_all(self, refusal: Refusal) -> None:
        self._faults = dict.fromkeys(range(len(self._fits)), _series_fault(refusal)) | self._faults

    def _warning_codes(self, is_failed: Mask) -> Texts:
        """Each mixture of warnings that occurs is worded once."""
        bits = np.zeros(len(is_failed), np.intp)
        for bit, (_, is_warned) in enumerate(self._warnings):
            bits[is_warned] |= 1 << bit
        bits[is_failed] = 0
        mixtures = np.flatnonzero(np.bincount(bits))
        codes = [
            dict.fromkeys(code for bit, (code, _) in enumerate(self._warnings) if mixture >> bit & 1)
            for mixture in mixtures.tolist()
        ]
        return Texts([" ".join(each) or None for each in codes], mixtures.searchsorted(bits))


def _series_fault(refusal: Refusal) -> Fault:
    """Running out of time, or being turned away, ends the whole request."""
    if refusal.code not in ("invalid_request", "overflow"):
        raise refusal
    return refusal.fault
