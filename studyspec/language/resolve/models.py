"""The defaults of a model that depend on its type and its inputs."""

from collections.abc import Sequence
from typing import Any

from studyspec.language.plugins import Plugin
from studyspec.language.schema.models import MlpSpec, ModelSpec, Modes
from studyspec.language.schema.runs import Selection
from studyspec.language.study import Store, is_estimator


def with_defaults(model: ModelSpec, plugin: Plugin | None, inputs: Sequence[Store]) -> ModelSpec:
    """With `representation` and `predicts` spelled out."""
    representation, first = model.representation, inputs[0]
    is_flat = isinstance(model, MlpSpec) or is_estimator(model, plugin) or (plugin and first.spec.series)
    if representation == "modes" or ("representation" not in model.given() and is_flat):
        representation = "indices" if all(store.spec.series for store in inputs) else Modes()
    predicts = model.predicts
    if "predicts" not in model.given() and (first.spec.series or representation == "indices"):
        predicts = tuple(first.domain.scored_indices()) or "field"
    return model.model_copy(update={"representation": representation, "predicts": predicts})


def selection_for(select: Selection, indices: Sequence[str]) -> Selection:
    """A run that forecasts indices is selected on Niño-3.4, or else on the first of them."""
    if not indices:
        return select
    index = "nino34" if "nino34" in indices else indices[0]
    defaults: dict[str, Any] = {
        "metric": Selection(split=select.split).primary.replace("nino34", index),
        "guards": (f"{index}_rmse",),
    }
    return Selection.model_construct(select.model_fields_set, **dict(select) | defaults | select.given())


def sees_names(model: ModelSpec, store: Store) -> bool:
    """Whether the model is given the store as named series."""
    return bool(store.spec.series) or model.representation == "indices"
