"""Outside forecasts, exports and fresh forecasts, through the command line."""

import shutil

import numpy as np
import pytest
import xarray as xr
import xskillscore as xs

import studyspec
from support.cli import FROM_FILE, HEADER, ONE_LOOK, Folder
from support.ocean import write_ocean
from support.processes import plain_reports

pytestmark = pytest.mark.usefixtures("no_reports")

OURS = "init: last_observed, first_lead: 1"
INDICES = """horizon: 4, indices: {
  season: {lat: [-5, 5], lon: [190, 240], mean: 3},
  dipole: {lat: [-5, 5], lon: [190, 240], minus: {lat: [0, 10], lon: [140, 160]}}}}"""
HEAD = HEADER.replace("horizon: 4}", INDICES)


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("executed"))
    write_ocean(folder.path / "sst.nc")
    folder.write(HEAD, FROM_FILE, ONE_LOOK)
    with plain_reports():
        folder.run("execute")
    folder.run("forecast", "study.yaml", "net", "--split", "validation", "--output", "net.nc")
    return folder


@pytest.fixture
def study(executed, folder):
    shutil.copytree(executed.path, folder.path, dirs_exist_ok=True)
    return folder


def consult(folder, entry, code=0, metric="rmse"):
    folder.write(
        HEAD.replace("study: tiny", "study: other").replace(
            "thresholds:", f"thresholds:\n  mine: {{primary: {{metric: {metric}}}}}"
        ),
        FROM_FILE,
        f"forecasts:\n  theirs: {{{entry}}}\n",
        "consultations:\n  c: {reference: zero, candidates: [theirs], thresholds: mine}\n",
        name="other.yaml",
    )
    return folder.run("execute", "other.yaml", code=code)


def scores(folder, run):
    rows = folder.sql(f"SELECT metric, value FROM scores WHERE run = '{run}' AND split = 'validation'")
    return {row["metric"]: row["value"] for row in rows}


def as_csv(folder, row="{init},{lead},{value!r}", header="init,lead,nino34"):
    index = (
        xr.load_dataset(folder.path / "net.nc", decode_timedelta=False)["nino34"].isel(member=0).to_series()
    )
    lines = [
        row.format(init=f"{init:%Y-%m}", lead=lead, value=value) for (init, lead), value in index.items()
    ]
    (folder.path / "net.csv").write_text("\n".join([header, *lines]) + "\n")


def test_an_export_declared_as_an_outside_run_gets_the_same_scores(study):
    consult(study, f"path: net.nc, {OURS}")
    # Many sets of coefficients give one field, and a file holds only the field.
    theirs, ours = (scores(study, run) | {"coefficient_rmse": 0} for run in ("theirs", "net"))
    assert {name: theirs[name] for name in ours} == pytest.approx(ours, abs=1e-5)
    assert study.column("SELECT post_hoc FROM decisions WHERE candidate = 'theirs'") == [True]


def test_another_convention_and_layout_give_the_same_scores(study):
    field = xr.load_dataset(study.path / "net.nc", decode_timedelta=False)["sst"].drop_vars("valid_time")
    later = (field["init"].to_numpy().astype("datetime64[M]") + 1).astype("datetime64[s]")
    field = field.assign_coords(init=later, lead=field["lead"] - 1, lon=(field["lon"] + 180) % 360 - 180)
    pair = xr.concat([field + 1, field - 1], "member").sortby("lon").sortby("lat", ascending=False)
    pair.rename(lat="latitude").transpose("lead", "lon", ...).to_netcdf(study.path / "theirs.nc")
    assert (
        "one month too late" in consult(study, "path: theirs.nc, init: last_observed, first_lead: 0", 2).err
    )
    consult(study, "path: theirs.nc, init: first_forecast, first_lead: 0")
    assert scores(study, "theirs")["rmse"] == pytest.approx(scores(study, "net")["rmse"], abs=1e-6)


def test_a_table_scores_its_index_and_nothing_else(study):
    as_csv(study, "{init}-01;{lead};{value!r}", "Forecasts of ours\n\nInit;Lead;Value")
    assert "has no `rmse`" in consult(study, f"path: net.csv, {OURS}", 2).err
    consult(study, f"path: net.csv, {OURS}", metric="nino34_corr")
    theirs, ours = scores(study, "theirs"), scores(study, "net")
    defined = {name: value for name, value in theirs.items() if value is not None and "rps" not in name}
    assert defined == pytest.approx(
        {name: ours[name] for name in ours if name.startswith("nino34")}, abs=1e-6
    )


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("01/02/2007,{lead},0", "net.csv:2: the init '01/02/2007' is not a month"),
        ("{init},1,0", "net.csv:3: this init and lead came before"),
        ("{init},{lead},0,5", "net.csv:2: more values than columns"),
        ("{init},{lead},warm", "'warm' is not a number"),
        ("{init},{lead},27.1", "does not hold anomalies"),
    ],
)
def test_a_doubtful_table_is_refused_before_anything_is_registered(study, row, expected):
    as_csv(study, row)
    assert expected in consult(study, f"path: net.csv, {OURS}", 2, "nino34_corr").err
    assert len(study.ledger("registered")) == 1


def test_a_fresh_forecast_equals_the_scored_one_and_is_recorded(study):
    study.run("forecast", "study.yaml", "net", "--issued", "2007-02..2007-03")
    fresh, scored = (
        xr.load_dataset(study.path / name, decode_timedelta=False) for name in ("forecast.nc", "net.nc")
    )
    xr.testing.assert_allclose(
        fresh.drop_dims("time"), scored.drop_dims("time").sel(init=fresh["init"]), atol=1e-5
    )
    np.testing.assert_allclose(
        fresh["nino34_observed"], scored["nino34_observed"].sel(time=fresh["time"]), atol=1e-6
    )
    assert (study.path / "forecast.png").read_bytes().startswith(b"\x89PNG")
    assert [study.ledger()[-1][key] for key in ("months", "purpose")] == ["2006-11..2007-03", "forecast"]


def test_scores_and_indices_agree_with_xskillscore_on_the_source_file(study):
    notebook = studyspec.load(study.path / "study.yaml", workspace=study.path / "workspace")
    forecast = notebook.forecasts("net").isel(member=0)
    field = forecast["sst"].astype(float)
    persisted = notebook.forecast("persistence", "2006-04..2009-12")["sst"].isel(member=0, lead=0, drop=True)
    truth = (
        persisted.drop_vars("valid_time", errors="ignore")
        .rename(init="time")
        .sel(time=forecast["valid_time"])
        .astype(float)
    )
    area = np.cos(np.deg2rad(field["lat"])).broadcast_like(field)

    def box(values, lat, lon):
        inside = values.sel(lat=slice(*lat), lon=slice(*lon))
        return inside.weighted(np.cos(np.deg2rad(inside["lat"]))).mean(["lat", "lon"])

    def skill(metric, *dims):
        return metric(
            field,
            truth,
            list(dims),
            weights=area.isel({d: 0 for d in field.dims if d not in dims}, drop=True),
            skipna=True,
        ).mean()

    nino, observed = (box(values, (-5, 5), (190, 240)) for values in (field, truth))
    expected = {
        "rmse": skill(xs.rmse, *field.dims),
        "acc": skill(xs.pearson_r, "init", "lat", "lon"),
        "window_acc": skill(xs.pearson_r, "lead", "lat", "lon"),
        "nino34_corr": xs.pearson_r(nino, observed, "init").sel(lead=[3, 4]).mean(),
        "nino34_rmse": xs.rmse(nino, observed, ["init", "lead"]),
    }
    ours = notebook.scores().query("run == 'net' and split == 'validation'").set_index("metric")["value"]
    assert ours[list(expected)].tolist() == pytest.approx([float(v) for v in expected.values()], abs=1e-5)
    np.testing.assert_allclose(forecast["dipole"], nino - box(field, (0, 10), (140, 160)), atol=1e-6)
    np.testing.assert_allclose(forecast["season"][:, 2:], nino.rolling(lead=3).mean()[:, 2:], atol=1e-6)
