"""The forecasts that a consultation or a final test has scored. Exporting them reads no source."""

import numpy as np
import xarray as xr
from safetensors.numpy import load_file

from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.governance.looks import weights_of
from studyspec.audit.results.evidence import Evidence, Scoring
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.workspace import Workspace
from studyspec.errors import InputError
from studyspec.language.problems import suggest
from studyspec.runtime.forecasting.dataset import forecast_dataset
from studyspec.runtime.stores.arrays import Array


def scored_forecasts(workspace: Workspace, study: str, run: str, split: str) -> xr.Dataset:
    record = StudyRecord.find(workspace, study)
    if record is None or record.target is None:
        raise InputError(f"`{study}` has no results in {workspace.root}. Execute it first.")
    evidence = Evidence(workspace, Ledger(workspace.ledger), record)
    known = {s.run: s for s in evidence.scorings if s.split == split and split in ("validation", "test")}
    seeds = [scoring for name, scoring in known.items() if run in (name, name.partition("#")[0])]
    if not seeds:
        fix = suggest(run, known, "Forecasts are kept for validation and test, once they are scored.")
        raise InputError(f"`{run}` has not been scored on {split}. {fix}")
    first = seeds[0]
    indices = {
        name: np.stack([s.stats.column(f"{name}_forecast")[0] for s in seeds])
        for name in first.domain.boxes()
    }
    fields = (
        np.stack([_maps(seed) for seed in seeds])
        if "forecast.safetensors" in first.artifact.manifest["files"]
        else None
    )
    dataset = forecast_dataset(
        record.stores[record.target].quantity, fields, indices, first.stats.issued, first.domain
    )
    weights = [
        h for seed in seeds if seed.run in evidence.models for h in weights_of(evidence.models[seed.run])
    ]
    synthetic = ", synthetic data" * first.artifact.manifest["synthetic"]
    return dataset.assign_attrs(
        title=f"{study}: {run} on {split} ({first.tier}{synthetic})", checkpoint_sha256=" ".join(weights)
    )


def _maps(scoring: Scoring) -> Array:
    return load_file(scoring.artifact.path("forecast.safetensors"))["forecast"]
