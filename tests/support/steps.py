"""Running single steps outside a plan, on small synthetic stores."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.plan.settings import EvaluateSettings, FitSettings, PartSettings, TrainSettings
from studyspec.runtime.evaluation.evaluate import evaluate
from studyspec.runtime.job import Job
from studyspec.runtime.sources.read import read
from studyspec.runtime.stores.build import build_part, fit_store
from studyspec.runtime.training.train import train

SMALL = Domain(grid=(8, 16), context=4, horizon=3)
TRAIN, VALIDATION = Months.parse("1990..1996"), Months.parse("1997..1997")
MODEL = {"type": "earthformer", "width": 16, "heads": 2}


@dataclass(frozen=True)
class Built:
    fit: Artifact
    train: Artifact
    validation: Artifact | None


def simulated(months, members=("main",), quantity="sst", grid=SMALL, **simulator):
    spec = StoreSpec(simulator={"members": members, **simulator}, quantity=quantity)
    return {m: read(Source("sim", spec, Path()), m, months, grid.space()).values for m in members}


def of_stores(stores, **parts):
    """A step's inputs, such as `of_stores(stores, scored="validation")`."""
    return {name: tuple(getattr(s, part) for s in stores) for name, part in {"fit": "fit", **parts}.items()}


def curve(run, metric, member=None):
    rows = pq.read_table(run.path("curve.parquet")).to_pylist()
    return {row["step"]: row["value"] for row in rows if (row["metric"], row["member"]) == (metric, member)}


def stats_of(evaluation):
    return WindowStats.read(evaluation.path("window_stats.parquet"))


def last_hash(run):
    return run.summary["checkpoints"]["last"]["sha256"]


class Steps:
    """Runs steps and publishes their artifacts under a folder."""

    def __init__(self, folder, domain=SMALL):
        self.folder, self.domain = folder, domain

    def run(self, step, settings, inputs=None, **job):
        home = Path(tempfile.mkdtemp(dir=self.folder))
        (home / "out").mkdir()
        job = {"snapshots": home / "snapshots"} | job
        summary = step(Job("the step", settings, home / "out", inputs=inputs or {}, **job))
        described = {"key": home.name, "settings": settings.model_dump(mode="json"), "summary": summary}
        return Artifact.publish(home / "out", home / "artifact", described)

    def fit(self, fields, months=TRAIN, match=(), **settings):
        settings = FitSettings(
            **{"grid": self.domain.space(), "months": months, "climatology": months} | settings
        )
        return self.run(fit_store, settings, {"match": match}, fields=fields.items())

    def part(self, fit, fields, months, part="train"):
        settings = PartSettings(grid=self.domain.space(), part=part, months=months)
        return self.run(build_part, settings, {"fit": (fit,)}, fields=fields.items())

    def store(self, fields, months=TRAIN, validation=None, **settings):
        """From each member's values of `months`, followed by those of `validation`."""
        early = {member: np.asarray(values[: len(months)], np.float32) for member, values in fields.items()}
        late = {member: np.asarray(values[len(months) :], np.float32) for member, values in fields.items()}
        fit = self.fit(early, months, **settings)
        checked = self.part(fit, late, validation, "validation") if validation else None
        return Built(fit, self.part(fit, early, months), checked)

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
        return self.run(train, TrainSettings(**defaults | settings), inputs, **job or {})

    def evaluate(self, stores, forecaster, split="validation", model=None, **settings):
        settings = EvaluateSettings(domain=self.domain, forecaster=forecaster, split=split, **settings)
        scored = "validation" if split in ("validation", "test") else "train"
        return self.run(evaluate, settings, of_stores(stores, scored=scored) | {"model": (model,)})
