"""How loops are compiled and cached.

A `kernel` is called from Python. It has the one signature that its annotations give, so no argument can start the
compiler again: arrays must be contiguous. A `routine` is called only from compiled code, and cannot allocate.
"""

import hashlib
import importlib
import inspect
import os
import pkgutil
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, config, types

from polyfitd.lazy import lazy
from polyfitd.numerics.arrays import Array, Indices, Mask

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_CONFIG: Any = config  # its settings are made at run time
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
        dispatcher._cache = _Cache(self._function)  # type: ignore[no-untyped-call]
        dispatcher.compile(tuple(_SCALARS.get(kind) or kind.__metadata__[0] for kind in kinds))
        dispatcher.disable_compile()
        return cast(Callable[_Arguments, _Result], dispatcher)


def load_kernels() -> list[object]:
    """Make every kernel ready, so that no later call waits for the compiler."""
    modules = [importlib.import_module(f"{__package__}.{each.name}") for each in pkgutil.iter_modules([str(_FOLDER)])]
    return [value.compiled for module in modules for value in vars(module).values() if isinstance(value, kernel)]


@cache
def _stamp(module: str) -> bytes:
    """numba's own stamp misses a change to a routine in another file."""
    source = (_FOLDER / f"{module}.py").read_bytes()
    imported = re.findall(rb"^from polyfitd\.numerics\.kernels\.(\w+) import", source, re.MULTILINE)
    return hashlib.sha256(source + b"".join(_stamp(name.decode()) for name in imported)).digest()


@cache
def _cache_folder() -> str:
    """Beside the code, if that is writable or was filled at install time; else among the user's caches."""
    beside = _FOLDER / "__pycache__"
    if not _CONFIG.CACHE_DIR and (os.access(_FOLDER, os.W_OK) or any(beside.glob("*.nbi"))):
        return str(beside)
    return os.path.join(_CONFIG.CACHE_DIR or os.path.expanduser("~/.cache"), "polyfitd")


class _Locator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return _cache_folder()

    def get_source_stamp(self) -> bytes:
        return _stamp(Path(self._py_file).stem)

    def get_disambiguator(self) -> str:
        return "checked" if _CONFIG.BOUNDSCHECK else "fast"

    @classmethod
    def from_function(cls, py_func: object, py_file: str) -> "_Locator":
        return cls(py_func, py_file)


class _Store(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Store

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):  # a read-only install works, and compiles at each start
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
