"""What was planned: the decision tree, the design's power, its findings and its assumptions."""

from collections.abc import Iterator

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Block, Branch, Bullets, Heading, Node, Paragraph, Tree
from studyspec.audit.reports.subject import Subject
from studyspec.audit.results.record import ConsultationRecord
from studyspec.audit.results.verdict import power_in_words
from studyspec.language.schema.rules import OUTCOMES

_STATUSES = {"next": "still to run", "possible": "may follow", "not_taken": "not taken"}


def design(subject: Subject) -> Iterator[Block]:
    record = subject.record
    if record.consultations:
        yield Paragraph(_method(subject))
        nodes = [_node(subject, name, consultation) for name, consultation in record.consultations.items()]
        caption = "Each consultation, and where each outcome was declared to lead. The path taken is bold."
        caption += " A rehearsal runs every consultation, whatever the outcomes." * record.rehearsal
        yield Tree("Decision tree", caption, "synthetic data" * record.rehearsal, nodes)
    lists = {
        "Power": list(_power(subject)),
        "Findings": [finding.message for finding in record.findings],
        "Assumptions": list(record.assumptions),
    }
    for title, items in lists.items():
        if items:
            yield from (Heading(title), Bullets(items))


def _method(subject: Subject) -> str:
    domain, bootstrap, splits = subject.record.domain, subject.record.bootstrap, subject.record.splits
    (south, north), (west, east) = (map(_degrees, edges) for edges in (domain.lat, domain.lon))
    return (
        f"A window is {words.counted(domain.context, 'month')} of context and {domain.horizon} of forecast, "
        f"on a {domain.grid[0]} × {domain.grid[1]} grid over latitudes {south} to {north} and longitudes "
        f"{west} to {east} east. The train months are {words.span(splits.train)}. The percentile interval "
        f"comes from {bootstrap.resamples:,} paired resamples in moving blocks of {bootstrap.block}, with "
        f"seed {bootstrap.seed}. The calibrated interval is a jackknife that allows for the overlap of "
        "windows, the spread between seeds and, for the primary metric, the number of candidates."
    )


def _degrees(value: float) -> str:
    return f"{value:g}°".replace("-", "−")


def _node(subject: Subject, name: str, consultation: ConsultationRecord) -> Node:
    closing = subject.evidence.ledger.last("concluded", digest=consultation.digest)
    outcome = closing["outcome"] if closing else None
    overrides = {a.outcome: a.take for a in subject.record.amendments if a.after == name}
    targets: dict[str, list[str]] = {}
    for possible, target in consultation.branches.items():
        targets.setdefault(target, []).append(possible)
    branches = [
        Branch(_outcomes(found), target, outcome in found and outcome not in overrides)
        for target, found in targets.items()
    ]
    branches += [
        Branch(f"{_outcomes([o])}, by amendment", take, o == outcome) for o, take in overrides.items()
    ]
    contests = [
        f"{words.named(candidates)} against `{reference}`" for reference, candidates in consultation.contests
    ]
    status = words.outcome(outcome) if outcome else _STATUSES[consultation.status]
    marks = ["exploratory"] * consultation.exploratory + ["held-out members"] * (
        consultation.split == "holdout"
    )
    return Node(name, "; ".join(contests), ", ".join([status, *marks]), closing is not None, branches)


def _outcomes(outcomes: list[str]) -> str:
    return "any outcome" if len(outcomes) == len(OUTCOMES) else ", ".join(map(words.outcome, outcomes))


def _power(subject: Subject) -> Iterator[str]:
    designs: dict[str, list[str]] = {}
    for name, consultation in subject.record.consultations.items():
        if consultation.power:
            designs.setdefault(consultation.power, []).append(name)
    for key, names in designs.items():
        estimate = subject.evidence.workspace.artifact(key)
        primary = estimate.settings["thresholds"]["primary"]["metric"]
        yield f"{words.named(names)}: {words.spelled_out(power_in_words(estimate), [primary])}"
