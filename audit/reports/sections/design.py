"""What was planned: the decision tree, the design's power, its findings and its assumptions."""

from collections.abc import Iterator

from studyspec.audit.governance.tree import TreeNode
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Basis, Block, Branch, Bullets, Heading, Node, Tree
from studyspec.audit.reports.sections.limits import further_findings
from studyspec.audit.results.verdict import power_in_words
from studyspec.audit.storage.artifacts import Pin
from studyspec.language.schema.rules import OUTCOMES
from studyspec.language.study import STOP

_STATUSES = {"next": "still to run", "possible": "may follow", "not_taken": "not taken"}
_PILOT = "The study sets no train months aside, so this estimate comes from studyspec's built-in simulator."


def design(context: ReportContext) -> Iterator[Block]:
    record = context.record
    targets = {target for node in record.consultations.values() for target in node.branches.values()}
    if targets - {STOP} or record.amendments:
        nodes = [_node(context, name, consultation) for name, consultation in record.consultations.items()]
        caption = (
            "Each round of comparisons, and where each outcome was declared to lead. The path taken is bold."
        )
        caption += " A rehearsal runs every consultation, whatever the outcomes." if record.rehearsal else ""
        amended = any(entry.scope == "declaration" for entry in context.evidence.amendments)
        caption += " This is the tree as amended: see the first page." if amended else ""
        yield Tree("Decision tree", caption, Basis(synthetic=record.rehearsal), nodes)
    lists = {
        "Statistical power": list(_power(context)),
        "Further cautions": further_findings(context),
        "Assumptions": list(record.assumptions),
    }
    for title, items in lists.items():
        if items:
            yield from (Heading(title), Bullets(items))


def _node(context: ReportContext, name: str, consultation: TreeNode) -> Node:
    closing = context.evidence.tree.conclusion(name)
    outcome = closing.outcome if closing else None
    overrides = {a.outcome: a.take for a in context.record.amendments if a.after == name}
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
        f"{words.named(candidates)} against {words.named(references)}"
        for references, candidates in consultation.contests
    ]
    status = words.outcome(outcome) if outcome else _STATUSES[context.evidence.tree.statuses[name]]
    applies = {"exploratory": consultation.exploratory, "held-out members": consultation.split == "holdout"}
    marks = filter(applies.__getitem__, applies)
    return Node(name, "; ".join(contests), ", ".join([status, *marks]), closing is not None, branches)


def _outcomes(outcomes: list[str]) -> str:
    return "any outcome" if len(outcomes) == len(OUTCOMES) else ", ".join(map(words.outcome, outcomes))


def _power(context: ReportContext) -> Iterator[str]:
    designs: dict[Pin, list[str]] = {}
    for name, pin in context.record.power.items():
        designs.setdefault(pin, []).append(name)
    for pin, names in designs.items():
        estimate = context.evidence.workspace.pinned(pin)
        named = f"{words.named(names)}: " if len(designs) > 1 else ""
        pilot = _PILOT if estimate.manifest.synthetic and not context.record.splits.train else ""
        yield words.sentences(named + power_in_words(estimate, context.metric), pilot)
