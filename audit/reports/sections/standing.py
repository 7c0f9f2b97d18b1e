"""The facts that say how far a study's verdicts can be trusted."""

from studyspec.audit.governance import seal
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.subject import Subject, leading
from studyspec.audit.results.evidence import Result


def facts(subject: Subject) -> dict[str, str]:
    found = {
        "Evidence": _tiers(subject),
        "Rule": _rule(subject),
        "Looks": f"{budget(subject)} {_workspace_looks(subject)}".strip(),
        "Test": _test(subject),
        "Synthetic data": _synthetic(subject),
        "Not audited": _unaudited(subject),
        "Cautions": _cautions(subject),
    }
    return {name: text for name, text in found.items() if text}


def budget(subject: Subject) -> str:
    if subject.record.rehearsal:
        return "A rehearsal takes every branch and spends no look."
    history = subject.evidence.history
    allowed = history.budget()
    total = words.counted(subject.record.budget if allowed is None else allowed, "budgeted look")
    free = sum(1 for _ in history.find("look", counted=False))
    exploratory = f", and {words.counted(free, 'exploratory look')} outside the budget" if free else ""
    return f"{history.looks_spent()} of {total} spent{exploratory}."


def _workspace_looks(subject: Subject) -> str:
    target, months = subject.record.stores.get(subject.record.target or ""), subject.record.splits.validation
    if target is None or target.simulated:
        return ""
    looks = words.counted(len(seal.looks_at(subject.evidence.ledger, months)), "look")
    return f"Across all its studies, the workspace has taken {looks} at {words.span(months)}."


def _tiers(subject: Subject) -> str:
    evidence = subject.evidence
    tiers = {result.tier for result in evidence.results} or {scoring.tier for scoring in evidence.scorings}
    return " ".join(f"{tier}: {words.TIERS[tier]}." for tier in sorted(tiers))


def _rule(subject: Subject) -> str:
    results = subject.evidence.consultations
    if not results:
        return ""
    first = leading(results)
    rules = {_rule_of(subject, result) for result in results if result.current}
    others = f" That is the rule of `{first.name}`; the others stand with their results." * (len(rules) > 1)
    return _rule_of(subject, first) + others


def _rule_of(subject: Subject, result: Result) -> str:
    thresholds = phrases.thresholds_of(result, result.judgement.best.comparison)
    return phrases.rule(subject, thresholds) if thresholds else ""


def _test(subject: Subject) -> str:
    evidence, months = subject.evidence, subject.record.splits.test
    if months is None and not evidence.tests:
        return "The study sets no test months aside."
    if subject.record.rehearsal:
        return (
            "Rehearsed on synthetic months. The real ones were not read." if evidence.tests else "Not read."
        )
    reads = {entry.seq: entry for entry in evidence.history.find("test_read")}
    if months:
        everyone = evidence.ledger.find("test_read", simulated=False)
        reads |= {entry.seq: entry for entry in everyone if entry.months.overlap(months)}
    finished = {entry["digest"] for entry in evidence.ledger.find("tested")}
    if reads:
        return " ".join(
            f"{words.span(entry.months)} was read by `{entry.study}` on {entry['time'][:10]} "
            f"(ledger entry {seq}){'' if entry['digest'] in finished else ', and not finished'}."
            for seq, entry in sorted(reads.items())
        )
    assert months
    sealed = " and remain sealed" * seal.sealed(evidence.ledger).issuperset(months)
    frozen = " A protocol is frozen." * any(evidence.history.find("frozen"))
    return f"Not read. The months {words.span(months)} are set aside{sealed}.{frozen}"


def _synthetic(subject: Subject) -> str:
    stores = subject.record.stores
    synthetic = [name for name, store in stores.items() if store.synthetic]
    if not synthetic:
        return "None."
    if len(synthetic) == len(stores):
        return "All of it: every store comes from the built-in simulator."
    source = f"The built-in simulator made {words.named(synthetic)}."
    if subject.record.target in synthetic:
        return f"{source} The forecasts are scored against it."
    return f"{source} Numbers that rest on it are marked."


def _unaudited(subject: Subject) -> str:
    evidence = subject.evidence
    unknown = [s.run for s in evidence.scorings if s.artifact.manifest["unknown_lineage"]]
    unknown += [name for name, run in subject.record.runs.items() if run.role == "outside"]
    if not unknown:
        return ""
    return (
        f"The training of {words.named(unknown)} could not be audited: "
        "forecasts or weights made elsewhere may have seen the scored months."
    )


def _cautions(subject: Subject) -> str:
    record, results = subject.record, subject.evidence.consultations
    post_hoc = [
        ruling.candidate for result in results for ruling in result.judgement.rulings if ruling.post_hoc
    ]
    waiting = [name for name, consultation in record.consultations.items() if consultation.status == "next"]
    notes = [f"Still to run: {words.named(waiting)}."] if waiting and results else []
    notes += [f"Post hoc, so not adoptable: {words.named(post_hoc)}."] if post_hoc else []
    tallies = {"finding": record.findings, "assumption": record.assumptions}
    if counts := [words.counted(len(items), noun) for noun, items in tallies.items() if items]:
        notes.append(f"See {words.listed(counts)} under Design.")
    return " ".join(notes)
