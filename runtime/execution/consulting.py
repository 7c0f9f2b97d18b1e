"""Running one consultation, in the order that governance needs: declare, train, look, score, conclude."""

from collections.abc import Iterable

from studyspec.audit.governance.judgement import Scored, judge
from studyspec.audit.governance.looks import Look, post_hoc, weights_of
from studyspec.audit.governance.standing import Standing
from studyspec.audit.statistics.records import WindowStats
from studyspec.hashing import Json
from studyspec.plan.declaration import DeclaredComparison, declared_run
from studyspec.plan.plan import Entrant, evaluations
from studyspec.plan.steps import Step, in_order, without_opening
from studyspec.runtime.execution.runner import Runner


def consult(name: str, standing: Standing, runner: Runner) -> None:
    _Consultation(name, standing, runner).run()


def records(entrants: Iterable[Entrant], runner: Runner) -> dict[str, list[WindowStats]]:
    return {
        entrant.name: [
            WindowStats.read(runner.artifact(s).path("window_stats.parquet")) for s in entrant.evaluations
        ]
        for entrant in entrants
    }


def checkpoints(entrants: Iterable[Entrant], runner: Runner) -> dict[str, list[str]]:
    """The hash of each model's selected weights, checked against the file."""
    found: dict[str, list[str]] = {}
    for entrant in entrants:
        for artifact in map(runner.artifact, entrant.models):
            artifact.path(artifact.summary["checkpoints"]["best"]["file"])
            found.setdefault(entrant.name, []).extend(weights_of(artifact))
    return found


def evidence(entrants: list[Entrant], runner: Runner, more: Iterable[Step] = ()) -> Json:
    """What a closing entry says of the artifacts behind its numbers."""
    return {
        "runs": {
            entrant.name: declared_run(entrant, runner.keys).model_dump(mode="json") for entrant in entrants
        },
        "evaluations": {
            entrant.name: list(map(runner.keys.key, entrant.evaluations)) for entrant in entrants
        },
        "checkpoints": checkpoints(entrants, runner),
        "pins": runner.pins([*evaluations(entrants), *more]),
    }


class _Consultation:
    def __init__(self, name: str, standing: Standing, runner: Runner) -> None:
        self.standing, self.runner = standing, runner
        self.planned = standing.plan.consultations[name]
        self.look = Look(standing.history, name, standing.declarations[name], standing.budget)
        self.scored: dict[str, Entrant] = {}

    def run(self) -> None:
        planned, runner = self.planned, self.runner
        candidates = {c.name: c for comparison in planned.comparisons for c in comparison.candidates}
        self.look.declare([name for name, c in candidates.items() if c.models and runner.has(c.models[0])])
        always = [e for c in planned.comparisons if not c.declared.spec.when for e in c.entrants]
        self._train([*always, *planned.baselines], planned.preparations)
        judgement = judge(self.look.declaration, self._score, self._measure)
        self.standing.history.append(
            "concluded",
            consultation=planned.name,
            digest=self.look.digest,
            outcome=judgement.best.outcome,
            judgement=judgement.model_dump(mode="json"),
            **evidence(list(self.scored.values()), runner, planned.preparations),
        )

    def _train(self, entrants: list[Entrant], more: Iterable[Step] = ()) -> None:
        """All that can be done before the look, so that a failure here costs none."""
        goals = self.standing.plan.scoring(entrants)
        self.runner.ensure(without_opening(*goals, *more, done=self.runner.has))

    def _score(self, declared: DeclaredComparison) -> Scored:
        comparison = next(c for c in self.planned.comparisons if c.declared.name == declared.name)
        entrants = [*comparison.entrants, *self.planned.baselines]
        self._train(entrants)
        if self.planned.split == "validation":
            self._open(entrants)
        self.runner.ensure(self.standing.plan.scoring(entrants))
        self.scored |= {entrant.name: entrant for entrant in entrants}
        return Scored(records(comparison.entrants, self.runner), self._post_hoc(entrants))

    def _open(self, entrants: list[Entrant]) -> None:
        identity = self.runner.keys.identity
        opening = [step for step in in_order(*evaluations(entrants)) if step.opens]
        models = [step for entrant in entrants for step in entrant.models]
        models += [step for step in opening if step.kind == "train"]
        self.look.open(sorted(set(map(identity, opening))), sorted(set(map(identity, models))))

    def _post_hoc(self, entrants: list[Entrant]) -> set[str]:
        ledger = self.standing.ledger
        declared = next(ledger.find("declared", digest=self.look.digest))
        return post_hoc(ledger, declared.seq, self.look.declaration, checkpoints(entrants, self.runner))

    def _measure(self, identity: str) -> float:
        step = next(step for step in self.planned.preparations if self.runner.keys.identity(step) == identity)
        self.runner.ensure([step])
        return float(self.runner.artifact(step).summary["value"])
