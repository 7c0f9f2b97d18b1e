"""Stores, models, training, evaluation and execution. The only layer that imports torch."""

import os

# OpenMP's idle threads spin for a long time by default. When anything else wants a core, they wait for each
# other through whole time slices, and a step takes thirty times as long. It is read when torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
# NumPy's threads do the same, and they make its results depend on the number of cores. Steps run side by side
# instead.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
