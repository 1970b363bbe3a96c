"""`polyfitd fit`: fit local files, from summaries of their parts where they are large, and otherwise whole."""

import os
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from polyfitd.cli import engines
from polyfitd.cli.answers import PICTURES, RESULT_TABLES, batch_answer, one_answer
from polyfitd.cli.cutting import cut, whole
from polyfitd.cli.files import File, open_files, open_output
from polyfitd.cli.flags import Flags, in_flags, read_flags
from polyfitd.cli.parts import NO_LIMITS, NeedsWhole, Part
from polyfitd.cli.tallies import Job
from polyfitd.cli.whole import free_memory, read_in_turn, read_whole, require_memory
from polyfitd.fitting.dataset import Dataset
from polyfitd.fitting.fits import Fits
from polyfitd.fitting.results import refuse_idle_options, refuse_unshown_options
from polyfitd.formats.query import read_query
from polyfitd.formats.results import fits_of_all
from polyfitd.formats.table.columns import SEVERAL_Y
from polyfitd.numerics.arrays import ExtremeValues
from polyfitd.refusal import Refusal
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.fit import BatchRequest, FitOptions, FitRequest, beside_points, needs_points

SMALL_MEMORY = 2**27  # a job that takes no more is fitted whole, which gives every statistic
_MOST_SERIES_IN_A_RUN = 4096


def main(arguments: list[str]) -> None:
    try:
        flags = read_flags(arguments)
        if flags.scheduler:
            engines.require_dask()
        job = _job(flags, "group" in dict(flags.query))
        with open_output(flags.output) as output, TemporaryDirectory(prefix="polyfitd-") as scratch, ExtremeValues():
            files = open_files(flags.files, flags.output, Path(scratch))
            try:
                pieces, warnings = _run(files, job, flags)
            except Refusal as refusal:
                if SEVERAL_Y not in refusal.detail:  # only the header shows whether a,b is one column or two
                    raise
                pieces, warnings = _run(files, _job(flags, True), flags)
            output.writelines(pieces)
        for warning in warnings:
            print(f"polyfitd: Warning: {warning.message}", file=sys.stderr)
    except Refusal as refusal:
        sys.exit(f"polyfitd: {in_flags(refusal.detail)}")
    except BrokenPipeError:  # as when `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        sys.exit(f"polyfitd: {error.filename}: {error.strerror}." if error.filename else f"polyfitd: {error}")
    except MemoryError:
        sys.exit("polyfitd: There is not enough memory. Fit fewer points with --max-rows, or use a larger machine.")


def _job(flags: Flags, is_batch: bool) -> Job:
    table, given = read_query(flags.query)
    if is_batch and flags.format in PICTURES:
        raise Refusal("invalid_request", "A picture shows one fit, not a batch. Ask for json, csv, parquet or arrow.")
    if not is_batch and flags.format in ("json", *RESULT_TABLES):
        given.setdefault("residuals", False)
    options = beside_points(BatchRequest if is_batch else FitRequest, given)
    assert isinstance(options, FitOptions)
    if flags.format in RESULT_TABLES or (is_batch and flags.format == "csv"):
        refuse_idle_options(options)
    else:
        refuse_unshown_options(options, flags.format)
    return Job(table, options, is_batch)


def _run(files: list[File], job: Job, flags: Flags) -> tuple[list[bytes], list[Notice]]:
    parts = [part for file in files for part in cut(file, job.table, job.is_batch)]
    if is_cut_short := job.table.max_rows is not None:
        parts = [part for part, _ in read_in_turn(parts, job)]
    memory = sum(part.memory for part in parts)
    if not (reason := _why_whole(job, flags.format)) and (memory > SMALL_MEMORY or flags.scheduler):
        try:
            return _from_summaries(parts, job, flags, memory)
        except NeedsWhole as need:
            reason = str(need)
    require_memory(memory, reason or "they are few")
    if flags.scheduler:
        print(f"polyfitd: Fitting here and not on Dask, since {reason}.", file=sys.stderr)
    dataset = read_whole(parts if is_cut_short and memory > SMALL_MEMORY else [whole(file) for file in files], job)
    if not job.is_batch:
        return one_answer(Fits(dataset, job.options, NO_LIMITS.deadline), list(dataset.warnings), flags.format)
    return batch_answer(_fit_runs(dataset, job), dict(dataset.columns or {}), list(dataset.warnings), flags.format)


def _why_whole(job: Job, name: str) -> str | None:
    if name in PICTURES:
        return "a picture shows them"
    if job.options.residuals:
        return "each has a residual, unless --residuals is false"
    option = needs_points(job.options)
    return option and f"summaries cannot serve this `{option}`"


def _from_summaries(parts: list[Part], job: Job, flags: Flags, memory: int) -> tuple[list[bytes], list[Notice]]:
    largest = max(parts, key=lambda part: part.memory)
    require_memory(largest.memory, f"{largest.file.name} cannot be cut into small parts")
    if "x_sigma" in (roles := list(parts[0].read(job.table, job.is_batch).cells)):
        raise NeedsWhole("summaries cannot serve `x_sigma`")
    if len(parts) > 1 and "x" not in roles:
        if "group" in roles:
            raise NeedsWhole("x counts the rows of each group")
        parts = [part for part, _ in read_in_turn(parts, job)]  # to learn where each part's count starts
    tally = engines.on_dask(parts, job, flags.scheduler) if flags.scheduler else engines.on_threads(parts, job)
    if tally is None:
        raise NeedsWhole("no part has rows")
    ids = tally.names.to_list() if job.is_batch else ()
    runs = list(tally.summaries.fits(job.options, NO_LIMITS.deadline, ids, tally.columns))
    if any(map(_lacks_digits, runs)) and not (job.is_batch and memory > free_memory()):
        raise NeedsWhole("summaries cannot give a fit of this order to 8 digits")
    if job.is_batch:
        return batch_answer(runs, tally.columns, tally.warnings, flags.format)
    return one_answer(runs[0], tally.warnings, flags.format)


def _lacks_digits(fits: Fits) -> bool:
    failed = np.flatnonzero(fits.solution.system.states["status"]).tolist()
    return any(fault.code == "ill_conditioned" for fault in map(fits.fault, failed) if fault)


def _fit_runs(dataset: Dataset, job: Job) -> Iterator[Fits]:
    def fit_from(first: int) -> list[Fits]:
        with ExtremeValues():
            run = dataset.part(first, min(count, first + length))
            return list(fits_of_all([run], job.options, NO_LIMITS.deadline))

    count = len(dataset.offsets) - 1
    length = min(count // (8 * engines.CORES) + 1, _MOST_SERIES_IN_A_RUN)
    firsts = range(0, count or 1, length)
    return chain.from_iterable(engines.with_progress(engines.on_every_core(fit_from, firsts), len(firsts), "Fitting"))
