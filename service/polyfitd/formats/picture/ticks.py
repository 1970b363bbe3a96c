"""Where an axis has its ticks, and what they say."""

# matplotlib.dates has no type annotations.
# mypy: allow-untyped-calls

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.ticker import LogLocator, MaxNLocator, ScalarFormatter

from polyfitd.fitting.axis import Axis
from polyfitd.numerics.arrays import Array

Range = tuple[float, float]
_CALENDAR = datetime(1, 1, 2), datetime(9999, 12, 29)


class Ticks(NamedTuple):
    places: Array
    labels: list[str]
    offset: str = ""  # what the labels share, such as a power of ten or the year


def number_ticks(limits: Range, most: int, whole: bool = False) -> Ticks:
    places = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(*limits))
    places = places[(limits[0] <= places) & (places <= limits[1])]
    formatter = ScalarFormatter()
    formatter.create_dummy_axis()
    assert formatter.axis is not None
    formatter.axis.set_view_interval(*limits)
    return Ticks(places, formatter.format_ticks(places.tolist()), formatter.get_offset())


def log_ticks(limits: Range, most: int) -> Ticks:
    """The limits and the places are logarithms to base 10."""
    decades = limits[1] - limits[0]
    subs = (1, 2, 5) if 3 * decades < most else (1, 3) if 2 * decades < most + 2 else (1,)
    locator = LogLocator(subs=subs, numticks=most + 2)
    values = np.asarray(locator.tick_values(10 ** limits[0], 10 ** limits[1]))
    values = values[(10 ** limits[0] <= values) & (values <= 10 ** limits[1])]
    return Ticks(np.log10(values), [f"{value:g}" for value in values])


def time_ticks(limits: Range, axis: Axis, most: int) -> Ticks:
    """The limits and the places are in the units of `axis`."""
    earliest, latest = (axis.number(time, "") for time in _CALENDAR)
    ends = axis.positions(np.clip(limits, earliest, latest))
    locator = AutoDateLocator(UTC, minticks=min(4, most // 2), maxticks=most + 1)
    days = np.asarray(locator.tick_values(*(end.replace(tzinfo=UTC) for end in ends.tolist())))
    places = np.array([axis.number(num2date(day, UTC).replace(tzinfo=None), "") for day in days])
    inside = (limits[0] <= places) & (places <= limits[1])
    if not inside.any():  # matplotlib's dates do not resolve single microseconds
        return Ticks(np.array([sum(limits) / 2]), [axis.text(sum(limits) / 2)])
    formatter = ConciseDateFormatter(locator, UTC)
    return Ticks(places[inside], formatter.format_ticks(days[inside].tolist()), formatter.get_offset())
