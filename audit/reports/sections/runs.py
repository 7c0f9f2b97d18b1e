"""Each network's lineage, recipe, tensors and sampling."""

from collections.abc import Iterator

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Basis, Table
from studyspec.audit.reports.sections.trained import Trained, trained_runs
from studyspec.audit.results.record import RunRecord
from studyspec.language import sweeps
from studyspec.language.schema.models import Modes
from studyspec.plan.settings import TrainSettings
from studyspec.plan.summaries import EstimatorSummary, FittedSummary, ModelSummary, OutsideSummary

_DEEPEST = 4
_ROLES = {"rung": "pretraining", "built_in": "built in"}
_MOST_SOURCES = 16


def runs(context: ReportContext) -> Iterator[Table]:
    if context.record.runs:
        yield _lineage(context)
    if trained := trained_runs(context):
        yield _recipes([one for one in trained if not one.ref.replicate])
        if any(one.summary.tensors.loaded or one.summary.tensors.frozen for one in trained):
            yield _tensors(trained)
        yield from _sampling(trained)
    yield from _choices(context)


def _lineage(context: ReportContext) -> Table:
    rows: list[cells.Entries] = []
    for name, depth in _descent(context.record.runs):
        run = context.record.runs[name]
        best = (
            context.evidence.workspace.pinned(run.models[0].pin).summary(ModelSummary).best
            if run.models
            else None
        )
        role = f"twin of {run.twin_of}" if run.twin_of else _ROLES.get(run.role, run.role)
        rows.append(
            [
                cells.styled(name, f"depth-{min(depth, _DEEPEST)}"),
                ", ".join(filter(None, [role, run.task])),
                _origin(run),
                ", ".join(map(context.store, run.inputs)),
                ", ".join(map(str, run.seeds)) or None,
                best.step if best and best.step else None,
                cells.sha256(best.sha256, whole=False) if best else "none",
            ]
        )
    caption = (
        "Each run stands under the one whose weights it starts from. The checkpoint is its first seed's"
        + (", in the first fold." if context.record.splits.folds else ".")
    )
    headings = "Run", "Role", "Start", "Inputs", "Seeds", "Selected step", "Checkpoint"
    return Table("Lineage of checkpoints", caption, Basis(), headings, rows)


def _descent(runs: dict[str, RunRecord]) -> Iterator[tuple[str, int]]:
    """Every run with its depth, parents before their children."""
    children: dict[str | None, list[str]] = {}
    for name, run in runs.items():
        children.setdefault(run.parent if run.parent in runs else None, []).append(name)
    waiting = [(name, 0) for name in reversed(children[None])]
    while waiting:
        name, depth = waiting.pop()
        yield name, depth
        waiting += [(child, depth + 1) for child in reversed(children.get(name, []))]


def _origin(run: RunRecord) -> str:
    if run.parent:
        return f"{run.link or 'from'} {run.parent}"
    if run.members:
        return ", ".join(run.members) + ("; dressed with its errors" if run.dressed else "")
    if run.role == "outside":
        return "a file; not audited"
    return "imported; not audited" if run.imported else "scratch"


def _recipes(trained: list[Trained]) -> Table:
    rows: list[cells.Entries] = []
    for one in trained:
        protocol, (first, last) = one.settings.protocol, one.summary.steps
        rates = " / ".join(dict.fromkeys(map(cells.plain, (protocol.lr.fresh, protocol.lr.reused))))
        trains = (
            words.outcome(protocol.trainable)
            if isinstance(protocol.trainable, str)
            else ", ".join(protocol.trainable)
        )
        cadence = cells.styled(str(protocol.validate_every), "number")
        rows.append(
            [
                one.name,
                _model(one.settings),
                last - first,
                protocol.batch,
                rates,
                trains,
                _objective(one.settings),
                cadence,
            ]
        )
    caption = "Two rates are for fresh and reused tensors. Cadence is the steps between scorings."
    headings = "Run", "Model", "Steps", "Batch", "Learning rate", "Trains", "Loss", "Cadence"
    return Table("Training recipes", caption, Basis(), headings, rows)


def _model(settings: TrainSettings) -> str:
    width = getattr(settings.model, "width", None)
    representation = settings.model.representation
    grid = (
        None
        if representation == "dtcwt"
        else "modes"
        if isinstance(representation, Modes)
        else representation
    )
    return ", ".join(filter(None, [settings.model.type, width and f"width {width}", grid]))


def _objective(settings: TrainSettings) -> str:
    loss = settings.protocol.loss.model_dump(exclude={"bands"})
    bands = [w for _, w in settings.protocol.loss.bands]
    if settings.model.representation != "dtcwt" or settings.model.indices:
        loss["normalized values"] = loss.pop("coefficients")
    terms = [" + ".join(name if w == 1 else f"{cells.plain(w)} {name}" for name, w in loss.items() if w)]
    terms += [f"bands {' / '.join(map(cells.plain, bands))}"] if set(bands) != {1} else []
    terms += [f"masks: {', '.join(map(words.outcome, settings.masks))}"] if settings.masks else []
    return "; ".join(terms)


def _tensors(trained: list[Trained]) -> Table:
    rows: list[cells.Entries] = []
    skipped: dict[tuple[str, ...], list[str]] = {}
    for one in trained:
        tensors = one.summary.tensors
        exact = "exactly" if one.summary.starts_at_persistence else "not claimed"
        counts = tensors.trainable, tensors.trainable_parameters, tensors.frozen, tensors.frozen_parameters
        rows.append([one.name, tensors.loaded, len(tensors.skipped), *counts, exact])
        if tensors.skipped:
            skipped.setdefault(tensors.skipped, []).append(one.name)
    caption = "What each run loaded from its parent, and what it trained." + "".join(
        f" Skipped in {words.named(names)}: {words.named(tensors)}." for tensors, names in skipped.items()
    )
    sides = (f"{side} {unit}" for side in ("Trainable", "Frozen") for unit in ("tensors", "parameters"))
    return Table(
        "Tensor audit", caption, Basis(), ("Run", "Loaded", "Skipped", *sides, "Starts at persistence"), rows
    )


def _choices(context: ReportContext) -> Iterator[Table]:
    """What sweeps and estimators chose, and how files were read."""
    rows: list[cells.Entries] = []
    for ref, model in context.evidence.models.items():
        summary, name = model.manifest.summary, f"{ref}, fold {ref.fold}" if ref.fold else str(ref)
        found = list(summary.notes) if isinstance(summary, OutsideSummary) else []
        if isinstance(summary, FittedSummary) and summary.trials:
            found.append(f"Of {len(summary.trials)} options: {sweeps.in_words(summary.chosen)}.")
        if isinstance(summary, EstimatorSummary):
            found.append(f"{summary.windows:,} windows{f'; {summary.fitted}' if summary.fitted else ''}.")
        rows += [[name, " ".join(found)]] if found else []
    if rows:
        caption = "Each choice was made on that run's own fitted months."
        yield Table("Fitted choices, and notes on files", caption, Basis(), ("Run", "What was found"), rows)


def _drawn(counts: dict[str, int]) -> str:
    if len(counts) > _MOST_SOURCES:
        return f"{min(counts.values()):,} to {max(counts.values()):,} from each of {len(counts)} sources"
    return ", ".join(f"{source}:\N{NO-BREAK SPACE}{n:,}" for source, n in counts.items())


def _sampling(trained: list[Trained]) -> Iterator[Table]:
    rows: list[cells.Entries] = []
    for one in (one for one in trained if len(one.summary.sampled) > 1):
        mode, windows = one.settings.protocol.sampling, one.summary.windows
        names = {str(n): store for n, store in enumerate(one.run.inputs) if one.settings.pooled}
        drawn = _drawn({names.get(source, source): n for source, n in one.summary.sampled.items()})
        rows.append(
            [
                one.name,
                mode if isinstance(mode, str) else "weighted",
                windows.train,
                windows.selection,
                drawn,
            ]
        )
    if rows:
        caption = (
            "The windows that each run could train and select on, and how many it drew from each source."
        )
        headings = "Run", "Sampling", "Train windows", "Selection windows", "Drawn"
        yield Table("Realized sampling", caption, Basis(), headings, rows)
