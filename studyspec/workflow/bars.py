"""Progress bars with the time remaining."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich import progress as rich
from rich.console import Console

from studyspec.plan.cost import Times
from studyspec.plan.steps import Step
from studyspec.runtime.execution.progress import Progress, duration
from studyspec.workflow.context import Options

_WORTH_A_LINE = 1.0  # seconds
_LOG_INTERVAL = 30.0  # between lines where no bar can be drawn


@contextmanager
def with_bars(options: Options) -> Iterator[Options]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TextColumn("{task.fields[left]}", markup=False),
    )
    drawn = rich.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
    with drawn:
        yield replace(options, progress=_Bars(drawn))


class _Bars(Progress):
    """One bar for the whole, weighted by each step's expected time, and one for each running step."""

    def __init__(self, drawn: rich.Progress) -> None:
        self._drawn = drawn
        self._whole = drawn.add_task("All steps", visible=False, left="")
        self._expected: dict[str, float] = {}
        self._shares: dict[str, float] = {}
        self._noted: set[str] = set()
        self._firsts: dict[str, int] = {}
        self._running: dict[Step, tuple[rich.TaskID, float]] = {}
        self._began = self._logged = time.monotonic()

    def note(self, message: str) -> None:
        if message in self._noted:  # a file that two studies share is checked for each
            return
        self._drawn.console.print(message)
        if message.startswith("Note:"):
            self._noted.add(message)

    def expect(self, times: Times, seconds: float) -> None:
        self._expected = {step.label: expected for step, expected in times.items()} | self._expected
        if times:
            self.note(f"Steps to run: {len(times)}. Estimated time: {duration(seconds)}.")
            self._drawn.update(self._whole, visible=True)

    def started(self, step: Step) -> None:
        self._running[step] = self._drawn.add_task(step.label, total=None, left=""), time.monotonic()

    def advanced(self, step: Step, done: int, total: int) -> None:
        self._drawn.update(self._running[step][0], completed=done, total=total)
        first = self._firsts.setdefault(step.label, done - 1)
        if first and step.kind == "train" and step.label not in self._shares:  # it resumes from a snapshot
            self._expected[step.label] = self._expected.get(step.label, 0) * (1 - first / total)
        left = self._advance(step, (done - first) / (total - first))
        if not self._drawn.console.is_terminal and time.monotonic() - self._logged > _LOG_INTERVAL:
            self._logged = time.monotonic()
            self.note(f"  {step.label}: {done:,} of {total:,}; {left} in all")

    def finished(self, step: Step, failed: bool) -> None:
        task, began = self._running.pop(step)
        self._drawn.remove_task(task)
        self._advance(step, 1)
        seconds = time.monotonic() - began
        if failed or seconds >= _WORTH_A_LINE or step.kind == "train":
            self.note(f"{'✗' if failed else '✓'} {step.label} ({duration(seconds)})")

    def _advance(self, step: Step, share: float) -> str:
        """The estimate starts as the plan's, and moves to the pace so far."""
        self._shares[step.label] = share
        total = sum(self._expected.values())
        done = sum(self._expected.get(label, 0) * share for label, share in self._shares.items())
        prior = 0.05 * total + 1
        pace = (time.monotonic() - self._began + prior) / (done + prior)
        left = f"about {duration((total - done) * pace)} left"
        self._drawn.update(self._whole, completed=done, total=total, left=left)
        return left
