"""The specs that `init` writes."""

import json
import os
import re
import shutil
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from studyspec.cli.terminal import note
from studyspec.errors import InputError
from studyspec.hashing import Json
from studyspec.language.load import load
from studyspec.language.problems import suggest
from studyspec.language.schema.domain import Domain, Grid
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.scope import shipped_specs
from studyspec.language.source import Source
from studyspec.language.study import trained_among
from studyspec.months import Months

_HELD = 60  # months in each of validation and test
_MIN_TRAIN, _MAX_TRAIN = 96, 360
_HINDCAST_TRAIN, _MIN_JUDGED, _MAX_JUDGED = 180, 120, 240


def starter_spec(path: Path, data: str | None) -> str:
    synthetic = {"store": {"simulator": {}}, "months": Months.parse("1981..2020"), "grid": Grid()}
    about: Json = _about(data, path.resolve().parent) if data else synthetic
    name = path.resolve().parent.name if path.stem == "study" else path.stem
    pages = Environment(
        loader=PackageLoader("studyspec.templates", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    domain = Domain(**about["grid"].given())
    return pages.get_template("starter.yaml").render(
        study=re.sub(r"\W+", "_", name).strip("_")[:64] or "my_study",
        synthetic=data is None,
        store=about["store"],
        splits=(_hindcast_splits(about["months"]) if data else None) or _splits(about["months"]),
        domain=domain.model_dump(mode="json", exclude_defaults=True),
        has_nino34="nino34" in domain.scored_indices(),
        index=next(iter(sorted(about["store"].get("series", ()), key=lambda name: name != "nino34")), None),
    )


def copy_example(name: str, folder: Path) -> list[str]:
    """Copy a shipped spec, those that it uses and their models. An edited copy is never overwritten."""
    shipped = shipped_specs()
    names = sorted(spec.stem for spec in shipped.glob("*.yaml"))
    if name not in names:
        raise InputError(f"There is no example `{name}`. {suggest(name, names)}")
    study = load(shipped / f"{name}.yaml")
    files = [scope.document.text.path for scope in study.scope.family.values()]
    files += {
        shipped / f"{run.plugin.target.partition(':')[0]}.py"
        for one in (*study.upstream.values(), study)
        for run in trained_among(one.runs)
        if run.plugin
    }
    for file in files:
        if (folder / file.name).exists() and (folder / file.name).read_bytes() != file.read_bytes():
            raise InputError(f"{folder / file.name} already exists. Move it, or use another folder.")
    return [Path(shutil.copyfile(file, folder / file.name)).name for file in files]


def _about(data: str, folder: Path) -> Json:
    from studyspec.runtime.sources.describe import describe
    from studyspec.runtime.sources.locate import is_remote

    found = describe(Source("observed", StoreSpec(path=data), Path.cwd()))
    for warning in found.warnings:
        note(f"Note: {warning}")
    if "members" in found.settings:
        raise InputError(f"{data} holds several models. Start from the observed record that they forecast.")
    local = Path(data).expanduser()
    path = data if is_remote(data) or local.is_absolute() else os.path.relpath(local, folder)
    store = found.settings | {"path": path} | ({"simulation_calendar": True} if found.simulated else {})
    return {"store": store, "months": found.months, "grid": found.domain}


def _hindcast_splits(months: Months) -> dict[str, object] | None:
    """The last five years are sealed, and up to twenty before them are forecast in rolling folds."""
    judged = min(len(months) - _HELD - _HINDCAST_TRAIN, _MAX_JUDGED) // 12 * 12
    if judged < _MIN_JUDGED:
        return None
    test = months.tail(_HELD)
    validation = Months(test.first - judged, test.first - 1)
    train = Months(months.first, validation.first - 1).tail(_MAX_TRAIN)
    return {"train": train, "validation": validation, "test": test, "folds": "{scheme: rolling, months: 48}"}


def _splits(months: Months) -> dict[str, Months]:
    """The latest months judge; a record too short for a test split goes without."""
    if len(months) < _MIN_TRAIN + _HELD:
        raise InputError(f"The data covers {months}, and a study needs at least {_MIN_TRAIN + _HELD} months.")
    names = ["validation", "test"][: 1 + (len(months) >= _MIN_TRAIN + 2 * _HELD)]
    start = months.last + 1 - _HELD * len(names)
    held = {name: Months(start + _HELD * i, start + _HELD * (i + 1) - 1) for i, name in enumerate(names)}
    return {"train": Months(months.first, start - 1).tail(_MAX_TRAIN)} | held
