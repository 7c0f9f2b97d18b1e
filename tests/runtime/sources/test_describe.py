import numpy as np
import pytest
from ruamel.yaml import YAML

from studyspec.language.schema.domain import Grid
from studyspec.months import Months
from studyspec.runtime.sources.describe import describe
from support import layouts
from support.layouts import MONTHS, clean, dated, load, record, save, source


def pasted(description):
    settings = YAML(typ="safe").load(description.entry())["stores"]["ocean"]
    return {key: value for key, value in settings.items() if key != "months"}


@pytest.mark.parametrize("writer", [layouts.era5_old, layouts.godas, layouts.cmip6_native, layouts.daily])
def test_the_entry_reads_the_file(writer, tmp_path):
    settings = writer(record(), tmp_path)
    found = describe(source(tmp_path, path=settings["path"]))
    assert (found.months, found.domain, found.lat, found.lon) == (MONTHS, Grid(), (-36, 36), (0, 360))
    assert load(tmp_path, **pasted(found)).digest == load(tmp_path, **settings).digest


def test_a_region_with_a_gap_gets_its_own_domain_and_longest_run(tmp_path):
    data = layouts.west_at(record(), -180).sel(lat=slice(-20, 20), lon=slice(-60, 20)).drop_isel(time=2)
    found = describe(source(tmp_path, **clean(data, tmp_path)))
    assert found.months == Months(MONTHS.first + 3, MONTHS.last)
    assert found.domain == Grid(lat=(-20, 20), lon=(-60, 20))
    assert "gaps: 2007-09" in found.warnings[0]
    assert np.isfinite(load(tmp_path, found.months, found.domain, **pasted(found)).values).all()


@pytest.mark.parametrize(("west", "slant"), [(160.5, 0), (-4.5, 0), (20.3, 0.4), (-170.7, -0.2)])
def test_a_curvilinear_region_gets_a_domain_that_it_covers(west, slant, tmp_path):
    data = layouts.two_dimensional(dated(record().isel(lat=slice(8, 18), lon=slice(10))))
    row, column = np.indices((10, 10))
    data.coords["latitude"] = data.latitude.copy(data=0.5 + row + slant * column)
    data.coords["longitude"] = data.longitude.copy(data=west + column - slant * row)
    found = describe(source(tmp_path, **save(data, tmp_path)))
    assert np.mod(found.lon, 360) == pytest.approx(np.mod([data.longitude.min(), data.longitude.max()], 360))
    assert np.ptp(found.domain.lon) > 4
    assert np.isfinite(load(tmp_path, found.months, found.domain, **pasted(found)).values).all()


@pytest.mark.parametrize(
    ("attributes", "use"),
    [
        ({"source_id": "CESM2"}, "pretrain_forecast"),
        ({"experiment_id": "SRES A2", "project_id": "IPCC Fourth Assessment"}, "pretrain_forecast"),
        ({"product": "model-output"}, "pretrain_forecast"),
        ({"case": "b.e21.BHIST"}, "pretrain_forecast"),
        ({"source_id": "HadISST-1-1", "activity_id": "obs4MIPs"}, "observed"),
        ({"model_id": "ORAS4", "product": "reanalysis"}, "observed"),
        ({"title": "ERSSTv5"}, "observed"),
    ],
)
def test_a_models_file_is_not_offered_as_observed(attributes, use, tmp_path):
    found = describe(source(tmp_path, **clean(record().assign_attrs(attributes), tmp_path)))
    assert pasted(found)["allowed_use"] == use
    assert pasted(found).get("simulation_calendar", False) == (use != "observed")


def test_several_models_make_an_ensemble(tmp_path):
    for model in "AB":
        save(dated(record()).assign_attrs(source_id=model), tmp_path, f"{model}.nc")
    found = describe(source(tmp_path, path="*.nc"))
    assert found.facts["Members"] == "A, B"
    assert len(load(tmp_path, member="B", **pasted(found)).values) == 12


def test_no_value_is_loaded(tmp_path):
    settings = layouts.zarr_v2(record(), tmp_path)
    for chunk in (tmp_path / "tos.zarr/tos").glob("[0-9]*"):
        chunk.write_bytes(b"sealed")
    assert describe(source(tmp_path, **settings)).months == MONTHS
