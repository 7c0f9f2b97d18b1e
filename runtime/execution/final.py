"""`freeze` and `final-test`."""

from studyspec.audit.governance import seal
from studyspec.audit.governance.judgement import Scored, judge
from studyspec.audit.governance.ledger import Entry
from studyspec.audit.governance.protocol import Protocol
from studyspec.audit.governance.standing import Standing, refusal
from studyspec.audit.results.outputs import Outputs, publish
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.recording import save_record
from studyspec.errors import GovernanceError, InputError
from studyspec.language.study import Study
from studyspec.plan.declaration import declare_test
from studyspec.plan.keys import Keys
from studyspec.plan.plan import PlannedTest, evaluations
from studyspec.plan.steps import Step, without_opening
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.execution.consulting import checkpoints, evidence, records
from studyspec.runtime.execution.context import Context, Options
from studyspec.runtime.execution.programme import decided, standings
from studyspec.runtime.execution.readiness import check_windows
from studyspec.runtime.execution.runner import Runner


def freeze(study: Study, options: Options) -> Entry:
    with Context.exclusive(options) as context:
        return _freeze(closed_standing(study, context), context)


def final_test(study: Study, options: Options) -> Outputs:
    with Context.exclusive(options) as context:
        _read_test(closed_standing(study, context), context)
        return publish(context.workspace, context.ledger, study.name, context.progress.note)


def rehearse_final_test(study: Study, context: Context) -> None:
    standing = closed_standing(study, context)
    _freeze(standing, context)
    _read_test(standing, context)


def closed_standing(study: Study, context: Context) -> Standing:
    """The study with its final model decided. Refused while a consultation that it depends on is open."""
    if study.spec.final_test is None:
        raise InputError(f"`{study.name}` has no `final_test` section. Add one with your `expectation`.")
    programme = list(standings(study, context))
    for standing in programme:
        standing.refuse_departures()
    waiting = [standing.study.name for standing in programme if not standing.closed]
    waiting += [name for name in study.spec.final_test.after if not _is_closed(name, study, context)]
    if waiting:
        names = " and ".join(f"`{name}`" for name in dict.fromkeys(waiting))
        raise GovernanceError(
            f"The final test must wait: {names} has a consultation still to run. Execute it first."
        )
    return context.standing(decided(study, programme))


def protocol_of(standing: Standing, context: Context) -> Protocol:
    runner, model = Runner(context, standing), _test(standing).model
    if model.run.role != "built_in" and not runner.has(model.models[0]):
        raise GovernanceError(
            f"`{model.name}` has not been trained as it is now declared. Execute the study first."
        )
    runner.ensure(_models(standing))
    check_windows(model, _test(standing).months, standing.study.domain, runner)
    hashes = {name: first for name, (first, *_) in checkpoints([model], runner).items()}
    return Protocol(standing.history, declare_test(standing.plan, standing.keys, hashes))


def _is_closed(name: str, study: Study, context: Context) -> bool:
    if name in study.upstream:
        return all(standing.closed for standing in standings(study.upstream[name], context))
    record = StudyRecord.find(context.workspace, name)
    return bool(record and record.closed)


def _freeze(standing: Standing, context: Context) -> Entry:
    protocol, test = _unchanged_protocol(standing, context), _test(standing)
    if not test.truth.spec.simulated:
        seal.seal(context.ledger, standing.study.name, test.months)
    entry = protocol.freeze(Runner(context, standing).pins(_models(standing)))
    save_record(standing, context.workspace)
    return entry


def _read_test(standing: Standing, context: Context) -> None:
    protocol, entrants = _unchanged_protocol(standing, context), _test(standing).entrants
    allow_code(evaluations(entrants), context.options.allow_code)
    protocol.open()
    runner = Runner(context, standing, Keys(context.door.fingerprint, context.ledger.pins, test_open=True))
    protocol.fix_values(sorted(map(runner.keys.identity, evaluations(entrants))))
    runner.ensure(evaluations(entrants))
    scored = Scored(records(entrants, runner), post_hoc=set())
    judgement = judge(protocol.declaration, lambda comparison: scored, float).model_dump(mode="json")
    standing.history.append(
        "tested", digest=protocol.digest, judgement=judgement, **evidence(entrants, runner)
    )
    save_record(standing, context.workspace)


def _unchanged_protocol(standing: Standing, context: Context) -> Protocol:
    protocol = protocol_of(standing, context)
    if departures := list(protocol.departures()):
        raise refusal(departures, standing.study)
    return protocol


def _models(standing: Standing) -> list[Step]:
    """All that the test needs besides the test months."""
    entrants = _test(standing).entrants
    return [
        *(step for entrant in entrants for step in entrant.models),
        *without_opening(*evaluations(entrants)),
    ]


def _test(standing: Standing) -> PlannedTest:
    assert standing.plan.test
    return standing.plan.test
