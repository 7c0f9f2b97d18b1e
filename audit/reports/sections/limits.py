"""The limits on page one: how far a study's answers can be trusted."""

from collections.abc import Iterator
from itertools import accumulate

from studyspec.audit.governance import seal
from studyspec.audit.ledger import events
from studyspec.audit.ledger.wording import additions, reproductions
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.sections.trained import trained_runs

_LOOK = "A look is one scoring of the validation months."
_ON_PAGE_ONE = ("trained_on_later_years", "assumed_base")  # the findings that can change an answer
_ASSUMED_CHARACTERS = 260


def facts(context: ReportContext) -> dict[str, str]:
    found = {
        "Merge": " ".join(context.evidence.merge_faults),
        "Looks": words.sentences(budget(context), _LOOK, _workspace_looks(context)),
        "Added later": " ".join(_later(context)),
        "Sealed test": _test(context),
        "Exempt from the seal" if context.record.splits.test else "Simulations": _exempt(context),
        "Synthetic data": _synthetic(context),
        "Not audited": _unaudited(context),
        "Rebuilt": _rebuilt(context),
        "Cautions": _cautions(context),
        "Assumed": _assumed(context),
    }
    return {
        name: words.span(text) if name in ("Merge", "Added later") else text
        for name, text in found.items()
        if text
    }


def budget(context: ReportContext) -> str:
    if context.record.rehearsal:
        return "A rehearsal takes every branch and spends no look."
    history = context.evidence.history
    total = words.counted(
        context.record.budget if history.budget is None else history.budget, "budgeted look"
    )
    free = sum(not look.counted for look in history.find(events.Look))
    exploratory = f", and {words.counted(free, 'exploratory look')} outside the budget" if free else ""
    return f"{history.looks_spent} of {total} spent{exploratory}."


def _workspace_looks(context: ReportContext) -> str:
    target, months = context.record.stores.get(context.record.target or ""), context.record.splits.validation
    if target is None or target.simulated:
        return ""
    ledger = context.evidence.ledger
    looks = words.counted(len(ledger.touching(months, "look", "test_read")), "look")
    first = min(
        (look.number for look in context.evidence.history.find(events.Look)), default=len(ledger.entries)
    )
    earlier = [entry for entry in ledger.touching(months, "read", "developed") if entry.number <= first]
    entries = words.named(str(entry.number) for entry in earlier).replace("`", "") if earlier else ""
    used = f" It had used some of those months before, outside any look (ledger entry {entries})."
    taken = f"Across all its studies, the workspace has taken {looks} at {words.span(months)}."
    return taken + used if earlier else taken


def _later(context: ReportContext) -> Iterator[str]:
    evidence = context.evidence
    names = {node.digest: name for name, node in context.record.consultations.items()}
    for digest, node in evidence.history.registered.items():
        entry = evidence.ledger.registrations[digest][0]
        known = evidence.ledger.before(entry).find(events.Look)
        looks = sum(look.study in evidence.history.names for look in known)
        if looks and node.binding and isinstance(entry, events.Registered):
            yield f"`{names.get(digest, node.name)}` was registered after look {looks}."
    added = [
        what
        for result in evidence.results
        for entry in result.descriptions
        for what in additions(entry.added)
    ]
    if added:
        yield f"Added after the result, and used by no rule: {words.listed(dict.fromkeys(added))}."


def _test(context: ReportContext) -> str:
    evidence, months = context.evidence, context.record.splits.test
    if months is None and not evidence.tests:
        return "None: the study sets no test months aside."
    if context.record.rehearsal:
        return (
            "Rehearsed on synthetic months. The real ones were not read." if evidence.tests else "Not read."
        )
    others = evidence.ledger.touching(months, "test_read") if months else []
    if reads := {entry.number: entry for entry in (*evidence.history.find(events.TestRead), *others)}:
        return " ".join(_read(context, entry) for _, entry in sorted(reads.items()))
    assert months
    if any(seal.breaches(evidence.ledger, months)):
        return f"No final test has been run, but the months {words.span(months)} are no longer unread."
    sealed = " and remain sealed" if seal.sealed(evidence.ledger).keys() >= set(months) else ""
    frozen = " A protocol is frozen." if evidence.history.find(events.Frozen) else ""
    return f"Not read. The months {words.span(months)} are set aside{sealed}.{frozen}"


def _read(context: ReportContext, entry: events.Event) -> str:
    unfinished = isinstance(entry, events.Stage) and not context.evidence.ledger.first(
        events.Tested, entry.digest
    )
    months = words.span(entry.months or "The simulated test split")
    reader = f"`{entry.study}`" if entry.study else "another study"
    ending = ", and not finished" if unfinished else ""
    return f"{months} was read by {reader} on {entry.time[:10]} (ledger entry {entry.number}){ending}."


def _exempt(context: ReportContext) -> str:
    """The simulator's stores are named under `Synthetic data`."""
    names = [
        f"`{name}`"
        for name, store in context.record.stores.items()
        if store.simulated and not store.synthetic
    ]
    return f"{words.listed(names)}: declared as climate-model output, and read in any year." if names else ""


def _synthetic(context: ReportContext) -> str:
    stores = context.record.stores
    synthetic = [name for name, store in stores.items() if store.synthetic]
    if not synthetic:
        return ""
    names = words.listed(f"`{name}`" for name in synthetic)
    if len(synthetic) == len(stores):
        return f"All of it: the built-in simulator made {names}."
    rest = (
        "The forecasts are scored against it."
        if context.record.target in synthetic
        else "Numbers that rest on it are marked."
    )
    return f"The built-in simulator made {names}, to which no seal applies. {rest}"


def _unaudited(context: ReportContext) -> str:
    unknown = [str(one.run) for one in context.evidence.scores if one.artifact.manifest.unknown_lineage]
    unknown += [name for name, run in context.record.runs.items() if run.role == "outside" or run.imported]
    if not unknown:
        return ""
    return (
        f"The training of {words.named(unknown)} could not be audited: "
        "forecasts or weights made elsewhere may have seen the scored months."
    )


def _rebuilt(context: ReportContext) -> str:
    entries = context.evidence.history.find(events.Rebuilt)
    found = dict.fromkeys(text for entry in entries for text in reproductions(entry))
    if all(one.identical is not False for entry in entries for one in entry.runs):
        return "Made again from the data, every checkpoint came out identical." if found else ""
    return f"Made again from the data: {'; '.join(found)}. The verdicts rest on the originals."


def further_findings(context: ReportContext) -> list[str]:
    """Those that page one has not told."""
    return [f.message for f in context.record.findings if f.rule not in (*_ON_PAGE_ONE, "unknown_lineage")]


def _selected_where_judged(context: ReportContext) -> list[str]:
    judged = {(run.name, r.declaration.split) for r in context.evidence.consultations for run in r.scores}
    trained = (one for one in trained_runs(context) if one.settings.protocol.steps)
    return [one.ref.name for one in trained if (one.ref.name, one.selected_on) in judged]


def _cautions(context: ReportContext) -> str:
    record, results, waiting = context.record, context.evidence.consultations, context.evidence.tree.waiting
    post_hoc = [
        ruling.candidate for result in results for ruling in result.judgement.rulings if ruling.post_hoc
    ]
    notes = [f"Still to run: {words.named(waiting)}."] if waiting and results else []
    if post_hoc:
        notes.append(f"Post hoc, so not adoptable: {words.named(post_hoc)}, scored on these months before.")
    if not all(result.current for result in results):
        notes.append(
            "A superseded result is one that the study has since replaced; @ gives its ledger entry."
        )
    notes += [finding.message for finding in record.findings if finding.rule in _ON_PAGE_ONE]
    if flattered := _selected_where_judged(context):
        notes.append(
            f"Checkpoints were chosen on the data that judges them, which flatters {words.named(flattered)}."
        )
    inexact = [run.name for run in trained_runs(context) if not run.summary.bit_reproducible]
    notes += [f"Training again will not give the same bits: {words.named(inexact)}."] if inexact else []
    if further := further_findings(context):
        notes.append(f"See {words.counted(len(further), 'further caution')} under Study design.")
    return " ".join(notes)


def _assumed(context: ReportContext) -> str:
    """The author's first assumptions, as far as they fit."""
    assumptions = context.record.assumptions
    fitting = sum(length <= _ASSUMED_CHARACTERS for length in accumulate(map(len, assumptions)))
    rest = words.counted(len(assumptions) - fitting, "further assumption" if fitting else "assumption")
    return words.sentences(
        *assumptions[:fitting], f"See {rest} under Study design." if assumptions[fitting:] else ""
    )
