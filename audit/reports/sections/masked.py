"""How well masked runs reconstruct hidden values, store by store."""

from collections.abc import Iterator

from studyspec.audit.reports import cells
from studyspec.audit.reports.context import ReportContext, stores_basis
from studyspec.audit.reports.document import Table
from studyspec.audit.reports.sections.trained import Trained, trained_runs
from studyspec.audit.results.training import NOT_COMPARABLE

_TABLES = {
    "Reconstruction of hidden values": ("hidden_mse", "field_rmse", "equator_rmse", "nino34_rmse"),
    "Reconstruction of the index": ("index_mse", "tendency_mse", "tendency_corr"),
}
_CAPTION = (
    "From the first step to the selected one, under fixed masks on months that the run did not train on."
)


def reconstruction(context: ReportContext) -> Iterator[Table]:
    runs = [one for one in trained_runs(context) if one.selected_on == "masked"]
    for title, known in _TABLES.items():
        metrics = [metric for metric in known if any(_is_defined(one, metric) for one in runs)]
        if not metrics:
            continue
        marked = [metric for metric in metrics if metric in NOT_COMPARABLE]
        caption = _CAPTION + "".join(f" † {NOT_COMPARABLE[metric]}" for metric in marked)
        headings = (
            "Run",
            "Store",
            *(context.label(metric) + ("†" if metric in marked else "") for metric in metrics),
        )
        rows = [row for one in runs for row in _rows(context, one, metrics)]
        yield Table(
            title,
            caption,
            stores_basis([store for one in runs for store in one.stores]),
            headings,
            rows,
            grouped=True,
        )


def _is_defined(one: Trained, metric: str) -> bool:
    return any(value is not None for value in one.curves.get((None, metric), {}).values())


def _rows(context: ReportContext, one: Trained, metrics: list[str]) -> Iterator[list[cells.Cell | str]]:
    first, selected = one.summary.steps[0], one.step("best")
    members = [member for member, metric in one.curves if member and metric == metrics[0]]
    for member in members if len(members) == 1 else [*members, None]:
        curves = [one.curves[member, metric] for metric in metrics]
        yield [
            f"{one.name}, step {first:,} → {selected:,}",
            context.store(member) if member else "pooled",
            *(cells.change(curve[first], curve[selected]) for curve in curves),
        ]
