"""Running single steps outside a plan, on small synthetic stores."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.storage.artifacts import Artifact, Manifest
from studyspec.audit.storage.provenance import Provenance
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.plan.settings import (
    EvaluateSettings,
    FitSettings,
    PartSettings,
    TrainSettings,
    WaveletSettings,
)
from studyspec.runtime.execution.worker import run_job
from studyspec.runtime.job import Job
from studyspec.runtime.sources.read import read

SMALL = Domain(grid=(8, 16), context=4, horizon=3)
TRAIN, VALIDATION = Months.parse("1990..1996"), Months.parse("1997..1997")
MODEL = {"type": "earthformer", "width": 16, "heads": 2}


@dataclass(frozen=True)
class Built:
    fit: Artifact
    train: Artifact
    train_wavelets: Artifact
    validation: Artifact | None = None
    validation_wavelets: Artifact | None = None


def simulated(months, members=("main",), quantity="sst", grid=SMALL, **simulator):
    spec = StoreSpec(simulator={"members": members, **simulator}, quantity=quantity)
    return {m: read(Source("sim", spec, Path()), m, months, grid.space()).values for m in members}


def of_stores(stores, wavelets=True, **parts):
    """A step's inputs, such as `of_stores(stores, scored="validation")`."""
    if wavelets:
        parts |= {f"{role}_wavelets": f"{part}_wavelets" for role, part in parts.items()}
    return {role: tuple(getattr(s, part) for s in stores) for role, part in {"fit": "fit", **parts}.items()}


def curve(run, metric, member=None):
    rows = pq.read_table(run.path("curve.parquet")).to_pylist()
    return {row["step"]: row["value"] for row in rows if (row["metric"], row["member"]) == (metric, member)}


def stats_of(evaluation):
    return WindowStats.read(evaluation.path("window_stats.parquet"))


def last_hash(run):
    return run.manifest.summary.checkpoints["last"].sha256


class Steps:
    """Runs steps and publishes their artifacts under a folder."""

    def __init__(self, folder, domain=SMALL):
        self.folder, self.domain = folder, domain

    def run(self, settings, inputs=None, **job):
        home = Path(tempfile.mkdtemp(dir=self.folder))
        (home / "out").mkdir()
        job = {"snapshots": home / "snapshots"} | job
        summary = run_job(Job("the step", settings, home / "out", inputs=inputs or {}, **job))
        return Artifact.publish(home / "out", home / "artifact", _manifest(home.name, settings, summary))

    def fit(self, fields, months=TRAIN, **settings):
        settings = FitSettings(
            **{"grid": self.domain.space(), "months": months, "climatology": months} | settings
        )
        return self.run(settings, fields=fields.items())

    def part(self, fit, fields, months, part="train"):
        settings = PartSettings(grid=self.domain.space(), part=part, months=months)
        return self.run(settings, {"fit": (fit,)}, fields=fields.items())

    def wavelets(self, part, match_holdout=(), **others):
        """`others` are the wavelets that it is normalized by (`train`), or mapped onto (`match`)."""
        inputs = {role: (artifact,) for role, artifact in {"part": part, **others}.items()}
        return self.run(WaveletSettings(grid=self.domain.space(), match_holdout=match_holdout), inputs)

    def store(self, fields, months=TRAIN, validation=None, **settings):
        """From each member's values of `months`, followed by those of `validation`."""
        early = {member: np.asarray(values[: len(months)], np.float32) for member, values in fields.items()}
        late = {member: np.asarray(values[len(months) :], np.float32) for member, values in fields.items()}
        fit = self.fit(early, months, **settings)
        train = self.part(fit, early, months)
        wavelets = self.wavelets(train)
        if not validation:
            return Built(fit, train, wavelets)
        later = self.part(fit, late, validation, "validation")
        return Built(fit, train, wavelets, later, self.wavelets(later, train=wavelets))

    def with_train_values(self, store, fields, months=TRAIN):
        """The store with other values in its train months, under the same fit and normalization."""
        train = self.part(store.fit, fields, months)
        return replace(store, train=train, train_wavelets=self.wavelets(train, train=store.train_wavelets))

    def simulated_store(self, months=TRAIN, validation=VALIDATION, **simulator):
        span = months.hull(validation or months)
        return self.store(simulated(span, grid=self.domain, **simulator), months, validation)

    def train(self, stores, parent=None, job=None, **settings):
        """Settings of the run and of its protocol may be mixed. It selects on validation unless told."""
        protocol = {"steps": 2, "lr": 1e-3, "select": {"split": "validation"}}
        protocol |= {
            key: settings.pop(key) for key in list(settings) if key not in TrainSettings.model_fields
        }
        defaults = {
            "task": "forecast",
            "domain": self.domain,
            "model": MODEL,
            "seed": 0,
            "protocol": protocol,
        }
        inputs = of_stores(stores, train="train", validation="validation") | {
            "parent": (parent,) if parent else ()
        }
        return self.run(TrainSettings(**defaults | settings), inputs, **job or {})

    def evaluate(self, stores, forecaster, split="validation", model=None, wavelets=True, **settings):
        settings = EvaluateSettings(domain=self.domain, forecaster=forecaster, split=split, **settings)
        scored = "validation" if split in ("validation", "test") else "train"
        inputs = of_stores(stores, wavelets, scored=scored) | {"model": (model,) if model else ()}
        return self.run(settings, inputs)


def _manifest(key, settings, summary):
    """Steps read only the settings and the summary of their inputs, so it records no lineage."""
    return Manifest(
        kind=settings.kind,
        key=key,
        identity=key,
        version=settings.version,
        label="the step",
        settings=settings,
        data=None,
        inputs={},
        observed_months={},
        synthetic=True,
        unknown_lineage=False,
        test_data_read=False,
        summary=summary,
        provenance=Provenance.now("cpu", threads=None, seconds=0, resumed=False),
    )
