"""Which candidates had been scored on their months before they were registered, in whatever guise."""

from collections.abc import Iterator, Mapping, Sequence

from studyspec.audit.ledger.events import Developed, Judged, Read, Scoring, TestValues
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.statistics.resemblance import AreaMeans, resembles
from studyspec.audit.storage.workspace import Workspace
from studyspec.baselines import BASELINES
from studyspec.plan.declaration import Declaration


def seen_before(declared: Declaration, past: Ledger, checkpoints: Mapping[str, Sequence[str]]) -> set[str]:
    """The candidates that the ledger alone shows to be post hoc: by their settings, weights or name.

    An ensemble's score all but follows from its runs', so it is seen once they all are.
    """
    if declared.split != "validation" or declared.rehearsal:
        return set()
    seen = set(_scored_identities(declared, past))
    return {
        name
        for name in _candidates(declared)
        if not seen.isdisjoint([*declared.identities(name), *checkpoints.get(name, ())])
        or ((members := declared.runs[name].members) and seen.issuperset(members))
    }


def post_hoc(
    declared: Declaration,
    past: Ledger,
    checkpoints: Mapping[str, Sequence[str]],
    stats: Mapping[str, Sequence[WindowStats]],
    workspace: Workspace,
) -> set[str]:
    """Those, and any whose forecasts nearly equal a scored run's. `past` precedes the registration."""
    found = seen_before(declared, past, checkpoints)
    others = {name: AreaMeans.of_seeds(stats[name]) for name in _candidates(declared) & stats.keys() - found}
    if not others or declared.split != "validation" or declared.rehearsal:
        return found
    judged = [entry.evaluations for entry in past.find(Judged) if _overlaps(entry.declaration, declared)]
    for evaluations in [*judged, *(entry.evaluations for entry in _developed(declared, past))]:
        for seeds in evaluations.values():
            earlier = AreaMeans.of_seeds(
                [WindowStats.of_folds(map(workspace.pinned, folds)) for folds in seeds]
            )
            found |= {
                name for name, ours in others.items() if any(resembles(a, b) for a in ours for b in earlier)
            }
    return found


def _candidates(declared: Declaration) -> set[str]:
    return {name for comparison in declared.comparisons for name in comparison.candidates}


def _scored_identities(declared: Declaration, past: Ledger) -> Iterator[str]:
    for read in past.find(Read):
        yield from read.models if read.months and read.months.overlap(declared.months) else ()
    for developed in _developed(declared, past):
        same = developed.domain.overlaps(declared.domain)
        yield from (model for model in developed.models if same or model not in BASELINES)
    for entry in past.find(Scoring, TestValues, Judged):
        if _overlaps(earlier := past.declarations[entry.digest], declared):
            if isinstance(entry, Judged):
                yield from (sha256 for hashes in entry.checkpoints.values() for sha256 in hashes)
                continue
            frozen = [identity for name in earlier.runs for identity in earlier.identities(name)]
            # A built-in run on another ocean, or on a simulation, is another run.
            same = earlier.simulated == declared.simulated and earlier.domain.overlaps(declared.domain)
            models = entry.models if isinstance(entry, Scoring) else frozen
            yield from (model for model in models if same or model not in BASELINES)


def _developed(declared: Declaration, past: Ledger) -> list[Developed]:
    months = declared.observed_months
    return [
        entry for entry in past.find(Developed) if months and entry.months and entry.months.overlap(months)
    ]


def _overlaps(earlier: Declaration, declared: Declaration) -> bool:
    return earlier.split != "holdout" and earlier.months.overlap(declared.months) is not None
