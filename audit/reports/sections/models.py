"""Each run in a phrase, from the settings that it was made with."""

from collections.abc import Iterator

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.results.record import RunRecord
from studyspec.audit.storage.artifacts import Artifact
from studyspec.baselines import BASELINES
from studyspec.language.metrics import index_label
from studyspec.language.schema.models import (
    AnalogSpec,
    EarthformerSpec,
    MlpSpec,
    ModelSpec,
    Modes,
    PluginSpec,
)
from studyspec.months import Months
from studyspec.plan.settings import ModelSettings, OutsideSettings, TrainSettings
from studyspec.plan.summaries import FittedSummary, OutsideSummary

_REPRESENTATIONS = {"dtcwt": "the wavelet coefficients (DTCWT)", "grid": "the gridded anomalies"}
_SELECTED_ON = {
    "train_tail": "the last train months",
    "holdout": "held-out members",
    "validation": "the validation months",
}


def described(context: ReportContext) -> Iterator[str]:
    """Runs that are alike share an entry, and the references come last."""
    built = {ref.name: model for ref, model in context.evidence.models.items() if not ref.mark}
    alike: dict[str, list[str]] = {}
    for name, run in context.record.runs.items():
        if name in built and run.role != "built_in":
            alike.setdefault(_run(context, run, built[name]), []).append(name)
    yield from (f"{words.named(names)}: {phrase}." for phrase, names in alike.items())
    scored = {one.run.name for one in context.evidence.scores}
    if baselines := [f"`{name}` {one.description}" for name, one in BASELINES.items() if name in scored]:
        yield f"Built-in references: {'; '.join(baselines)}."


def _run(context: ReportContext, run: RunRecord, model: Artifact) -> str:
    settings = model.manifest.settings
    if isinstance(settings, OutsideSettings):
        return "; ".join(_outside(settings, model.summary(OutsideSummary)))
    if run.role == "outside":
        return "a linear inverse model, which stands in for its file in a rehearsal"
    if isinstance(settings, ModelSettings):
        chosen = settings.with_option(model.summary(FittedSummary).chosen)
        swept = [f"{words.listed(settings.vary)} chosen on the fitted months"] if settings.vary else []
        return "; ".join(
            [_twin(run, chosen)] if run.twin_of else [*_model(run, chosen), *_library(context, model), *swept]
        )
    combined = f"an equally weighted ensemble of {words.named(run.members)}" if run.members[1:] else ""
    dressed = ", with its out-of-sample errors in the fitted months as members" if run.dressed else ""
    return (combined or f"the forecast of {words.named(run.members)}") + dressed


def _outside(settings: OutsideSettings, found: OutsideSummary) -> Iterator[str]:
    meaning, models = settings.meaning, len(set(found.models))
    what = index_label(found.index) if found.index else "the field"
    size = f", from {models} equally weighted models" if models > 1 else ""
    size = size or (f", with {len(found.models)} members" if found.models[1:] else "")
    yield f"outside forecasts of {what}{size}"
    if meaning.mean:
        yield "given as three-month means" if meaning.mean == 3 else "given as monthly values"
    if meaning.values == "absolute":
        yield "turned into anomalies with the observed climatology"
    elif isinstance(meaning.base, Months):
        yield f"moved from the base period {words.span(meaning.base)} to this study's anomalies"
    elif not meaning.debias:
        yield "taken as anomalies by this study's definition"
    if meaning.debias:
        yield "debiased by the mean error of each model, start month and lead in the fitted months"


def _twin(run: RunRecord, settings: ModelSettings) -> str:
    zeroed = [run.inputs[position] for position in settings.zero_inputs]
    zeroed += [name for view in settings.views for name in view.zeroed]
    return f"the twin of `{run.twin_of}`, fitted alike but with {words.named(zeroed)} set to zero"


def _model(run: RunRecord, settings: ModelSettings) -> Iterator[str]:
    model, seen = settings.model, settings.model.representation
    modes = f"the leading {' and '.join(map(str, seen.modes))} EOFs" if isinstance(seen, Modes) else None
    given = f"{modes or _REPRESENTATIONS.get(str(seen), 'the indices')} of {words.named(run.inputs)}"
    predicted = list(map(index_label, model.indices))
    target = f"{len(predicted)} indices" if predicted[3:] else words.listed(predicted or ["the field"])
    task = (
        f"reconstructs masked parts of {given}" if run.task == "masked" else f"predicts {target} from {given}"
    )
    yield f"{'a pretraining stage, ' if run.role == 'rung' else ''}{_architecture(model)} that {task}"
    if isinstance(settings, TrainSettings):
        yield from _training(run, settings)
    if run.seeds[1:]:
        yield f"{len(run.seeds)} seeds"


def _library(context: ReportContext, model: Artifact) -> Iterator[str]:
    keys = {fit.key for fit in model.manifest.inputs.get("library.fit", ())}
    stores = context.record.stores.items()
    if names := [name for name, store in stores if any(pin.key in keys for pin in store.artifacts.values())]:
        yield f"analogs drawn from {words.named(names)}"


def _architecture(model: ModelSpec) -> str:
    match model:
        case EarthformerSpec():
            return f"an Earthformer of width {model.width}"
        case MlpSpec():
            return f"a perceptron with {words.counted(model.layers, 'hidden layer')} of {model.width} units"
        case AnalogSpec():
            return "a model-analog method"
        case PluginSpec():
            return f"the plugged-in model `{model.type}`"
    return "a seasonal linear inverse model, of cross-validated rank,"


def _training(run: RunRecord, settings: TrainSettings) -> Iterator[str]:
    protocol = settings.protocol
    start = (
        f"the weights of `{run.parent}`" if run.parent else "imported weights" if run.imported else "scratch"
    )
    if not protocol.steps:
        yield f"taken from {start} without training"
        return
    yield f"trained from {start} for {words.counted(protocol.steps, 'step')}"
    if run.task == "forecast" and (split := _SELECTED_ON.get(protocol.select.split)):
        yield f"checkpoint chosen on {split}"
