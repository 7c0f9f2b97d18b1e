"""A study of baselines on a global 1° grid, from NetCDF to the report, beside the last release."""

from collections.abc import Iterator
from string import Template

import numpy as np

from benchmarks.measuring import Effort, Row, apart, footprint, speedup
from benchmarks.processes import RELEASE, release
from benchmarks.studies import estimates, execute, query, record
from studyspec.months import Months

STUDY = Template("""\
studyspec: 1
study: globe
title: Does a linear inverse model beat persistence on the globe?
domain: {lat: [-88, 88], lon: [0, 360], grid: [$rows, $columns]}
splits: {train: 1981..2010, validation: 2011..2015, test: 2016..2020}
stores:
  sst: {path: "$path", allowed_use: observed}
thresholds:
  adoption: {primary: {metric: nino34_corr}, guards: [{metric: rmse}]}
consultations:
  look: {reference: persistence, candidates: [lim]}
""")
# The release has these three, and no setting for them.
BASELINES = "baselines: [persistence, zero, lim]\n"
RESULTS = "SELECT candidate_value, reference_value, percentile_low FROM comparisons ORDER BY metric"


def rows(effort: Effort) -> Iterator[Row]:
    rows, columns = (cells // effort.shrink // 8 * 8 for cells in (176, 360))
    spec = STUDY.substitute(rows=rows, columns=columns, path=apart(record, 1, Months.parse("1981..2020")))
    (folder, ours), (old, theirs) = execute("grid", spec + BASELINES), execute("grid-release", spec, release)
    np.testing.assert_allclose(query(folder, RESULTS), query(old, RESULTS), atol=1e-4)
    name, peer = f"Baselines on {rows}×{columns}", f"commit {RELEASE}"
    yield speedup(name, ours.seconds, theirs.seconds, peer, target=5)
    yield speedup(f"{name}: CPU time", ours.cpu_seconds, theirs.cpu_seconds, peer, target=5)
    yield footprint(f"{name}: peak memory", ours.gigabytes, 1, f"{theirs.gigabytes:.2f} GB, {peer}")
    yield from estimates(name, spec + BASELINES, ours)
