"""Stores, as each study's splits and domain cut them."""

from studyspec.language.problems import Place, Problems, listed
from studyspec.language.resolve.layers import Layer, Trail, layer_of, places, values, without
from studyspec.language.schema.domain import Domain, Grid, Splits
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.scope import Definition, Scope
from studyspec.language.study import Store
from studyspec.months import Months

_ORIGINS = {"path", "members", "simulator"}
_ABOUT_ORIGIN = {*_ORIGINS, "package", "catalog", "download", "credit"}
_NO_SPLITS = Splits.model_construct(train=Months(0, 59_999), validation=Months(60_000, 119_999))


def splits_of(scope: Scope) -> Splits:
    """The splits, or a stand-in that lets checking go on after their absence is reported."""
    return scope.setter("splits").spec.splits or _NO_SPLITS


def domain_of(scope: Scope) -> Domain:
    return scope.setter("domain").spec.domain


class Stores:
    def __init__(self, problems: Problems) -> None:
        self.problems = problems
        self._trail = Trail(problems)
        self._resolved: dict[tuple[Definition, Splits, str], Store] = {}
        self._targets: dict[Scope, Definition | None] = {}

    def named(self, name: str, place: Place, written_in: Scope, user: Scope) -> Store | None:
        definition = written_in.find("store", name, place)
        if definition is None or self._trail.blocks(definition, place):
            return None
        return self.resolve(definition, user)

    def resolve(self, definition: Definition, user: Scope) -> Store:
        key = (definition, splits_of(user), domain_of(user).model_dump_json())
        if key not in self._resolved:
            self._resolved[key] = self._build(definition, user)
        return self._resolved[key]

    def target(self, scope: Scope) -> Store | None:
        definition = self._target(scope)
        return self.resolve(definition, scope) if definition else None

    def judged_domain(self, scope: Scope) -> Domain:
        """The spec's, as the target has it."""
        target = self.target(scope)
        return target.domain if target else domain_of(scope)

    def _build(self, definition: Definition, user: Scope) -> Store:
        layer, damaged = self._layers(definition)
        if "allowed_use" not in layer and not damaged:
            cause = f"the store `{definition.name}` does not say what it may be used for"
            fix = "Add `allowed_use: observed`, `pretrain_only` or `pretrain_forecast`."
            self.problems.add(definition.place, cause, fix, on_key=True)
        matched_to = None
        if match := layer.get("quantile_map"):
            with self._trail.through(definition):
                matched_to = self.named(match.value, match.place, match.scope, user)
        origin = next((layer[key].scope for key in ("path", "members") if key in layer), definition.scope)
        spec = StoreSpec.model_construct(**values(layer))
        own = Grid.of_series(list(spec.series)) if spec.series else spec.domain
        return Store(
            id=definition.id,
            place=definition.place,
            places=places(layer),
            damaged=damaged or "allowed_use" not in layer or splits_of(user) is _NO_SPLITS,
            spec=spec,
            folder=origin.folder,
            splits=splits_of(user),
            domain=domain_of(user).on(own) if own else domain_of(user),
            matched_to=matched_to,
        )

    def _layers(self, definition: Definition) -> tuple[Layer, bool]:
        own = layer_of(definition)
        like = own.pop("like", None)
        if like is None:
            return own, definition.damaged
        other = like.scope.find("store", like.value, like.place)
        with self._trail.through(definition):
            if other is None or self._trail.blocks(other, like.place):
                return own, True
            base, damaged = self._layers(other)
        displaced = _ABOUT_ORIGIN if _ORIGINS & own.keys() else set()
        return without(base, displaced) | own, damaged or definition.damaged

    def _target(self, scope: Scope) -> Definition | None:
        if scope not in self._targets:
            self._targets[scope] = self._choose_target(scope)
        return self._targets[scope]

    def _choose_target(self, scope: Scope) -> Definition | None:
        if scope.spec.target:
            return scope.find("store", scope.spec.target, scope.document.at("target"))
        inherited = list(dict.fromkeys(filter(None, map(self._target, scope.uses))))
        observed = [d for d in scope.own("store") if self.resolve(d, scope).observed]
        options = inherited or [d for d in observed if not self.resolve(d, scope).spec.domain] or observed
        if len(options) > 1 and not scope.document.is_damaged("target"):
            cause = f"several stores are observed: {listed(d.name for d in options)}"
            self.problems.add(
                scope.document.at("stores"), cause, "Name the truth with `target`.", on_key=True
            )
        return options[0] if len(options) == 1 else None
