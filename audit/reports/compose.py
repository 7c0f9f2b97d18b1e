"""The order of a report: page one, the evidence tier by tier, the design, and the audit trail."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.canvas import house_style
from studyspec.audit.reports.document import Block, Heading, Part, Report, Section
from studyspec.audit.reports.sections import (
    comparisons,
    curves,
    design,
    diagnostics,
    fields,
    front,
    masked,
    runs,
    scores,
    series,
    stores,
    trail,
)
from studyspec.audit.reports.subject import Arena, Subject, styles_for
from studyspec.audit.results.evidence import Evidence


def study_report(evidence: Evidence) -> Report:
    with house_style():
        part = _study(Subject(evidence, styles_for([evidence])))
    return Report(part.title, evidence.ledger.head, evidence.record.rehearsal, [part])


def programme_report(studies: Sequence[Evidence]) -> Report:
    """The studies in the order given, after a page of all their verdicts. The last names the programme."""
    styles, last = styles_for(studies), studies[-1]
    subjects = [Subject(evidence, styles) for evidence in studies]
    with house_style():
        parts = [_study(subject) for subject in subjects]
    label, dateline = f"Programme of {last.record.study}", f"{words.counted(len(studies), 'study report')}."
    overview = Part(label, parts[-1].title, dateline, list(front.overview(subjects)), [])
    return Report(overview.title, last.ledger.head, last.record.rehearsal, [overview, *parts])


def _study(subject: Subject) -> Part:
    record = subject.record
    sections = [section for section in _sections(subject) if section.blocks]
    summary = list(front.summary(subject))
    return Part(record.study, record.title or record.study, front.dateline(subject), summary, sections)


def _sections(subject: Subject) -> Iterator[Section]:
    for arena in subject.arenas("validation"):
        blocks = chain(comparisons.consultations(subject, arena), _forecasts(subject, arena))
        yield _section(f"Validation, {words.span(arena.leading.declaration.months)}", blocks)
    yield _section("Selection on validation months", curves.training(subject, "validation"))
    for arena in subject.arenas("test"):
        blocks = chain(comparisons.final_test(subject, arena.leading), _forecasts(subject, arena))
        yield _section(f"Final test, {words.span(arena.leading.declaration.months)}", blocks)
    contests = (comparisons.consultations(subject, arena) for arena in subject.arenas("holdout"))
    held_out = (
        scores.unlooked(subject, "holdout"),
        scores.consulted_members(subject),
        curves.training(subject, "holdout"),
    )
    yield _section("Held-out members", chain(*contests, *held_out))
    tail = scores.unlooked(subject, "train_tail"), curves.training(subject, "train_tail")
    yield from _by_tier("Selection on the last train months", chain(*tail))
    yield _section(
        "Masked pretraining", chain(masked.reconstruction(subject), curves.training(subject, "masked"))
    )
    yield _section("Diagnostics on train months", diagnostics.diagnostics(subject))
    yield Section("Design", "", list(design.design(subject)))
    yield Section("Runs and data", "", [*runs.runs(subject), *stores.stores(subject)])
    yield Section("Audit trail", "", list(trail.trail(subject)))


def _section(title: str, blocks: Iterable[Block]) -> Section:
    """A section is labelled with the tiers that its tables and figures carry."""
    found = list(blocks)
    bases = [getattr(block, "basis", "") for block in found]
    tiers = [tier for tier in words.TIERS if any(tier in basis.partition(";")[0] for basis in bases)]
    return Section(title, ", ".join(tiers), found)


def _by_tier(title: str, blocks: Iterable[Block]) -> Iterator[Section]:
    """Tables and figures that stand alone, in a section for each tier."""
    by_tier: dict[str, list[Block]] = {}
    for block in blocks:
        by_tier.setdefault(_section(title, [block]).tier, []).append(block)
    return (_section(title, by_tier[tier]) for tier in sorted(by_tier))


def _forecasts(subject: Subject, arena: Arena) -> Iterator[Block]:
    yield Heading("Scores")
    yield from series.by_lead(subject, arena)
    yield from scores.every_metric(subject, arena)
    drawn = [*fields.errors(subject, arena), *series.indices(subject, arena), *fields.cases(subject, arena)]
    if drawn:
        yield Heading("Where and when: descriptions outside every rule")
        yield from drawn
