"""Where the `polyfitd` command starts."""

import os
import signal
import sys

from polyfitd import __version__

# One thread each: BLAS ignores a container's CPU quota, and each of our workers is meant to use one core.
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> None:
    """Each command is imported late, since libraries read those variables as they load."""
    for name in _THREAD_VARIABLES:
        os.environ.setdefault(name, "1")
    if sys.argv[1:] == ["--version"]:
        print(f"polyfitd {__version__}")
    elif sys.argv[1:2] == ["fit"]:
        _fit(sys.argv[2:])
    else:
        os.environ.setdefault("POLARS_MAX_THREADS", "1")
        from polyfitd.cli import serve

        serve.main()


def _fit(arguments: list[str]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too removes temporary files
    try:
        from polyfitd.api.process import tune_process
        from polyfitd.cli import fit

        tune_process()
        fit.main(arguments)
    except KeyboardInterrupt:
        print("polyfitd: Stopped.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
