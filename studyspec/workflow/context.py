"""What one command works with: a workspace, its ledger, the gate to the data, and somewhere to run steps."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from studyspec.audit.governance import rules, seal
from studyspec.audit.governance.history import History
from studyspec.audit.governance.permits import checking_permit
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger.events import Event, Frozen, Judged, Pinning, Sealed
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.record import StudyRecord, record_paths, refuse_lost_history
from studyspec.audit.storage.code import code_address
from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import FORMAT, Workspace
from studyspec.language.load import resolve
from studyspec.language.study import Study
from studyspec.plan.compile import compile_plan
from studyspec.plan.keys import SEALED, BoundStep, Keys
from studyspec.plan.steps import Permit, Reading
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.execution.executors.base import Executor
from studyspec.runtime.execution.executors.choice import Placement, choose_executor
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.runner import run_steps
from studyspec.runtime.execution.speeds import Speeds
from studyspec.runtime.execution.worker import StepRequest
from studyspec.runtime.gate import DataGate

_MANY_FILES = 100


@dataclass(frozen=True)
class Options:
    workspace: Workspace
    data: Path | None = None
    device: str = "auto"
    rehearse: bool = False
    allow_code: bool = False
    placement: Placement = field(default_factory=Placement)
    progress: Progress = field(default_factory=Progress)

    def remember_data(self, study: str) -> None:
        write_text(self._data_note(study), str(self.data or ""))

    def recalling_data(self, study: str) -> "Options":
        """Commands that follow `execute` find the data where it did."""
        note = self._data_note(study)
        remembered = note.read_text(encoding="utf-8") if note.is_file() else ""
        return self if self.data or not remembered else replace(self, data=Path(remembered))

    def _data_note(self, study: str) -> Path:
        return self.workspace.cache / "data" / study


class Context:
    """Without `exclusive`, it must only read."""

    def __init__(self, options: Options, study: Study | None) -> None:
        self.options, self.progress = options, options.progress
        self.workspace = options.workspace.rehearsal if options.rehearse else options.workspace
        self.ledger, self.gate = Ledger.read(self.workspace.ledger), DataGate(self.workspace)
        self.seals = seal.wanted_by(study, self.ledger) if study and not options.rehearse else {}
        self.passed: set[str] = set()
        """What its checks have tried already."""

    @classmethod
    @contextmanager
    def exclusive(cls, options: Options, study: Study | None) -> Iterator["Context"]:
        _announce(options, study)
        if not options.workspace.exists:
            options.workspace.mark_format()
        workspace = options.workspace.rehearsal if options.rehearse else options.workspace
        with workspace.locked(options.progress.note):
            if options.rehearse:
                workspace.forget_history()
            context = cls(options, study)
            refuse_lost_history(workspace, context.ledger)
            if workspace.format < FORMAT:
                context._upgrade()
            try:
                yield context
            finally:
                if "executor" in vars(context):
                    context.executor.close()

    @cached_property
    def device(self) -> str:
        return self.options.placement.device(self.options.device)

    @cached_property
    def executor(self) -> Executor:
        return choose_executor(self.options.placement, self.gate, self.progress, self.options.device)

    @cached_property
    def speeds(self) -> Speeds:
        return Speeds(self.workspace, self.device)

    def state(self, study: Study) -> StudyState:
        def sealed(reading: Reading) -> str:
            return SEALED if reading.part == "test" else self.fingerprint(reading)

        plan = compile_plan(self._as_registered(study), self.options.data, rehearse=self.options.rehearse)
        code = partial(code_address, self.workspace)
        keys, test_keys = Keys(sealed, code), Keys(self.fingerprint, code)
        return StudyState.of(plan, keys, test_keys, self.seals, self.workspace, self.ledger)

    def states(self, study: Study) -> Iterator[StudyState]:
        """The studies that it waits for, and last itself, each with the decisions reached by its turn."""
        passed: dict[str, StudyState] = {}
        while name := next((n for n in study.awaited(self.options.rehearse) if n not in passed), None):
            passed[name] = self.state(study.upstream[name])
            yield passed[name]
            study = self.decided(study, passed.values())
        yield self.state(study)

    def decided(self, study: Study, states: Iterable[StudyState]) -> Study:
        """The study with `STUDY.adopted` meaning what these studies have decided."""
        adopted = {
            state.name: run for state in states if (run := replace(state, ledger=self.ledger).adopted())
        }
        return resolve(study.scope, adopted) if adopted else study

    def checking_permit(self, reading: Reading) -> Permit:
        if reading.observed and reading.part != "test":
            seal.refuse_sealed(
                seal.sealed(self.ledger, self.seals), reading.months, f"The store `{reading.source.name}`"
            )
        return checking_permit(self.ledger, self.seals, reading.months, reading.part)

    def fingerprint(self, reading: Reading) -> str:
        permit = self.checking_permit(reading)
        if (files := self.gate.files_to_read(reading)) >= _MANY_FILES:
            self.progress.note(
                f"Checking {reading.months} in the {files:,} files of `{reading.source.name}`."
            )
        return self.gate.fingerprint(reading, permit)

    def record(self, event: Event) -> Event:
        """Append an entry if the rules allow it, once all that it rests on is safely kept."""
        rules.check(event, self.ledger)
        self._keep(event)
        before, self.ledger = seal.sealed(self.ledger), self.ledger.append(event, self.workspace.ledger)
        if isinstance(event, Sealed) and (event.released or before.keys() != seal.sealed(self.ledger).keys()):
            self.progress.note(seal.announcement(event))
        return self.ledger.entries[-1]

    def run(self, steps: Sequence[BoundStep]) -> None:
        def learn(request: StepRequest) -> None:
            self.speeds.learn(request.step, self.workspace.artifact(request.key))

        allow_code((bound.step for bound in steps), self.options.allow_code)
        requests = [
            StepRequest(self.workspace, bound, self.device, self.options.allow_code) for bound in steps
        ]
        self.executor.expect(self.speeds.times(bound.step for bound in steps))
        run_steps(requests, self.executor, self.progress, learn)

    def _as_registered(self, study: Study) -> Study:
        """A study keeps the default baselines that it began with, which its frozen test needs."""
        history = History(self.ledger, study.name)
        entries: list[Judged | Frozen] = [*history.find(Judged), *history.find(Frozen)]
        begun = [entry.declaration.runs for entry in entries if entry.declaration.split != "holdout"]
        if study.lists_baselines or not begun:
            return study
        return replace(
            study, baselines=tuple(name for name in study.baselines if name in begun[0]) or study.baselines
        )

    def _keep(self, event: Event) -> None:
        for pin in event.pins.values() if isinstance(event, Pinning) else ():
            self.workspace.keep(pin)

    def _upgrade(self) -> None:
        """Nothing is lost or rewritten: git is given more to keep, and the records change their form."""
        for entry in self.ledger.entries:
            self._keep(entry)
        for record in StudyRecord.all(self.workspace):
            record.save(self.workspace)
        self.workspace.mark_format()
        self.progress.note(
            f"Upgraded {self.workspace.root} to format {FORMAT}. Commit it again, if it is in git."
        )


def _announce(options: Options, study: Study | None) -> None:
    others = record_paths(options.workspace)
    if not options.workspace.exists:
        options.progress.note(f"Starting a new workspace in {options.workspace.root}.")
    elif study and others and study.name not in others and not options.rehearse:
        options.progress.note(
            f"`{study.name}` joins the workspace in {options.workspace.root}, and shares its ledger and its "
            f"sealed months with {', '.join(others)}."
        )
