"""The files that a command reads, and the one that it writes."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from isal import igzip as gzip
from isal import isal_zlib as zlib

from polyfitd.formats.recognition import GZIP, recognise
from polyfitd.refusal import Refusal


class File(NamedTuple):
    name: str  # as the user knows it
    path: Path  # absolute, and of the unpacked bytes
    kind: str
    size: int


def open_files(names: list[str], output: Path | None, scratch: Path) -> list[File]:
    """Pipes and gzip are copied to the folder `scratch`, so that every file can be read in parts, and twice."""
    target = output.resolve() if output else None
    listed = [each for name in names for each in _listed(name, target)]
    if any(Path(name).resolve() == target for name in listed):
        raise Refusal("invalid_request", f"{output} is both read and written. Choose another --output.")
    return [_open(name, scratch / str(index)) for index, name in enumerate(listed)]


def _listed(name: str, output: Path | None) -> list[str]:
    """A folder's files at any depth, but not hidden ones, nor such as the _SUCCESS that Spark leaves."""
    if name == "-" or not (folder := Path(name)).is_dir():
        return [name]
    paths = [
        str(path)
        for path in sorted(folder.rglob("*"))
        if not any(step.startswith((".", "_")) for step in path.relative_to(folder).parts)
        and not path.is_dir()
        and path.resolve() != output
    ]
    if not paths:
        raise Refusal("invalid_request", f"{name}: The folder holds no files.")
    return paths


def _open(name: str, copy: Path) -> File:
    path = Path(name)
    if name == "-" or not path.is_file():
        with sys.stdin.buffer if name == "-" else path.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        name, path = "standard input" if name == "-" else name, copy
    if _top(path).startswith(GZIP):
        try:
            with gzip.open(path) as source, (path := copy.with_suffix(".unpacked")).open("wb") as target:
                shutil.copyfileobj(source, target)
        except (gzip.BadGzipFile, EOFError, zlib.error):  # type: ignore[misc]
            raise Refusal("malformed_body", f"{name}: The gzip data is damaged or cut short. Copy it again.") from None
    if not (size := path.stat().st_size):
        raise Refusal("unreadable_table", f"{name}: It is empty.")
    return File(name, path.resolve(), recognise(_top(path), name), size)


def _top(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """A file gets its name only once it is whole. Until then, any older one stays."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a device or a pipe, which must not be replaced
        with path.open("wb") as file:
            yield file
    else:
        target = path.resolve()
        draft = target.with_name(f".polyfitd-{secrets.token_hex(8)}")
        with ExitStack() as stack:
            stack.callback(draft.unlink, missing_ok=True)
            try:
                file = stack.enter_context(draft.open("xb"))
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            draft.replace(target)
