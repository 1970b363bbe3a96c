"""Gather the rows that have the same hash, in two passes and with no comparison sort."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from polyfitd.numerics.kernels.compiler import Integers, OutIntegers, array_of, kernel

OutRows = Annotated[NDArray[np.uint32], array_of(np.uint32, is_written=True)]


@kernel
def group_by_hash(
    hashes: Integers, slots: OutRows, keys: OutIntegers, offsets: OutIntegers, groups: OutRows, rows: OutRows
) -> int:
    """The number of groups, or len(keys) + 1 if there are more than `keys` has room for.

    Groups count from 0 as they first appear. `groups` (n,) gets each row's, and group g's rows are then
    rows[offsets[g] : offsets[g + 1]], ascending. `offsets` (len(keys) + 2,) starts as zeros, and so does `slots`, the
    hash table, whose length is a power of two above len(keys).
    """
    count, mask = 0, len(slots) - 1
    for row in range(len(hashes)):
        slot = hashes[row] & mask
        while slots[slot] and keys[slots[slot] - 1] != hashes[row]:
            slot = (slot + 1) & mask
        if not slots[slot]:
            if count == len(keys):
                return count + 1
            keys[count] = hashes[row]
            count += 1
            slots[slot] = count
        groups[row] = slots[slot] - 1
        offsets[slots[slot] + 1] += 1
    for group in range(count):
        offsets[group + 2] += offsets[group + 1]
    for row in range(len(hashes)):  # offsets[g + 1] moves from the start of group g to its end
        rows[offsets[groups[row] + 1]] = row
        offsets[groups[row] + 1] += 1
    return count
