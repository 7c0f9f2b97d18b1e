"""Ledger entries in plain words."""

from collections.abc import Iterator

from studyspec.audit.ledger import events
from studyspec.audit.ledger.ledger import Ledger
from studyspec.language.study import FINAL_TEST


def consultation_of(entry: events.Event, ledger: Ledger) -> str | None:
    """The names under which the consultations that it concerns were registered."""
    if isinstance(entry, events.Registered | events.Amended):
        return ", ".join(node.name for node in entry.consultations) or None
    if isinstance(entry, events.Stage):
        return (
            ledger.registrations[entry.digest][1].name if entry.digest in ledger.registrations else FINAL_TEST
        )
    return None


def in_words(entry: events.Event, ledger: Ledger) -> str:
    name, months = consultation_of(entry, ledger), entry.months or "simulated months"
    match entry:
        case events.Sealed():
            sealed = [f"{months} sealed until the final test"] if entry.months else []
            return "; ".join([*sealed, *(f"{span} no longer set aside" for span in entry.released)])
        case events.Read():
            return f"{months} read for {entry.purpose}"
        case events.Developed():
            return f"{', '.join(entry.evaluations)} scored in development folds on {months}"
        case events.Renamed():
            return f"the same study as {entry.same_as}"
        case events.Registered():
            return "; ".join(map(_contest, entry.consultations))
        case events.Amended():
            return f"{name or entry.scope}: {entry.reason}"
        case events.Look():
            return f"{name}: {months} opened{'' if entry.counted else ', outside the budget'}"
        case events.Scoring():
            return f"{name}: the listed runs may be scored on {months}"
        case events.Concluded():
            return f"{name}: {entry.outcome}"
        case events.Described():
            return f"{name}: {', '.join(additions(entry.added))} added afterwards"
        case events.Rebuilt():
            return f"{name} rebuilt: {'; '.join(reproductions(entry))}"
        case events.Frozen():
            protocol = entry.declaration
            return f"{protocol.comparisons[0].candidates[0]} is to be tested on {protocol.months}"
        case events.TestRead():
            return f"{months} opened to the frozen protocol{', a second time' if entry.second else ''}"
        case events.TestValues():
            return "the test months' values are fixed by their hash"
        case events.Tested():
            return "the final test is complete"
    return f"{entry.kind}, in a study that this bundle leaves out"


def additions(added: events.Additions) -> Iterator[str]:
    nouns = {"index": added.indices, "metric": added.metrics, "baseline": added.baselines}
    yield from (f"the {noun} {name}" for noun, names in nouns.items() for name in names)
    yield from (f"a case study of {months}" for months in added.case_studies)


def reproductions(entry: events.Rebuilt) -> Iterator[str]:
    for one in (one for one in entry.runs if one.identical is not None):
        if one.identical:
            yield f"the checkpoint of {one.run} is identical"
        elif one.differences:
            metric = max(one.differences, key=one.differences.__getitem__)
            yield f"{one.run} differs, by at most {one.differences[metric]:.2g} (in {metric})"
        else:
            yield f"the checkpoint of {one.run} differs"


def _contest(node: events.RegisteredConsultation) -> str:
    candidates = [run for comparison in node.declaration.comparisons for run in comparison.candidates]
    return f"{node.name}: {', '.join(dict.fromkeys(candidates))} on {node.declaration.split}"
