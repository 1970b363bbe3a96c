"""Compiled kernels on disk: one file each, named by a hash of all that its machine code depends on.

numba's own cache misses a change to a routine in another file, fails where no folder is writable, and never
uses code that was compiled for a whole family of processors.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, config, registry, serialize

_CONFIG: Any = config  # its settings are made at run time
_HERE = Path(__file__).parent
_X86_64_V3 = {"+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe", "+xsave"}

Processor = tuple[str, str, str]  # as LLVM has them: platform, name and features


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., object]) -> None:
        self._module, self._name = function.__module__, function.__name__

    def load_overload(self, sig: object, target_context: Any) -> object:
        target_context.refresh()
        for path in self.paths():
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # absent or cut short
                parts = pickle.loads(path.read_bytes())
                return compiler.CompileResult._rebuild(target_context, *parts)  # type: ignore[no-untyped-call]
        return None

    def paths(self) -> list[Path]:
        context: Any = registry.cpu_target.target_context
        processors = _runnable_on(context.codegen().magic_tuple())
        return [folder / self._file_name(processor) for processor in processors for folder in _folders()]

    def save_overload(self, sig: object, cres: Any) -> None:
        """With nowhere to write, each start compiles again."""
        assert not cres.library.has_dynamic_globals, f"{self._name} holds an address, which no other process can use"
        if folder := _writable_folder():
            path = folder / self._file_name(cres.codegen.magic_tuple())
            unfinished = path.with_suffix(f".{os.urandom(8).hex()}")
            with suppress(OSError):
                unfinished.write_bytes(serialize.dumps(cres._reduce()))  # type: ignore[no-untyped-call]
                unfinished.replace(path)

    def _file_name(self, processor: Processor) -> str:
        key = (_source_hash(self._module), processor, numba.__version__, sys.version_info[:2], _CONFIG.BOUNDSCHECK)
        return f"{self._module}.{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.kernel"


def is_cached(function: Callable[..., object]) -> bool:
    return any(map(os.path.exists, KernelCache(function).paths()))


@contextmanager
def one_process_at_a_time() -> Iterator[bool]:
    """Of workers that start together, one compiles and the rest find its files. Yields whether it can write any."""
    with ExitStack() as stack:
        if sys.platform != "win32" and (folder := _writable_folder()):
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield _writable_folder() is not None


def _runnable_on(host: Processor) -> list[Processor]:
    """The host itself, then its family: the image is compiled for that."""
    platform, _, features = host
    if platform.startswith("x86_64"):
        return [host, (platform, "x86-64-v3", "")] if set(features.split(",")) >= _X86_64_V3 else [host]
    return [host, (platform, "generic", "")]


@cache
def _source_hash(module: str) -> str:
    """Of a module and those of ours that it imports from, since their routines and constants are compiled in."""
    source = _HERE.parents[2].joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    imported = re.findall(r"^from (polyfitd\.numerics[\w.]*) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_source_hash, imported)]).encode()).hexdigest()


@cache
def _folders() -> list[Path]:
    """In order of preference: NUMBA_CACHE_DIR, beside the code, and among the user's caches if there is a home."""
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "polyfitd")
    chosen = [Path(_CONFIG.CACHE_DIR, "polyfitd")] if _CONFIG.CACHE_DIR else []
    return [*chosen, _HERE / "__pycache__", *([users] if users.is_absolute() else [])]


@cache
def _writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None
