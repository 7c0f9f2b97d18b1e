"""Writing a study's record from its plan, the ledger and the artifacts that exist."""

import hashlib
from collections.abc import Iterable, Iterator

from studyspec.audit.governance.standing import Standing
from studyspec.audit.results.record import (
    ConsultationRecord,
    FindingRecord,
    RunRecord,
    ScoreRecord,
    SpecFile,
    StoreRecord,
    StudyRecord,
)
from studyspec.audit.workspace import Workspace
from studyspec.language.findings import findings
from studyspec.language.scope import Scope
from studyspec.language.study import Run, Store, Study
from studyspec.plan.plan import PlannedRun, replicate_name
from studyspec.plan.settings import EvaluateSettings
from studyspec.plan.steps import Step


def save_record(standing: Standing, workspace: Workspace) -> None:
    _Recorder(standing, workspace).record().save(workspace)


def spec_files(study: Study) -> tuple[SpecFile, ...]:
    return tuple(map(_spec_file, study.scope.family.values()))


class _Recorder:
    def __init__(self, standing: Standing, workspace: Workspace) -> None:
        self.standing, self.plan, self.keys = standing, standing.plan, standing.keys
        self.built = {step: key for step in self.plan.steps() if workspace.has(key := self.keys.key(step))}

    def record(self) -> StudyRecord:
        plan, study = self.plan, self.plan.study
        relied_on = {run.study for run in plan.runs} | {study.name}
        scopes = study.scope.family.values()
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
            runs={planned.name: self._run(planned) for planned in plan.runs.values()},
            scores=tuple(dict.fromkeys(self._scores())),
            diagnostics={
                name: self.built[step] for name, step in plan.diagnostics.items() if step in self.built
            },
            consultations=dict(self._consultations()),
            amendments=study.spec.amendments,
            final_test=study.spec.final_test,
            case_studies=study.case_studies,
            findings=tuple(FindingRecord(rule=f.rule, message=f.message) for f in findings(study)),
            assumptions=tuple(
                dict.fromkeys(a for s in scopes if s.name in relied_on for a in s.spec.assumptions)
            ),
            closed=self.standing.closed,
            adopted=self.standing.adopted(),
            steps={step.label: key for step, key in self.built.items()},
            ledger_head=self.standing.ledger.head,
        )

    def _store(self, name: str, store: Store) -> StoreRecord:
        steps = [
            (step, step.reading) for step in self.built if step.reading and step.reading.source.name == name
        ]
        return StoreRecord(
            quantity=store.spec.quantity,
            allowed_use=str(store.spec.allowed_use),
            simulated=store.spec.simulated,
            synthetic=store.spec.simulator is not None,
            months=store.train,
            holdout=store.spec.holdout,
            credit=store.spec.credit,
            artifacts={
                "fit" if step.kind == "fit" else reading.part: self.built[step] for step, reading in steps
            },
        )

    def _run(self, planned: PlannedRun) -> RunRecord:
        run = planned.run
        return RunRecord(
            role=run.role,
            study=run.study,
            inputs=tuple(self.plan.store_names[store] for store in run.stores),
            parent=self._name(run.parent),
            link=next((key for key in ("from", "after", "continues") if key in run.places), None),
            twin_of=self._name(run.twin_of),
            settings=planned.models[0].settings.model_dump(mode="json"),
            seeds=run.seeds,
            identities=tuple(map(self.keys.identity, planned.models)),
            artifacts=self._keys(planned.models),
        )

    def _scores(self) -> Iterator[ScoreRecord]:
        for entrant in (entrant for planned in self.plan.runs.values() for entrant in planned.checks):
            store = self.plan.store_names[entrant.run.stores[0]]
            for position, step in enumerate(entrant.evaluations):
                if step in self.built and isinstance(step.settings, EvaluateSettings):
                    name = replicate_name(entrant.name, position)
                    yield ScoreRecord(
                        run=name, split=step.settings.split, store=store, artifact=self.built[step]
                    )

    def _consultations(self) -> Iterator[tuple[str, ConsultationRecord]]:
        for name, status in self.standing.statuses().items():
            planned, declaration = self.plan.consultations[name], self.standing.declarations[name]
            yield (
                name,
                ConsultationRecord(
                    question=planned.declared.spec.question,
                    status=status,
                    digest=self.standing.digests[name],
                    split=declaration.split,
                    exploratory=declaration.exploratory,
                    contests=tuple((pair.reference, pair.candidates) for pair in declaration.comparisons),
                    branches=declaration.branches,
                    power=self.built.get(planned.power) if planned.power else None,
                ),
            )

    def _name(self, run: Run | None) -> str | None:
        return self.plan.runs[run].name if run else None

    def _keys(self, steps: Iterable[Step]) -> tuple[str, ...]:
        """All of them or none, so that a position still means a seed."""
        keys = [self.built.get(step, "") for step in steps]
        return tuple(keys) if all(keys) else ()


def _spec_file(scope: Scope) -> SpecFile:
    text = scope.document.text
    sha256 = hashlib.sha256(text.content.encode()).hexdigest()
    return SpecFile(study=scope.name, name=text.path.name, sha256=sha256, text=text.content)
