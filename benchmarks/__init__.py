"""Timings and accuracy beside peers. Run them with `make bench`, on an idle machine."""

import os

# Before numpy loads: every contestant gets one BLAS thread.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
