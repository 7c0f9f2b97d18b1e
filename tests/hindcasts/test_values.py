"""Hindcast scores against plain NumPy, and against reference values on ERSST."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from support.hindcasts import LINEAR, hindcast

ERSST = Path(__file__).parents[3] / "shared/data/ersst/ersstv5_tropac_2deg_185401-202012.nc"
VALIDATION = "FROM window_stats WHERE run = 'persistence' AND split = 'validation'"


@pytest.mark.skipif(not ERSST.exists(), reason="needs the ERSST record")
@pytest.mark.parametrize(
    ("splits", "counts", "expected"),
    [
        (
            "{train: 1950..2001, validation: 2002..2020, folds: {scheme: rolling, months: 24}}",
            [9, 215],
            [0.6193, 0.3429, 0.2643, 0.1769, 0.6398],
        ),
        (
            "{validation: 1981..2020, folds: {scheme: blocked, months: 60}}",
            [8, 455],
            [0.6501, 0.4032, 0.3233, 0.2363, 0.5955],
        ),
    ],
)
def test_the_reference_values_on_ersst(folder, first_page_only, splits, counts, expected):
    stores = f"stores:\n  sst: {{path: {ERSST}, allowed_use: observed}}\n"
    rule = "thresholds:\n  rule: {primary: {metric: rmse}}\n"
    folder.write(f"studyspec: 1\nstudy: s\nsplits: {splits}\n", stores, rule, LINEAR)
    folder.run("execute")
    assert folder.column(f"SELECT [count(DISTINCT fold), count(DISTINCT issued)] {VALIDATION}") == [counts]
    found = {
        (row["run"], row["metric"]): row["value"]
        for row in folder.sql("FROM scores WHERE split = 'validation'")
    }
    wanted = [*(("persistence", m) for m in ("rmse", "acc", "window_acc", "nino34_corr")), ("zero", "rmse")]
    assert [found[key] for key in wanted] == pytest.approx(expected, abs=6e-5)


def index_on_the_studys_grid(folder):
    """The monthly Niño-3.4 temperature from 1985-01 on, by xarray's own interpolation."""
    lat, lon = np.linspace(-17.5, 17.5, 8), np.linspace(125, 275, 16)
    box = (
        xr.load_dataset(folder.path / "sst.nc")["sst"]
        .interp(lat=lat, lon=lon)
        .sel(lat=slice(-5, 5), lon=slice(190, 240))
    )
    return box.weighted(np.cos(np.deg2rad(box["lat"]))).mean(("lat", "lon")).values


def anomalies(index, fitted, degree, years):
    time, seasons = np.arange(len(index)) / 120, np.eye(12)[np.arange(len(index)) % 12]
    powers = np.stack([time**power for power in range(1, 3)], axis=1)[:, :degree]
    trend = powers @ np.linalg.lstsq(np.hstack([powers, seasons])[fitted], index[fitted])[0][:degree]
    base = fitted[-12 * years :]
    return (
        index - trend - seasons @ [np.mean((index - trend)[base[base % 12 == month]]) for month in range(12)]
    )


@pytest.mark.parametrize(
    ("folds", "store", "degree", "years", "fitted_for"),
    [
        ("{scheme: fixed}", "", 0, 99, lambda first, last: np.arange(72, 240)),
        (
            "{scheme: rolling, months: 20}",
            ", detrend: quadratic, climatology: {years: 5}",
            2,
            5,
            lambda first, last: np.arange(72, first + 1),
        ),
        (
            "{scheme: blocked, months: 20, gap: 2}",
            ", detrend: true, climatology: {years: 5}",
            1,
            5,
            lambda first, last: np.setdiff1d(np.r_[72:240, 252:300], np.arange(first + 1, last + 4 + 2 + 1)),
        ),
    ],
)
def test_each_folds_truth_is_the_anomaly_by_its_own_fit(study, folds, store, degree, years, fitted_for):
    """Months count from 1985-01. The year 2005 lies between the splits."""
    hindcast(study, f"{{train: 1991..2004, validation: 2006..2009, folds: {folds}}}", LINEAR, store).run(
        "execute"
    )
    rows, index = (
        study.sql(f"SELECT fold, lead, nino34_forecast, nino34_observed {VALIDATION} ORDER BY issued, lead"),
        index_on_the_studys_grid(study),
    )
    issued, size = np.arange(251, 296), 45 if "fixed" in folds else 20
    expected = []
    for number, months in enumerate(np.split(issued, range(size, len(issued), size)), 1):
        own = anomalies(index, fitted_for(months[0], months[-1]), degree, years)
        expected += [
            [number, lead, own[month], own[month + lead]] for month in months for lead in range(1, 5)
        ]
    np.testing.assert_allclose([list(row.values()) for row in rows], expected, atol=2e-4)
    study.run("verify")
