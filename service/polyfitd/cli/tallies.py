"""What a worker makes of a part, and how those merge."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polyfitd.cli.parts import NO_LIMITS, NeedsWhole, Part
from polyfitd.fitting.summaries import Summaries
from polyfitd.formats.table.dataset import to_dataset
from polyfitd.formats.table.times import UNIX_TICKS
from polyfitd.numerics.arrays import ExtremeValues
from polyfitd.refusal import Refusal, excerpt
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.fit import FitOptions
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.times import strptime

# Refusals that the rows of other parts may settle.
_DOUBT = re.compile(r"no row settles it|Name the decimal mark|No column of numbers is left|markers=keep")


@dataclass(frozen=True)
class Job:
    table: TableOptions
    options: FitOptions
    is_batch: bool


@dataclass
class Tally:
    """The summaries of some parts. `readings` holds each choice that their readers made, and in which file."""

    summaries: Summaries
    names: pl.Series  # one fit has one empty name
    readings: dict[str, tuple[str, str]]
    columns: dict[str, str | int]
    warnings: list[Notice]


def summarise(part: Part, job: Job) -> Tally | None:
    """None for a part with no rows."""
    with ExtremeValues():
        table = part.read(job.table, job.is_batch)
        if next(iter(table.cells.values())).is_empty():
            return None
        counts_rows = "x" not in table.cells
        try:
            dataset = to_dataset(table, job.table, NO_LIMITS)
        except Refusal as refusal:
            detail = part.advice(refusal.detail)
            if _DOUBT.search(detail):
                raise NeedsWhole(f"one part alone is in doubt ({detail})") from None
            raise Refusal(refusal.code, detail) from None
        for fault in dataset.faults.values():
            if _DOUBT.search(fault.detail):
                raise NeedsWhole(f"one part alone is in doubt ({fault.detail})")
        spelling = job.table.time_format or table.readings.get("time format", "")
        if spelling == "clock" or re.search("%[yx]", spelling) or (job.table.time_format and _repeats(spelling)):
            raise NeedsWhole("times without a year of four digits are placed by the rows around them")
        if counts_rows:
            dataset.x = dataset.x + part.rows_above
        dataset.faults = {s: fault._replace(detail=part.advice(fault.detail)) for s, fault in dataset.faults.items()}
        summaries = Summaries.of(dataset, job.options, NO_LIMITS.deadline)
    if not job.is_batch and summaries.faults:
        raise Refusal(*summaries.faults[0])
    columns = dict(dataset.columns or {})
    readings = table.readings | {"choice of columns": ", ".join(f"{role}: {name}" for role, name in columns.items())}
    readings["kind of x"] = "times" if dataset.x.dtype.kind == "M" else "numbers"
    readings = {f"unit of {key}": "" for key in table.cells} | readings
    return Tally(
        summaries,
        pl.Series(dataset.ids[:] if job.is_batch else [""], dtype=pl.String),
        {what: (choice, part.file.name) for what, choice in readings.items()},
        columns,
        list(dataset.warnings),
    )


def _repeats(date_format: str) -> bool:
    return date_format not in UNIX_TICKS and bool(strptime.period(date_format))


def merge(*given: Tally | None) -> Tally | None:
    """Series stay in the order of their first rows, if the tallies are in the order of theirs."""
    if len(tallies := [each for each in given if each]) < 2:
        return tallies[0] if tallies else None
    readings: dict[str, tuple[str, str]] = {}
    warnings: list[Notice] = []
    for tally in tallies:
        warnings += [each for each in tally.warnings if each not in warnings]
        for what, (choice, file) in tally.readings.items():
            if (first := readings.setdefault(what, (choice, file)))[0] != choice:
                raise NeedsWhole(
                    f"the {what} is {excerpt(first[0])} in a part of {first[1]}, and {excerpt(choice)} in one of {file}"
                )
    names = pl.concat([tally.names for tally in tallies])
    keys = names.str.normalize("NFC")
    is_first = keys.is_first_distinct()
    count = int(is_first.sum())
    owners = keys.replace_strict(keys.filter(is_first), pl.int_range(count, eager=True)).to_numpy().astype(np.intp)
    ends = np.cumsum([len(tally.names) for tally in tallies])
    with ExtremeValues():
        summaries = Summaries.merged([tally.summaries for tally in tallies], np.split(owners, ends[:-1]), count)
    return replace(tallies[0], summaries=summaries, names=names.filter(is_first), readings=readings, warnings=warnings)
