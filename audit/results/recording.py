"""Writing a study's record from its plan, the ledger and the artifacts that exist."""

import hashlib
from collections.abc import Iterator
from pathlib import PurePath

from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger.events import Concluded, Frozen
from studyspec.audit.results.record import (
    FindingRecord,
    ModelRecord,
    RunRecord,
    ScoreRecord,
    SpecFile,
    StoreRecord,
    StudyRecord,
)
from studyspec.audit.storage.artifacts import Pin
from studyspec.audit.storage.code import keep_code
from studyspec.language.findings import findings
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.scope import Scope
from studyspec.language.study import EnsembleRun, Run, Store, Study, TrainedRun
from studyspec.plan.settings import EvaluateSettings
from studyspec.plan.steps import Step


def save_record(state: StudyState) -> None:
    for plugin in {step.plugin for step in state.plan.steps() if step.plugin}:
        keep_code(state.workspace, plugin)
    _Recorder(state).record().save(state.workspace)


def spec_files(study: Study) -> tuple[SpecFile, ...]:
    return tuple(map(_spec_file, study.scope.family.values()))


class _Recorder:
    def __init__(self, state: StudyState) -> None:
        self.state, self.plan, self.keys, self.workspace = state, state.plan, state.keys, state.workspace
        self.previous = StudyRecord.find(self.workspace, state.name)
        ended = filter(None, map(state.tree.conclusion, state.tree.consultations))
        entries: list[Concluded | Frozen] = [*state.history.find(Frozen), *ended]
        self.pinned = {identity: pin for entry in entries for identity, pin in entry.pins.items()}
        self.built = {step: pin for step in self.plan.steps() if (pin := self._pin(step))}

    def record(self) -> StudyRecord:
        plan, study = self.plan, self.plan.study
        relied_on = {run.study for run in plan.runs} | {study.name}
        scopes = [scope for scope in study.scope.family.values() if scope.name in relied_on]
        return StudyRecord(
            study=study.name,
            title=study.spec.title,
            rehearsal=plan.rehearsal,
            specs=spec_files(study),
            domain=study.domain,
            splits=study.splits,
            bootstrap=plan.bootstrap,
            budget=study.spec.budget,
            target=plan.store_names[study.target] if study.target else None,
            stores={name: self._store(name, store) for name, store in plan.stores.items()},
            runs={planned.name: self._run(run) for run, planned in plan.runs.items()},
            scores=tuple(dict.fromkeys(self._scores())),
            diagnostics={
                name: self.built[step] for name, step in plan.diagnostics.items() if step in self.built
            },
            consultations=dict(self.state.tree.consultations),
            power={label: pin for name in plan.consultations for label, pin in self._power(name).items()},
            amendments=study.spec.amendments,
            final_test=study.spec.final_test,
            case_studies=study.case_studies,
            findings=tuple(FindingRecord(rule=f.rule, message=f.message) for f in findings(study)),
            assumptions=tuple(dict.fromkeys(a for scope in scopes[::-1] for a in scope.spec.assumptions)),
            steps={step.label: pin for step, pin in self.built.items()},
            ledger_head=self.state.ledger.head,
        )

    def _pin(self, step: Step) -> Pin | None:
        """What a result rests on comes first. A rebuild replaces nothing, and a clone forgets nothing."""
        identity, key = self.keys.identity(step), self.keys.key(step)
        if identity in self.pinned:
            return self.pinned[identity]
        before = self.previous.steps.get(step.label) if self.previous else None
        if self.workspace.has(key) and not (before and before.key == key):
            return self.workspace.artifact(key).pin
        return before if before and self.workspace.pinned(before).manifest.identity == identity else None

    def _power(self, name: str) -> dict[str, Pin]:
        """Once it has concluded, the estimates that were made before its look."""
        steps, ended = self.plan.consultations[name].power, self.state.tree.conclusion(name)
        if ended is None or self.built.keys() >= set(steps.values()):
            return {label: self.built[step] for label, step in steps.items() if step in self.built}
        pins = (pin for pin in ended.pins.values() if self.workspace.pinned(pin).manifest.kind == "power")
        return dict(zip(steps, pins, strict=False))

    def _store(self, name: str, store: Store) -> StoreRecord:
        steps = [(s, s.reading) for s in self.built if s.reading and s.reading.source.name == name]
        return StoreRecord(
            quantity=store.spec.quantity,
            allowed_use=str(store.spec.allowed_use),
            simulated=store.spec.simulated,
            synthetic=store.spec.simulator is not None,
            months=store.train,
            holdout=store.spec.holdout,
            credit=store.spec.credit,
            series=tuple(store.spec.series),
            detrend=store.spec.detrend,
            climatology=store.spec.climatology,
            source=_source(store.spec),
            grid=None if store.spec.series else store.domain.space(),
            regrid=None if store.spec.series or store.spec.simulator else store.spec.regrid,
            depth_mean=store.spec.depth_mean,
            artifacts={
                "fit" if step.kind == "fit" else reading.part: self.built[step] for step, reading in steps
            },
        )

    def _run(self, run: Run) -> RunRecord:
        models = self.plan.runs[run].models
        record = RunRecord(
            role=run.role,
            study=run.study,
            inputs=tuple(self.plan.store_names[store] for store in run.stores),
            identities=tuple(map(self.keys.identity, models.values())),
            models=tuple(
                ModelRecord(replicate=ref.replicate, fold=ref.fold, pin=self.built[step])
                for ref, step in models.items()
                if step in self.built
            ),
        )
        if isinstance(run, EnsembleRun):
            members = (self.plan.runs[one].name if one in self.plan.runs else one.name for one in run.members)
            return record.model_copy(update={"members": tuple(members), "dressed": run.dress})
        if not isinstance(run, TrainedRun):
            return record
        parent, twin_of = (
            self.plan.runs[other].name if other else None for other in (run.parent, run.twin_of)
        )
        link = next((key for key in ("from", "after", "continues") if key in run.places), None)
        lineage = {"parent": parent, "link": link, "twin_of": twin_of, "imported": bool(run.spec.weights)}
        library = tuple(self.plan.store_names[store] for store in run.library)
        own = {"task": run.spec.task, "seeds": run.seeds, "library": library}
        return record.model_copy(update=lineage | own)

    def _scores(self) -> Iterator[ScoreRecord]:
        checks = (check for planned in self.plan.runs.values() for check in planned.checks)
        for run in (*checks, *filter(self.state.is_developed, self.plan.development.values())):
            store = run.evaluations[0].readings[0].source.name
            for replicate, folds in enumerate(run.by_seed):
                if self.built.keys() >= set(folds) and isinstance(
                    settings := folds[0].settings, EvaluateSettings
                ):
                    pins = tuple(self.built[step] for step in folds)
                    yield ScoreRecord(
                        run=run.name, replicate=replicate, split=settings.split, store=store, pins=pins
                    )


def _source(store: StoreSpec) -> str | None:
    """An address may hold a token, so only its last part is kept too."""
    path = store.path or (store.members if isinstance(store.members, str) else None)
    if path and ("://" in path or PurePath(path).is_absolute()):
        return PurePath(path.partition("?")[0]).name
    return path


def _spec_file(scope: Scope) -> SpecFile:
    text = scope.document.text
    sha256 = hashlib.sha256(text.content.encode()).hexdigest()
    return SpecFile(study=scope.name, name=text.path.name, sha256=sha256, text=text.content)
