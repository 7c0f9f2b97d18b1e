import numpy as np
import pytest
import xarray as xr

from studyspec.errors import InputError, StudyError
from studyspec.language.schema.domain import Grid
from studyspec.runtime.sources.fetch import fetch
from studyspec.runtime.sources.locate import pins_file, signature
from studyspec.runtime.sources.read import members, read
from support import layouts
from support.layouts import MONTHS, cmip6, load, record, source

HEADER = (
    "activity_id,institution_id,source_id,experiment_id,member_id,table_id,variable_id,grid_label,"
    "zstore,dcpp_init_year,version\n"
)


def publish(server, model, data, label="gn", version=20190101, experiment="historical", variable="tos"):
    """List a Zarr store in the catalogue, and return its address."""
    columns = ["CMIP", "Centre", model, experiment, "r1i1p1f1", "Omon", variable, label]
    path = "/".join(["CMIP6", *columns, f"v{version}"])
    if data is not None:
        data.assign_attrs(source_id=model, flags={"json": True}).to_zarr(server.folder / path, zarr_format=2)
    table = server.folder / "catalogue.csv"
    row = ",".join([*columns, f"{server.url}/{path}/", "", str(version)])
    table.write_text((table.read_text() if table.exists() else HEADER) + row + "\n")
    return f"{server.url}/{path}/"


def ensemble(server, folder, variable="tos", **settings):
    catalog = {"url": f"{server.url}/catalogue.csv", "variable": variable}
    return source(folder, catalog=catalog, months=str(MONTHS), **settings)


def report(store, grid=None):
    return {entry.name: entry for entry in fetch(store, lambda *_: None, grid)}


def test_one_dataset_is_chosen_for_each_model_and_the_rest_explained(server, tmp_path):
    good = cmip6(record())
    publish(server, "A", cmip6(record(seed=1)), "gn", 20210101)
    publish(server, "A", cmip6(record(seed=2)), "gr", 20190101)
    chosen = {"A": publish(server, "A", good, "gr", 20200101)}
    publish(server, "B", good.isel(time=slice(6)), "gr")
    chosen["B"] = publish(server, "B", layouts.two_dimensional(layouts.west_at(good, 200)))
    publish(server, "C", good.assign(tos=(good.tos + 273).assign_attrs(units="degC")))
    publish(server, "D", None)
    publish(server, "E", good, experiment="ssp126")
    store = ensemble(server, tmp_path)
    entries = report(store)
    assert members(store) == ("A", "B")
    assert entries["A gn v20210101"].detail == "A gr v20200101 is preferred."
    assert "not covered" in entries["B gr v20190101"].detail
    assert "states the units" in entries["C gn v20190101"].detail
    assert entries["D gn v20190101"].status == "rejected"
    for model, address in chosen.items():
        assert read(store, model, MONTHS, Grid()).digest == load(tmp_path, path=address).digest


def test_pins_outlast_the_catalogue_and_reading_stays_local(server, tmp_path):
    publish(server, "A", cmip6(record()))
    store = ensemble(server, tmp_path)
    report(store)
    publish(server, "A", cmip6(record(seed=1)), version=20250101)
    server.requests.clear()
    assert [entry.status for entry in report(store).values()] == ["present"]
    assert signature(store) and len(read(store, "A", MONTHS, Grid()).values) == 12
    assert not server.requests
    assert report(store, Grid(lon=(-60, 20)))["A gn v20190101"].status == "downloaded"
    assert len(read(store, "A", MONTHS, Grid(lon=(-60, 20))).values) == 12


def test_only_the_domain_and_the_upper_levels_are_copied(server, tmp_path):
    data = cmip6(record()).rename(tos="thetao")
    levels = xr.DataArray(np.arange(40, 900, 90.0), dims="lev")
    data["thetao"] = (data.thetao - levels / 50).assign_attrs(units="degC").assign_coords(lev=levels)
    address = publish(server, "A", data, variable="thetao")
    heat = {"quantity": "heat", "depth_mean": (0, 300)}
    store = ensemble(server, tmp_path, "thetao", **heat)
    report(store)
    assert read(store, "A", MONTHS, Grid()).digest == load(tmp_path, path=address, **heat).digest
    with xr.open_dataset(next(pins_file(store).parent.glob("A/*.nc"))) as copy:
        assert dict(copy.thetao.sizes) == {"time": 12, "lat": 17, "lon": 41, "lev": 5}


def test_a_bad_connection_rejects_nothing(server, tmp_path):
    publish(server, "A", cmip6(record()))
    chunk = publish(server, "B", cmip6(record())).removeprefix(server.url) + "tos/0.0.0"
    store = ensemble(server, tmp_path)
    server.cuts[chunk] = 99
    with pytest.raises(StudyError, match="out of reach"):
        report(store)
    with pytest.raises(InputError, match="no data for B"):
        members(store)
    server.cuts[chunk] = 2
    assert [entry.status for entry in report(store).values()] == ["present", "downloaded"]


@pytest.mark.parametrize("part", ["", "tos/0"])
def test_a_forbidden_dataset_is_asked_for_once_and_the_next_grid_taken(part, server, tmp_path):
    closed = publish(server, "A", cmip6(record(seed=1)), "gr").removeprefix(server.url) + part
    publish(server, "A", cmip6(record()), "gn")
    server.forbidden.append(closed)
    entries = report(ensemble(server, tmp_path))
    assert "403 Forbidden" in entries["A gr v20190101"].detail
    assert entries["A gn v20190101"].status == "downloaded"
    refused = [path for path in server.requests if path.startswith(closed)]
    assert len(refused) == len(set(refused))


def test_a_models_units_can_be_corrected(server, tmp_path):
    data = cmip6(record())
    publish(server, "A", data.assign(tos=(data.tos + 273.15).assign_attrs(units="degC")))
    with pytest.raises(InputError, match=r"(?s)`units: auto`.*delete .*pins\.json"):
        report(ensemble(server, tmp_path))
    store = ensemble(server, tmp_path, members={"A": {"units": "auto"}})
    pins_file(store).unlink()
    report(store)
    expected = load(tmp_path, **layouts.clean(record(), tmp_path)).values
    np.testing.assert_allclose(read(store, "A", MONTHS, Grid()).values, expected, atol=1e-4)


def test_named_members_need_no_data_and_must_all_be_found(server, tmp_path):
    publish(server, "A", cmip6(record()))
    publish(server, "B", cmip6(record()))
    assert members(ensemble(server, tmp_path, members={"A": {}})) == ("A",)
    assert list(report(ensemble(server, tmp_path, members={"A": {}}))) == ["A gn v20190101"]
    with pytest.raises(InputError, match="no fit dataset for Z"):
        report(ensemble(server, tmp_path, members={"B": {}, "Z": {}}))
