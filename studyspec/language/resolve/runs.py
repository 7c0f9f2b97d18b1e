"""Rungs, candidates, twins, ensembles and built-in runs."""

from collections.abc import Mapping
from dataclasses import replace

from studyspec.baselines import BASELINES
from studyspec.language.plugins import Plugin
from studyspec.language.problems import Place, Problems, listed, suggest
from studyspec.language.resolve.layers import Layer, Trail, Written, layer_of, places, stack, values, without
from studyspec.language.resolve.models import sees_names, selection_for, with_defaults
from studyspec.language.resolve.stores import Stores, domain_of
from studyspec.language.schema.models import AnalogSpec, ModelSpec, Modes, PluginSpec
from studyspec.language.schema.runs import SELECTORS, RungSpec
from studyspec.language.scope import Definition, Scope
from studyspec.language.study import BaselineRun, EnsembleRun, OutsideRun, Run, Store, TrainedRun

ADOPTED = "adopted"
LINKS = ("from_", "after", "continues")

_START = {*LINKS, "weights", "model"}
_ALTERNATIVES = [{"inputs", "pool"}, {"seed", "seeds"}]
_ONLY_AT_START = {*LINKS, "weights", "head", "reinitialize"}


class Runs:
    """`adopted` gives the decision of each study that has reached one."""

    def __init__(self, stores: Stores, adopted: Mapping[str, str], problems: Problems) -> None:
        self.stores, self.adopted, self.problems = stores, adopted, problems
        self.decisions_used: dict[Scope, set[str]] = {}
        self._trail = Trail(problems)
        self._resolved: dict[Definition, tuple[Run, Layer]] = {}
        self._built_in: dict[tuple[str, Store], Run] = {}

    def named(self, name: str, place: Place, scope: Scope) -> Run | None:
        study, _, bare = name.rpartition(".")
        if bare == ADOPTED and study in scope.family and study != scope.name:
            self.decisions_used.setdefault(scope, set()).add(study)
            return self.decision(scope.family[study], place)
        if name in BASELINES:
            return self.built_in(name, self.stores.target(scope), scope)
        definition = scope.find("run", name, place, also=tuple(BASELINES))
        if definition is None or self._trail.blocks(definition, place):
            return None
        return self.resolve(definition)

    def decision(self, scope: Scope, place: Place) -> Run | None:
        """A study's adopted run. Until it has decided, its first candidate stands in."""
        for consultation in scope.spec.consultations.values():
            contest = consultation.comparisons[0] if consultation.comparisons else consultation
            if consultation.split == "validation" and not consultation.exploratory and contest.candidates:
                return self.named(self.adopted.get(scope.name, contest.candidates[0]), place, scope)
        if not scope.document.is_damaged("consultations"):
            cause = f"`{scope.name}` has no consultation that can adopt a run"
            self.problems.add(place, cause, "Name a run, or another study's decision as `STUDY.adopted`.")
        return None

    def built_in(self, name: str, store: Store | None, scope: Scope) -> Run:
        if store is None:
            return BaselineRun(name, scope.document.at(), {}, True, "built_in", domain_of(scope), ())
        return self._built_in.setdefault((name, store), BaselineRun.on(name, store))

    def resolve(self, definition: Definition) -> Run:
        if definition not in self._resolved:
            with self._trail.through(definition):
                whole = {"twins": self._twin, "forecasts": self._outside, "ensembles": self._ensemble}.get(
                    definition.section
                )
                self._resolved[definition] = (whole(definition), {}) if whole else self._run(definition)
        return self._resolved[definition][0]

    def _run(self, definition: Definition) -> tuple[Run, Layer]:
        known = len(self.problems)
        layer, damaged = self._written(definition)
        parent, selector = self._parent(layer)
        if parent and not layer.keys().isdisjoint({"after", "continues"}):
            inherited = next(layer for run, layer in self._resolved.values() if run is parent)
            layer = stack(without(inherited, _ONLY_AT_START), layer, _ALTERNATIVES)
        protocol = self._find("protocol", layer)
        settings = (layer_of(protocol) if protocol else {}) | layer
        spec = RungSpec.model_construct(**values(settings))
        model, plugin = self._model(layer, parent)
        stores = self._inputs(definition, layer)
        inputs = stores[: 1 if spec.pool else None]
        mode_stores, library = self._model_stores(layer, parent, definition.scope)
        if model and stores:
            model = with_defaults(model, plugin, inputs)
            spec = spec.model_copy(update={"select": selection_for(spec.select, model.indices)})
            if isinstance(model.representation, Modes):
                mode_stores = mode_stores or tuple(store for store in inputs if not store.spec.series)
        orphaned = parent is None and not layer.keys().isdisjoint(LINKS)
        incomplete = orphaned or not stores or ("model" in layer and not model)
        sources_damaged = any(
            source.damaged for source in filter(None, [protocol, *stores, *mode_stores, *library])
        )
        run = TrainedRun(
            id=definition.id,
            place=definition.place,
            places=places(settings),
            damaged=damaged or incomplete or sources_damaged or len(self.problems) > known,
            role="rung" if definition.section == "rungs" else "candidate",
            spec=spec,
            domain=stores[0].domain if stores else domain_of(definition.scope),
            stores=stores,
            model=model,
            parent=parent,
            parent_selector=selector,
            plugin=plugin,
            folder=(layer["weights"].scope if spec.weights else definition.scope).folder,
            mode_stores=mode_stores,
            library=library,
        )
        return run, layer

    def _written(self, definition: Definition) -> tuple[Layer, bool]:
        """The run's keys over those of the run that it is `like`."""
        own = layer_of(definition)
        like = own.pop("like", None)
        if like is None:
            return own, definition.damaged
        other = like.scope.find("run", like.value, like.place)
        if other and other.section != definition.section:
            cause = f"`{other.name}` is under `{other.section}`, and this run under `{definition.section}`"
            self.problems.add(like.place, cause, "`like` copies a run of the same kind; `from` loads one.")
            return own, True
        if other is None or self._trail.blocks(other, like.place):
            return own, True
        with self._trail.through(other):
            base, damaged = self._written(other)
        return stack(base, own, [_START, *_ALTERNATIVES]), damaged or definition.damaged

    def _parent(self, layer: Layer) -> tuple[TrainedRun | None, str]:
        key = next((key for key in LINKS if key in layer), None)
        if key is None:
            return None, "best"
        link = layer[key]
        name, _, selector = link.value.partition("@")
        if selector and (key == "continues" or selector not in SELECTORS):
            fix = (
                "A continuation starts at the last state."
                if key == "continues"
                else suggest(selector, SELECTORS)
            )
            self.problems.add(link.place, f"`@{selector}` names no checkpoint that can be loaded here", fix)
        parent = self.named(name, link.place, link.scope)
        allowed = ("rung", "candidate") if key == "from_" else ("rung",)
        if parent and not (isinstance(parent, TrainedRun) and parent.role in allowed):
            cause = f"`{key.rstrip('_')}` cannot start from `{parent.name}`"
            self.problems.add(link.place, cause, f"Name a {' or a '.join(allowed)}.")
            return None, "best"
        assert parent is None or isinstance(parent, TrainedRun)
        return parent, "last" if key == "continues" else selector or "best"

    def _model(self, layer: Layer, parent: TrainedRun | None) -> tuple[ModelSpec | None, Plugin | None]:
        if "model" not in layer:
            return (parent.model, parent.plugin) if parent else (None, None)
        if (definition := self._find("model", layer)) is None:
            return None, None
        model = definition.value
        return model, Plugin(model.type, definition.scope.folder) if isinstance(model, PluginSpec) else None

    def _model_stores(
        self, layer: Layer, parent: TrainedRun | None, user: Scope
    ) -> tuple[tuple[Store, ...], tuple[Store, ...]]:
        """Those of its EOFs and of its library. Weights mean nothing in other EOFs, so a child keeps them."""
        modes: tuple[Store, ...] = parent.mode_stores if parent else ()
        library: tuple[Store, ...] = parent.library if parent else ()
        if definition := self._find("model", layer):
            model, place, scope = definition.value, definition.place, definition.scope
            if isinstance(model.representation, Modes) and model.representation.of:
                modes = self._stores(
                    Written(model.representation.of, place / "representation" / "of", scope), user
                )
            if isinstance(model, AnalogSpec):
                library = self._stores(Written(model.library, place / "library", scope), user)
        return modes, library

    def _inputs(self, definition: Definition, layer: Layer) -> tuple[Store, ...]:
        written = layer.get("pool") or layer.get("inputs")
        if written is None:
            target = self.stores.target(definition.scope) if definition.section == "candidates" else None
            return (target,) if target else ()
        return self._stores(written, definition.scope)

    def _stores(self, written: Written, user: Scope) -> tuple[Store, ...]:
        found = [
            self.stores.named(name, written.place / index, written.scope, user)
            for index, name in enumerate(written.value)
        ]
        return tuple(filter(None, found)) if all(found) else ()

    def _find(self, kind: str, layer: Layer) -> Definition | None:
        written = layer.get(kind)
        return written.scope.find(kind, written.value, written.place) if written else None

    def _outside(self, definition: Definition) -> Run:
        scope = definition.scope
        run = self.built_in(definition.id, self.stores.target(scope), scope)
        own = run.domain, run.stores, definition.value, scope.folder
        return OutsideRun(run.id, definition.place, {}, run.damaged, "outside", *own)

    def _ensemble(self, definition: Definition) -> Run:
        scope, spec, place = definition.scope, definition.value, definition.place
        members = [self.named(name, place / "of" / index, scope) for index, name in enumerate(spec.of)]
        run, damaged = self.built_in(definition.id, self.stores.target(scope), scope), not all(members)
        own = run.domain, run.stores, tuple(filter(None, members)), spec.dress
        return EnsembleRun(run.id, place, {}, run.damaged or damaged, "ensemble", *own)

    def _twin(self, definition: Definition) -> Run:
        layer, place, scope = layer_of(definition), definition.place, definition.scope
        original = self.named(definition.value.of, place / "of", scope)
        if not isinstance(original, TrainedRun) or original.role != "candidate":
            if original:
                self.problems.add(place / "of", f"`{original.name}` is not a candidate", "Name a candidate.")
            return TrainedRun(definition.id, place, {}, True, "twin", domain_of(scope), (), RungSpec())
        series = {
            spelling: (position, name)
            for position, store in reversed(list(enumerate(original.stores)))
            for name in (store.offered if original.model and sees_names(original.model, store) else ())
            for spelling in (name, f"{store.name}.{name}")
            if spelling not in scope.visible["store"]
        }
        names = definition.value.zero_inputs
        zeroed = self._stores(
            replace(layer["zero_inputs"], value=[n for n in names if n not in series]), scope
        )
        extra = {store.id: position for position, store in enumerate(original.stores) if position}
        if not original.damaged and any(store.id not in extra for store in zeroed):
            inputs = listed(store.name for store in original.stores[1:]) or "none"
            fix = (
                f"A twin zeroes series, or inputs after the first; those of `{original.name}` are: {inputs}."
            )
            self.problems.add(place / "zero_inputs", "this is not an extra input of the candidate", fix)
        return replace(
            original,
            id=definition.id,
            place=place,
            role="twin",
            twin_of=original,
            zero_inputs=tuple(sorted(extra[store.id] for store in zeroed if store.id in extra)),
            zero_series=tuple(sorted(series[name] for name in names if name in series)),
        )
