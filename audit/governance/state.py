"""A plan held against the ledger and the artifacts: all that `next_action` decides from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from studyspec.audit.governance import seal
from studyspec.audit.governance.history import History
from studyspec.audit.governance.tree import DecisionTree, TreeNode
from studyspec.audit.ledger.events import Concluded, Developed, Event, Frozen, RegisteredConsultation, Renamed
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.storage.artifacts import Artifact, Pin
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import InputError
from studyspec.plan.declaration import Declaration, declare
from studyspec.plan.keys import Keys
from studyspec.plan.plan import Plan, ScoredRun
from studyspec.plan.steps import Step, in_order

Aim = Literal["record", "check", "amend", "train", "consult", "freeze", "test"]
"""How far a command goes. `record` only brings the ledger's names and branch amendments up to date.

`check` and `amend` only try what could fail. `amend` leaves plugged-in models out unless they are allowed.
"""


@dataclass(frozen=True)
class Goal:
    aim: Aim = "record"
    until: str | None = None
    """The one run to train."""
    whole: bool = True
    """False for a study that another waits for, which runs its consultations alone."""


@dataclass(frozen=True)
class StudyState:
    plan: Plan
    keys: Keys
    """These do not hash test months."""
    test_keys: Keys
    declarations: Mapping[str, Declaration]
    seals: seal.Wanted
    workspace: Workspace
    ledger: Ledger
    goal: Goal = Goal()
    checked: frozenset[str] = frozenset()
    """The checks that this command has made."""

    @classmethod
    def of(
        cls, plan: Plan, keys: Keys, test_keys: Keys, seals: seal.Wanted, workspace: Workspace, ledger: Ledger
    ) -> "StudyState":
        declarations = {name: declare(plan, planned, keys) for name, planned in plan.consultations.items()}
        return cls(plan, keys, test_keys, declarations, seals, workspace, ledger)

    @property
    def name(self) -> str:
        return self.plan.study.name

    @property
    def budget(self) -> int:
        return len(self.plan.consultations) if self.plan.rehearsal else self.plan.study.spec.budget

    @cached_property
    def renaming(self) -> Renamed | None:
        """A study that repeats another's consultation is that study, and shares its history."""
        names = History(self.ledger, self.name).names
        ours = {declared.content for declared in self.declarations.values() if declared.split == "validation"}
        for entry, node in self.ledger.registrations.values():
            if entry.study not in names and node.declaration.content in ours:
                return Renamed(study=self.name, same_as=entry.study)
        return None

    @cached_property
    def history(self) -> History:
        return History(self.ledger.append(self.renaming, None) if self.renaming else self.ledger, self.name)

    def digest(self, declared: Declaration) -> str:
        """What the ledger calls a declaration: its content's hash, unless an earlier format named it."""
        return self._digests.get(declared.content, declared.content)

    @cached_property
    def tree(self) -> DecisionTree:
        study, nodes = self.plan.study, {}
        for name, declared in self.declarations.items():
            nodes[name] = TreeNode(
                question=study.consultations[name].spec.question,
                digest=self.digest(declared),
                split=declared.split,
                exploratory=declared.exploratory,
                contests=tuple((pair.references, pair.candidates) for pair in declared.comparisons),
                branches=study.consultations[name].branches,
                root=name in study.roots,
            )
        if not self.plan.rehearsal:
            _refuse_repeats(nodes)
        return DecisionTree(nodes, study.spec.amendments, self.plan.rehearsal, self.ledger)

    @cached_property
    def nodes(self) -> dict[str, RegisteredConsultation]:
        return self.tree.nodes({self.digest(declared): declared for declared in self.declarations.values()})

    @property
    def unregistered(self) -> tuple[RegisteredConsultation, ...]:
        """The consultations that the ledger lacks, or holds in another place in the tree."""

        def place(node: RegisteredConsultation | None) -> object:
            return node and (node.branches, node.root, node.binding)

        return tuple(
            n for digest, n in self.nodes.items() if place(n) != place(self.history.registered.get(digest))
        )

    def adopted(self) -> str | None:
        """The run that the study has settled on, by its present name."""
        identities = self.tree.adopted()
        names = (declared.name_of(identities) for declared in self.declarations.values() if identities)
        return next(filter(None, names), None)

    def pinned_keys(self, pins: Mapping[str, Pin], keys: Keys | None = None) -> Keys:
        """A pin holds only where its artifact is at hand. Anything else is built afresh."""
        return (keys or self.keys).pinned(
            {i: pin.key for i, pin in pins.items() if self.workspace.has(pin.key)}
        )

    def pins_behind(self, models: Iterable[Step]) -> Mapping[str, Pin]:
        """Those of the latest entry that judged or froze these models, so that no upgrade replaces them."""
        wanted = set(map(self.keys.identity, models))
        pinning = (entry.pins for entry in self.ledger.entries[::-1] if isinstance(entry, Concluded | Frozen))
        return next((pins for pins in pinning if wanted and pins.keys() >= wanted), {})

    def is_developed(self, run: ScoredRun) -> bool:
        """Whether the ledger says that it was scored in the development folds."""
        wanted = set(map(self.keys.identity, run.evaluations))
        return any(entry.pins.keys() >= wanted for entry in self.history.find(Developed))

    def missing(self, goals: Iterable[Step], keys: Keys) -> list[Step]:
        """The steps that must run, one for each key."""
        by_key = {keys.key(step): step for step in reversed(in_order(*goals))}
        return [step for key, step in reversed(by_key.items()) if not self.workspace.has(key)]

    def artifacts(self, steps: Iterable[Step], keys: Keys) -> Iterator[Artifact]:
        return (self.workspace.artifact(keys.key(step)) for step in steps)

    def after(self, event: Event) -> "StudyState":
        """As it would be with one more entry, which is not written."""
        return replace(self, ledger=self.ledger.append(event, None))

    @cached_property
    def _digests(self) -> dict[str, str]:
        standing = {digest: node.declaration for digest, node in self.history.registered.items()}
        return {
            d.content: digest for known in (self.ledger.declarations, standing) for digest, d in known.items()
        }


def _refuse_repeats(nodes: Mapping[str, TreeNode]) -> None:
    first: dict[str, str] = {}
    for name, node in nodes.items():
        if nodes[first.setdefault(node.digest, name)].branches != node.branches:
            raise InputError(
                f"`{first[node.digest]}` and `{name}` compare the same runs by the same rule, and branch "
                "differently. They would share one result, so keep one of them."
            )
