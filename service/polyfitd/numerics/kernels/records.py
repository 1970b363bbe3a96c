"""What the kernels know of each series, as arrays with one record per series.

Shapes are written with S for the number of series, N for their points in all, and T for the most terms of any.
"""

from collections import namedtuple
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import array_of

Record = Any
Records = NDArray[Any]


class Status(IntEnum):
    """Why a series has no fit. fitting/messages.py words each."""

    OK = 0
    NO_POINTS = 1
    X_RANGE_OVERFLOWS = 2
    TOO_FEW_X = 3
    TOO_FEW_X_FOR_CONSTRAINTS = 4
    ILL_CONDITIONED = 5
    COEFFICIENT_OVERFLOWS = 6
    RSS_OVERFLOWS = 7
    INTERVAL_OVERFLOWS = 8
    STEP_OVERFLOWS = 9
    CONSTRAINTS_CONFLICT = 10
    CONSTRAINTS_TOO_FAR = 11
    CONSTRAINTS_TOO_LARGE = 12
    THROUGH_MISSED = 13
    TOO_FEW_TO_CHOOSE = 14
    NO_ORDER_LEAVES_DOF = 15
    NO_MONOTONIC_FIT = 16
    MONOTONIC_ILL_CONDITIONED = 17
    TOO_MANY_OUTLIERS = 18
    FOLLOWS_FILL_VALUE = 19
    OPTIMUM_NOT_REACHED = 20
    DESCENT_NOT_CONVERGED = 21
    DESCENT_DIVERGED = 22
    DESCENT_OVERFLOWS = 23
    SUMMARY_TOO_COARSE = 24
    SUMMARY_TOO_SMALL = 25


def record_type(**fields: str) -> np.dtype[Any]:
    """Each keyword is a kind of number, and lists the fields of that kind."""
    return np.dtype([(name, kind) for kind, names in fields.items() for name in names.split()], align=True)


def reader(dtype: np.dtype[Any]) -> Callable[[tuple[Any, ...]], Record]:
    """Names the values of `records.item(s)`, which Python reads many times faster than a numpy record."""
    make_tuple: Any = namedtuple
    return partial(tuple.__new__, make_tuple("Record", dtype.names))


# Where a series lies and how it is scaled. The caller's y is y * y_scale + y_centre, and the caller's weights are
# weights * root_weight_scale². No digit is lost to any of these. t runs from -1 at `low` to 1 at `high`, which are the
# extremes of x unless those are equal. `origin` is that of the reported powers. `height` is the range of y, and
# `y_size` the largest abs(y) before centring, both in scaled units. A summary that stands alone has a `count` but no
# points, so `start` equals `stop`; it keeps the sum of the logarithms of its weights.
FRAME = record_type(
    int64="start stop count terms status",
    float64="x_low x_high low high origin y_low y_high y_centre y_scale y_size height root_weight_scale least_weight"
    " log_weights",
)


# What a series needs next on its way to a least-squares fit.
DONE, REPORT, REFINE, REFLECT, INTERPOLATE = range(5)

# How far the solving of a series has come. `error` bounds the root of the weighted sum of the squared errors of the
# fitted values. `is_least_squares` marks the plain optimum, for which the textbook statistics hold. A robust solver
# sets `robust_scale`, and `error_scale` to take its place in the standard errors; NaN where they do not apply.
STATE = record_type(
    int64="status needs free iterations",
    float64="condition error last_change weighted_squares largest_residual robust_scale error_scale",
    bool="is_refined is_converged is_least_squares has_underflow",
)

Frames = Annotated[Records, array_of(FRAME)]
OutFrames = Annotated[Records, array_of(FRAME, is_written=True)]
States = Annotated[Records, array_of(STATE)]
OutStates = Annotated[Records, array_of(STATE, is_written=True)]
Columns = Annotated[Array, array_of(float, 4)]  # (S, columns, 2, length): a matrix of pairs for each series
