"""A setting that would have no effect is refused, since its author believes that it has one.

Only what a definition says itself is checked: a shared protocol may hold more than one run needs.
"""

from collections.abc import Iterator

from studyspec.language.checks import Fault
from studyspec.language.problems import Place
from studyspec.language.schema.runs import BandWeights, Protocol
from studyspec.language.study import Store, Study, TrainedRun, trained_among

_OF_FILES = (
    "variable",
    "regrid",
    "units",
    "missing_values",
    "missing_tolerance",
    "missing_as_land",
    "package",
)


_OF_TRAINING = {*Protocol.model_fields, "head", "reinitialize"} - {"select"}


def check_effects(study: Study) -> Iterator[Fault]:
    for store in study.stores:
        yield from _store(store, set(study.spec.stores[store.name].given()))
    for run in trained_among(study.runs):
        if written := study.spec.rungs.get(run.name) or study.spec.candidates.get(run.name):
            yield from () if run.damaged else _network(run, set(written.given()))


def _store(store: Store, written: set[str]) -> Iterator[Fault]:
    for key in _OF_FILES if store.spec.simulator else ():
        if key in written:
            yield _idle(store.at(key), key, "the simulator reads no file")


def _network(run: TrainedRun, written: set[str]) -> Iterator[Fault]:
    spec = run.spec
    for key in sorted(written & _OF_TRAINING) if run.is_estimator or not spec.steps else ():
        if key != "steps" or spec.steps:
            why = "an estimator is fitted in one go" if run.is_estimator else "it takes no step"
            yield _idle(run.at(key), key, why)
    if "select" in written and run.is_estimator and not spec.vary:
        yield _idle(run.at("select"), "select", "without `vary`, an estimator has nothing to choose")
    if "reinitialize" in written and spec.reinitialize and not (run.parent or spec.weights):
        yield _idle(run.at("reinitialize"), "reinitialize", f"`{run.name}` loads no weights")
    if "select" in written and spec.task == "masked":
        yield _idle(run.at("select"), "select", "a masked rung is selected on the last tenth of each store")
    if spec.loss.bands != BandWeights() and not spec.loss.coefficients:
        yield _idle(run.at("loss") / "bands", "bands", "they weigh `coefficients`, which this loss lacks")


def _idle(place: Place, key: str, because: str) -> Fault:
    return place, f"`{key}` would have no effect: {because}", "Remove it."
