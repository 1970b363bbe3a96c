"""All the rows of some parts in memory at once."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import polars as pl
import psutil

from polyfitd.cli.engines import with_progress
from polyfitd.cli.parts import NO_LIMITS, Part
from polyfitd.cli.tallies import Job
from polyfitd.fitting.dataset import Dataset
from polyfitd.formats.table.column_types import readable
from polyfitd.formats.table.columns import Table, unreadable
from polyfitd.formats.table.dataset import to_dataset
from polyfitd.refusal import Refusal


def free_memory() -> int:
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))  # a container's own limit
    return free


def require_memory(needed: int, reason: str) -> None:
    if needed > (free := free_memory()):
        raise Refusal(
            "too_large",
            f"All the points must be in memory, since {reason}. That takes about {needed / 2**30:,.1f} GiB, and "
            f"{free / 2**30:,.1f} GiB is free. Change that, fit fewer with --max-rows, or use a larger machine.",
        )


def read_in_turn(parts: list[Part], job: Job) -> Iterator[tuple[Part, Table]]:
    """Each part, told its place among all the rows, with its table; up to `max_rows` in all."""
    rows, most = 0, job.table.max_rows
    for part in with_progress(parts, len(parts), "Reading"):
        part = replace(part, rows_above=rows, max_rows=most and most - rows)
        table = part.read(job.table, job.is_batch)
        rows += _height(table)
        yield part, table
        if rows == most:
            return


def read_whole(parts: list[Part], job: Job) -> Dataset:
    tables = [table for _, table in read_in_turn(parts, job)]
    for part, table in zip(parts, tables, strict=False):
        if table.labels != tables[0].labels:
            raise unreadable(
                f"{part.file.name} has the columns {table.labels}, and {parts[0].file.name} has {tables[0].labels}. "
                "Give every file the same header, and choose the columns by name."
            )
    return to_dataset(tables[0] if len(tables) == 1 else _joined(tables, job), job.table, NO_LIMITS)


def _height(table: Table) -> int:
    return len(next(iter(table.cells.values())))


def _joined(tables: list[Table], job: Job) -> Table:
    starts, places = [0, *accumulate(map(_height, tables))], [table.place for table in tables]

    def place(row: int) -> str:
        index = min(bisect_right(starts, row), len(places)) - 1
        return places[index](row - starts[index])

    warnings = {each.message: each for table in tables for each in table.warnings}
    cells = {role: _column(tables, role, job) for role in tables[0].cells}
    return replace(tables[0], cells=cells, place=place, warnings=list(warnings.values()))


def _column(tables: list[Table], role: str, job: Job) -> pl.Series:
    """Where the files differ in its type, it becomes numbers if all can, and otherwise text."""
    pieces = [table.cells[role] for table in tables]
    if len({piece.dtype for piece in pieces}) > 1:
        pieces = [readable(table.cells[role], role, table, job.table) for table in tables]
    if len(kinds := {piece.dtype for piece in pieces if piece.dtype != pl.Null}) > 1:
        is_numeric = role != "group" and all(kind.is_numeric() for kind in kinds)
        pieces = [piece.cast(pl.Float64) if is_numeric else _as_text(piece, job) for piece in pieces]
    return pl.concat([piece.cast(kinds.copy().pop()) if len(kinds) == 1 else piece for piece in pieces], rechunk=True)


def _as_text(cells: pl.Series, job: Job) -> pl.Series:
    text = cells.cast(pl.String)
    if not cells.dtype.is_float():
        return text
    return text.str.strip_suffix(".0").str.replace(".", job.table.decimal or ".", literal=True)
