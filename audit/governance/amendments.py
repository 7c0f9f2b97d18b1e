"""How a spec differs from the ledger in ways that need `amend`, and what amending would cost."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from studyspec.audit.governance import seal
from studyspec.audit.governance.protocol import TestProtocol
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger.events import Amended, Concluded
from studyspec.errors import GovernanceError

_SHOWN_CHANGES = 25


@dataclass(frozen=True)
class UndeclaredChange:
    subject: str
    amendment: Amended
    """The entry that would record it, but for its reason."""

    def __str__(self) -> str:
        shown, hidden = self.amendment.changes[:_SHOWN_CHANGES], self.amendment.changes[_SHOWN_CHANGES:]
        return "\n  ".join([f"{self.subject}:", *shown, *([f"and {len(hidden)} more"] if hidden else [])])


def undeclared_changes(state: StudyState) -> Iterator[UndeclaredChange]:
    history, study = state.history, state.name
    for name, months in state.seals.items():
        entry = seal.entry_for(history.ledger, name, months)
        if seal.is_due(history.ledger, name, months) and seal.needs_amendment(entry, history.ledger):
            released = ", ".join(map(str, entry.released))
            change = f"splits.test: {months or 'none'}, which no longer seals {released}"
            amendment = Amended(study=name, scope="seal", reason="", changes=(change,), permits=str(months))
            yield UndeclaredChange(f"The test months of `{name}` moved after its first look", amendment)
    if changes := tuple(state.tree.changes(history.registered, state.nodes)):
        removed = tuple(d for d, node in history.registered.items() if node.binding and d not in state.nodes)
        overridden = {
            node.digest for node in state.tree.unrecorded_overrides(history.registered, state.nodes).values()
        }
        nodes = tuple(node for node in state.unregistered if node.digest not in overridden or removed)
        amendment = Amended(
            study=study, scope="declaration", reason="", changes=changes, consultations=nodes, removed=removed
        )
        others = sorted(history.names - {study})
        alias = (
            f", which is the same study as `{others[0]}` because it repeats a consultation," if others else ""
        )
        yield UndeclaredChange(f"`{study}`{alias} differs from what was registered", amendment)
    if history.budget is not None and state.budget > history.budget:
        changes = (f"budget: {history.budget} → {state.budget}",)
        amendment = Amended(study=study, scope="budget", reason="", changes=changes, budget=state.budget)
        yield UndeclaredChange("The budget was raised after it was registered", amendment)


def protocol_changes(protocol: TestProtocol) -> Iterator[UndeclaredChange]:
    if changes := tuple(protocol.changes()):
        subject = (
            "The test months are spent"
            if protocol.earlier_reads()
            else "The protocol differs from the frozen one"
        )
        study = protocol.history.study
        yield UndeclaredChange(
            subject, Amended(study=study, scope="test", reason="", changes=changes, permits=protocol.digest)
        )


def refuse(changes: Sequence[UndeclaredChange], state: StudyState) -> None:
    if changes:
        spec = shlex.quote(str(state.plan.study.scope.document.text.path))
        way_on = f'Undo the change, or record it in the open: studyspec amend {spec} --reason "..."'
        raise GovernanceError("\n".join([*map(str, changes), way_on]))


def costs(state: StudyState, amendment: Amended) -> Iterator[str]:
    """What follows from an amendment, besides its place on the report's first page."""
    from studyspec.audit.governance.post_hoc import seen_before  # it loads NumPy, which `plan` does without

    if amendment.scope == "test":
        yield "A read of months that were read before has the lower tier E4b-TEST."
    after = state.after(amendment).history
    for node in (node for node in amendment.consultations if node.digest not in state.history.registered):
        declared = node.declaration
        if ended := state.ledger.first(Concluded, node.digest):
            yield f"`{node.name}` returns to its result in ledger entry {ended.number}, and takes no look."
        elif declared.split == "validation":
            models = [
                one for pair in declared.comparisons for run in pair.runs for one in declared.identities(run)
            ]
            if not after.needs_look(node.digest, declared, declared.parts, models):
                yield f"`{node.name}` scores nothing new, and takes no further look."
            elif declared.spends_budget:
                spent = f"{after.looks_spent} of {state.budget} are spent"
                yield f"`{node.name}` takes a look if it is reached; {spent}."
            if seen := sorted(seen_before(declared, state.ledger, {})):
                yield f"In `{node.name}`, these are post hoc and cannot be adopted: {', '.join(seen)}."
