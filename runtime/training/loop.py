"""The training loop of one stage: steps, validations and snapshots."""

import logging
import time
from math import cos, pi

import torch
from torch import Tensor

from studyspec.errors import StudyError
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.job import Job
from studyspec.runtime.models.checkpoints import State, host_copy
from studyspec.runtime.models.determinism import RandomStream, derive_seed, seed_draws
from studyspec.runtime.models.modes import graphs_wanted
from studyspec.runtime.training.capture import TRIAL_STEPS, Launch, StepFunction, launch
from studyspec.runtime.training.sampling import Sampler
from studyspec.runtime.training.selection import Validation
from studyspec.runtime.training.snapshots import Snapshot, Stopped, stop_signals
from studyspec.runtime.training.step import Stepper

SNAPSHOT_SECONDS = 30.0
CHECK_EVERY = 25  # steps between looks at the losses, each of which waits for the device


class Loop:
    """Takes the steps after `first`, up to `last`. Steps are numbered from the start of the trajectory."""

    def __init__(self, job: Job[TrainSettings], stepper: Stepper, first: int) -> None:
        protocol, task = job.settings.protocol, stepper.task
        self.job, self.stepper, self.network = job, stepper, stepper.predictor.network
        self.first, self.last, self.done = first, first + protocol.steps, 0
        series = [(one.group, one.windows(task.length)) for one in task.training]
        self.sampler = Sampler(series, protocol.sampling, job.settings.seed, job.device)
        self.windows = sum(windows for _, windows in series)
        epoch = -(-self.windows // protocol.batch)
        self.cadence = epoch if protocol.validate_every == "epoch" else protocol.validate_every
        self.losses = torch.zeros(protocol.steps, device=job.device)
        self.picks: dict[int, Tensor] = {}
        self.validations: list[Validation] = []
        self.kept: dict[int, State] = {}

    def start(self) -> Validation:
        """Resume from a snapshot, or score the starting weights. Either way, return their scores."""
        if snapshot := Snapshot.read(self.job.snapshots):
            self._restore(snapshot)
        else:
            self._validate(self.first)
            if self.first == self.last:
                self._keep(self.first)
        return self.validations[0]

    def prepare(self) -> Launch:
        """Capture the step where the device can. Call it after `start`, which replaces AdamW's tensors."""
        if self.first == self.last:
            return Launch(self.stepper)
        self._begin(self.first + 1)
        chosen = launch(self.stepper, list(self._draw(self.first + 1, TRIAL_STEPS).values()))
        if chosen.because and graphs_wanted():
            logging.getLogger(__name__).warning(
                f"Note: {self.job.label}: the step runs without a CUDA graph, as {chosen.because}."
            )
        return chosen

    def run(self, take: StepFunction) -> None:
        saved = time.monotonic()
        for step in range(self.first + self.done + 1, self.last + 1):
            if step not in self.picks:
                # Copying them to the device waits for it, which costs nothing just after a check.
                self.picks = self._draw(step, min(-step % CHECK_EVERY, self.last - step) + 1)
            self.advance(take, step)
            due = step % self.cadence == 0 or step == self.last
            if due or step % CHECK_EVERY == 0:
                self._check_losses()
            if due:
                self._validate(step)
                self._keep(step)
            stopping = bool(stop_signals) and step < self.last
            if stopping or time.monotonic() - saved >= SNAPSHOT_SECONDS:
                self._snapshot().write(self.job.snapshots)
                saved = time.monotonic()
            self.job.progress(self.done, len(self.losses))
            if stopping:
                raise Stopped(f"{self.job.label}: stopped with a snapshot at step {step}.")

    def selectors(self) -> dict[str, int]:
        return self.stepper.task.rule.choose([one for one in self.validations if one.step in self.kept])

    def advance(self, take: StepFunction, step: int) -> None:
        self._begin(step)
        self.losses[self.done] = take(self.picks[step])
        self.done += 1

    def _begin(self, step: int) -> None:
        """A replay reads the generator's seed anew, so seeding serves captured and eager steps alike."""
        seed_draws(derive_seed(self.job.settings.seed, RandomStream.STEP, step), self.losses.device)
        if self.job.settings.protocol.schedule == "cosine":
            self.stepper.scale_rates((1 + cos(pi * (step - self.first - 1) / (self.last - self.first))) / 2)
        if not self.network.training:
            self.network.train()

    def _draw(self, first: int, steps: int) -> dict[int, Tensor]:
        """The picks of each of these steps."""
        batch = self.job.settings.protocol.batch
        draws = self.sampler.draws((first - 1) * batch, steps * batch)
        return dict(enumerate(torch.split(draws, batch), first))

    def _check_losses(self) -> None:
        unchecked = max(0, self.done - CHECK_EVERY)
        bad = (~self.losses[unchecked : self.done].isfinite()).nonzero()
        if len(bad):
            raise self._divergence("loss", self.first + unchecked + int(bad[0]) + 1)

    def _validate(self, step: int) -> None:
        self.validations.append(self.stepper.task.validate(self.stepper.predictor, step))
        if self.validations[-1].pooled["loss"] is None:
            raise self._divergence("selection loss", step)

    def _keep(self, step: int) -> None:
        """Hold these weights, and drop those that no selector can choose any more."""
        self.kept[step] = host_copy(self.network.state_dict())
        self.kept = {chosen: self.kept[chosen] for chosen in self.selectors().values()}

    def _divergence(self, what: str, step: int) -> StudyError:
        return StudyError(
            f"{self.job.label}: the {what} is NaN or infinite at step {step}. "
            "Lower `lr`, or check the weights that the run starts from."
        )

    def _snapshot(self) -> Snapshot:
        weights, losses = host_copy(self.network.state_dict()), self.losses[: self.done].cpu()
        return Snapshot(weights, self.stepper.optimizer_state(), losses, self.validations, self.kept)

    def _restore(self, snapshot: Snapshot) -> None:
        self.network.load_state_dict(snapshot.weights)
        self.stepper.restore_optimizer(snapshot.optimizer)
        self.done, self.validations, self.kept = len(snapshot.losses), snapshot.validations, snapshot.kept
        self.losses[: self.done] = snapshot.losses
