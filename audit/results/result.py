"""A run's per-window records on one split, and a concluded consultation or final test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from studyspec.audit.governance.judgement import rivals
from studyspec.audit.ledger import events
from studyspec.audit.ledger.results import Judgement, Row, Shared
from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.methods import METHODS, Method, current
from studyspec.audit.statistics.records import RECORDS, Array, WindowStats
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.metrics import Metric, metrics_of
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Measure
from studyspec.plan.declaration import Declaration
from studyspec.plan.settings import EvaluateSettings
from studyspec.plan.steps import RunRef
from studyspec.plan.summaries import EvaluateSummary

Tier = Literal["E1-TRAIN", "E2-SIM", "E3-VAL", "E4a-TEST", "E4b-TEST"]


MEMBERS = "members.safetensors"


def tier_of(split: str, simulated: bool, second_read: bool = False) -> Tier:
    """A number's tier follows from the data behind it."""
    if simulated:
        return "E2-SIM"
    if split == "test":
        return "E4b-TEST" if second_read else "E4a-TEST"
    return "E3-VAL" if split == "validation" else "E1-TRAIN"


@dataclass(frozen=True)
class RunScores:
    """One replicate's per-window records on one split."""

    run: RunRef
    split: str
    tier: Tier
    store: str | None
    folds: Sequence[Artifact]
    later: Sequence[Sequence[Artifact]] = ()
    """Evaluations that were made afterwards. Only what they add is taken from them."""
    added_afterwards: bool = False
    folded: bool = False

    @property
    def artifact(self) -> Artifact:
        return self.folds[0]

    @property
    def fold_numbers(self) -> list[int] | None:
        """Each window's, in a hindcast."""
        if not self.folded:
            return None
        return [
            n for n, fold in enumerate(self.folds, 1) for _ in range(fold.summary(EvaluateSummary).windows)
        ]

    @property
    def content(self) -> list[str]:
        return [fold.manifest.files[RECORDS] for fold in self.folds]

    @property
    def has_records(self) -> bool:
        """Git does not keep those of simulations."""
        return all(one.has(RECORDS) for folds in (self.folds, *self.later) for one in folds)

    @cached_property
    def has_gaps(self) -> bool:
        """Whether it lacks some starts or leads, as a file may."""
        sides = [
            (self.stats.column(f"{name}_forecast"), self.stats.column(f"{name}_observed"))
            for name in self.domain.scored_indices()
        ]
        sides.append((self.stats.column("mse"), self.stats.column("persistence_mse")))
        return any(np.isfinite(f).any() and (np.isnan(f) & np.isfinite(o)).any() for f, o in sides)

    @property
    def has_maps(self) -> bool:
        return all(fold.has("forecast.safetensors") for fold in self.folds)

    def maps(self) -> Iterator[Array]:
        """Each window's forecast as (lead, row, column). Together they can be large."""
        for fold in self.folds:
            with safe_open(fold.path("forecast.safetensors"), "numpy") as file:
                windows = file.get_slice("forecast")
                yield from (windows[at] for at in range(windows.get_shape()[0]))

    def realizations(self) -> tuple[Members, Array] | None:
        """An ensemble's indices, and the edges of their categories. Folds may differ in size."""
        if not all(fold.has(MEMBERS) and not self.later for fold in self.folds):
            return None
        folds = [load_file(fold.path(MEMBERS)) for fold in self.folds]
        size = max(fold["values"].shape[1] for fold in folds)
        values, weights = (
            np.concatenate(
                [np.pad(f[name], ((0, 0), (0, size - f[name].shape[1]), (0, 0), (0, 0))) for f in folds]
            )
            for name in ("values", "weights")
        )
        return Members(values, weights), np.concatenate([fold["edges"] for fold in folds], axis=1)

    def observed_maps(self) -> Iterator[Array]:
        """What they forecast, in the same shape."""
        for fold in self.folds:
            monthly, domain = load_file(fold.path("observed.safetensors"))["observed"], self.domain
            windows = np.lib.stride_tricks.sliding_window_view(
                monthly[domain.context :], domain.horizon, axis=0
            )
            yield from np.moveaxis(windows, -1, 1)

    @cached_property
    def domain(self) -> Domain:
        first, *others = (folds[0].settings(EvaluateSettings).domain for folds in (self.folds, *self.later))
        indices = {name: box for domain in (first, *others) for name, box in domain.indices.items()}
        return first.model_copy(update={"indices": indices})

    @cached_property
    def added_indices(self) -> set[str]:
        first = self.artifact.settings(EvaluateSettings).domain.scored_indices()
        return {name for name, box in self.domain.scored_indices().items() if first.get(name) != box}

    @cached_property
    def stats(self) -> WindowStats:
        stats = WindowStats.of_folds(self.folds)
        renewed = {f"{index}_{side}" for index in self.added_indices for side in ("forecast", "observed")}
        kept = {name: column for name, column in stats.columns.items() if name not in renewed}
        added = {
            name: column
            for folds in self.later
            for name, column in WindowStats.of_folds(folds).columns.items()
        }
        return replace(stats, columns=stats.columns | added | kept)


@dataclass(frozen=True)
class Result:
    """A concluded consultation, or a final test."""

    name: str
    current: bool
    """False once an amendment has replaced it, or where another clone reached the same result first."""
    tier: Tier
    registered: events.Event
    closing: events.Judged
    descriptions: Sequence[events.Described]
    runs: dict[str, RunRef]
    """Each run that was scored, by its name in the closing entry."""
    judgement: Judgement
    """With the runs' present names, and the rows that were added afterwards."""
    scores: dict[RunRef, RunScores]
    breakdowns: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)
    """Those that were computed, since the database and the report ask for the same."""

    @property
    def declaration(self) -> Declaration:
        return self.closing.declaration

    @property
    def domain(self) -> Domain:
        """With the indices that were added afterwards."""
        return next(iter(self.scores.values())).domain

    @cached_property
    def metrics(self) -> Mapping[str, Metric]:
        return metrics_of(self.domain)

    @cached_property
    def issued(self) -> list[int]:
        """The months in which its forecasts start."""
        declared, domain = self.declaration, self.declaration.domain
        inside = range(declared.months.first + domain.context - 1, declared.months.last - domain.horizon + 1)
        return [month for fold in declared.folds for month in fold.issued] or list(inside)

    def leads(self, measure: Measure) -> tuple[int, int]:
        """The first and the last that count. A centred mean has no value at the horizon."""
        metric, horizon = self.metrics[measure.metric], self.domain.horizon
        index = self.domain.scored_indices().get(metric.index or "")
        first, last = measure.leads or (index.leads if index and metric.index_leads else (1, horizon))
        return first, min(last, index.last_lead(horizon) if index else horizon)

    def shared(self, row: Row) -> Shared | None:
        """The starts and leads that a difference rests on, where a run's gaps narrowed them."""
        if row.shared is None:
            return None
        (first, last), starts = self.leads(row), list(filter(row.counts, self.issued))
        is_whole = row.shared.leads == tuple(range(first, last + 1)) and row.shared.months == starts
        return None if is_whole else row.shared

    @property
    def has_records(self) -> bool:
        return all(scores.has_records for scores in self.scores.values())

    @property
    def pair(self) -> tuple[RunRef, RunRef]:
        """The candidate and the reference that figures are drawn for."""
        contest = self.judgement.deciding if self.judgement.rulings else self.judgement.rows[0]
        return self.ref(contest.candidate), self.ref(contest.reference)

    @property
    def method(self) -> Method:
        return METHODS.get(self.closing.method, current())

    def seeds(self, run: RunRef) -> list[RunScores]:
        return [one for ref, one in self.scores.items() if ref.run == run.run]

    def level(self, row: Row) -> float:
        """Of the row's deciding interval. A primary's is widened where several candidates compete."""
        bootstrap, method = self.declaration.bootstrap, self.method
        is_widened = (row.role, row.effect, bootstrap.interval) == ("primary", "candidate", "calibrated")
        return 1 - (1 - bootstrap.level) / rivals(self.declaration, method) if is_widened else bootstrap.level

    def ref(self, name: str) -> RunRef:
        """The run that its judgement calls so."""
        return next(run for run in self.runs.values() if str(run) == name)
