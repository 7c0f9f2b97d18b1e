"""Names: what each one refers to in a spec and in the specs that it `uses`."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

from studyspec.language.document import Document, read_document
from studyspec.language.problems import Place, Problems, SpecError, listed, suggest
from studyspec.language.schema.spec import Spec
from studyspec.language.validation import read_spec

MAX_SPECS = 50

SECTIONS = {
    "store": ("stores",),
    "model": ("models",),
    "protocol": ("protocols",),
    "run": ("rungs", "candidates", "twins", "forecasts", "ensembles"),
    "thresholds": ("thresholds",),
    "diagnostic": ("diagnostics",),
    "case study": ("case_studies",),
}


@dataclass(frozen=True)
class Definition:
    scope: "Scope"
    section: str
    name: str

    @property
    def id(self) -> str:
        return f"{self.scope.name}.{self.name}"

    @property
    def value(self) -> Any:
        return getattr(self.scope.spec, self.section)[self.name]

    @property
    def place(self) -> Place:
        return self.scope.document.at(self.section, self.name)

    @property
    def damaged(self) -> bool:
        return self.scope.document.is_damaged(self.section, self.name)


@dataclass(eq=False)
class Scope:
    """One spec file. Its own names hide inherited ones."""

    document: Document
    spec: Spec
    problems: Problems
    uses: list["Scope"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.spec.study

    @property
    def folder(self) -> Path:
        return self.document.text.path.resolve().parent

    @cached_property
    def family(self) -> dict[str, "Scope"]:
        """Every spec that this one uses, however indirectly, and last itself."""
        return {name: scope for used in self.uses for name, scope in used.family.items()} | {self.name: self}

    @cached_property
    def visible(self) -> dict[str, dict[str, list[Definition]]]:
        """For each kind, what every unqualified name can mean."""
        return {kind: self._inherited(kind) | {d.name: [d] for d in self.own(kind)} for kind in SECTIONS}

    def own(self, kind: str) -> list[Definition]:
        return [
            Definition(self, section, name)
            for section in SECTIONS[kind]
            for name in getattr(self.spec, section)
        ]

    def find(self, kind: str, name: str, place: Place, also: tuple[str, ...] = ()) -> Definition | None:
        """What a name means, or None after reporting why it means nothing. `also` adds to the suggestions."""
        study, _, bare = name.rpartition(".")
        scope = self.family.get(study) if study else self
        if scope is None:
            fix = suggest(study, list(self.family)[:-1], "Add its spec to `uses`.")
            self.problems.add(place, f"this spec uses no study `{study}`", fix)
            return None
        meanings = scope.visible[kind].get(bare, [])
        if len(meanings) > 1:
            self.problems.add(
                place, f"`{name}` is ambiguous", f"Write one of {listed(d.id for d in meanings)}."
            )
        elif not meanings and not scope.lost(kind, bare):
            fix = suggest(bare, [*scope.visible[kind], *also], f"Define it under `{SECTIONS[kind][0]}`.")
            self.problems.add(place, f"unknown {kind} `{name}`", fix)
        return meanings[0] if len(meanings) == 1 else None

    def lost(self, kind: str, *name: str) -> bool:
        """Whether an earlier error may have taken a definition away."""
        documents = [scope.document for scope in self.family.values()]
        return any(
            document.is_damaged(section, *name) or _misspelt_section(document)
            for document in documents
            for section in SECTIONS[kind]
        )

    def label(self, kind: str, qualified: str) -> str:
        """The shortest name that means this definition here."""
        bare = qualified.rpartition(".")[2]
        return bare if [d.id for d in self.visible[kind].get(bare, [])] in ([qualified], []) else qualified

    def setter(self, key: str) -> "Scope":
        """The spec that gives this one its `splits`, `domain`, `bootstrap` or `baselines`."""
        return self._setters[key]

    @cached_property
    def _setters(self) -> dict[str, "Scope"]:
        return {key: self._find_setter(key) for key in ("splits", "domain", "bootstrap", "baselines")}

    def _find_setter(self, key: str) -> "Scope":
        if key in self.spec.model_fields_set:
            return self
        setters = [s for s in (used.setter(key) for used in self.uses) if key in s.spec.model_fields_set]
        if any(getattr(s.spec, key) != getattr(setters[0].spec, key) for s in setters):
            cause = f"{listed(s.name for s in setters)} disagree on `{key}`"
            self.problems.add(self.document.at("uses"), cause, f"Give `{key}` in this spec.")
        return setters[0] if setters else self

    def _inherited(self, kind: str) -> dict[str, list[Definition]]:
        names: dict[str, list[Definition]] = {}
        for used in self.uses:
            for name, meanings in used.visible[kind].items():
                names[name] = list(dict.fromkeys([*names.get(name, []), *meanings]))
        return names


def _misspelt_section(document: Document) -> bool:
    return any(path[0] not in Spec.model_fields or path[0] == "uses" for path in document.damaged)


def open_scope(path: Path, problems: Problems) -> Scope:
    """Read a spec and everything that it uses."""
    opened: dict[Path, Scope] = {}

    def visit(path: Path, trail: tuple[Path, ...]) -> Scope:
        document = read_document(path, problems)
        scope = Scope(document, read_spec(document, problems), problems)
        for index, entry in enumerate(scope.spec.uses):
            used = _used_spec(entry, path.parent)
            if fault := _unusable(used, trail, len(opened)):
                problems.add(document.at("uses", index), *fault)
                document.damaged.add(("uses", index))
            else:
                scope.uses.append(opened.get(used.resolve()) or visit(used, (*trail, used.resolve())))
        if any(other.name == scope.name for other in opened.values()):
            problems.add(document.at("study"), f"a used spec is also named `{scope.name}`", "Rename one.")
            raise SpecError(problems)
        opened[trail[-1]] = scope
        return scope

    return visit(path, (path.resolve(),))


def shipped_specs() -> Path:
    return Path(str(resources.files("studyspec.specs") / "demo.yaml")).parent


def _used_spec(entry: str, folder: Path) -> Path:
    """A bare name that is no file of the user's may be a spec that comes with studyspec."""
    used = Path(os.path.normpath(folder / entry))
    if used.suffix in (".yaml", ".yml"):
        return used
    own, shipped = Path(f"{used}.yaml"), shipped_specs() / f"{used.name}.yaml"
    return shipped if entry == used.name and shipped.is_file() and not own.exists() else own


def _unusable(used: Path, trail: tuple[Path, ...], opened: int) -> tuple[str, str] | None:
    if not used.is_file():
        nearby = sorted(file.name for file in used.parent.glob("*.y*ml"))
        return f"there is no spec {used}", suggest(used.name, nearby, "Paths start from this file's folder.")
    if used.resolve() in trail:
        return f"{used.name} uses itself, through a cycle", "Move what both need into a third spec."
    if opened + len(trail) >= MAX_SPECS:
        return f"more than {MAX_SPECS} specs are used", "Merge some."
    return None
