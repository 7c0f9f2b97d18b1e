"""Interleaved timing, fresh processes, and the rows of the table."""

import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from resource import struct_rusage


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float
    """A comparison takes further rounds until it has lasted this long."""
    shrink: int
    """Divides the size of the large inputs."""


FULL, QUICK = Effort(rounds=3, seconds=8, shrink=1), Effort(rounds=1, seconds=0, shrink=5)


@dataclass(frozen=True)
class Row:
    name: str
    ours: str
    other: str
    result: str
    target: str
    met: bool


def race(effort: Effort, *sides: Callable[[], object]) -> list[float]:
    """Each side's median seconds. They take turns, so that a change of load falls on all alike."""
    rounds, end = [], time.monotonic() + effort.seconds
    while len(rounds) < effort.rounds or time.monotonic() < end:
        rounds.append([timed(side) for side in sides])
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def apart(function, *arguments):
    """Call in a fresh process. On Linux its peak memory starts from the caller's, so keep that low."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes(usage: struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def speedup(name: str, ours: float, theirs: float, peer: str, target: float) -> Row:
    ratio = theirs / ours
    other = f"{duration(theirs)}, {peer}"
    return Row(name, duration(ours), other, f"{ratio:.2f}× as fast", f"≥ {target:g}×", ratio >= target)


def growth(name: str, large: float, small: float, smaller: str, limit: float) -> Row:
    ratio = large / small
    other = f"{duration(small)}, {smaller}"
    return Row(name, duration(large), other, f"{ratio:.1f}× the time", f"≤ {limit:g}×", ratio <= limit)


def footprint(name: str, gigabytes: float, limit: float, other: str = "") -> Row:
    return Row(name, f"{gigabytes:.2f} GB", other, "", f"< {limit:g} GB", gigabytes < limit)


def estimate(name: str, measured: float, planned: float, show: Callable[[float], str]) -> Row:
    ratio = planned / measured
    other = f"{show(planned)}, by `plan`"
    return Row(name, show(measured), other, f"{ratio:.2f}× the measured", "0.5× to 2×", 0.5 <= ratio <= 2)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"
