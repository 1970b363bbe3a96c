"""Cut a file into parts, where its format allows."""

import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from polyfitd.cli.files import File
from polyfitd.cli.parts import NO_LIMITS, Lines, ParquetRows, Part, Ranges
from polyfitd.formats.table.arrow_messages import DICTIONARY_BATCH, file_messages, stream_messages
from polyfitd.formats.table.parquet_bounds import Footer
from polyfitd.formats.table.records import is_one_list
from polyfitd.refusal import Refusal
from polyfitd.schemas.table import TableOptions

PART_ROWS, PART_BYTES = 2**20, 2**23
_HEAD_LINES, _HEAD_BYTES = 2001, 2**20  # more than a layout is found from
_MOST_LINES_IN_A_CELL = 1000
_MOST_PARTS_OF_A_GROUP = 8  # each reads all the bytes of its row group, though it decodes only its own rows
_MEMORY_PER_ROW, _MEMORY_PER_BYTE, _WORKBOOK_PACKING = 100, 8, 8


def whole(file: File) -> Part:
    return Part(file=file, memory=file.size * _MEMORY_PER_BYTE * (_WORKBOOK_PACKING if file.kind == "workbook" else 1))


def cut(file: File, options: TableOptions, is_batch: bool) -> list[Part]:
    """A file that cannot be cut is one part. So is a damaged one, whose reader will say what is wrong."""
    parts: list[Part] = []
    if file.kind in ("text", "records"):
        if file.size > PART_BYTES and not options.transpose:
            parts = list(_lines(file, options, is_batch))
    elif file.kind != "workbook" and not options.changed("sheet", "delimiter", "skip_rows", "transpose", "header"):
        with suppress(ValueError, LookupError, TypeError, AttributeError, OSError, StopIteration, struct.error):
            parts = _row_groups(file) if file.kind == "parquet" else _record_batches(file)
    return parts or [whole(file)]


def _row_groups(file: File) -> list[Part]:
    with file.path.open("rb") as source:
        source.seek(-8, os.SEEK_END)
        source.seek(-8 - int.from_bytes(source.read(4), "little"), os.SEEK_END)
        footer = Footer(b"PAR1" + source.read(), NO_LIMITS)
    cuts, end = [0], 0
    for count in footer.group_rows:
        if end + count - cuts[-1] > PART_ROWS and end > cuts[-1]:
            cuts.append(end)
        step = max(PART_ROWS, count // _MOST_PARTS_OF_A_GROUP)
        cuts += range(end + step, end + count - step // 2, step)
        end += count
    metadata = footer.metadata(b"pandas")
    return [
        ParquetRows(file=file, memory=count * _MEMORY_PER_ROW, shift=start, count=count, pandas_metadata=metadata)
        for start, count in zip(cuts, np.diff([*cuts, end]).tolist(), strict=True)
    ]


def _record_batches(file: File) -> list[Part]:
    """Each part is a stream: the schema, the dictionaries in force, and a run of batches."""
    with file.path.open("rb") as source:
        body = memoryview(mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ))
    messages = (file_messages if file.kind == "arrow_file" else stream_messages)(body)
    schema, stream = bytes(next(messages).head), file._replace(kind="arrow")
    dictionaries: dict[int, list[tuple[int, int]]] = {}
    parts: list[Part] = []
    ranges: list[tuple[int, int]] = []
    rows = size = rows_above = 0

    def part() -> Part:
        memory = rows * _MEMORY_PER_ROW + 2 * size
        return Ranges(file=stream, memory=memory, shift=rows_above, prefix=schema, ranges=tuple(ranges))

    for message in messages:
        if rows >= PART_ROWS or (rows and size >= 2 * PART_BYTES):
            parts.append(part())
            ranges = [each for pieces in dictionaries.values() for each in pieces]
            rows, size, rows_above = 0, 0, rows_above + rows
        start = _address(message.head) - _address(body)
        ranges.append((start, start + len(message.head) + len(message.data)))
        if message.kind == DICTIONARY_BATCH:
            number, is_delta = message.header.scalar(0, "<q"), message.header.scalar(2, "<B")
            dictionaries[number] = [*(dictionaries[number] if is_delta else ()), ranges[-1]]
        else:
            rows, size = rows + message.header.scalar(0, "<q"), size + len(message.data)
    return [*parts, part()] if rows else parts


def _address(view: memoryview) -> int:
    return int(np.frombuffer(view, np.uint8).ctypes.data)


def _lines(file: File, options: TableOptions, is_batch: bool) -> Iterator[Part]:
    with file.path.open("rb") as source:
        top = source.read(_HEAD_BYTES)
        if b"\0" in top or (file.kind == "records" and is_one_list(top)):  # UTF-16 has NUL bytes
            return
        lines = top.split(b"\n", _HEAD_LINES + (options.skip_rows or 0))[:-1]
        head = b"".join(line + b"\n" for line in lines)
        head = head[: _end_of_rows(head)]
        if not head or not (borrowed := _borrowed_rows(file, head, options, is_batch)):
            return
        (head_rows, last_row), start, shift = borrowed, len(head), 0
        if head_rows == options.max_rows:
            yield Ranges(file=file, memory=len(head) * _MEMORY_PER_BYTE, ranges=((0, len(head)),))
            return
        while start < file.size:
            source.seek(start)
            block = source.read(PART_BYTES) + source.readline()
            is_last = start + len(block) >= file.size
            length = len(block) if is_last else _end_of_rows(block)
            yield Lines(
                file=file,
                memory=length * _MEMORY_PER_BYTE,
                shift=shift,
                ranges=((0, len(head)), (start, start + length), *[last_row] * (not is_last)),
                borrowed_above=head_rows if shift else 0,  # they are the first part's own
                borrowed_below=int(not is_last),
            )
            start, shift = start + length, shift + block.count(b"\n", 0, length)


def _end_of_rows(lines: bytes) -> int:
    """The last line end that is not inside quotes. A quote that stays open for very long is a stray one."""
    end, quotes = len(lines), lines.count(b'"') if b'"' in lines else 0
    for _ in range(_MOST_LINES_IN_A_CELL):
        if quotes % 2 == 0:
            break
        above = lines.rfind(b"\n", 0, end - 1) + 1
        end, quotes = above, quotes - lines.count(b'"', above, end)
    return end if end and quotes % 2 == 0 else len(lines)


def _borrowed_rows(
    file: File, head: bytes, options: TableOptions, is_batch: bool
) -> tuple[int, tuple[int, int]] | None:
    """The number of rows in the head, and the bytes of one that can follow any other, if there is one."""
    part = Ranges(file=file, memory=0, ranges=(), prefix=head, max_rows=options.max_rows)

    def count(part: Part) -> int:
        return len(next(iter(part.read(options, is_batch).cells.values())))

    rows, end = count(part), len(head)
    if rows == options.max_rows:
        return rows, (end, end)
    for _ in range(10):  # the last lines may be empty, comments, or the end of a cell
        start = head.rfind(b"\n", 0, end - 1) + 1
        with suppress(Refusal):
            if head.count(b'"', start, end) % 2 == 0 and count(replace(part, prefix=head + head[start:end])) > rows:
                return rows, (start, end)
        end = start
    return None
