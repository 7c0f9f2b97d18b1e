"""The paired bootstrap of three metrics, beside `arch.bootstrap.MovingBlockBootstrap`.

Both start from the same synthetic per-window statistics. Our time is the whole of `differences`, which also
checks the pairing and takes the calibrated intervals.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from arch.bootstrap import MovingBlockBootstrap

from benchmarks.measuring import Effort, Row, race, speedup
from studyspec.audit.statistics.intervals import differences
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap
from studyspec.months import month_name

METRICS = ("rmse", "window_acc", "nino34_corr")
MOMENTS = ("forecast_mean", "observed_mean", "forecast_square", "observed_square", "product")
TARGETS = {35: 50, 1955: 10}
DOMAIN, BOOTSTRAP = Domain(), Bootstrap(resamples=10_000)


def synthetic_runs(windows: int) -> list[WindowStats]:
    rng = np.random.default_rng(0)
    o = rng.standard_normal((1, windows, DOMAIN.horizon, 16))
    runs = []
    for f in o + rng.standard_normal((2, *o.shape)):
        fields = dict(zip(MOMENTS, (f, o, f * f, o * o, f * o), strict=True)) | {"mse": (f - o) ** 2}
        columns = {name: field.mean(axis=-1) for name, field in fields.items()}
        columns |= {"nino34_forecast": f[..., 0].copy(), "nino34_observed": o[..., 0].copy()}
        runs.append(WindowStats(("synthetic",), tuple(map(month_name, range(windows))), columns))
    return runs


def ours(candidate: WindowStats, reference: WindowStats) -> Array:
    found = differences([candidate], [reference], METRICS, DOMAIN, BOOTSTRAP).values()
    return np.array([(one.percentile_low, one.percentile_high) for one in found])


def peer(candidate: WindowStats, reference: WindowStats) -> Array:
    """What a careful user writes: whatever a resample leaves unchanged is computed once."""
    truth = reference.columns["nino34_observed"][0, :, 2:].copy()

    def deltas(o: Array, *runs: Array) -> Array:
        o = o - o.mean(axis=0)
        spread = (o * o).sum(axis=0)
        return peer_scores(*runs[:3], o, spread) - peer_scores(*runs[3:], o, spread)

    data = truth, *peer_inputs(candidate), *peer_inputs(reference)
    blocks = MovingBlockBootstrap(BOOTSTRAP.block, *data, seed=BOOTSTRAP.seed)
    return blocks.conf_int(deltas, BOOTSTRAP.resamples, method="percentile", size=BOOTSTRAP.level).T


def peer_inputs(run: WindowStats) -> tuple[Array, Array, Array]:
    mse, f, o, ff, oo, fo = (run.columns[name][0].mean(axis=1) for name in ("mse", *MOMENTS))
    window_acc = (fo - f * o) / np.sqrt((ff - f * f) * (oo - o * o))
    return mse, window_acc, run.columns["nino34_forecast"][0, :, 2:].copy()


def peer_scores(mse: Array, window_acc: Array, f: Array, o: Array, spread: Array) -> Array:
    f = f - f.mean(axis=0)
    correlation = (f * o).sum(axis=0) / np.sqrt((f * f).sum(axis=0) * spread)
    return np.array([np.sqrt(mse.mean()), window_acc.mean(), correlation.mean()])


def rows(effort: Effort) -> Iterator[Row]:
    for windows, target in TARGETS.items():
        runs = synthetic_runs(windows)
        our_ends, peer_ends = ours(*runs), peer(*runs)
        if not (abs(our_ends - peer_ends) < 0.05 * np.diff(peer_ends)).all():
            raise RuntimeError(f"the intervals disagree: {our_ends} against {peer_ends}")
        seconds = race(effort, partial(ours, *runs), partial(peer, *runs))
        yield speedup(f"Paired bootstrap, {windows:,} windows", *seconds, "`arch`", target)
