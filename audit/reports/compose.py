"""The order of a report: page one, the methods, the results tier by tier, the design, and the appendices."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext, ResultGroup, styles_for
from studyspec.audit.reports.document import Block, Captioned, Heading, Part, Report, ReportSection
from studyspec.audit.reports.sections import (
    comparisons,
    curves,
    design,
    diagnostics,
    fields,
    front,
    leads,
    masked,
    methods,
    probabilities,
    runs,
    scores,
    series,
    stores,
    trail,
)
from studyspec.audit.results.evidence import Evidence


def study_report(evidence: Evidence) -> Report:
    part = _study(ReportContext(evidence, styles_for([evidence])))
    return Report(part.title, evidence.ledger.head, evidence.record.rehearsal, [part])


def programme_report(studies: Sequence[Evidence]) -> Report:
    """The studies in the order given, after a page of all their verdicts. The last names the programme."""
    styles, last = styles_for(studies), studies[-1]
    contexts = [ReportContext(evidence, styles) for evidence in studies]
    parts = [_study(context) for context in contexts]
    label, dateline = f"Programme of {last.record.study}", f"{words.counted(len(studies), 'study report')}."
    overview = Part(label, parts[-1].title, dateline, list(front.overview(contexts)), [])
    return Report(overview.title, last.ledger.head, last.record.rehearsal, [overview, *parts])


def _study(context: ReportContext) -> Part:
    record = context.record
    sections = [section for section in _sections(context) if section.blocks]
    summary = list(front.summary(context))
    return Part(record.study, record.title or record.study, front.dateline(context), summary, sections)


def _sections(context: ReportContext) -> Iterator[ReportSection]:
    yield ReportSection("Methods", "", list(methods.methods(context)))
    for group in context.groups("validation"):
        blocks = chain(comparisons.consultations(context, group), _skill(context, group))
        yield _section(f"Validation, {words.span(group.latest.declaration.months)}", blocks)
    for group in context.groups("test"):
        blocks = chain(comparisons.final_test(context, group.latest), _skill(context, group))
        yield _section(f"Sealed test, {words.span(group.latest.declaration.months)}", blocks)
    contests = (comparisons.consultations(context, group) for group in context.groups("holdout"))
    yield _section("Comparisons on held-out simulations", chain(*contests))
    yield ReportSection("Study design", "", list(design.design(context)))
    yield from (replace(section, appendix=True) for section in _appendices(context))


def _appendices(context: ReportContext) -> Iterator[ReportSection]:
    groups = [*context.groups("validation"), *context.groups("test")]
    yield from _by_tier("Further scores", chain(*(scores.every_metric(context, group) for group in groups)))
    yield _section("Selection on validation months", curves.training(context, "validation"))
    held_out = scores.unlooked(context, "holdout"), scores.consulted_members(context)
    yield _section("Held-out members", chain(*held_out, curves.training(context, "holdout")))
    yield _section("Development folds inside the train months", scores.unlooked(context, "development"))
    tail = scores.unlooked(context, "train_tail"), curves.training(context, "train_tail")
    latest = "each fold's latest months" if context.record.splits.folds else "the last train months"
    for section in _by_tier(f"Selection on {latest}", chain(*tail)):
        is_simulated = section.tier.startswith("E2")
        yield replace(section, title="Selection on the last simulated months") if is_simulated else section
    yield _section(
        "Masked pretraining", chain(masked.reconstruction(context), curves.training(context, "masked"))
    )
    yield _section("Diagnostics on train months", diagnostics.diagnostics(context))
    yield ReportSection("Runs and data", "", [*runs.runs(context), *stores.stores(context)])
    yield ReportSection("Audit trail", "", list(trail.trail(context)))


def _section(title: str, blocks: Iterable[Block]) -> ReportSection:
    """A section is labelled with the tiers that its tables and figures carry."""
    found = list(blocks)
    tiers = {tier for block in found if isinstance(block, Captioned) for tier in block.basis.tiers}
    return ReportSection(
        title, ", ".join(f"{tier}: {words.SCORED_ON[tier]}" for tier in sorted(tiers)), found
    )


def _by_tier(title: str, blocks: Iterable[Block]) -> Iterator[ReportSection]:
    """Tables and figures that stand alone, in a section for each tier."""
    by_tier: dict[str, list[Block]] = {}
    for block in blocks:
        by_tier.setdefault(_section(title, [block]).tier, []).append(block)
    return (_section(title, by_tier[tier]) for tier in sorted(by_tier))


def _skill(context: ReportContext, group: ResultGroup) -> Iterator[Block]:
    yield Heading(f"Skill on the {group.latest.declaration.split} months")
    for describe in (
        scores.main_scores,
        leads.skill,
        leads.differences,
        probabilities.probabilities,
        leads.spring_barrier,
        fields.errors,
        series.indices,
        fields.cases,
    ):
        yield from describe(context, group)
