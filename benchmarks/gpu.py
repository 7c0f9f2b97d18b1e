"""Time the batch-1 training step beside the public Earthformer, then Phase B's pretraining at full size.

    make bench-gpu

The data are simulated. `--dry-run` takes a few tiny steps on the CPU and compiles nothing: it shows that
this script executes, and its times mean nothing. What misses its deadline is reported as unfinished.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import BrokenBarrierError

import torch
from earthformer_peer import build_peer

from studyspec.language.schema.domain import Domain
from studyspec.language.schema.models import EarthformerSpec
from studyspec.months import Months
from studyspec.runtime.execution.devices import why_no_gpu
from studyspec.runtime.models.network import Geometry
from studyspec.runtime.representations.wavelets import Wavelets

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.steps import MODEL, SMALL, Steps

# Seconds from the start, by which the contenders are compiled, then timed, and pretraining has ended.
COMPILED_BY, TIMED_BY, FINISHED_BY = 180, 230, 570


@dataclass(frozen=True)
class Size:
    device: str
    domain: Domain
    model: dict
    warm_up: int
    timed: int
    months: str
    members: int
    held_out: int
    steps: int
    cadence: int


FULL = Size("cuda", Domain(), {"type": "earthformer"}, 10, 100, "1850..2014", 14, 3, 30_000, 1000)
TINY = Size("cpu", SMALL, MODEL, 1, 2, "1990..1991", 2, 1, 4, 2)


@dataclass(frozen=True)
class Contender:
    network: str
    precision: str
    compiled: str | None = None  # a mode of torch.compile

    def __str__(self):
        mode = f", compiled ({self.compiled})" if self.compiled else ""
        return f"{self.network}, {self.precision}{mode}"


OURS = [Contender("ours", precision) for precision in ("float32", "tf32", "bf16")]
EAGER_PEER = Contender("peer", "stock")
TUNED_PEERS = [
    Contender("peer", precision, mode)
    for precision in ("tf32", "bf16")
    for mode in ("default", "reduce-overhead")
]


class Stopwatch:
    """Contenders warm up side by side, since compiling is slow, and are then timed one at a time."""

    def __init__(self, size, started, barrier, lock):
        self.size, self.deadline, self.barrier, self.lock = size, started + COMPILED_BY, barrier, lock

    def after_step(self, done, total=None):
        if done == self.size.warm_up:
            self._now()
            with suppress(BrokenBarrierError):
                self.barrier.wait(max(0, self.deadline - time.time()))
            self.lock.acquire()
            self.began = self._now()
        elif done == self.size.warm_up + self.size.timed:
            self.seconds = (self._now() - self.began) / self.size.timed

    def _now(self):
        torch.get_device_module(self.size.device).synchronize()
        return time.perf_counter()


def time_step(contender, watch):
    """Seconds per step, and a remark."""
    remark = (step_ours if contender.network == "ours" else step_peer)(contender, watch.size, watch)
    watch.lock.release()
    return watch.seconds, remark


def step_ours(contender, size, watch):
    """The product's own loop, so that seeding, sampling and the checks on the loss are timed too."""
    steps = size.warm_up + size.timed + 1  # the last one is followed by a scoring
    with tempfile.TemporaryDirectory() as folder:
        train = trainer(folder, size, "1990..1993", 2, 1)
        return how(train(watch.after_step, steps=steps, validate_every=steps, precision=contender.precision))


def step_peer(contender, size, watch):
    """One fixed window and a plain mean square, with none of the cost of deterministic kernels."""
    domain, device, channels = size.domain, torch.device(size.device), Wavelets.channels
    geometry = Geometry(domain.context, domain.horizon, *domain.grid, channels, channels)
    network = build_peer(EarthformerSpec(**size.model), geometry).to(device)
    x, y = (
        torch.randn(1, n, *domain.grid, channels, device=device) for n in (domain.context, domain.horizon)
    )
    tuned = contender != EAGER_PEER
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-4, weight_decay=1e-5, fused=tuned or None)
    forward = torch.compile(network, mode=contender.compiled, disable=not tuned or device.type == "cpu")
    torch.backends.cudnn.benchmark = tuned
    torch.backends.cuda.matmul.allow_tf32 = tuned
    for done in range(1, size.warm_up + size.timed + 1):
        torch.compiler.cudagraph_mark_step_begin()
        optimizer.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=contender.precision == "bf16"):
            output = forward(x)
        (output.float() - y).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        watch.after_step(done)
    return ""


def trainer(folder, size, months, members, held_out):
    steps, names = Steps(folder, size.domain), [f"sim{number}" for number in range(members)]
    store = steps.simulated_store(Months.parse(months), None, members=names)
    shared = {"model": size.model, "lr": 1e-4, "sampling": "balanced", "select": {"split": "holdout"}}

    def train(progress, **settings):
        job = {"device": size.device, "progress": progress}
        return steps.train([store], job=job, holdout=names[:held_out], **shared | settings).manifest.summary

    return train


def how(summary):
    launch = "captured" if summary.captured else f"eager ({summary.eager_because or 'no graphs here'})"
    return f"ran in {summary.precision}, {launch}"


def time_steps(size, contenders, started):
    context, seconds = multiprocessing.get_context("spawn"), {}
    with context.Manager() as manager, context.Pool(len(contenders)) as pool:
        watch = Stopwatch(size, started, manager.Barrier(len(contenders)), manager.Lock())
        pending = {one: pool.apply_async(time_step, (one, watch)) for one in contenders}
        for one, result in pending.items():
            try:
                seconds[one], remark = result.get(max(0, started + TIMED_BY - time.time()))
                print(f"{one!s:<42}{1000 * seconds[one]:9.2f} ms  {remark}")
            except Exception as error:  # one contender's failure must not cost the other measurements
                print(f"{one!s:<42}unfinished: {error!r:.200}")
    return seconds


def compare(seconds, ours, peers, name, target):
    if all(peer in seconds for peer in peers):
        best = min(seconds[peer] for peer in peers)
        ratios = [f"{best / seconds[one]:.1f}× in {one.precision}" for one in ours if one in seconds]
        print(f"Against {name} (target {target}×): {', '.join(ratios)}")
    else:
        print(f"Against {name}: unknown, since a peer is unfinished")


def time_pretraining(size, started):
    def stop_at_deadline(done, total):
        if done < total and time.time() > started + FINISHED_BY:
            raise TimeoutError(f"{done:,} of {total:,} steps")

    with tempfile.TemporaryDirectory() as folder:
        train = trainer(folder, size, size.months, size.members, size.held_out)
        began = time.perf_counter()
        try:
            summary = train(stop_at_deadline, steps=size.steps, validate_every=size.cadence)
            scored = f"{summary.windows.selection:,} windows scored every {size.cadence:,}"
            outcome = f"{size.steps:,} steps, {scored}, {how(summary)}"
        except TimeoutError as reached:
            outcome = f"unfinished, at {reached}"
        print(f"Pretraining (target 300 s): {time.perf_counter() - began:.1f} s; {outcome}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dry-run", action="store_true")
    dry, started = parser.parse_args().dry_run, time.time()
    if not dry and (reason := why_no_gpu()):
        sys.exit(f"{reason}\n`make bench-gpu STUDYSPEC_GPU_DRY_RUN=1` tries this script on the CPU.")
    size, ours, tuned = (TINY, OURS[:1], TUNED_PEERS[-1:]) if dry else (FULL, OURS, TUNED_PEERS)
    print(f"{'Dry run on the CPU' if dry else torch.cuda.get_device_name()}, torch {torch.__version__}")
    seconds = time_steps(size, [*ours, EAGER_PEER, *tuned], started)
    compare(seconds, ours, [EAGER_PEER], "the eager peer", 10)
    compare(seconds, ours, tuned, "the best compiled peer", 2)
    time_pretraining(size, started)


if __name__ == "__main__":
    main()
