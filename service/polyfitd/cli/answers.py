"""Fits as the bytes of the format that was asked for."""

from collections.abc import Iterable

from polyfitd.cli.parts import NO_LIMITS
from polyfitd.fitting.fit import Fit
from polyfitd.fitting.fits import Fits
from polyfitd.fitting.library import batch_results
from polyfitd.formats.csv_writer import fit_csv
from polyfitd.formats.json.writer import dumps
from polyfitd.formats.results import results_frame, write_results
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.replies import BatchReply

PICTURES, RESULT_TABLES = ("png", "svg"), ("parquet", "arrow")


def one_answer(fits: Fits, warnings: list[Notice], name: str) -> tuple[list[bytes], list[Notice]]:
    """The pieces of the file, and the warnings that its format has no place for."""
    reply = (fit := Fit(fits, 0)).reply()
    reply.warnings = [*fit.warnings, *warnings]
    if name == "json":
        return [dumps(reply), b"\n"], []
    if name in RESULT_TABLES:
        return write_results(results_frame([fits]), name), warnings
    if name == "csv":
        return fit_csv(fit, reply, NO_LIMITS.deadline), reply.warnings
    from polyfitd.formats.picture import fit_picture  # matplotlib is slow to load

    return fit_picture(fit, reply, name, NO_LIMITS.deadline), reply.warnings


def batch_answer(
    runs: Iterable[Fits], columns: dict[str, str | int], warnings: list[Notice], name: str
) -> tuple[list[bytes], list[Notice]]:
    if name != "json":
        return write_results(results_frame(runs), name), warnings
    results = [result for fits in runs for result in batch_results(fits, None, {})]
    return [dumps(BatchReply(results=results, columns=columns, warnings=warnings)), b"\n"], []
