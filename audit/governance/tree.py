"""A study's decision tree: the path so far, and how the tree differs from the registered one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from studyspec.audit.ledger.events import Concluded, RegisteredConsultation
from studyspec.audit.ledger.ledger import Ledger
from studyspec.language.schema.base import Section
from studyspec.language.schema.rules import BranchAmendment, Outcome
from studyspec.language.study import STOP
from studyspec.plan.declaration import Declaration
from studyspec.plan.settings import ScoredSplit

Status = Literal["concluded", "next", "possible", "not_taken"]
Nodes = Mapping[str, RegisteredConsultation]
"""By digest."""


class TreeNode(Section):
    """A consultation under the names that its spec gives."""

    question: str | None
    digest: str
    split: ScoredSplit
    exploratory: bool
    contests: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]
    """Each comparison's references and candidates."""
    branches: dict[Outcome, str]
    root: bool


@dataclass(frozen=True)
class DecisionTree:
    consultations: Mapping[str, TreeNode]
    amendments: Sequence[BranchAmendment]
    rehearsal: bool
    ledger: Ledger

    def conclusion(self, name: str) -> Concluded | None:
        return self.ledger.first(Concluded, self.consultations[name].digest)

    def override(self, name: str) -> BranchAmendment | None:
        """The spec's amendment that overrides this consultation's branch, given its outcome."""
        if (ended := self.conclusion(name)) is None:
            return None
        own, branches = (
            {a.outcome: a for a in self.amendments if a.after == name},
            self.consultations[name].branches,
        )
        if "unresolved" in own and branches["ruled_out"] == branches["unresolved"]:
            own.setdefault("ruled_out", own["unresolved"].model_copy(update={"outcome": "ruled_out"}))
        return own.get(ended.outcome)

    def branches(self, name: str) -> dict[Outcome, str]:
        override = self.override(name)
        return self.consultations[name].branches | ({override.outcome: override.take} if override else {})

    @cached_property
    def path(self) -> list[str]:
        """The consultations that have concluded or are certain to run. A rehearsal takes every branch."""
        waiting, path = [name for name, node in reversed(dict(self.consultations).items()) if node.root], []
        while waiting:
            if (name := waiting.pop()) != STOP and name not in path:
                path.append(name)
                if self.rehearsal:
                    waiting += reversed(self._successors(name))
                elif ended := self.conclusion(name):
                    waiting.append(self.branches(name)[ended.outcome])
        return path

    @cached_property
    def statuses(self) -> dict[str, Status]:
        statuses: dict[str, Status] = {
            name: "concluded" if self.conclusion(name) else "next" for name in self.path
        }
        open_ended = self.waiting
        for name in open_ended:
            later = [after for after in self._successors(name) if after not in statuses]
            statuses |= dict.fromkeys(later, "possible")
            open_ended += later
        return statuses | {name: "not_taken" for name in self.consultations if name not in statuses}

    @property
    def waiting(self) -> list[str]:
        return [name for name in self.path if not self.conclusion(name)]

    def adopted(self) -> tuple[str, ...] | None:
        """Once none is waiting, the identities of the last adopted candidate, else of the first reference."""
        ended = [e for name in self.path if (e := self.conclusion(name)) and e.declaration.spends_budget]
        if self.waiting or not ended:
            return None
        ended.sort(key=lambda entry: entry.number)
        if adopting := [entry for entry in ended if entry.outcome == "adopted"]:
            return adopting[-1].declaration.identities(adopting[-1].judgement.deciding.candidate)
        return ended[0].declaration.identities(ended[0].declaration.comparisons[0].reference)

    def nodes(self, declarations: Mapping[str, Declaration]) -> dict[str, RegisteredConsultation]:
        """The tree by content, as far as these declarations by digest reach."""
        digests = {STOP: STOP} | {name: node.digest for name, node in self.consultations.items()}
        roots = {node.digest for node in self.consultations.values() if node.root}
        return {
            node.digest: RegisteredConsultation(
                name=name,
                digest=node.digest,
                declaration=declarations[node.digest],
                branches={outcome: digests[target] for outcome, target in self.branches(name).items()},
                root=node.digest in roots,
                binding=name in self._leading_to_looks,
            )
            for name, node in self.consultations.items()
            if node.digest in declarations
        }

    def unrecorded_overrides(self, registered: Nodes, nodes: Nodes) -> dict[str, RegisteredConsultation]:
        """By name, each registered consultation with the branch that the spec's `amendments` now take."""
        found = {}
        for name, node in self.consultations.items():
            if (override := self.override(name)) and (before := registered.get(node.digest)):
                target = nodes[node.digest].branches[override.outcome]
                if before.branches[override.outcome] not in (target, override.take):
                    found[name] = before.model_copy(
                        update={"branches": before.branches | {override.outcome: target}}
                    )
        return found

    def changes(self, registered: Nodes, nodes: Nodes) -> list[str]:
        """What needs `amend`. The spec's own `amendments` carry their reasons, and do not."""
        overridden = {node.digest: node for node in self.unrecorded_overrides(registered, nodes).values()}
        return list(dict.fromkeys(changes({**registered, **overridden}, nodes)))

    @cached_property
    def _leading_to_looks(self) -> set[str]:
        found = {name for name, node in self.consultations.items() if node.split == "validation"}
        while more := {
            n for n in self.consultations.keys() - found if found.intersection(self._successors(n))
        }:
            found |= more
        return found

    def _successors(self, name: str) -> list[str]:
        amended = [amendment.take for amendment in self.amendments if amendment.after == name]
        return [
            t for t in dict.fromkeys([*self.consultations[name].branches.values(), *amended]) if t != STOP
        ]


def changes(registered: Nodes, proposed: Nodes) -> Iterator[str]:
    """A line for each difference that is more than an addition."""
    removed = [node for digest, node in registered.items() if node.binding and digest not in proposed]
    added = [node for digest, node in proposed.items() if digest not in registered]
    successors = {}  # which consultation took the place of which, as far as one can tell
    for node in removed:
        namesakes = [new for new in added if new.name == node.name]
        if successor := next(iter(namesakes or (added if len(removed) == len(added) == 1 else ())), None):
            successors[node.digest] = successor.digest
            lines = node.declaration.changes(successor.declaration) or ["its runs or data changed"]
            yield from (f"{successor.name}: {line}" for line in lines)
        else:
            yield f"{node.name}: removed"
    for before in (node for node in registered.values() if node.binding):
        if after := proposed.get(successors.get(before.digest, before.digest)):
            yield from _branch_changes(before, after, registered, proposed, successors)
    for node in (node for node in added if node.digest not in successors.values()):
        for target in dict.fromkeys(node.branches.values()):
            if target in registered and registered[target].binding:
                yield f"{node.name}: it is new, and leads to the registered {registered[target].name}"


def _branch_changes(
    before: RegisteredConsultation,
    after: RegisteredConsultation,
    registered: Nodes,
    proposed: Nodes,
    successors: Mapping[str, str],
) -> Iterator[str]:
    moved: dict[str, list[str]] = {}
    for outcome, old in before.branches.items():
        new = after.branches[outcome]
        # An entry of format 1 names its targets.
        same = successors.get(old, old) == new or old in (_name(new, proposed), _name(new, registered))
        if not same and not (_ends_looks(old, registered) and _ends_looks(new, proposed)):
            moved.setdefault(f"{_name(old, proposed, registered)} → {_name(new, proposed)}", []).append(
                outcome
            )
    yield from (f"{after.name}: after {', '.join(outcomes)}: {move}" for move, outcomes in moved.items())
    if before.root not in (None, after.root):
        yield f"{after.name}: it now runs {'whatever happens' if after.root else 'only on a branch'}"


def _ends_looks(target: str, nodes: Nodes) -> bool:
    return target == STOP or (target in nodes and not nodes[target].binding)


def _name(target: str, *trees: Nodes) -> str:
    return next((nodes[target].name for nodes in trees if target in nodes), target)
