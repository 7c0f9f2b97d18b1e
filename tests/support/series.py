"""A synthetic record of three indices in a CSV file, and small studies of it."""

import numpy as np
import pandas as pd

from studyspec.months import Months, month_name

RECORD = Months.parse("1961..2010")
HORIZON = 4
OPERATOR = np.array([[0.88, -0.35, 0], [0.35, 0.9, 0], [0, 0, 0.7]])
HEADER = f"""\
studyspec: 1
study: tiny
domain: {{context: 3, horizon: {HORIZON}}}
splits: {{train: 1961..1995, validation: 1996..2005, test: 2006..2010}}
baselines: [persistence]
bootstrap: {{resamples: 200}}
thresholds: {{rule: {{primary: {{metric: nino34_rmse}}}}}}
stores:
  indices: {{path: indices.csv, series: {{nino34: N34, heat: Heat, other: Other}}, allowed_use: observed}}
"""
ROLLING = HEADER.replace("2010}", "2010, folds: {scheme: rolling, months: 60}}")


def record(seed=0):
    """A recharge oscillator, whose heat has larger units, and a red noise. Each has a seasonal cycle."""
    random, states = np.random.default_rng(seed), np.zeros((len(RECORD), 3))
    for month in range(1, len(RECORD)):
        states[month] = states[month - 1] @ OPERATOR + 0.25 * random.standard_normal(3)
    values = states * [1, 10, 1] + np.cos(np.arange(len(RECORD)) * np.pi / 6)[:, None] + [27, 0, 0]
    return pd.DataFrame(
        values.round(4), pd.Index(map(month_name, RECORD), name="date"), ["N34", "Heat", "Other"]
    )


def anomalies(table, years=(1961, 1995)):
    base = table[f"{years[0]}" : f"{years[1] + 1}"]
    return table - np.tile(base.groupby(base.index.str[5:]).mean(), (len(table) // 12, 1))


def ahead(series, issued, leads=range(1, HORIZON + 1)):
    """(window, lead)"""
    return np.stack([series.shift(-lead)[issued].to_numpy() for lead in leads], axis=1)


def consult(*candidates, reference="persistence", more=""):
    return (
        f"consultations:\n  first: {{reference: {reference}, candidates: [{', '.join(candidates)}]{more}}}\n"
    )


def column(folder, run, name, split="validation"):
    """(window, lead), by month of issue."""
    rows = folder.sql(
        f"SELECT issued, lead, {name} FROM window_stats WHERE run = '{run}' AND split = '{split}'"
    )
    return pd.DataFrame(rows).pivot(index="issued", columns="lead", values=name).astype(float)


def score(folder, run, metric):
    (value,) = folder.column(
        f"SELECT value FROM scores WHERE run = '{run}' AND metric = '{metric}' AND split = 'validation'"
    )
    return value
