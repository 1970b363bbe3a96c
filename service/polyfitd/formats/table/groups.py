"""Sort a table's rows into series, by the column that names them."""

import secrets
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import Table, first_row
from polyfitd.numerics.arrays import Indices
from polyfitd.numerics.kernels.groups import group_by_hash

_Item = TypeVar("_Item", bound=np.generic)
_GROUPS_AT_FIRST = 2**16 - 1  # a hash table for this many stays in the processor's cache


class Groups(NamedTuple):
    """Series s, in order of first appearance, is places offsets[s] to offsets[s + 1] of the dataset."""

    offsets: Indices
    rows: NDArray[np.uint32] | None = None  # the table's row for each place, unless they are the same

    def row(self, place: int) -> int:
        return place if self.rows is None else int(self.rows[place])

    def arrange(self, column: NDArray[_Item]) -> NDArray[_Item]:
        return column if self.rows is None else column.take(self.rows, mode="clip")

    def series_of(self, places: Indices) -> Indices:
        return self.offsets.searchsorted(places, "right") - 1


def find_groups(table: Table, limits: ReadLimits) -> tuple[Groups, pl.Series]:
    """The groups, and their names. Spaces around a name do not count, nor does its Unicode form."""
    cells = table.cells["group"]
    groups = _equal_cells(cells.to_physical(), limits.max_series)
    if groups is None or (names := _names(cells, groups)).str.normalize("NFC").n_unique() < len(names):
        keys = cells.cast(pl.String).str.strip_chars().str.normalize("NFC").fill_null("")
        if (groups := _equal_cells(keys, limits.max_series)) is None:
            for top in 4 * limits.max_series, len(cells):  # counting millions of names takes much memory
                limits.check_series(keys.head(top).n_unique())
        assert groups is not None
        names = _names(cells, groups)
    if (series := first_row(names.eq(""))) is not None:
        raise table.refusal(
            "group", groups.row(groups.offsets[series]), "the row has no group. Fill it in on every row."
        )
    return groups, names


def _names(cells: pl.Series, groups: Groups) -> pl.Series:
    starts = groups.offsets[:-1]
    return (
        cells.gather(starts if groups.rows is None else groups.rows[starts])
        .cast(pl.String)
        .str.strip_chars()
        .fill_null("")
    )


def _equal_cells(cells: pl.Series, most: int) -> Groups | None:
    """None if there are more than `most` groups."""
    if cells.is_empty():
        return Groups(np.zeros(1, np.intp))
    changes = cells[1:].ne_missing(cells[:-1])
    if changes.sum() < most:
        starts = pl.concat([pl.Series(cells.name, [0], pl.get_index_type()), changes.arg_true() + 1])
        # Whether each group's rows come together. The first few runs mostly show it if they do not.
        if all(cells.gather(starts[:top]).n_unique() == top for top in (len(starts) // 32, len(starts))):
            return Groups(np.append(starts.to_numpy().astype(np.intp), len(cells)))
    most = min(most, len(cells))
    room = min(most, _GROUPS_AT_FIRST)
    while True:  # a new seed parts two names whose hashes happen to be equal
        hashes = cells.hash(secrets.randbits(63)).to_numpy().view(np.int64)
        slots, offsets = np.zeros(4 << room.bit_length(), np.uint32), np.zeros(room + 2, np.intp)
        owners, rows = np.empty(len(cells), np.uint32), np.empty(len(cells), np.uint32)
        count = group_by_hash(hashes, slots, np.empty(room, np.int64), offsets, owners, rows)
        if count > most:
            return None
        if count > room:
            room = most
        elif cells.gather(rows[offsets[:count]]).gather(pl.Series(owners)).equals(cells):
            return Groups(offsets[: count + 1], rows)
