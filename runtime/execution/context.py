"""What one command works with: a workspace, its ledger, the door, and somewhere to run steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from studyspec.audit.files import write_text
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.governance.standing import Standing
from studyspec.audit.results.record import refuse_lost_history
from studyspec.audit.workspace import Workspace
from studyspec.language.study import Study
from studyspec.plan.compile import compile_plan
from studyspec.plan.keys import Keys
from studyspec.plan.steps import Reading
from studyspec.runtime.execution.executors.base import Executor
from studyspec.runtime.execution.executors.choice import Placement, choose_executor
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.speeds import Speeds
from studyspec.runtime.stores.door import Door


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

    def __init__(self, options: Options) -> None:
        self.options, self.progress = options, options.progress
        self.workspace = options.workspace.rehearsal if options.rehearse else options.workspace
        self.ledger = Ledger(self.workspace.ledger)
        self.door = Door(self.workspace, self.ledger)

    @classmethod
    @contextmanager
    def exclusive(cls, options: Options) -> Iterator["Context"]:
        if not options.workspace.exists:
            options.progress.note(f"Starting a new workspace in {options.workspace.root}.")
        options.workspace.create()
        workspace = options.workspace.rehearsal if options.rehearse else options.workspace
        with workspace.locked(options.progress.note):
            if options.rehearse:
                workspace.forget_history()
            context = cls(options)
            refuse_lost_history(workspace, context.ledger)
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
        return choose_executor(self.options.placement, self.door, self.progress, self.options.device)

    @cached_property
    def speeds(self) -> Speeds:
        return Speeds(self.workspace, self.device)

    def fingerprint(self, reading: Reading) -> str:
        return self.door.fingerprint(reading)

    def standing(self, study: Study) -> Standing:
        plan = compile_plan(study, self.options.data, rehearse=self.options.rehearse)
        return Standing(plan, Keys(self.fingerprint, self.ledger.pins), self.ledger)
