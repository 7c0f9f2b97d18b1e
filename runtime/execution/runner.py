"""Making sure that steps have artifacts: what is cached stands, and the rest runs in dependency order."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance import seal
from studyspec.audit.governance.standing import Standing
from studyspec.errors import StudyError
from studyspec.hashing import Json
from studyspec.plan.keys import Keys
from studyspec.plan.steps import Step, in_order
from studyspec.runtime.execution.context import Context
from studyspec.runtime.execution.worker import Order


class Runner:
    def __init__(self, context: Context, standing: Standing, keys: Keys | None = None) -> None:
        self.context, self.workspace = context, context.workspace
        self.study, self.keys = standing.study.name, keys or standing.keys

    def has(self, step: Step) -> bool:
        return self.workspace.has(self.keys.key(step))

    def missing(self, goals: Iterable[Step]) -> list[Step]:
        """The steps that must run, one for each key."""
        by_key: dict[str, Step] = {}
        for step in in_order(*goals):
            if not self.has(step):
                by_key.setdefault(self.keys.key(step), step)
        return list(by_key.values())

    def artifact(self, step: Step) -> Artifact:
        artifact, pin = self.workspace.artifact(self.keys.key(step)), self.keys.pin(step)
        if pin and pin["sha256"] != artifact.sha256:
            raise StudyError(
                f"{artifact.folder} is not the artifact that the ledger pins. Restore it from a copy."
            )
        return artifact

    def pins(self, goals: Iterable[Step]) -> Json:
        artifacts = {self.keys.identity(step): self.artifact(step) for step in in_order(*goals)}
        return {identity: {"key": found.key, "sha256": found.sha256} for identity, found in artifacts.items()}

    def ensure(self, goals: Iterable[Step]) -> None:
        """A failed step stops only what depends on it. Failures are raised together at the end."""
        goals = list(goals)
        for step in filter(self.keys.pin, in_order(*goals)):
            self.artifact(step)  # a pinned step is never built again, so it must still be there
        steps = {self.keys.key(step): step for step in self.missing(goals)}
        failures = self._run(steps) if steps else []
        if failures:
            raise type(failures[0])("\n".join(dict.fromkeys(map(str, failures))))

    def _run(self, steps: dict[str, Step]) -> list[StudyError]:
        executor, progress = self.context.executor, self.context.progress
        graph = TopologicalSorter(
            {key: steps.keys() & map(self.keys.key, s.needs()) for key, s in steps.items()}
        )
        graph.prepare()
        position = {key: index for index, key in enumerate(steps)}
        ready: list[str] = []
        running, built, failures = 0, 0, []
        while (ready := sorted([*ready, *graph.get_ready()], key=position.__getitem__)) or running:
            if ready and running < executor.capacity:
                executor.submit(self._order(steps[ready.pop(0)]))
                running += 1
                continue
            order, failure = executor.wait()
            running -= 1
            progress.finished(steps[order.key], failed=failure is not None)
            if failure:
                failures.append(failure)
            else:
                self.context.speeds.learn(order.step, self.workspace.artifact(order.key))
                graph.done(order.key)
                built += 1
        if blocked := len(steps) - built - len(failures):
            progress.note(f"Left undone for want of a failed step: {blocked} of {len(steps)} steps.")
        return failures

    def _order(self, step: Step) -> Order:
        reading, keys = step.reading, self.keys
        if reading and reading.part == "train" and not reading.source.spec.simulated:
            seal.record_read(self.context.ledger, self.study, reading.months, "training")
        self.context.progress.started(step)
        inputs = {role: [keys.key(need) for need in needs] for role, needs in step.inputs.items()}
        addresses = keys.key(step), keys.identity(step), keys.data(step)
        return Order(
            self.workspace, step, *addresses, inputs, self.context.device, self.context.options.allow_code
        )
