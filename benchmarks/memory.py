"""Peak memory of an `execute` that builds a simulated ensemble's store and trains on it at full size.

The store of 140 members takes 7 GB in the temporary folder.
"""

from collections.abc import Iterator
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from benchmarks.measuring import Effort, Row, footprint
from benchmarks.processes import studyspec

GIGABYTES_ALLOWED = {14: 3, 140: 12}
# The checkpoint is chosen on a short store: scoring a whole member would take minutes.
STUDY = Template("""\
studyspec: 1
study: ensemble
title: How much memory does pretraining take?
splits: {train: 1981..2010, validation: 2011..2015, test: 2016..2020}
stores:
  long: {simulator: {members: $members}, allowed_use: pretrain_forecast, months: 1850..2014}
  short: {like: long, simulator: {members: [kept, held]}, holdout: [held], months: 1850..1852}
models:
  earthformer: {type: earthformer}
rungs:
  pretrained: {model: earthformer, pool: [long, short], steps: 10, select: {split: holdout}}
""")


def rows(effort: Effort) -> Iterator[Row]:
    for size, limit in GIGABYTES_ALLOWED.items():
        members = size // effort.shrink
        with TemporaryDirectory() as folder:
            Path(folder, "study.yaml").write_text(STUDY.substitute(members=members))
            usage = studyspec(Path(folder), "execute", "--until", "pretrained", "--device", "cpu")
        yield footprint(f"Peak memory, training on {members} members of 1,980 months", usage.gigabytes, limit)
