"""`amend`: record how a spec now departs from the ledger, and why."""

from studyspec.audit.governance.ledger import Entry
from studyspec.audit.governance.standing import Departure, Standing
from studyspec.errors import GovernanceError, InputError
from studyspec.language.study import Study
from studyspec.runtime.execution.context import Context, Options
from studyspec.runtime.execution.final import closed_standing, protocol_of
from studyspec.runtime.execution.programme import standings


def amend(study: Study, reason: str, options: Options) -> list[Entry]:
    if not reason.strip():
        raise InputError("An amendment needs a reason, which the report prints on its first page.")
    with Context.exclusive(options) as context:
        *upstream, standing = standings(study, context)
        for awaited in upstream:
            awaited.refuse_departures()
        standing.join_namesakes()
        departures = list(standing.departures()) or _test_departures(standing, context)
        if not departures:
            raise InputError(f"There is nothing to amend: `{study.name}` agrees with the ledger.")
        return [
            standing.history.append("amended", scope=d.scope, reason=reason, changes=d.changes, **d.fields)
            for d in departures
        ]


def _test_departures(standing: Standing, context: Context) -> list[Departure]:
    if standing.study.spec.final_test is None:
        return []
    try:
        return list(protocol_of(closed_standing(standing.study, context), context).departures())
    except GovernanceError:  # it has no protocol yet, so none to depart from
        return []
