"""What all sections share: a study's evidence by tier, its units, and a colour for each run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, product

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Style
from studyspec.audit.results.evidence import Evidence, Result, Scoring, tier_of
from studyspec.audit.results.record import StoreRecord
from studyspec.audit.statistics.metrics import scores
from studyspec.language.schema.domain import Domain

OBSERVED = Style("#000000")
BASELINES = {
    "persistence": Style("#4d4d4d", (4, 1.5)),
    "zero": Style("#8c8c8c", (1, 1.2)),
    "lim": Style("#882255", (5, 1.2, 1, 1.2)),
}
# Okabe and Ito's palette, without its yellow. Further runs repeat it with dashes.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ((), (3, 1), (1, 1), (6, 1, 1, 1))
_TEMPERATURES = ("sst", "heat")


@dataclass(frozen=True)
class Arena:
    """Results that share their months, domain and tier, so that their scores can stand side by side."""

    results: list[Result]

    @property
    def leading(self) -> Result:
        return leading(self.results)

    @property
    def domain(self) -> Domain:
        return self.leading.declaration.domain

    @cached_property
    def scorings(self) -> dict[str, Scoring]:
        found = {run: scoring for result in self.results for run, scoring in result.scorings.items()}
        candidates = {row.candidate for result in self.results for row in result.judgement.rows}
        ordered = sorted(found, key=lambda run: run.partition("#")[0] not in candidates)
        return baselines_last({run: found[run] for run in ordered})

    @property
    def pair(self) -> tuple[Scoring, Scoring]:
        """The candidate and the reference that maps are drawn for."""
        judgement = self.leading.judgement
        contest = judgement.best if judgement.rulings else judgement.rows[0]
        return self.scorings[contest.candidate], self.scorings[contest.reference]


class Subject:
    def __init__(self, evidence: Evidence, styles: dict[str, Style]) -> None:
        self.evidence, self.record, self._styles = evidence, evidence.record, styles
        self._scores: dict[str, dict[str, float | None]] = {}

    def style(self, run: str) -> Style:
        """Seeds share their run's."""
        return self._styles[run.partition("#")[0]]

    def legend(self, runs: Iterable[str]) -> dict[str, Style]:
        return {run.partition("#")[0]: self.style(run) for run in runs}

    def scores(self, scoring: Scoring) -> dict[str, float | None]:
        if scoring.artifact.key not in self._scores:
            self._scores[scoring.artifact.key] = scores(scoring.stats, scoring.domain)
        return self._scores[scoring.artifact.key]

    def basis(self, tier: str, runs: Iterable[str], *, synthetic: bool) -> str:
        """A tier, and whether the scored data, or any run's training, was synthetic."""
        if synthetic:
            return f"{tier}, synthetic data"
        trained = list(filter(self._learnt_from_synthetic, (run.partition("#")[0] for run in runs)))
        return f"{tier}; {words.named(trained)} learnt partly from synthetic data" if trained else tier

    def scored_basis(self, scorings: Mapping[str, Scoring], shown: Iterable[str] | None = None) -> str:
        tiers = words.listed(dict.fromkeys(scoring.tier for scoring in scorings.values()))
        synthetic = all(scoring.artifact.manifest["synthetic"] for scoring in scorings.values())
        return self.basis(tiers, shown or scorings, synthetic=synthetic)

    def _learnt_from_synthetic(self, name: str) -> bool:
        """A superseded run is judged by the lineage that its name has now."""
        run = self.record.runs.get(name.partition("@")[0])
        while run and not any(self.record.stores[store].synthetic for store in run.inputs):
            run = self.record.runs.get(run.parent or "")
        return run is not None

    def store(self, name: str) -> str:
        """A store's name, marked if it is synthetic. A rehearsal's pages are marked as a whole."""
        return name + " (synthetic)" * (self.record.stores[name].synthetic and not self.record.rehearsal)

    def arenas(self, split: str) -> list[Arena]:
        found: dict[tuple[str, ...], list[Result]] = {}
        for result in self.evidence.results:
            if (declared := result.declaration).split == split:
                key = result.tier, str(declared.months), declared.domain.model_dump_json()
                found.setdefault((*key, result.name if split == "test" else ""), []).append(result)
        return [Arena(results) for results in found.values()]

    @cached_property
    def unit(self) -> str:
        stores = self.record.stores
        targets = [stores[self.record.target]] if self.record.target in stores else stores.values()
        return "°C" if all(store.quantity in _TEMPERATURES for store in targets) else "data units"

    def label(self, metric: str) -> str:
        """Such as `Field RMSE (°C)`."""
        return words.capital(words.metric(metric)) + f" ({self.unit})" * words.in_units(metric)

    def suffix(self, metric: str) -> str:
        return f"\N{NO-BREAK SPACE}{self.unit}" * words.in_units(metric)


def styles_for(studies: Iterable[Evidence]) -> dict[str, Style]:
    """Compared runs choose first, so that they get the plain lines."""
    runs: list[str] = []
    for evidence in studies:
        rows = [row for result in evidence.results for row in result.judgement.rows]
        runs += [run for row in rows for run in (row.candidate, row.reference)]
        runs += [*(scoring.run for scoring in evidence.scorings), *evidence.models]
    names = dict.fromkeys(run.partition("#")[0] for run in runs)
    palette = cycle(Style(colour, dashes) for dashes, colour in product(_DASHES, _COLOURS))
    return {name: BASELINES.get(name.partition("@")[0]) or next(palette) for name in names}


def leading(results: list[Result]) -> Result:
    """The one that says most: a standing, deciding result, adopted if any was, and the latest of those."""

    def weight(result: Result) -> tuple[object, ...]:
        declared, adopted = result.declaration, result.closing.get("outcome") == "adopted"
        return result.current, not declared.exploratory, declared.split != "holdout", adopted

    return max(reversed(results), key=weight)


def is_baseline(run: str) -> bool:
    return run.partition("@")[0] in BASELINES


def baselines_last(scorings: Mapping[str, Scoring]) -> dict[str, Scoring]:
    order = {name: position for position, name in enumerate(BASELINES, 1)}
    return dict(sorted(scorings.items(), key=lambda item: order.get(item[0].partition("@")[0], 0)))


def stores_basis(stores: list[StoreRecord]) -> str:
    """The tiers of numbers that come from the train months of these stores."""
    tiers = " and ".join(sorted({tier_of("train", store.simulated) for store in stores}))
    if all(store.synthetic for store in stores):
        return f"{tiers}, synthetic data"
    return tiers + "; partly synthetic data" * any(store.synthetic for store in stores)
