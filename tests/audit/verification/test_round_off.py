"""`verify --deep` accepts another device's round-off, and no more."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from studyspec.audit.statistics.records import WindowStats
from studyspec.baselines import BASELINES
from studyspec.workflow.agreement import disagreements
from support.series import HEADER, consult, record


@pytest.mark.usefixtures("first_page_only")
@pytest.mark.parametrize(("error", "code"), [(1e-7, 0), (1e-3, 1)])
def test_round_off_may_carry_a_forecast_past_the_edge_of_a_category(folder, error, code):
    record().to_csv(folder.path / "indices.csv")
    folder.write(HEADER.replace("nino34_rmse", "nino34_rps"), consult("zero"))
    folder.edit("horizon: 4}", f"horizon: 4, indices: {{nino34: {{categories: [{-error / 2:.9f}, 1]}}}}}}")
    elsewhere = replace(BASELINES["zero"], forecast=lambda context, *_: 0 * context[:, -1:] - error)
    with mock.patch.dict(BASELINES, zero=elsewhere):
        folder.run("execute")
    found = folder.run("verify", "--deep", code=code)
    assert ("another nino34_rps" in found.out + found.err) == bool(code)


@pytest.mark.parametrize("unit", [1e-7, 1, 1e9])
def test_the_tolerance_follows_the_units(unit):
    forecast, observed = unit * np.random.default_rng(0).normal(size=(2, 1, 1, 5000))

    def stats(error, rank=0.5):
        columns = {
            "x_forecast": forecast + unit * error,
            "x_observed": observed,
            "x_rank": 0 * observed + rank,
        }
        return WindowStats(("main",), ("2000-01",), columns)

    assert not list(disagreements(stats(1e-6), lambda nudge: stats(0)))
    for forged, name in (stats(1e-2), "x_forecast"), (stats(0, rank=0.6), "x_rank"):
        (fault,) = disagreements(forged, lambda nudge: stats(0))
        assert f"another {name} in 5000 rows" in fault
