"""What must hold before each kind of entry. A command checks it as it writes, and `verify` as it replays."""

from functools import singledispatch
from typing import TypeVar

from studyspec.audit.governance import seal, tree
from studyspec.audit.governance.history import History
from studyspec.audit.governance.protocol import TestProtocol
from studyspec.audit.ledger import events
from studyspec.audit.ledger.ledger import Ledger
from studyspec.errors import GovernanceError
from studyspec.plan.declaration import Declaration

G = TypeVar("G", bound=events.Stage)


def check(entry: events.Event, past: Ledger) -> None:
    """Raises a `GovernanceError` if the entries before this one do not allow it."""
    _require(
        all(earlier.format <= entry.format for earlier in past.entries[-1:]), "it has an outdated format"
    )
    history = History(past, entry.study)
    for node in entry.consultations if isinstance(entry, events.Registered | events.Amended) else ():
        _check_digest(entry, node.digest, node.declaration, past)
    if isinstance(entry, events.Stage) and not isinstance(entry, events.Frozen):
        _require(
            entry.digest in past.declarations, "nothing with its digest was registered or frozen before it"
        )
        declared = past.declarations[entry.digest]
        _require(entry.months == declared.observed_months, "its months are not the declared ones")
        if isinstance(entry, events.Evaluated):
            _require(
                entry.declaration.content == declared.content, "it judges something else than was declared"
            )
    _check(entry, history)


@singledispatch
def _check(entry: events.Event, history: History) -> None:
    """An entry that a bundle withholds cannot be checked."""


@_check.register
def _(entry: events.Sealed, history: History) -> None:
    seal.refuse_read(entry, history.ledger)
    _require(
        not seal.needs_amendment(entry, history.ledger), "it moves a seal after a look, with no amendment"
    )


@_check.register
def _(entry: events.Read, history: History) -> None:
    if entry.months:
        seal.refuse_sealed(seal.sealed(history.ledger), entry.months, f"`{entry.purpose}`")


@_check.register
def _(entry: events.Renamed, history: History) -> None:
    _require(
        bool(History(history.ledger, entry.same_as).registered), f"`{entry.same_as}` has registered nothing"
    )


@_check.register
def _(entry: events.Registered, history: History) -> None:
    proposed = history.registered | {node.digest: node for node in entry.consultations}
    for change in tree.changes(history.registered, proposed):
        _require(False, f"it changes the registered tree without an amendment ({change})")
    for node in (node for node in entry.consultations if not node.binding):
        leads_on = any(proposed[target].binding for target in node.branches.values() if target in proposed)
        looks = leads_on or node.declaration.split == "validation"
        _require(not looks, f"`{node.name}` takes or leads to a look, so it must be binding")
    if history.budget is not None and entry.budget is not None:
        _require(
            entry.budget <= history.budget, f"it raises the budget from {history.budget} without an amendment"
        )


@_check.register
def _(entry: events.Amended, history: History) -> None:
    _require(bool(entry.reason.strip()), "it gives no reason")
    _require(history.registered.keys() >= set(entry.removed), "it removes a consultation that did not stand")


@_check.register
def _(entry: events.Look, history: History) -> None:
    node = _reached(entry, history)
    _once(entry, history)
    _require(
        entry.counted == node.declaration.spends_budget, "only an exploratory look lies outside the budget"
    )
    history.refuse_overspending(node.name, node.declaration, history.budget or 0)
    if entry.months:
        seal.refuse_sealed(seal.sealed(history.ledger), entry.months, f"`{node.name}`")


@_check.register
def _(entry: events.Scoring, history: History) -> None:
    if ended := history.ledger.first(events.Concluded, entry.digest):
        _require(_describes(entry, ended, history), f"its consultation had concluded in entry {ended.number}")
    else:
        declared = _reached(entry, history).declaration
        unpaid = history.needs_look(entry.digest, declared, entry.parts, entry.models)
        _require(not unpaid, "it opens validation months without a look")


@_check.register
def _(entry: events.Concluded, history: History) -> None:
    _reached(entry, history)
    _once(entry, history)
    _require_opened(entry, history)


@_check.register
def _(entry: events.Described | events.Rebuilt, history: History) -> None:
    _after(events.Concluded, entry, history)
    _require_opened(entry, history)


@_check.register
def _(entry: events.Frozen, history: History) -> None:
    _check_digest(entry, entry.digest, entry.declaration, history.ledger)
    if months := entry.declaration.observed_months:
        closed = {
            month for sealed in history.ledger.touching(months, "sealed") for month in sealed.months or ()
        }
        _require(closed.issuperset(months), f"{months} had not been sealed")
    _require_unchanged(TestProtocol(history, entry.declaration, entry.digest))


@_check.register
def _(entry: events.TestRead, history: History) -> None:
    protocol = TestProtocol(history, history.ledger.declarations[entry.digest], entry.digest)
    _once(entry, history)
    _require(protocol.is_frozen, "This protocol is not frozen. Run `studyspec freeze` first.")
    _require_unchanged(protocol)
    _require(entry.second or not protocol.earlier_reads(), "it hides that these months had been read before")


@_check.register
def _(entry: events.TestValues, history: History) -> None:
    _after(events.TestRead, entry, history)
    _once(entry, history)


@_check.register
def _(entry: events.Tested, history: History) -> None:
    fixed = _after(events.TestValues, entry, history)
    _once(entry, history)
    _require(entry.pins.keys() >= set(fixed.parts), "it scores other test values than its read began with")


def _reached(entry: events.Stage, history: History) -> events.RegisteredConsultation:
    """The consultation, if it stands in the registered tree and the outcomes so far lead to it."""
    _require(entry.digest in history.registered, "its consultation is not in the registered tree")
    node, ledger = history.registered[entry.digest], history.ledger
    taken = {
        earlier.branches[ended.outcome]
        for earlier in history.registered.values()
        if (ended := ledger.first(events.Concluded, earlier.digest))
    }
    free = node.root is not False or not node.binding or node.declaration.rehearsal
    _require(free or node.digest in taken, f"no registered branch leads to `{node.name}`")
    return node


def _describes(entry: events.Scoring, ended: events.Concluded, history: History) -> bool:
    """Afterwards, only built-in runs may join those that were scored."""
    earlier = history.ledger.stages(events.Scoring, entry.digest)
    new = set(entry.models).difference(*(scoring.models for scoring in earlier))
    trained = {m for run in ended.declaration.runs.values() if run.role != "built_in" for m in run.models}
    return new.isdisjoint(trained) and set(entry.parts) <= set(ended.declaration.parts)


def _require_opened(entry: events.Evaluated, history: History) -> None:
    opened = {
        model for scoring in history.ledger.stages(events.Scoring, entry.digest) for model in scoring.models
    }
    for name in entry.evaluations if entry.declaration.split == "validation" else ():
        _require(
            opened.issuperset(entry.declaration.identities(name)),
            f"no earlier entry opened the validation months to `{name}`",
        )


def _require_unchanged(protocol: TestProtocol) -> None:
    for change in protocol.changes():
        _require(False, f"no amendment allows this protocol ({change})")


def _check_digest(entry: events.Event, digest: str, declared: Declaration, past: Ledger) -> None:
    """Format 1 hashed declarations otherwise, and its reader checks them."""
    known = past.declarations.get(digest)
    matches = declared.content == (known.content if known else digest)
    _require(matches or entry.format == 1, "its declaration does not match its digest")


def _once(entry: events.Stage, history: History) -> None:
    if first := history.ledger.first(type(entry), entry.digest):
        _require(False, f"it repeats entry {first.number}")


def _after(kind: type[G], entry: events.Stage, history: History) -> G:
    earlier = history.ledger.first(kind, entry.digest)
    _require(
        earlier is not None, f"no `{kind.model_fields['kind'].default}` entry with its digest comes before it"
    )
    assert earlier
    return earlier


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise GovernanceError(otherwise)
