"""Benchmarks of the product beside its peers. `python -m benchmarks --help` lists them."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

sys.path.append(str(ROOT / "tests"))  # for `support`, which runs single steps
