"""Each network's lineage, recipe, tensors and sampling."""

from collections.abc import Iterator

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Table
from studyspec.audit.reports.sections.trained import Trained, trained_runs
from studyspec.audit.reports.subject import Subject
from studyspec.audit.results.record import RunRecord
from studyspec.hashing import Json

_DEEPEST = 4


def runs(subject: Subject) -> Iterator[Table]:
    if subject.record.runs:
        yield _lineage(subject)
    if trained := trained_runs(subject):
        yield _recipes([one for one in trained if "#" not in one.name])
        yield _tensors(trained)
        yield from _sampling(trained)


def _lineage(subject: Subject) -> Table:
    rows: list[cells.Entries] = []
    for name, depth in _descent(subject.record.runs):
        run, artifact = subject.record.runs[name], subject.evidence.models.get(name)
        best = artifact.summary.get("checkpoints", {}).get("best") if artifact else None
        role = f"twin of {run.twin_of}" if run.twin_of else run.role
        rows.append(
            [
                cells.styled(name, f"depth-{min(depth, _DEEPEST)}"),
                ", ".join(filter(None, [role, run.settings.get("task")])),
                _origin(run),
                ", ".join(map(subject.store, run.inputs)),
                None if run.role == "outside" else ", ".join(map(str, run.seeds)),
                best["step"] if best and run.role != "outside" else None,
                cells.sha256(best["sha256"], whole=False) if best else "none",
            ]
        )
    caption = (
        "Each run stands under the one whose weights it starts from. The checkpoint is its first seed's."
    )
    headings = "Run", "Role", "Start", "Inputs", "Seeds", "Selected step", "Checkpoint"
    return Table("Lineage of checkpoints", caption, "", headings, rows)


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
    if run.role == "outside":
        return "a file; not audited"
    return "imported; not audited" if run.settings.get("weights_sha256") else "scratch"


def _recipes(trained: list[Trained]) -> Table:
    rows: list[cells.Entries] = []
    for one in trained:
        settings = one.artifact.settings
        protocol, (first, last) = settings["protocol"], one.artifact.summary["steps"]
        rates = " / ".join(dict.fromkeys(cells.plain(protocol["lr"][group]) for group in ("fresh", "reused")))
        trainable = protocol["trainable"]
        rows.append(
            [
                one.name,
                _model(settings),
                last - first,
                protocol["batch"],
                rates,
                words.outcome(trainable) if isinstance(trainable, str) else ", ".join(trainable),
                _objective(settings),
                cells.styled(str(protocol["validate_every"]), "number"),
            ]
        )
    caption = "Two rates are for fresh and reused tensors. Cadence is the steps between scorings."
    headings = "Run", "Model", "Steps", "Batch", "Learning rate", "Trains", "Loss", "Cadence"
    return Table("Training recipes", caption, "", headings, rows)


def _model(settings: Json) -> str:
    model = settings["model"]
    width = [f"width {model['width']}"] if "width" in model else []
    return ", ".join([model["type"], *width, *["grid"] * (model.get("representation") == "grid")])


def _objective(settings: Json) -> str:
    loss = dict(settings["protocol"]["loss"])
    bands = list(loss.pop("bands").values())
    if settings["model"].get("representation") == "grid":
        loss["normalized cells"] = loss.pop("coefficients")
    terms = [" + ".join(f"{cells.plain(w)} " * (w != 1) + name for name, w in loss.items() if w)]
    terms += [f"bands {' / '.join(map(cells.plain, bands))}"] * (set(bands) != {1})
    terms += [f"masks: {', '.join(map(words.outcome, settings['masks']))}"] * bool(settings["masks"])
    return "; ".join(terms)


def _tensors(trained: list[Trained]) -> Table:
    rows: list[cells.Entries] = []
    skipped: dict[tuple[str, ...], list[str]] = {}
    for one in trained:
        summary, tensors = one.artifact.summary, one.artifact.summary["tensors"]
        counts = [
            tensors[f"{side}{part}"] for side in ("trainable", "frozen") for part in ("", "_parameters")
        ]
        exact = "exactly" if summary["starts_at_persistence"] else "not claimed"
        rows.append([one.name, tensors["loaded"], len(tensors["skipped"]), *counts, exact])
        if tensors["skipped"]:
            skipped.setdefault(tuple(tensors["skipped"]), []).append(one.name)
    caption = "What each run loaded from its parent, and what it trained." + "".join(
        f" Skipped in {words.named(names)}: {words.named(tensors)}." for tensors, names in skipped.items()
    )
    sides = (f"{side} {unit}" for side in ("Trainable", "Frozen") for unit in ("tensors", "parameters"))
    return Table(
        "Tensor audit", caption, "", ("Run", "Loaded", "Skipped", *sides, "Starts at persistence"), rows
    )


def _sampling(trained: list[Trained]) -> Iterator[Table]:
    rows: list[cells.Entries] = []
    for one in trained:
        summary, mode = one.artifact.summary, one.artifact.settings["protocol"]["sampling"]
        names = {str(n): store for n, store in enumerate(one.run.inputs) if one.artifact.settings["pooled"]}
        if len(summary["sampled"]) > 1:
            drawn = ", ".join(
                f"{names.get(source, source)}:\N{NO-BREAK SPACE}{n:,}"
                for source, n in summary["sampled"].items()
            )
            windows = summary["windows"]
            rows.append(
                [
                    one.name,
                    mode if isinstance(mode, str) else "weighted",
                    windows["train"],
                    windows["selection"],
                    drawn,
                ]
            )
    if rows:
        caption = (
            "The windows that each run could train and select on, and how many it drew from each source."
        )
        headings = "Run", "Sampling", "Train windows", "Selection windows", "Drawn"
        yield Table("Realized sampling", caption, "", headings, rows)
