"""Consultations, diagnostics and the study that holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from studyspec.baselines import CLIMATOLOGY
from studyspec.language.problems import Place, Problems, listed
from studyspec.language.resolve.runs import ADOPTED, Runs
from studyspec.language.resolve.stores import Stores, splits_of
from studyspec.language.schema.rules import ComparisonSpec, ConsultationSpec, Thresholds
from studyspec.language.scope import Definition, Scope
from studyspec.language.study import Comparison, Consultation, Diagnostic, Run, Study, trained_among
from studyspec.language.validation import NOT_IN_A_RULE


class Studies:
    def __init__(self, adopted: Mapping[str, str], problems: Problems) -> None:
        self.problems = problems
        self.stores = Stores(problems)
        self.runs = Runs(self.stores, adopted, problems)
        self._diagnostics: dict[Definition, Diagnostic] = {}

    def resolve(self, scope: Scope) -> dict[str, Study]:
        """Every study that a spec uses, and last its own."""
        studies: dict[str, Study] = {}
        for name, member in scope.family.items():
            studies[name] = self._study(member, {used: studies[used] for used in list(member.family)[:-1]})
        return studies

    def _study(self, scope: Scope, upstream: dict[str, Study]) -> Study:
        study = Study(
            scope=scope,
            domain=self.stores.judged_domain(scope),
            splits=splits_of(scope),
            bootstrap=scope.setter("bootstrap").spec.bootstrap,
            baselines=scope.setter("baselines").spec.baselines,
            target=self.stores.target(scope),
            stores=tuple(self.stores.resolve(definition, scope) for definition in scope.own("store")),
            runs=tuple(map(self.runs.resolve, scope.own("run"))),
            diagnostics=tuple(map(self._diagnostic, scope.own("diagnostic"))),
            consultations={
                n: self._consultation(n, spec, scope) for n, spec in scope.spec.consultations.items()
            },
            final_model=self._final_model(scope),
            final_references=self._final_references(scope),
            upstream=upstream,
            waits_for=(),
        )
        owners = {
            run.study
            for run in study.reached_runs()
            if run.role in ("candidate", "twin", "outside", "ensemble")
        }
        deciding = frozenset(self.runs.decisions_used.get(scope, ()))
        if study.probabilistic and not study.lists_baselines:
            study = replace(study, baselines=(*study.baselines, CLIMATOLOGY))
        waits_for = tuple(name for name in upstream if name in owners | deciding)
        return replace(study, waits_for=waits_for, decided_by=deciding)

    def _final_model(self, scope: Scope) -> Run | None:
        if (final := scope.spec.final_test) is None:
            return None
        place = scope.document.at("final_test", "model")
        if final.model in (ADOPTED, f"{scope.name}.{ADOPTED}"):
            return self.runs.decision(scope, place)
        return self.runs.named(final.model, place, scope)

    def _final_references(self, scope: Scope) -> tuple[Run, ...]:
        names = scope.spec.final_test.references if scope.spec.final_test else ()
        return self._all_named(names, scope.document.at("final_test", "references"), scope)

    def _all_named(self, names: Sequence[str], place: Place, scope: Scope) -> tuple[Run, ...]:
        found = (self.runs.named(name, place / index, scope) for index, name in enumerate(names))
        return tuple(dict.fromkeys(filter(None, found)))

    def _consultation(self, name: str, spec: ConsultationSpec, scope: Scope) -> Consultation:
        place = scope.document.at("consultations", name)
        shared = {key: getattr(spec, key) for key in ("reference", "references", "candidates", "thresholds")}
        comparisons = []
        for index, own in enumerate(spec.comparisons or [ComparisonSpec(name=name)]):
            here = place / "comparisons" / index if spec.comparisons else place
            replaced = ("reference", "references") if own.reference or own.references else ()
            kept = {key: value for key, value in shared.items() if key not in replaced}
            merged = ComparisonSpec.model_construct(**kept | own.given())
            places = {key: (here if key in own.given() else place) / key for key in shared}
            comparisons.append(
                self._comparison(own.name or f"{name}_{index + 1}", merged, here, places, scope)
            )
        complete = tuple(filter(None, comparisons))
        if spec.split == "holdout":
            complete = tuple(self._on_holdout(comparison, scope) for comparison in complete)
        return Consultation(name, place, spec, complete)

    def _comparison(
        self, name: str, spec: ComparisonSpec, place: Place, places: dict[str, Place], scope: Scope
    ) -> Comparison | None:
        for key, given in [("reference", spec.reference or spec.references), ("candidates", spec.candidates)]:
            if not given and not scope.document.is_damaged(*place.path[:2]):
                self.problems.add(place, f"`{key}` is missing", "Add it.", on_key=True)
        if spec.reference and spec.references:
            self.problems.add(places["references"], "`reference` is given too", "List them all here.")
        reference = self.runs.named(spec.reference, places["reference"], scope) if spec.reference else None
        references = (
            (reference,) if reference else self._all_named(spec.references, places["references"], scope)
        )
        candidates = self._all_named(spec.candidates, places["candidates"], scope)
        thresholds = self._thresholds(spec.thresholds, places["thresholds"], scope)
        diagnostic = self._condition(spec, place / "when" / "diagnostic", scope)
        if not (references and candidates and thresholds):
            return None
        everyone = [self.runs.resolve(d) for member in scope.family.values() for d in member.own("run")]
        twins = tuple(
            run for run in everyone if any(map(run.is_twin_of, candidates)) and run not in references
        )
        return Comparison(name, place, spec, references, candidates, twins, thresholds, diagnostic)

    def _on_holdout(self, comparison: Comparison, scope: Scope) -> Comparison:
        """Built-in runs forecast the same simulations as the networks that they meet."""
        store = next((run.stores[0] for run in trained_among(comparison.runs) if run.stores), None)
        references, candidates = (
            tuple(
                self.runs.built_in(r.name, store, scope) if r.role == "built_in" and store else r
                for r in runs
            )
            for runs in (comparison.references, comparison.candidates)
        )
        return replace(comparison, references=references, candidates=candidates)

    def _thresholds(self, name: str | None, place: Place, scope: Scope) -> Thresholds | None:
        known = list(scope.visible["thresholds"])
        if name is None and len(known) != 1:
            if not scope.lost("thresholds") and not scope.document.is_damaged(*place.path[:2]):
                fix = f"Name one of {listed(known)}." if known else "Define a rule under `thresholds`."
                self.problems.add(place, "this comparison has no `thresholds`", fix)
            return None
        definition = scope.find("thresholds", name or known[0], place)
        return definition.value if definition else None

    def _condition(self, spec: ComparisonSpec, place: Place, scope: Scope) -> Diagnostic | None:
        if not (spec.when and spec.when.diagnostic):
            return None
        if spec.when.diagnostic in scope.visible["case study"]:
            self.problems.add(place, f"`{spec.when.diagnostic}` is a case study", NOT_IN_A_RULE)
            return None
        definition = scope.find("diagnostic", spec.when.diagnostic, place)
        return self._diagnostic(definition) if definition else None

    def _diagnostic(self, definition: Definition) -> Diagnostic:
        if definition in self._diagnostics:
            return self._diagnostics[definition]
        spec, place, scope = definition.value, definition.place, definition.scope
        runs = [self.runs.named(name, place / "runs" / i, scope) for i, name in enumerate(spec.runs)]
        stores = [
            self.stores.named(name, place / key / index, scope, scope)
            for key in ("simulated", "observed")
            for index, name in enumerate(getattr(spec, key))
        ]
        damaged = definition.damaged or not all(entry and not entry.damaged for entry in [*runs, *stores])
        resolved = tuple(filter(None, runs)), tuple(filter(None, stores))
        self._diagnostics[definition] = Diagnostic(definition.id, place, {}, damaged, spec.type, *resolved)
        return self._diagnostics[definition]
