"""Which closed months the ledger lets a step read. Commands and `verify` both ask here."""

from collections.abc import Iterable

from studyspec.audit.governance import seal
from studyspec.audit.ledger.events import Read, Scoring, TestRead
from studyspec.audit.ledger.ledger import Ledger
from studyspec.months import Months
from studyspec.plan.keys import Keys
from studyspec.plan.settings import EvaluateSettings, ModelSettings, PartSettings, Settings
from studyspec.plan.steps import Permit, Step

REFIT = "the final fit"
"""The purpose of a read that lets a hindcast's frozen runs train on the validation months."""


def readers(settings: Settings, identity: str, models: Iterable[str]) -> set[str]:
    """Who sees the months when a step reads them: the run that it trains, or the run that it scores."""
    if isinstance(settings, EvaluateSettings):
        return set(models) or {settings.forecaster}
    return {identity} if isinstance(settings, ModelSettings) else set()


def is_open(ledger: Ledger, part: PartSettings, identity: str, to: set[str]) -> bool:
    if part.part == "test":
        protocols = (ledger.declarations[entry.digest] for entry in ledger.find(TestRead))
        return any(
            p.months == part.months and to <= {one for name in p.runs for one in p.identities(name)}
            for p in protocols
        )
    months = None if part.simulated else part.months
    refits = (read for read in ledger.find(Read) if (read.purpose, read.months) == (REFIT, months))
    scorings = (scoring for scoring in ledger.find(Scoring) if identity in scoring.parts)
    entries: list[Scoring | Read] = [*scorings, *refits]
    return part.part == "train" or any(to <= set(entry.models) for entry in entries)


def permit_for(step: Step, keys: Keys, ledger: Ledger) -> Permit:
    to = readers(step.settings, keys.identity(step), map(keys.identity, step.inputs.get("model", ())))
    closed = {
        part.settings.months
        for part in step.sources
        if isinstance(part.settings, PartSettings)
        and not is_open(ledger, part.settings, keys.identity(part), to)
    }
    return Permit(frozenset(seal.sealed(ledger)), frozenset({r.months for r in step.readings} - closed))


def checking_permit(ledger: Ledger, wanted: seal.Wanted, months: Months, part: str) -> Permit:
    """Validation months may be hashed and checked before a look, which shows none of their values."""
    begun = any(ledger.declarations[entry.digest].months == months for entry in ledger.find(TestRead))
    return Permit(
        frozenset(seal.sealed(ledger, wanted)), frozenset([months] if part != "test" or begun else [])
    )
