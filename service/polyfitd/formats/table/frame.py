"""Columns that already have names and types, as a Table: a polars frame, or a container that decodes on demand."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import orjson
import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import Table, check_columns, choose_columns, column_labels, unreadable
from polyfitd.refusal import excerpt
from polyfitd.schemas.table import TableOptions

DECODING_ERRORS = (ValueError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)

# A column's name, and its type: as a word, if it is one that is never decoded.
Field = tuple[str, pl.DataType | str]


def frame_table(frame: pl.DataFrame, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    def load(columns: list[int]) -> list[pl.Series]:
        return [frame.to_series(column) for column in columns]

    return typed_table(list(frame.schema.items()), load, None, options, is_batch, limits)


def typed_table(
    fields: Sequence[Field],
    load: Callable[[list[int]], list[pl.Series]],
    pandas_metadata: bytes | None,
    options: TableOptions,
    is_batch: bool,
    limits: ReadLimits,
) -> Table:
    """`load` is asked once, for the chosen columns alone, so that no other can fail the request."""
    check_columns(len(fields))
    names = [name.strip() for name, _ in fields]
    candidates = _in_pandas_order(names, pandas_metadata, options, is_batch)
    if options.y == "*":
        candidates = [column for column in candidates if _is_read(fields[column][1])]
    chosen = choose_columns(names, candidates, options, is_batch)
    used = sorted(set(chosen.values()))
    for column in used:
        if not _is_read(kind := fields[column][1]):
            raise unreadable(
                f"Column {excerpt(names[column])} is of the type {kind if isinstance(kind, str) else kind.base_type()}"
                ", which is not read. Cast it, or choose another column."
            )
    loaded = {column: cells[: options.max_rows] for column, cells in zip(used, load(used), strict=True)}
    limits.check_points(len(loaded[used[0]]))
    limits.check_decoded("The decoded text", sum(map(_text_bytes, loaded.values())))
    x = chosen.get("x") if options.x is None else None
    if x is not None and _is_unnamed_index(names[x]) and loaded[x].dtype.is_integer():
        raise unreadable(
            f"pandas' index has no name, and may count the rows. If it is x, say so with x={chosen['x'] + 1}."
        )
    cells = {role: loaded[column] for role, column in chosen.items()}
    return Table(cells, column_labels(names, chosen), lambda row: f"Row {row + 1}")


def _is_read(kind: pl.DataType | str) -> bool:
    return not (isinstance(kind, str) or kind.is_nested() or kind in (pl.Binary, pl.Object))


def _text_bytes(cells: pl.Series) -> int:
    """Cells may share one long string, until the first step that copies them."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return 0
    return int((cells.str if cells.dtype == pl.String else cells.cat).len_bytes().cast(pl.Int64).sum())


def _is_unnamed_index(name: str) -> bool:
    return name.startswith("__index_level_")


def _in_pandas_order(names: list[str], metadata: bytes | None, options: TableOptions, is_batch: bool) -> list[int]:
    """The columns to choose from. pandas writes its index last, though it is x; one with no name is a last resort."""
    index = []
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        index = list(orjson.loads(metadata or b"")["index_columns"])[: len(names)]
    columns = [c for c, name in enumerate(names) if not _is_unnamed_index(name)]
    if len(columns) < 2 + is_batch + bool(options.weights or options.sigma) + bool(options.x_sigma):
        columns = list(range(len(names)))
    return sorted(columns, key=lambda c: not (names[c] in index or _is_unnamed_index(names[c])))
