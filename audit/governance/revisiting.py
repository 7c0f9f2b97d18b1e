"""A concluded consultation is never judged again, but it can be rebuilt and further described."""

from studyspec.audit.governance.actions import Actions, open_months, run
from studyspec.audit.governance.conclusions import BuiltRuns
from studyspec.audit.governance.goals import built_here
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger import events
from studyspec.language.metrics import metrics_of
from studyspec.plan.declaration import Declaration
from studyspec.plan.plan import PlannedConsultation, evaluations


def revisit(state: StudyState, name: str, ended: events.Concluded) -> Actions:
    """A concluded consultation is rebuilt where its artifacts are missing, and described anew where asked."""
    planned, declared = state.plan.consultations[name], state.declarations[name]
    scored = {ended.declaration.identities(then) for then in ended.evaluations}
    runs = [one for one in planned.runs.values() if declared.identities(one.name) in scored]
    if (here := built_here(state, ended)) is None:
        keys = state.pinned_keys(ended.pins)
        goals = [*state.plan.training(one.run for one in runs), *evaluations(runs), *planned.preparations]
        yield from run(state, goals, keys)
        yield BuiltRuns(state, declared, keys, runs).rebuild(ended)
    elif (added := _additions(state, planned, declared, ended)) != events.Additions():
        runs = list(dict.fromkeys([*runs, *planned.runs_of([])]))
        runs = runs if added.indices or added.metrics or added.baselines else []
        evaluated = set(map(state.keys.identity, evaluations(runs)))  # these may lack a new statistic
        keys = state.pinned_keys({i: pin for i, pin in here.pins.items() if i not in evaluated})
        yield from open_months(state, declared, runs, may_look=False)
        yield from run(state, evaluations(runs), keys)
        yield BuiltRuns(state, declared, keys, runs).describe(ended, added)


def _additions(
    state: StudyState, planned: PlannedConsultation, declared: Declaration, ended: events.Concluded
) -> events.Additions:
    earlier = [ended, *state.ledger.stages(events.Described, ended.digest)]
    boxes = {
        name: box for entry in earlier for name, box in entry.declaration.domain.scored_indices().items()
    }
    indices = [name for name, box in declared.domain.scored_indices().items() if boxes.get(name) != box]
    known = {m for entry in earlier for m in entry.declaration.diagnostics}
    metrics = metrics_of(declared.domain)
    cases = {months for entry in earlier for months in entry.declaration.case_studies or ()}
    is_dated = ended.declaration.case_studies is not None and declared.split == "validation"
    return events.Additions(
        indices=tuple(indices),
        metrics=tuple(m for m in declared.diagnostics if m not in known or metrics[m].index in indices),
        baselines=tuple(
            name for name in planned.baselines if not any(name in e.evaluations for e in earlier)
        ),
        case_studies=tuple(m for m in declared.case_studies or () if is_dated and m not in cases),
    )
