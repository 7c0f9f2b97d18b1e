"""A plan held against the ledger: what is decided, what comes next, and what was changed since."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from studyspec.audit.governance.history import History, declaration_in
from studyspec.audit.governance.ledger import Entry, Ledger
from studyspec.audit.governance.results import Judgement
from studyspec.errors import GovernanceError
from studyspec.language.schema.rules import BranchAmendment
from studyspec.language.study import STOP, Study
from studyspec.plan.declaration import Declaration, declare
from studyspec.plan.keys import Keys
from studyspec.plan.plan import Plan

Status = Literal["concluded", "next", "possible", "not_taken"]

_SHOWN_CHANGES = 25


@dataclass(frozen=True)
class Departure:
    """A difference from the ledger that needs an amendment. `fields` go into that amendment's entry."""

    scope: Literal["declaration", "budget", "test"]
    subject: str
    changes: list[str]
    fields: dict[str, object]

    def __str__(self) -> str:
        hidden = len(self.changes) - _SHOWN_CHANGES
        lines = self.changes[:_SHOWN_CHANGES] + [f"and {hidden} more"] * (hidden > 0)
        return "\n  ".join([f"{self.subject}:", *lines])


class Standing:
    def __init__(self, plan: Plan, keys: Keys, ledger: Ledger) -> None:
        self.plan, self.keys, self.ledger = plan, keys, ledger
        self.study = plan.study
        self.history = History(ledger, plan.study.name)

    @cached_property
    def declarations(self) -> dict[str, Declaration]:
        return {
            name: declare(self.plan, planned, self.keys) for name, planned in self.plan.consultations.items()
        }

    @cached_property
    def digests(self) -> dict[str, str]:
        return {name: declaration.digest() for name, declaration in self.declarations.items()}

    @property
    def budget(self) -> int:
        return len(self.plan.consultations) if self.plan.rehearsal else self.study.spec.budget

    def conclusion(self, name: str) -> Entry | None:
        return self.ledger.last("concluded", digest=self.digests[name])

    def amendment(self, name: str) -> BranchAmendment | None:
        """The spec's amendment that overrides this consultation's branch, given its outcome."""
        entry, amendments = self.conclusion(name), self.study.spec.amendments
        return next(
            (a for a in amendments if entry and (a.after, a.outcome) == (name, entry["outcome"])), None
        )

    def record_branch_amendment(self, name: str) -> None:
        """Enter a branch that is taken against the rule, before what it leads to is declared."""
        if amendment := self.amendment(name):
            fields = {"scope": "branch", "after": self.digests[name], "take": amendment.take}
            if not any(self.history.find("amended", **fields)):
                declared = self.study.consultations[name].branches[amendment.outcome]
                change = f"after {name} ended {amendment.outcome}: {declared} → {amendment.take}"
                self.history.append(
                    "amended", **fields, consultation=name, reason=amendment.reason, changes=[change]
                )

    def path(self) -> Iterator[str]:
        """The consultations on the path so far. It is lazy: conclude one, and its branch comes next."""
        waiting, seen = list(reversed(self.study.roots)), set()
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                yield name
                waiting += reversed(self._following(name))

    def statuses(self) -> dict[str, Status]:
        statuses: dict[str, Status] = {
            name: "concluded" if self.conclusion(name) else "next" for name in self.path()
        }
        open_ended = [name for name, status in statuses.items() if status == "next"]
        for name in open_ended:
            later = [after for after in self.study.successors(name) if after not in statuses]
            statuses |= dict.fromkeys(later, "possible")
            open_ended += later
        return statuses | {name: "not_taken" for name in self.plan.consultations if name not in statuses}

    @property
    def closed(self) -> bool:
        return all(map(self.conclusion, self.path()))

    def adopted(self) -> str | None:
        """Once closed: the last adopted candidate, else the reference."""
        deciding = [name for name in self.path() if self.study.consultations[name].spends_budget]
        if not deciding or not self.closed:
            return None
        winners = [winner for name in deciding if (winner := self._winner(name))]
        return winners[-1] if winners else self.declarations[deciding[0]].comparisons[0].reference

    def join_namesakes(self) -> None:
        """A study that repeats another's declaration is that study, and shares its budget."""
        for name, digest in self.digests.items():
            first = next(self.ledger.find("declared", digest=digest), None)
            if (
                first
                and first.study not in self.history.names()
                and self.declarations[name].split == "validation"
            ):
                self.history.append("renamed", same_as=first.study)

    def departures(self) -> Iterator[Departure]:
        for name, declaration in self.declarations.items():
            entry = self.history.standing(name)
            if entry and entry["digest"] != self.digests[name] and declaration.split == "validation":
                fields = {"consultation": name, "digest": self.digests[name], "replaces": entry["digest"]}
                yield Departure(
                    "declaration",
                    f"`{name}` differs from its declaration in ledger entry {entry.seq}",
                    declaration_in(entry).changes(declaration),
                    {**fields, "declaration": declaration.model_dump(mode="json")},
                )
        declared = self.history.budget()
        if declared is not None and self.budget > declared:
            changes = [f"budget: {declared} → {self.budget}"]
            yield Departure(
                "budget", "The budget was raised after it was declared", changes, {"budget": self.budget}
            )

    def refuse_departures(self) -> None:
        if departures := list(self.departures()):
            raise refusal(departures, self.study)

    def _following(self, name: str) -> list[str]:
        if self.plan.rehearsal:
            return self.study.successors(name)
        if (entry := self.conclusion(name)) is None:
            return []
        amendment = self.amendment(name)
        target = amendment.take if amendment else self.study.consultations[name].branches[entry["outcome"]]
        return [] if target == STOP else [target]

    def _winner(self, name: str) -> str | None:
        """The adopted candidate by the name that it has now."""
        entry = self.conclusion(name)
        if entry is None or entry["outcome"] != "adopted":
            return None
        identities = entry["runs"][Judgement.model_validate(entry["judgement"]).best.candidate]["evaluations"]
        return next(
            now for now, run in self.declarations[name].runs.items() if list(run.evaluations) == identities
        )


def refusal(departures: list[Departure], study: Study) -> GovernanceError:
    spec = shlex.quote(str(study.scope.document.text.path))
    way_on = f'Undo the change, or record it in the open: studyspec amend {spec} --reason "..."'
    return GovernanceError("\n".join([*map(str, departures), way_on]))
