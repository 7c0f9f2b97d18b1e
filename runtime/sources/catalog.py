"""Choosing one dataset for each model from the Pangeo CMIP6 catalogue, and pinning the choice."""

import csv
import json
import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from studyspec.audit.storage.files import write_text
from studyspec.errors import InputError, StudyError
from studyspec.hashing import Json
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import Catalog
from studyspec.language.source import Source
from studyspec.runtime.sources.locate import is_remote, pins_file
from studyspec.runtime.sources.opening import StorageError
from studyspec.runtime.sources.subset import copy_domain
from studyspec.runtime.sources.transfer import FetchResult, Progress, download

_PINNED_COLUMNS = ("institution_id", "grid_label", "version", "zstore")
_GRID_PREFERENCE = {"gr": 0, "gn": 1}


def fetch_catalog(source: Source, grid: Grid, progress: Progress) -> list[FetchResult]:
    """Copy each model's first fit dataset. The catalogue is asked once; after that the pins decide."""
    if source.spec.months is None:
        raise InputError(f"Store {source.name}: a `catalog` needs `months`, such as 1850..2014.")
    pins = _DatasetChoices(source, grid, progress)
    names = source.spec.member_names() or sorted({*pins.chosen, *pins.pending, *pins.rejected})
    report, failures = [], []
    for model in names:
        try:
            report += pins.settle(model)
        except StorageError as fault:
            failures.append(f"{model}: {fault}")
    if failures:
        advice = "Run `studyspec fetch` again: finished models are kept. Or name the others under `members`."
        raise StudyError(
            "\n".join([f"Store {source.name}: some models were out of reach.", *failures, advice])
        )
    _check_found(source, pins, report)
    return report


def _check_found(source: Source, pins: "_DatasetChoices", report: list[FetchResult]) -> None:
    absent = [name for name in source.spec.member_names() or () if name not in pins.chosen]
    if absent or not pins.chosen:
        cause = (
            f"Store {source.name}: the catalogue has no fit dataset for {', '.join(absent) or 'any model'}."
        )
        reasons = [f"{entry.name}: {entry.detail}" for entry in report if entry.status == "rejected"]
        advice = f"Correct `catalog`, `members` or `months`. To choose afresh, delete {pins.path}."
        raise InputError("\n".join([cause, *reasons, advice]))


class _DatasetChoices:
    """By model: the dataset `chosen`, those `rejected` with their reasons, and those `pending`."""

    def __init__(self, source: Source, grid: Grid, progress: Progress) -> None:
        assert source.spec.catalog is not None
        self.path, self._spec, self._grid, self._progress = pins_file(source), source.spec, grid, progress
        saved = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.chosen: dict[str, Json] = saved.get("chosen", {})
        self.rejected: dict[str, list[Json]] = saved.get("rejected", {})
        self.pending: dict[str, list[Json]] = (
            saved["pending"] if saved else _query(source.spec.catalog, progress)
        )
        self._save()

    def settle(self, model: str) -> list[FetchResult]:
        copied = self._copy(model, self.chosen[model]) if model in self.chosen else self._choose(model)
        report = [
            FetchResult(_title(model, row), "rejected", row["reason"]) for row in self.rejected.get(model, [])
        ]
        if row := self.chosen.get(model):
            report.insert(
                0, FetchResult(_title(model, row), "downloaded" if copied else "present", row["zstore"])
            )
        return report

    def _choose(self, model: str) -> bool:
        if model not in self.pending:
            return False
        rejected = []
        for row in self.pending[model]:
            if reason := self._objection(model, row):
                rejected.append(row | {"reason": reason})
        self.rejected[model] = rejected
        del self.pending[model]
        self._save()
        return True

    def _objection(self, model: str, row: Json) -> str | None:
        if model in self.chosen:
            return f"{_title(model, self.chosen[model])} is preferred."
        if not is_remote(row["zstore"]):
            return f"{row['zstore']} is not an address."
        try:
            self._copy(model, row)
        except StorageError:
            raise  # a bad connection says nothing about the dataset
        except InputError as fault:
            return str(fault)
        return None

    def _copy(self, model: str, row: Json) -> bool:
        """Returns whether it had to."""
        folder = self.path.with_name(model)
        cut = {
            "domain": self._grid.model_dump(mode="json", include={"lat", "lon", "grid"}),
            "regrid": self._spec.regrid,
        }
        if row.get("cut") == cut and row["files"] == sorted(file.name for file in folder.glob("*.nc")):
            return False
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch) / model
            copy_domain(
                row["zstore"],
                draft,
                self._spec.for_member(model),
                self._grid,
                lambda *done: self._progress(model, *done),
            )
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        self.chosen[model] = row | {"cut": cut, "files": sorted(file.name for file in folder.glob("*.nc"))}
        if model not in self.pending:
            self._save()
        return True

    def _save(self) -> None:
        pins = {"chosen": self.chosen, "rejected": self.rejected, "pending": self.pending}
        try:
            write_text(self.path, json.dumps(pins, indent=1, sort_keys=True))
        except OSError as error:
            raise InputError(
                f"{self.path} cannot be written ({error.strerror}). Pass another `--data`."
            ) from None


def _title(model: str, row: Json) -> str:
    return f"{model} {row['grid_label']} v{row['version']}"


def _query(query: Catalog, progress: Progress) -> dict[str, list[Json]]:
    """Each model's datasets: regridded before native, and the latest version first."""
    wanted = {"variable_id": query.variable, "experiment_id": query.experiment}
    wanted |= {"member_id": query.variant, "table_id": query.table}
    models = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        download(query.url, table := Path(scratch) / "catalogue.csv", None, progress)
        with table.open(newline="", encoding="utf-8", errors="replace") as file:
            rows = csv.DictReader(file, restval="")
            if absent := {*wanted, *_PINNED_COLUMNS, "source_id"} - set(rows.fieldnames or ()):
                raise InputError(
                    f"{query.url} lacks the column {min(absent)}. Correct the catalogue's `url`."
                )
            for row in rows:
                # A model's name becomes a folder's.
                if wanted.items() <= row.items() and re.fullmatch(r"\w[\w-]*", row["source_id"]):
                    models[row["source_id"]].append({column: row[column] for column in _PINNED_COLUMNS})
    for datasets in models.values():
        datasets.sort(key=lambda row: row["version"], reverse=True)
        datasets.sort(key=lambda row: (_GRID_PREFERENCE.get(row["grid_label"], 2), row["grid_label"]))
    return dict(models)
