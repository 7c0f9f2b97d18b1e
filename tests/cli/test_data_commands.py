"""`inspect`, `fetch` and changing sources, as a user meets them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from ruamel.yaml import YAML

from studyspec.language.schema.forecasts import ForecastSpec
from studyspec.language.schema.stores import StoreSpec
from support.cli import FROM_FILE, HEADER, ONE_LOOK
from support.ocean import write_ocean
from support.server import serving

pytestmark = pytest.mark.usefixtures("no_reports")

BASELINES = "consultations:\n  first: {reference: persistence, candidates: [lim]}\n"


def test_inspect_reads_no_value_and_prints_a_store_that_runs(folder):
    write_ocean(folder.path / "ocean.nc")
    shown = folder.run("inspect", "ocean.nc").out
    assert "1985-01..2018-12" in shown
    assert not (folder.path / "workspace").exists()
    folder.write(HEADER, shown[shown.index("stores:") :], BASELINES)
    assert "E3-VAL" in folder.run("execute").out


def test_inspect_draws_a_named_month_and_records_it(folder):
    write_ocean(folder.path / "ocean.nc")
    folder.run("inspect", "ocean.nc", "--month", "December", code=2)
    folder.run("inspect", "ocean.nc", "--month", "2031-01", code=2)
    folder.run("inspect", "ocean.nc", "--month", "1997-12")
    assert (folder.path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert [(entry["months"], entry["purpose"]) for entry in folder.ledger()] == [
        ("1997-12..1997-12", "inspect")
    ]


def pasted(shown, section):
    assert "0.777" not in shown
    (settings,) = YAML(typ="safe").load(shown[shown.index(f"{section}:\n") :])[section].values()
    return settings


def test_inspect_explains_a_table_of_series(folder):
    rows = [f"{2001 + m // 12} {m % 12 + 1} 27.777 {0.777 if m < 20 else -99.9} 1 2" for m in range(24)]
    folder.write("\n".join(["YR MON NINO3.4 ANOM NINO4 ANOM", *rows]), name="sstoi.indices")
    shown = folder.run("inspect", "sstoi.indices").out
    assert "2001-01..2002-08" in shown
    assert StoreSpec(**pasted(shown, "stores")).series["nino34_anom"] == "NINO3.4 ANOM"
    assert "holds none" in folder.run("inspect", "sstoi.indices", "--month", "2001-01", code=2).err


@pytest.mark.parametrize("name", ["runs.nc", "runs.csv"])
def test_inspect_finds_the_members_of_series(folder, name):
    axes = {"time": pd.date_range("2001-01", periods=12, freq="MS"), "run": ["a", "b"]}
    runs = xr.DataArray(np.full((12, 2), 0.777), axes, name="Nino34")
    runs.to_netcdf(folder.path / "runs.nc"), runs.to_series().to_csv(folder.path / "runs.csv")
    store = StoreSpec(**pasted(folder.run("inspect", name).out, "stores"))
    assert (store.series, store.member_dimension, store.simulated) == ({"nino34": "Nino34"}, "run", True)


@pytest.mark.parametrize(
    ("leads", "months", "convention"),
    [
        ([1, 2], [1, 2], ("last_observed", 1)),
        ([1, 2], [0, 1], ("first_forecast", 1)),
        ([0.5, 1.5], None, ("first_forecast", 0.5)),
        ([0, 1], [0, 1], None),
        ([1, 2], None, None),
    ],
)
def test_inspect_gives_a_forecasts_convention_only_if_the_file_settles_it(folder, leads, months, convention):
    inits = pd.date_range("2001-01", periods=3, freq="MS")
    data = xr.DataArray(np.full((2, 3), 0.777), {"lead": leads, "init": inits}, name="nino34")
    if months:
        data["valid_time"] = ("lead", "init"), [inits.shift(count) for count in months]
    data.to_netcdf(folder.path / "f.nc"), data.to_dataframe().to_csv(folder.path / "f.csv")
    for name in ("f.nc", "f.csv"):
        shown = folder.run("inspect", name).out
        settings = pasted(shown, "forecasts")
        assert "3 in 2001-01..2001-03" in shown
        assert (settings["init"], settings["first_lead"]) == (convention or (None, None))
        assert ForecastSpec(**settings) if convention else "last_observed" in shown


def test_fetch_downloads_once_and_execute_never_does(folder):
    (folder.path / "remote").mkdir()
    write_ocean(folder.path / "remote" / "sst.nc")
    with serving(folder.path / "remote") as server:
        store = FROM_FILE.replace("}", f", download: {{url: '{server.url}/sst.nc'}}}}")
        folder.write(HEADER, store, BASELINES)
        assert "studyspec fetch" in folder.run("execute", "--data", "data", code=2).err
        assert "downloaded" in folder.run("fetch", "--data", "data").out
        assert "present" in folder.run("fetch", "--data", "data").out
        folder.run("execute", "--data", "data")
    assert len(server.requests) == 1


def test_every_store_is_checked_before_anything_trains(folder):
    write_ocean(folder.path / "whole.nc")
    xr.load_dataset(folder.path / "whole.nc").drop_sel(time="2008-06-15").to_netcdf(folder.path / "sst.nc")
    folder.write(HEADER, FROM_FILE, ONE_LOOK)
    assert "2008-06" in folder.run("execute", code=2).err
    assert not folder.artifacts() and not folder.ledger()


@pytest.mark.slow
def test_a_source_that_grows_rebuilds_nothing_and_a_changed_value_does(folder):
    write_ocean(folder.path / "whole.nc")
    xr.load_dataset(folder.path / "whole.nc").sel(time=slice("2009")).to_netcdf(folder.path / "sst.nc")
    folder.write(HEADER, FROM_FILE, ONE_LOOK)
    folder.run("execute", "--no-consult")
    write_ocean(folder.path / "sst.nc")
    assert folder.run("execute", "--no-consult").err == ""
    write_ocean(folder.path / "sst.nc", scrambled="1995-03..1995-03")
    folder.edit("steps: 6", "steps: 7")
    shown = folder.run("plan").out
    assert "its data changed" in shown and "changed: steps" in shown and "an input changed" in shown
    assert "train net" in folder.run("execute", "--no-consult").err


@pytest.fixture
def whole(folder):
    write_ocean(folder.path / "whole.nc")
    return xr.load_dataset(folder.path / "whole.nc")


@pytest.mark.slow
def test_a_models_file_never_gives_observed_evidence(folder, whole):
    whole.assign_attrs(source_id="CESM2").to_netcdf(folder.path / "tos.nc")
    assert "allowed_use: pretrain_forecast" in folder.run("inspect", "tos.nc").out
    folder.run("init", "--from", "tos.nc")
    folder.edit("steps: 400", "steps: 2")
    folder.edit("splits:", "domain: {grid: [8, 16], context: 4, horizon: 4, lat: [-20, 20]}\nsplits:")
    folder.run("execute")
    assert folder.column("SELECT DISTINCT tier FROM scores WHERE split = 'validation'") == ["E2-SIM"]


@pytest.mark.parametrize(("stated", "written"), [("J m-2", "J m-2"), ("degF", "degC"), ("", None)])
@pytest.mark.slow
def test_forecasts_have_the_datas_units_and_no_fill_value_on_coordinates(folder, whole, stated, written):
    whole.sst.attrs["units"] = stated
    whole.to_netcdf(folder.path / "sst.nc")
    folder.write(HEADER, FROM_FILE.replace("}", ", quantity: heat}"), BASELINES)
    folder.run("execute")
    for option in (("--issued", "2005-12"), ("--split", "validation")):
        folder.run("forecast", "study.yaml", "lim", *option)
        forecasts = xr.load_dataset(folder.path / "forecast.nc", decode_cf=False)
        assert forecasts.nino34.attrs.get("units") == forecasts.heat.attrs.get("units") == written
        assert not any("_FillValue" in forecasts[name].attrs for name in [*forecasts.coords, "valid_time"])
    (folder.path / "sst.nc").unlink()
    folder.run("forecast", "study.yaml", "lim", "--split", "validation")


def test_a_download_that_grows_can_be_forecast_from(folder, whole):
    (folder.path / "remote").mkdir()
    whole.sel(time=slice("2018-11")).to_netcdf(folder.path / "remote" / "sst.nc")
    newest = ("forecast", "study.yaml", "lim", "--issued", "2018-12")
    with serving(folder.path / "remote") as server:
        store = FROM_FILE.replace("}", f", download: {{url: '{server.url}/sst.nc'}}}}")
        folder.write(HEADER, store, BASELINES)
        folder.run("fetch")
        folder.run("execute")
        assert "studyspec fetch" in folder.run(*newest, code=2).err
        whole.to_netcdf(folder.path / "remote" / "sst.nc")
        assert "to 2018-12" in folder.run("fetch").out
    built = folder.artifacts()
    folder.run(*newest)
    assert folder.artifacts() == built


def test_means_stamped_in_the_next_month_are_scored_in_their_own(folder, whole):
    stamps = (whole.time.values.astype("datetime64[M]") + 1).astype("datetime64[ns]")
    whole.assign_coords(time=("time", stamps, {"bounds": "time_bound"})).to_netcdf(folder.path / "sst.nc")
    assert "stamped_in: next_month" in folder.run("inspect", "sst.nc").out
    folder.write(HEADER, FROM_FILE, BASELINES)
    assert "stamped_in: next_month" in folder.run("execute", code=2).err
    folder.edit("path: sst.nc", "path: sst.nc, stamped_in: next_month")
    folder.run("execute")
    built = folder.artifacts()
    folder.edit("path: sst.nc, stamped_in: next_month", "path: whole.nc")
    folder.run("execute")
    assert folder.artifacts() == built
