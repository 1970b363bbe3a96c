"""Settings of the interpreter and the allocator that suit a server of large arrays."""

import ctypes
import gc
import platform
import sys

from polyfitd.settings import MEBIBYTE

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    # Beside a busy thread, the event loop waits this long after each system call.
    sys.setswitchinterval(0.001)
    gc.set_threshold(50_000)  # a batch builds many small objects and no cycles, so searching them sooner is waste
    if platform.libc_ver()[0] == "glibc":
        # Fresh pages cost a quarter of a large request's time, so keep some freed ones, in one pool for all threads.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 64 * MEBIBYTE)
        mallopt(_M_TRIM_THRESHOLD, 128 * MEBIBYTE)
        mallopt(_M_ARENA_MAX, 1)
