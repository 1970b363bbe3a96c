"""Cells that read as numbers, but are probably not measurements."""

import re

import numpy as np

from polyfitd.formats.table.columns import Table
from polyfitd.numerics.arrays import Array
from polyfitd.schemas.replies import Notice

_STAND_IN = re.compile(r"-?9{3,}(\.9+|\.0)|-99(\.9+|\.0)|99\.9+|-200\.0|-32768\.0|-?32767\.0|65535\.0")
_FEWEST_FOR_TOTALS = 4


def marker_warnings(table: Table, role: str, values: Array) -> list[Notice]:
    """A value such as -999, standing far from the rest."""
    notices = []
    for extreme in (np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)):
        if not _STAND_IN.fullmatch(repr(float(extreme))):
            continue
        rest, count = values[(values != extreme) & ~np.isnan(values)], int((values == extreme).sum())
        if len(rest) >= 2 and (np.abs(rest - extreme).min() > np.ptp(rest) or extreme < 0 <= rest.min()):
            message = (
                f"{table.where(role, int((values == extreme).argmax()))}: {extreme:g} ({count:,} in all) was fitted as "
                f"a number. If it means missing, add na_values={extreme:g}."
            )
            notices.append(Notice(code="suspected_missing_marker", message=message))
    return notices


def refuse_unlabelled_totals(table: Table, x: Array, y: Array) -> None:
    if len(x) < _FEWEST_FOR_TOTALS or x[-1] == 0 or y[-1] == 0:
        return
    is_sum = all(abs(np.nansum(values[:-1]) - values[-1]) <= 1e-9 * abs(values[-1]) for values in (x, y))
    # Even steps and proportional y, as in 0, 1, 2, 3, make such sums by chance.
    if is_sum and not np.isclose(x[-1] - x[-2], x[-2] - x[-3]) and not np.allclose(y * x[-1], x * y[-1], atol=0):
        raise table.refusal(
            "y",
            len(y) - 1,
            "x and y are the sums of the rows above. Delete this row of totals; if it is a point, move it up.",
        )
