"""Each departure from the declared plan, with the result before it and the result after."""

from collections.abc import Iterator

from studyspec.audit.governance.history import declaration_in
from studyspec.audit.governance.ledger import Entry
from studyspec.audit.governance.results import Judgement
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Amendment, Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.subject import Subject

_CHANGES_ON_PAGE_ONE = 2
_SCOPES = {
    "declaration": "the declaration of `{name}` changed",
    "branch": "a branch was taken against the rule",
    "budget": "the budget was raised",
    "test": "the final test changed",
}


def amendments(subject: Subject) -> Iterator[Amendment]:
    for entry in subject.evidence.amendments:
        what = _SCOPES[entry["scope"]].format(name=entry.get("consultation"))
        facts = {"Change": _changes(entry)}
        if entry["scope"] != "budget":
            before, after = _closings(subject, entry)
            facts["Before"] = _result(subject, before) if before else "It had no result."
            facts["After"] = _result(subject, after) if after else "It has no result."
        yield Amendment(f"Amendment, ledger entry {entry.seq}: {what}", entry["reason"], facts)


def all_changes(subject: Subject) -> Iterator[Table]:
    """What page one had no room for."""
    long = [entry for entry in subject.evidence.amendments if len(entry["changes"]) > _CHANGES_ON_PAGE_ONE]
    if rows := [(entry.seq, change) for entry in long for change in entry["changes"]]:
        yield Table("Amended settings", "Every change in full.", "", ("Ledger entry", "Change"), rows)


def _changes(entry: Entry) -> str:
    shown, hidden = entry["changes"][:_CHANGES_ON_PAGE_ONE], entry["changes"][_CHANGES_ON_PAGE_ONE:]
    more = [f"and {words.counted(len(hidden), 'further change')}, listed in the audit trail"] * bool(hidden)
    return "; ".join([*shown, *more]) + "."


def _closings(subject: Subject, entry: Entry) -> tuple[Entry | None, Entry | None]:
    ledger, history = subject.evidence.ledger, subject.evidence.history
    if entry["scope"] == "declaration":
        return ledger.last("concluded", digest=entry["replaces"]), ledger.last(
            "concluded", digest=entry["digest"]
        )
    if entry["scope"] == "branch":
        taken = list(history.find("concluded", consultation=entry["take"]))
        return ledger.last("concluded", digest=entry["after"]), taken[-1] if taken else None
    months = subject.record.splits.test
    reads = [e for e in ledger.find("test_read") if e.seq < entry.seq and months and e.months.overlap(months)]
    before = ledger.last("tested", digest=reads[-1]["digest"]) if reads else None
    return before, ledger.last("tested", digest=entry["digest"])


def _result(subject: Subject, closing: Entry) -> str:
    """Under the names that the rest of the report uses, unless it is another study's."""
    ours = (result.judgement for result in subject.evidence.results if result.closing.seq == closing.seq)
    judgement = next(ours, None) or Judgement.model_validate(closing["judgement"])
    declared = next(subject.evidence.ledger.find("declared", "frozen", digest=closing["digest"]))
    return phrases.in_brief(subject, judgement, declaration_in(declared).bootstrap)
