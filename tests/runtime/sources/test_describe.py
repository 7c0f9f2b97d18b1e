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
