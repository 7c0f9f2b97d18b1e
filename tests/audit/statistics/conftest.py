import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from studyspec.audit.statistics.records import WindowStats
from studyspec.months import month_name

FIRST_ISSUED = 2011 * 12 + 11


def issued(windows):
    return tuple(month_name(FIRST_ISSUED + window) for window in range(windows))


def summarize(f, o, p):
    """Statistics of fields as (member, window, lead, cell). Cells 0-3 are the equator and 0-1 the index."""
    c = f - p
    moments = {"forecast_mean": f, "observed_mean": o, "forecast_square": f * f, "observed_square": o * o}
    fields = moments | {f"equator_{name}": field[..., :4] for name, field in moments.items()}
    fields |= {
        "mse": (f - o) ** 2,
        "absolute_error": abs(f - o),
        "product": f * o,
        "coefficient_mse": 4 * (f - o) ** 2,
        "persistence_mse": (p - o) ** 2,
        "persistence_square": p * p,
        "correction_square": c * c,
        "correction_product": c * p,
        "opposing_square": c * c * (c * p < 0),
        "nino34_forecast": f[..., :2],
        "nino34_observed": o[..., :2],
    }
    columns = {name: field.mean(axis=-1).astype(float) for name, field in fields.items()}
    return WindowStats(tuple("ba"[: len(f)]), issued(f.shape[1]), columns)


@pytest.fixture
def world():
    """Synthetic truth for two members and 20 windows, with ways to forecast it and to score a forecast."""
    rng = np.random.default_rng(0)
    o = 0.3 + rng.normal(size=(2, 20, 14, 8))
    p = 0.5 * o + 0.7 * rng.normal(size=o.shape)
    return SimpleNamespace(
        o=o,
        p=p,
        forecast=lambda error=1.0: 0.8 * o + error * rng.normal(size=o.shape),
        stats=lambda f, windows=slice(None): summarize(f[:, windows], o[:, windows], p[:, windows]),
    )


@pytest.fixture
def from_mse():
    def build(mse):
        return WindowStats(("only",), issued(len(mse)), {"mse": np.tile(np.c_[mse], (1, 1, 14))})

    return build


@pytest.fixture(scope="session")
def oscillator():
    folder = Path(__file__).parents[3] / "benchmarks"
    return SimpleNamespace(
        **runpy.run_path(folder / "oscillator.py") | runpy.run_path(folder / "coverage.py")
    )
