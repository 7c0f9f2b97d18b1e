"""What all sections share: a study's evidence by tier, its units, and a colour for each run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, product

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Basis, Style
from studyspec.audit.results.breakdown import featured_indices
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StoreRecord
from studyspec.audit.results.result import Result, RunScores, Tier, tier_of
from studyspec.audit.statistics.scores import scores
from studyspec.baselines import BASELINES
from studyspec.language.metrics import metrics_of
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Measure
from studyspec.plan.steps import RunRef

OBSERVED = Style("#000000")
_BASELINE_STYLES = (
    Style("#4d4d4d", (4, 1.5)),
    Style("#8c8c8c", (1, 1.2)),
    Style("#882255", (5, 1.2, 1, 1.2)),
    Style("#999933", (2, 1)),
    Style("#332288", (7, 1.2)),
    Style("#44aa99", (1, 2)),
)
# Okabe and Ito's palette, without its yellow. Further runs repeat it with dashes.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ((), (3, 1), (1, 1), (6, 1, 1, 1))

Scores = Mapping[RunRef, RunScores]


@dataclass(frozen=True)
class ResultGroup:
    """Results that share their months, domain and tier, so that their scores can stand side by side."""

    results: list[Result]

    @property
    def latest(self) -> Result:
        """The last that stands, and that could decide if any could."""
        return max(
            reversed(self.results), key=lambda result: (result.current, not result.declaration.exploratory)
        )

    @property
    def domain(self) -> Domain:
        return self.latest.domain

    @cached_property
    def judges_fields(self) -> bool:
        rows = [row for result in self.results for row in result.judgement.rows]
        ruled = [row for row in rows if row.role != "diagnostic"] or rows
        return not all(self.latest.metrics[row.metric].index for row in ruled)

    @cached_property
    def indices(self) -> list[str]:
        """Those that get figures. Where only indices are judged, the ones that are."""
        rows = (row for result in self.results for row in result.judgement.rows)
        compared = [index for row in rows if (index := self.latest.metrics[row.metric].index)]
        return featured_indices(self.latest) if self.judges_fields else list(dict.fromkeys(compared))

    @cached_property
    def metrics(self) -> list[str]:
        """The primary ones, and then the usual ones for whatever is judged."""
        rows = (row for result in self.results for row in result.judgement.rows)
        usual = ["rmse", "acc"] if self.judges_fields else []
        usual += [f"{index}_corr" for index in self.indices]
        usual += (
            ["amplitude"] if self.judges_fields else [f"{self.indices[0]}_{m}" for m in ("rmse", "amplitude")]
        )
        return list(dict.fromkeys([*(row.metric for row in rows if row.role == "primary"), *usual]))

    @cached_property
    def scores(self) -> Scores:
        found = {run: one for result in self.results for run, one in result.scores.items()}
        candidates = {result.ref(row.candidate) for result in self.results for row in result.judgement.rows}
        return baselines_last(
            {run: found[run] for run in sorted(found, key=lambda run: run.run not in candidates)}
        )

    @cached_property
    def seeds(self) -> dict[RunRef, list[RunScores]]:
        found: dict[RunRef, list[RunScores]] = {}
        for ref, one in self.scores.items():
            found.setdefault(ref.run, []).append(one)
        return found

    @property
    def pair(self) -> tuple[RunScores, RunScores]:
        """The first seeds of the runs that figures are drawn for."""
        candidate, reference = self.latest.pair
        return self.latest.scores[candidate], self.latest.scores[reference]


class ReportContext:
    def __init__(self, evidence: Evidence, styles: dict[RunRef, Style]) -> None:
        self.evidence, self.record, self._styles = evidence, evidence.record, styles
        self._units: dict[str | None, str] = {}
        self._scores: dict[int, dict[str, float | None]] = {}
        domains = [*(result.domain for result in evidence.results), self.record.domain]
        self._metrics = {name: metric for domain in domains for name, metric in metrics_of(domain).items()}

    def style(self, run: RunRef) -> Style:
        """Seeds share their run's."""
        return self._styles[run.run]

    def legend(self, runs: Iterable[RunRef]) -> dict[str, Style]:
        return {str(run.run): self.style(run) for run in runs}

    def scores(self, one: RunScores) -> dict[str, float | None]:
        if id(one) not in self._scores:
            self._scores[id(one)] = scores(one.stats, one.domain)
        return self._scores[id(one)]

    def basis(self, tiers: Iterable[Tier], runs: Iterable[RunRef], *, synthetic: bool) -> Basis:
        """With whether the scored data, or any run's training, was synthetic."""
        trained = [str(run.run) for run in runs if self._learnt_from_synthetic(run.name)]
        note = f"{words.named(trained)} learnt partly from synthetic data" if trained else ""
        return Basis(tuple(dict.fromkeys(tiers)), synthetic, "" if synthetic else note)

    def scored_basis(self, found: Scores, shown: Iterable[RunRef] | None = None) -> Basis:
        synthetic = all(one.artifact.manifest.synthetic for one in found.values())
        return self.basis((one.tier for one in found.values()), shown or found, synthetic=synthetic)

    def rows_basis(self, result: Result, rows: Iterable[Row]) -> Basis:
        return self.scored_basis(
            result.scores, [result.ref(n) for row in rows for n in (row.candidate, row.reference)]
        )

    def _learnt_from_synthetic(self, name: str) -> bool:
        """A superseded run is judged by the lineage that its name has now."""
        if (run := self.record.runs.get(name)) is None:
            return False
        directly = any(self.record.stores[store].synthetic for store in (*run.inputs, *run.library))
        return directly or any(map(self._learnt_from_synthetic, filter(None, [run.parent, *run.members])))

    def store(self, name: str) -> str:
        """A store's name, marked if it is synthetic. A rehearsal's pages are marked as a whole."""
        return (
            f"{name} (synthetic)"
            if self.record.stores[name].synthetic and not self.record.rehearsal
            else name
        )

    def groups(self, split: str) -> list[ResultGroup]:
        found: dict[tuple[str, ...], list[Result]] = {}
        for result in self.evidence.results:
            if (declared := result.declaration).split == split:
                key = result.tier, str(declared.months), result.domain.model_dump_json()
                found.setdefault((*key, result.name if split == "test" else ""), []).append(result)
        return [ResultGroup(results) for results in found.values()]

    def unit(self, index: str | None = None) -> str:
        """Of the target, or of one of its indices."""
        if index not in self._units:
            stores = [self.record.target] if self.record.target else self.record.stores
            units = {self.evidence.units(store, index) for store in stores}
            self._units[index] = units.pop().replace("degC", "°C") if len(units) == 1 else ""
        return self._units[index] or "data units"

    def metric(self, name: str) -> str:
        """Such as `field RMSE`."""
        return self._metrics[name].label if name in self._metrics else words.TRAINING_METRICS.get(name, name)

    def label(self, name: str) -> str:
        """Such as `Field RMSE (°C)`."""
        return words.capital(self.metric(name)) + (
            f" ({self._unit_of(name)})" if self._in_units(name) else ""
        )

    def measure(self, measure: Measure) -> str:
        """Such as `Field RMSE (°C) at leads 6–12`."""
        return self.label(measure.metric) + measure.scope

    def suffix(self, name: str) -> str:
        return f"\N{NO-BREAK SPACE}{self._unit_of(name)}" if self._in_units(name) else ""

    def better(self, name: str) -> str:
        return f"{'higher' if self._metrics[name].direction > 0 else 'lower'} is better"

    def _unit_of(self, name: str) -> str:
        return self.unit(self._metrics[name].index if name in self._metrics else None)

    def _in_units(self, name: str) -> bool:
        return self._metrics[name].in_units if name in self._metrics else name.endswith("rmse")


def styles_for(studies: Iterable[Evidence]) -> dict[RunRef, Style]:
    """Compared runs choose first, so that they get the plain lines."""
    runs: list[RunRef] = []
    for evidence in studies:
        for result in evidence.results:
            runs += [
                result.ref(run) for row in result.judgement.rows for run in (row.candidate, row.reference)
            ]
        runs += [*(one.run for one in evidence.scores), *evidence.models]
    palette = cycle(Style(colour, dashes) for dashes, colour in product(_DASHES, _COLOURS))
    baselines = dict(zip(BASELINES, cycle(_BASELINE_STYLES)))
    return {run: baselines.get(run.name) or next(palette) for run in dict.fromkeys(run.run for run in runs)}


def is_baseline(run: RunRef) -> bool:
    return run.name in BASELINES


def baselines_last(found: Scores) -> Scores:
    order = {name: position for position, name in enumerate(BASELINES, 1)}
    return dict(sorted(found.items(), key=lambda item: order.get(item[0].name, 0)))


def stores_basis(stores: list[StoreRecord]) -> Basis:
    """Of numbers that come from the train months of these stores."""
    tiers = sorted({tier_of("train", store.simulated) for store in stores})
    synthetic = [s.synthetic for s in stores]
    return Basis(
        tuple(tiers), all(synthetic), "partly synthetic data" if any(synthetic) and not all(synthetic) else ""
    )
