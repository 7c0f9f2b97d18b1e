"""Each change to the registered study, with the results before it and after."""

from collections.abc import Iterator

from studyspec.audit.ledger.events import Amended, Concluded
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Amendment, Basis, Table
from studyspec.audit.results.result import Result

_CHANGES_ON_PAGE_ONE = 2
_SCOPES = {
    "declaration": "the registered study changed",
    "branch": "a branch was taken against the rule",
    "budget": "the budget was raised",
    "seal": "the test months moved",
    "test": "the final test changed",
}


def amendments(context: ReportContext) -> Iterator[Amendment]:
    for entry in context.evidence.amendments:
        facts = {"Change": _changes(entry)}
        if entry.scope not in ("budget", "seal"):
            before, after = _affected(context, entry)
            facts |= {
                "Before": _endings(before) or "It had no result.",
                "After": _endings(after) or "It has no result.",
            }
        yield Amendment(
            f"Amendment, ledger entry {entry.number}: {_SCOPES[entry.scope]}", entry.reason, facts
        )


def all_changes(context: ReportContext) -> Iterator[Table]:
    """What page one had no room for."""
    long = [entry for entry in context.evidence.amendments if len(entry.changes) > _CHANGES_ON_PAGE_ONE]
    if rows := [(entry.number, change) for entry in long for change in entry.changes]:
        yield Table("Amended settings", "Every change in full.", Basis(), ("Ledger entry", "Change"), rows)


def _changes(entry: Amended) -> str:
    shown, hidden = entry.changes[:_CHANGES_ON_PAGE_ONE], entry.changes[_CHANGES_ON_PAGE_ONE:]
    more = (
        [f"and {words.counted(len(hidden), 'further change')}, listed in the audit trail"] if hidden else []
    )
    return "; ".join([*shown, *more]) + "."


def _affected(context: ReportContext, entry: Amended) -> tuple[list[Result], list[Result]]:
    """The results of what it changed, and of what it put in place or led to."""
    evidence = context.evidence
    if entry.scope == "test":
        tests = evidence.tests
        return [r for r in tests if r.closing.number < entry.number], [
            r for r in tests if r.closing.digest == entry.permits
        ]
    changed = {*entry.removed, *(node.digest for node in entry.consultations)}
    taken = {
        n.branches[e.outcome]
        for n in entry.consultations
        if (e := evidence.ledger.first(Concluded, n.digest))
    }
    earlier = [r for r in evidence.consultations if r.closing.number < entry.number]
    later = [r for r in evidence.consultations if r.closing.number > entry.number]
    after = [r for r in later if r.closing.digest in changed | taken or r.name in taken]
    return [r for r in earlier if r.closing.digest in changed], after


def _endings(results: list[Result]) -> str:
    def ending(result: Result) -> str:
        closing = result.closing
        return f"ended {words.outcome(closing.outcome)}" if isinstance(closing, Concluded) else "was read"

    return " ".join(f"`{result.name}` {ending(result)}." for result in results)
