"""Timings and accuracy beside peers. Run them with `make bench`, on an idle machine."""

import os

# Before numpy and polars load: every contestant gets one thread.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"
