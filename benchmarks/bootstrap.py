"""Time the paired bootstrap of three metrics beside `arch.bootstrap.MovingBlockBootstrap`.

    python benchmarks/bootstrap.py      (with `arch` importable)

Both start from the same synthetic per-window statistics. Our time is the whole of `differences`, which also
checks the pairing and takes the calibrated intervals.
"""

import time
from collections.abc import Callable

import numpy as np
from arch.bootstrap import MovingBlockBootstrap

from studyspec.audit.statistics.intervals import differences
from studyspec.audit.statistics.metrics import MOMENTS
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap
from studyspec.months import month_name

METRICS = ("rmse", "window_acc", "nino34_corr")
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


def timed(method: Callable[..., Array], runs: list[WindowStats]) -> tuple[float, Array]:
    start = time.perf_counter()
    intervals = method(*runs)
    return time.perf_counter() - start, intervals


def measure(windows: int, repeats: int = 3) -> tuple[float, float]:
    """Our seconds and the peer's: each the best of interleaved repeats, whose intervals must agree."""
    runs, seconds = synthetic_runs(windows), []
    for _ in range(repeats):
        (our_time, our_ends), (peer_time, peer_ends) = timed(ours, runs), timed(peer, runs)
        if not (abs(our_ends - peer_ends) < 0.05 * np.diff(peer_ends)).all():
            raise RuntimeError(f"the intervals disagree: {our_ends} against {peer_ends}")
        seconds.append((our_time, peer_time))
    our_best, peer_best = np.min(seconds, axis=0)
    return float(our_best), float(peer_best)


if __name__ == "__main__":
    for size in (35, 1955):
        own, theirs = measure(size)
        print(f"{size} windows: {own * 1e3:.1f} ms against {theirs * 1e3:.0f} ms, {theirs / own:.1f}×")
