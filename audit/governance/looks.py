"""Declaring a consultation, spending its look, and which of its candidates had been seen before."""

from collections.abc import Iterable, Mapping

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.history import History
from studyspec.audit.governance.ledger import Ledger
from studyspec.errors import GovernanceError
from studyspec.plan.declaration import Declaration


class Look:
    """One declared consultation's access to its validation months."""

    def __init__(self, history: History, name: str, declaration: Declaration, budget: int) -> None:
        self.history, self.name, self.declaration, self.budget = history, name, declaration, budget
        self.digest = declaration.digest()
        self._tags = {"consultation": name, "digest": self.digest}

    def declare(self, already_trained: list[str]) -> None:
        """Enter the declaration, unless the budget could not pay for it."""
        always = [pair for pair in self.declaration.comparisons if not pair.when]
        names = [name for pair in always for name in (pair.reference, *pair.candidates)]
        if self._is_new(step for name in names for step in self.declaration.runs[name].evaluations):
            self._refuse_overspending()
        if not self.history.ledger.last("declared", digest=self.digest):
            declaration = self.declaration.model_dump(mode="json")
            body = {"declaration": declaration, "budget": self.budget, "already_trained": already_trained}
            self.history.append("declared", **self._tags, **body)

    def open(self, steps: list[str], models: list[str]) -> None:
        """Record, before it happens, that these steps read validation months to score these models."""
        months = str(self.declaration.months)
        if self._is_new(steps):
            self._refuse_overspending()
            counted, simulated = not self.declaration.exploratory, self.declaration.simulated
            self.history.append("look", **self._tags, months=months, simulated=simulated, counted=counted)
        if not self.history.ledger.last("scoring", digest=self.digest, steps=steps):
            self.history.append("scoring", **self._tags, months=months, steps=steps, models=models)

    def _is_new(self, steps: Iterable[str]) -> bool:
        """An amended rule that scores nothing new shows nothing new, and takes no further look."""
        if self.declaration.split != "validation" or self.history.ledger.last("look", digest=self.digest):
            return False
        paid = {
            e["digest"] for e in self.history.find("look") if e["counted"] or self.declaration.exploratory
        }
        earlier = [e for e in self.history.find("scoring", consultation=self.name) if e["digest"] in paid]
        return not {step for entry in earlier for step in entry["steps"]}.issuperset(steps)

    def _refuse_overspending(self) -> None:
        spent = self.history.looks_spent()
        if spent >= self.budget and not self.declaration.exploratory:
            raise GovernanceError(
                f"`{self.name}` needs a look at {self.declaration.months}, and `{self.history.study}` has "
                f"spent {spent} of {self.budget}. To go on, raise `budget` and run `studyspec amend`."
            )


def post_hoc(
    ledger: Ledger, declared: int, declaration: Declaration, checkpoints: Mapping[str, list[str]]
) -> set[str]:
    """The trained runs scored on its months before the entry `declared`, under any name or study."""
    if declaration.split != "validation":
        return set()
    exposures = (
        e for e in ledger.find("scoring", "read") if e.get("models")
    )  # `forecast` reads with a model
    earlier = [e for e in exposures if e.seq < declared and e.months.overlap(declaration.months)]
    digests = {entry.get("digest") for entry in earlier}
    concluded = [e for e in ledger.find("concluded") if e.seq < declared and e["digest"] in digests]
    seen = {model for entry in earlier for model in entry["models"]}
    seen |= {sha256 for entry in concluded for hashes in entry["checkpoints"].values() for sha256 in hashes}
    return {
        name
        for name, run in declaration.runs.items()
        if run.role != "built_in" and not seen.isdisjoint([*run.models, *checkpoints.get(name, [])])
    }


def weights_of(model: Artifact) -> list[str]:
    """The hash of a model's selected checkpoint and, for a re-imported export, of its origin's."""
    return [model.summary["checkpoints"]["best"]["sha256"], *model.summary.get("exported_from", ())]
