"""Where the `polyfitd` command starts."""

import os

# One thread each: BLAS ignores a container's CPU quota, and a worker is meant to use one core.
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "POLARS_MAX_THREADS")


def main() -> None:
    for name in _THREAD_VARIABLES:
        os.environ.setdefault(name, "1")
    from polyfitd.cli import serve  # only now, since libraries read those variables as they load

    serve.main()
