"""`execute` of a study for each feature, at its usual size and at ten times that."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import Effort, Row, growth
from benchmarks.studies import FOLDER, execute

ROLLING = {"train": "1950..2001", "validation": "2002..2020", "folds": {"scheme": "rolling", "months": 24}}
OBSERVED = {"simulator": {}, "allowed_use": "observed"}
MLP = {"type": "mlp", "width": 32, "predicts": ["nino34"]}
TRAINING = {"steps": 100, "batch": 32, "lr": 1e-3, "validate_every": 50}


def study(*judged: str, metric: str = "nino34_corr", **sections: object) -> dict:
    return {
        "studyspec": 1,
        "study": "feature",
        "splits": {"train": "1950..2001", "validation": "2002..2020"},
        "stores": {"sst": OBSERVED},
        "baselines": ["persistence", "damped_persistence"],
        "thresholds": {"adoption": {"primary": {"metric": metric}}},
        "consultations": {"look": {"reference": "damped_persistence", "candidates": list(judged)}},
    } | sections


def simulations(members: int) -> dict:
    runs = {"simulator": {"members": members, "seed": 1}, "months": "1850..2014", "simulation_calendar": True}
    return {"sst": OBSERVED, "runs": runs | {"allowed_use": "pretrain_forecast", "holdout": ["sim1"]}}


def series(count: int) -> dict:
    """A store of red noise, from a table."""
    names, months = (
        ["nino34", *(f"index{n}" for n in range(1, count))],
        pd.period_range("1950", "2026", freq="M"),
    )
    noise = np.random.default_rng(0).standard_normal((len(months), count))
    red = pd.DataFrame(noise, months.rename("time"), names).ewm(alpha=0.1).mean()
    path = written(f"series-{count}.csv", 4 * red)
    return {
        "indices": {"path": str(path), "series": {name: name for name in names}, "allowed_use": "observed"}
    }


def written(name: str, table: pd.DataFrame) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    table.round(3).to_csv(FOLDER / name)
    return FOLDER / name


def folds(count: int) -> dict:
    rolling = {"scheme": "rolling", "months": 720 // count}
    splits = {"train": "1920..1959", "validation": "1960..2020", "folds": rolling}
    return study(
        "seasonal_lim", splits=splits, baselines=["persistence", "damped_persistence", "seasonal_lim"]
    )


def years(count: int) -> dict:
    splits = {"train": f"{1951 - count}..1970", "validation": f"1971..{1970 + count}"}
    return study("lim", splits=splits, baselines=["persistence", "damped_persistence", "lim"])


def indices(count: int) -> dict:
    linear = {"models": {"linear": {"type": "seasonal_lim"}}, "candidates": {"all": {"model": "linear"}}}
    return study("all", splits=ROLLING, stores=series(count), **linear)


def boxes(count: int) -> dict:
    found = {f"box{n}": {"lat": [-10, 10], "lon": [120 + 4 * n, 140 + 4 * n]} for n in range(count)}
    return study("lim", splits=ROLLING, domain={"indices": found}, baselines=["damped_persistence", "lim"])


def analogs(members: int) -> dict:
    models = {"analogs": {"type": "analog", "library": "runs"}}
    candidates = {"analogs": {"model": "analogs"}}
    return study("analogs", splits=ROLLING, stores=simulations(members), models=models, candidates=candidates)


def pretraining(members: int) -> dict:
    return study(
        "tuned",
        stores=simulations(members),
        models={"small": MLP | {"representation": {"modes": 20, "of": "runs"}}},
        rungs={
            "pretrained": {"model": "small", "inputs": ["runs"], "select": {"split": "holdout"}} | TRAINING
        },
        candidates={"tuned": {"from": "pretrained", "inputs": ["sst"]} | TRAINING},
    )


def sweep(options: int) -> dict:
    vary = {"weight_decay": [n / 100 for n in range(options)]}
    return study(
        "net", models={"small": MLP}, candidates={"net": {"model": "small", "vary": vary} | TRAINING}
    )


def ensemble(seeds: int) -> dict:
    return study(
        "blend",
        metric="nino34_crps",
        splits=ROLLING,
        stores=series(3),
        models={"small": MLP},
        candidates={"net": {"model": "small", "seeds": list(range(seeds))} | TRAINING},
        ensembles={"blend": {"of": ["net", "damped_persistence"], "dress": True}},
    )


def field_spread(count: int) -> dict:
    splits = {"train": f"{2002 - count}..2001", "validation": "2002..2006"}
    return study("climatology", metric="crps", splits=splits, baselines=["damped_persistence", "climatology"])


def blend_spread(members: int) -> dict:
    blend = {"blend": {"of": ["lim", "climatology"]}}
    splits = {"train": f"{2002 - members // 2}..2001", "validation": "2002..2020"}
    return study("blend", metric="crps", splits=splits, ensembles=blend)


def table(members: int) -> dict:
    starts = pd.period_range("1982-01", "2020-12", freq="M")
    rows = pd.MultiIndex.from_product(
        [starts, range(1, 13), range(members)], names=["init", "lead", "member"]
    )
    noise = pd.DataFrame({"nino34": np.random.default_rng(0).standard_normal(len(rows))}, rows)
    entry = {"path": str(written(f"plume-{members}.csv", noise)), "init": "last_observed", "first_lead": 1}
    forecasts = {"plume": entry | {"debias": True}}
    return study("plume", metric="nino34_crps", splits=ROLLING, stores=series(3), forecasts=forecasts)


def resamples(count: int) -> dict:
    return study("persistence", metric="acc", bootstrap={"resamples": count})


@dataclass(frozen=True)
class Feature:
    name: str
    """With a place for the size."""
    usual: int
    study: Callable[[int], dict]


FEATURES = (
    Feature("{} folds", 9, folds),
    Feature("{} validation years", 20, years),
    Feature("{} index series in 9 folds", 3, indices),
    Feature("{} index boxes in 9 folds", 3, boxes),
    Feature("Analogs from {} simulations in 9 folds", 4, analogs),
    Feature("Pretraining on the EOFs of {} simulations", 4, pretraining),
    Feature("A sweep of {} options", 3, sweep),
    Feature("A dressed ensemble of {} seeds in 9 folds", 3, ensemble),
    Feature("The field's CRPS of {} members", 15, field_spread),
    Feature("The field's CRPS of a blend of {} members", 20, blend_spread),
    Feature("A debiased table of {} members in 9 folds", 10, table),
    Feature("{} resamples", 10_000, resamples),
)


def rows(effort: Effort) -> Iterator[Row]:
    for feature in FEATURES:
        sizes = feature.usual, feature.usual * 10 // effort.shrink
        specs = {f"{feature.study.__name__}-{size}": json.dumps(feature.study(size)) for size in sizes}
        few, many = (execute(name, spec)[1] for name, spec in specs.items())
        name = f"{feature.name.format(sizes[1])}, in {many.gigabytes:.1f} GB"
        yield growth(name, many.seconds, few.seconds, f"with {sizes[0]}", limit=10)
