"""How loops are compiled.

A `kernel` is called from Python. It has the one signature that its annotations give, so no argument can start the
compiler again: arrays must be contiguous. A `routine` is called only from compiled code, and cannot allocate.
"""

import importlib
import inspect
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import types

from polyfitd.lazy import lazy
from polyfitd.numerics.arrays import Array, Indices, Mask
from polyfitd.numerics.kernels.cache import KernelCache, is_cached, one_process_at_a_time

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_FOLDER = Path(__file__).parent
_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def array_of(dtype: Any, dimensions: int = 1, *, is_written: bool = False) -> object:
    """The numba type to put in an `Annotated` array."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=not is_written)


Vector = Annotated[Array, array_of(float)]
Matrix = Annotated[Array, array_of(float, 2)]
Cube = Annotated[Array, array_of(float, 3)]
Integers = Annotated[Indices, array_of(np.int64)]
Flags = Annotated[Mask, array_of(bool)]
OutVector = Annotated[Array, array_of(float, is_written=True)]
OutMatrix = Annotated[Array, array_of(float, 2, is_written=True)]
OutCube = Annotated[Array, array_of(float, 3, is_written=True)]
OutIntegers = Annotated[Indices, array_of(np.int64, is_written=True)]
OutFlags = Annotated[Mask, array_of(bool, is_written=True)]


def routine(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Without numba's runtime there is no reference counting, which would cost more than a short series does."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}
    return cast(Callable[_Arguments, _Result], numba.njit(**options)(function))


class kernel(Generic[_Arguments, _Result]):
    """Compiled, or loaded from the cache, on first use or by `load_kernels`."""

    def __init__(self, function: Callable[_Arguments, _Result]) -> None:
        self._function, self.__doc__ = function, function.__doc__

    def __call__(self, *arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        return self.compiled(*arguments, **keywords)

    @lazy
    def compiled(self) -> Callable[_Arguments, _Result]:
        kinds = [each.annotation for each in inspect.signature(self._function).parameters.values()]
        dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(self._function)
        dispatcher._cache = KernelCache(self._function)
        dispatcher.compile(tuple(_SCALARS.get(kind) or kind.__metadata__[0] for kind in kinds))
        dispatcher.disable_compile()
        return cast(Callable[_Arguments, _Result], dispatcher)


def load_kernels() -> list[object]:
    """Make every kernel ready, so that no later call waits for the compiler."""
    kernels = _all_kernels()
    with one_process_at_a_time() as is_shared, ExitStack() as stack:
        if is_shared and (os.cpu_count() or 1) > 1 and sum(not is_cached(each._function) for each in kernels) > 8:
            # A second process starts from the other end, and the two meet in the cache.
            script = f"from {__name__} import _all_kernels; [each.compiled for each in _all_kernels()[::-1]]"
            other = stack.enter_context(
                subprocess.Popen([sys.executable, "-P", "-c", script], stderr=subprocess.DEVNULL)
            )
            stack.callback(other.kill)
        return [each.compiled for each in kernels]


def _all_kernels() -> list[kernel[..., Any]]:
    modules = [importlib.import_module(f"{__package__}.{each.name}") for each in pkgutil.iter_modules([str(_FOLDER)])]
    return [value for module in modules for value in vars(module).values() if isinstance(value, kernel)]
