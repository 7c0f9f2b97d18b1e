"""Scoring runs in folds inside the train months, which takes no look and is still recorded."""

from studyspec.audit.governance.actions import Actions
from studyspec.audit.governance.conclusions import pins_of, weights
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger.events import Developed
from studyspec.language.folds import judged_months
from studyspec.plan.plan import evaluations


def record_development(state: StudyState) -> Actions:
    """Until this entry is written, no command shows the scores."""
    study, keys = state.plan.study, state.keys
    runs = [
        run
        for run in state.plan.development.values()
        if not state.is_developed(run) and all(state.workspace.has(keys.key(s)) for s in run.evaluations)
    ]
    if runs and study.target:
        pins, models = (
            pins_of(state, evaluations(runs), keys),
            [model for run in runs for model in run.models],
        )
        names = [run.name for run in runs if run.run.role == "built_in"]
        simulated = state.plan.stores[state.plan.store_names[study.target]].spec.simulated
        yield Developed(
            study=state.name,
            months=None if simulated else judged_months(study.splits, study.domain, "development"),
            domain=study.domain,
            models=(*names, *map(keys.identity, models), *weights(state.artifacts(models, keys))),
            evaluations={
                run.name: tuple(tuple(pins[keys.identity(step)] for step in folds) for folds in run.by_seed)
                for run in runs
            },
            pins=pins,
        )
