"""Other people's forecasts, in the layouts that they come in."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.forecasts import Convention, ForecastContents
from studyspec.months import Months, parse_month
from studyspec.runtime.sources.archives import netcdf, open_archive

DATA = Path(__file__).parents[4] / "shared/data/hindcasts"
GRID = Grid(lat=(-10, 10), lon=(160, 200), grid=(2, 4))
INITS = pd.to_datetime(["2001-05-01", "2001-12-01", "2003-05-01"])
ISSUED = tuple(parse_month(f"{init:%Y-%m}") for init in INITS)
NEXT = INITS + pd.DateOffset(months=1)
AXES = {"init": INITS, "member": [1, 2], "lead": [1, 2, 3]}
RANDOM = np.random.default_rng(0)
INDEX = xr.DataArray(RANDOM.normal(size=(3, 2, 3)).round(2), AXES, name="nino34")
PLANE = {"lat": np.arange(-14.0, 15, 4), "lon": np.arange(1.0, 360, 6)}
MAPS = xr.DataArray(RANDOM.normal(size=(3, 2, 3, 8, 60)).astype("f4"), AXES | PLANE, name="ssta")
CELLS = MAPS.interp(lat=GRID.latitudes(), lon=GRID.longitudes()).to_numpy().reshape(3, 2, 3, -1)
ROWS = INDEX.to_dataframe().reset_index()
ONE = ROWS[ROWS.member == 1].drop(columns="member")
WIDE = INDEX.sel(member=1).to_pandas()


def load(file, init="last_observed", first_lead=1, index=None, grid=GRID, horizon=3, **contents):
    convention = Convention(init=init, first_lead=first_lead)
    with open_archive(file, convention, ForecastContents(**contents), index, grid, horizon) as archive:
        return archive, np.array(list(archive.forecasts()))


@pytest.fixture
def saved(tmp_path):
    def save(data, **options):
        if isinstance(data, xr.DataArray | xr.Dataset):
            data.to_netcdf(tmp_path / "f.nc", **options)
            return tmp_path / "f.nc"
        (tmp_path / "f.csv").write_text(
            data if isinstance(data, str) else data.to_csv(index=False, **options)
        )
        return tmp_path / "f.csv"

    return save


def valid_time(inits, months):
    return ("lead", "init"), [inits + pd.DateOffset(months=count) for count in months]


def iri(calendar):
    counted = (NEXT.year - 1960) * 12 + NEXT.month - 1
    return MAPS.rename(init="S", member="M", lead="L", lat="Y", lon="X").assign_coords(
        S=("S", np.array(counted, "f4"), {"units": "months since 1960", "calendar": calendar}),
        L=("L", [0.5, 1.5, 2.5], {"units": "months"}),
        **{name: (name, PLANE[own]) for name, own in (("Y", "lat"), ("X", "lon"))},
    )


def copernicus(start, months):
    data = (MAPS + 300).assign_attrs(units="K").assign_coords(init=NEXT, valid_time=valid_time(NEXT, months))
    data = data.assign_coords(lon=(data.lon + 180) % 360 - 180).sortby("lon").sortby("lat", ascending=False)
    return data.rename(init=start, member="number", lead="forecastMonth", lat="latitude", lon="longitude")


def by_standard_names():
    names = {"init": "forecast_reference_time", "lead": "forecast_period", "member": "realization"}
    data = MAPS.assign_coords(
        {key: MAPS[key].assign_attrs(standard_name=name) for key, name in names.items()}
    )
    return data.rename(init="a", lead="b", member="c")


@pytest.mark.parametrize(
    ("data", "settings", "offset"),
    [
        (MAPS.isel(init=[2, 0, 1], lead=[2, 0, 1]).transpose("lon", "lead", ...), (), 0),
        (by_standard_names().expand_dims(depth=[5]), (), 0),
        (iri("360"), ("first_forecast", 0.5), 0),
        (iri("standard"), ("first_forecast", 0.5), 0),
        (copernicus("forecast_reference_time", [1, 2, 3]), ("first_forecast", 1), 26.85),
        (copernicus("time", [0, 1, 2]), ("first_forecast", 1), 26.85),
    ],
)
def test_maps_agree_with_xarrays_interpolation(data, settings, offset, saved):
    archive, values = load(saved(data), *settings)
    assert (archive.issued, archive.models, archive.gridded) == (ISSUED, ("", ""), True)
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, CELLS + offset, atol=1e-4)


def test_ragged_maps_lose_only_what_is_empty_everywhere(saved, monkeypatch):
    monkeypatch.setattr(netcdf, "_BLOCK_VALUES", 1)
    data = xr.concat([MAPS, MAPS.where(MAPS.member == 2)], pd.Index(["a", "b"], name="model", dtype=object))
    data = data.where(data.init != INITS[1]).sel(lead=[1, 3]).fillna(9.96921e36)
    archive, values = load(saved(data, encoding={"ssta": {"_FillValue": None}}), horizon=4)
    assert (archive.issued, archive.models) == (ISSUED[::2], ("a", "a", "b"))
    np.testing.assert_allclose(values[:, :, ::2], CELLS[::2, [0, 1, 1], ::2], atol=1e-5)
    assert np.isnan(values[:, :, 1::2]).all()


@pytest.mark.parametrize("code", [-9.99, -999, 1e20, 9.96921e36, 77])
def test_land_is_left_out_whatever_marks_it(code, saved):
    land = MAPS.where(MAPS.lon < 190)
    expected = load(saved(land))[1]
    archive, values = load(saved(land.fillna(code)), missing_values=[77])
    np.testing.assert_array_equal(values, expected)
    assert np.isnan(values[..., 3]).all() and np.isfinite(values[..., :3]).all()
    assert archive.notes == [f"144 values of {code:g} were taken as missing."]


@pytest.mark.parametrize(
    "data",
    [
        INDEX.rename("sst").expand_dims(lat=[0], lon=[215]),
        INDEX.assign_coords(init=[200105, 200112, 200305]),
        INDEX.drop_vars("member").assign_coords(model="", step=0),
        ROWS.sample(frac=1, random_state=0),
        ROWS.assign(init=ROWS.init.dt.strftime("%Y.%m"), other=1, note="a,\n2 b"),
        ROWS.assign(year=ROWS.init.dt.year, month=ROWS.init.dt.month).drop(columns="init"),
        "Forecasts by init and lead, 2001 to 2003\n\n" + ROWS.to_csv(sep=";", decimal=",") + "# 2004;1;1;1\n",
        ROWS.to_string(index=False),
        ROWS.pivot(index=["init", "member"], columns="lead", values="nino34").add_prefix("L").to_csv(),
    ],
)
def test_an_index_in_each_layout(data, saved):
    archive, values = load(saved(data))
    assert (archive.issued, archive.models, archive.gridded) == (ISSUED, ("", ""), False)
    np.testing.assert_array_equal(values[..., 0], INDEX.astype("f4"))


def test_a_column_for_each_lead_in_workbooks_and_gzip(tmp_path):
    wide = WIDE.replace(WIDE.iloc[1, 2], np.nan)
    with pd.ExcelWriter(tmp_path / "f.xlsx") as workbook:
        (-wide).to_excel(workbook, sheet_name="old")
        wide.rename_axis("Init/Lead").to_excel(workbook, sheet_name="new")
    (tmp_path / "f.gz").write_bytes(
        gzip.compress(wide.add_prefix("lead_").rename_axis(None).to_csv().encode())
    )
    for values in (load(tmp_path / "f.xlsx", variable="new")[1], load(tmp_path / "f.gz")[1]):
        np.testing.assert_array_equal(values[:, 0, :, 0], wide.astype("f4"))
    with pytest.raises(InputError, match=r"sheets old, new\. Name one as `variable`"):
        load(tmp_path / "f.xlsx")


@pytest.mark.parametrize("as_table", [True, False])
def test_models_and_selections(as_table, saved):
    data = xr.concat([INDEX, -INDEX, 2 * INDEX], pd.Index(["a", "b", "c"], name="model", dtype=object))
    data = data.assign_coords(kind=("model", ["D", "S", "D"]))
    file = saved(data.to_dataframe().reset_index()) if as_table else saved(data, format="NETCDF3_CLASSIC")
    archive, values = load(file, select={"kind": "d", "member": 2.0})
    assert archive.models == ("a", "c")
    np.testing.assert_allclose(values[:, 1, :, 0], 2 * INDEX.sel(member=2), atol=1e-6)
    with pytest.raises(InputError, match=r"no model z\. .* a, b, c"):
        load(file, select={"model": "z"})
    with pytest.raises(InputError, match="meets all of `select`"):
        load(file, select={"model": "a", "kind": "S"})


def test_a_repeated_model_is_a_further_realization(saved):
    archive, values = load(saved(pd.concat([ONE, ONE[:1].assign(nino34=0.5)]).assign(model="a")))
    assert archive.models == ("a", "a") and "further realizations" in archive.notes[0]
    assert values[0, 1, 0, 0] == 0.5 and np.isfinite(values[:, 1]).sum() == 1


def test_codes_in_a_table_are_counted_and_a_plausible_one_is_kept(saved):
    rows = ROWS.copy()
    rows.loc[:2, "nino34"] = [-99.9, -99.9, -9.99]
    archive, values = load(saved(rows))
    assert archive.notes == [
        "2 values of -99.9 were taken as missing.",
        "1 value of -9.99 was taken as missing.",
    ]
    assert np.isnan(values).sum() == 3
    rows.loc[3:, "nino34"] *= 10
    archive, values = load(saved(rows))
    assert values[0, 0, 2, 0] == np.float32(-9.99) and "kept" in archive.notes[1]


@pytest.mark.parametrize("as_table", [True, False])
def test_the_files_own_valid_time_must_agree(as_table, saved):
    data = INDEX.assign_coords(lead=[0, 1, 2]).assign_coords(valid_time=valid_time(INITS, [0, 1, 2]))
    file = saved(data.rename(valid_time="target").to_dataframe().reset_index() if as_table else data)
    np.testing.assert_allclose(load(file)[1][:, :, :2, 0], INDEX[..., 1:], atol=1e-6)
    with pytest.raises(
        InputError, match=r"1 month too late\. It agrees with `init: last_observed, first_lead: 1`"
    ):
        load(file, first_lead=0)


def test_our_own_export(saved):
    data = xr.Dataset(
        {"sst": MAPS.sel(member=1, drop=True), "nino34": INDEX, "nino34_mean": INDEX.mean("member")}
    )
    data["nino34_probability"] = INDEX.rename(member="category")
    data["nino34_observed"] = xr.DataArray([0.0], {"time": INITS[:1]})
    file = saved(data.assign_attrs(source="studyspec 1", checkpoint_sha256="aa bb"))
    archive, values = load(file)
    assert (archive.base, archive.exported_from) == ("target", ("aa", "bb"))
    np.testing.assert_allclose(values, CELLS[:, :1], atol=1e-5)
    np.testing.assert_allclose(load(file, index="nino34")[1][..., 0], INDEX, atol=1e-6)
    with pytest.raises(InputError, match=r"no variable `dipole` .* the forecasts nino34\."):
        load(file, index="dipole")


@pytest.mark.parametrize(
    ("attributes", "base"),
    [
        ({"climatology_period": "1991-2020"}, "1991..2020"),
        ({"long_name": "SST anomaly relative to 1982–2010"}, "1982..2010"),
        ({"anomaly_reference": "1991-2020 for some models"}, None),
        ({"base_period": "1991-2020", "climatology": "1981-2010"}, None),
        ({"period": "1991-2020"}, None),
    ],
)
def test_a_base_period_counts_only_if_it_is_plain(attributes, base, saved):
    assert load(saved(INDEX.assign_attrs(attributes)))[0].base == (base and Months.parse(base))


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        (ONE.assign(init="01/02/2011"), {}, "f.csv:2: the init '01/02/2011' .* day or the month"),
        (ROWS.drop(columns="member"), {}, "f.csv:5: this init and lead came before. Remove"),
        (
            ROWS.replace({"member": {1: "x", 2: "y"}}).rename(columns={"member": "box"}),
            {},
            "select: {box: x}",
        ),
        (ONE.replace(INITS[1], pd.Timestamp("2001-05-16")), {}, "f.csv:5: this is a second init in 2001-05"),
        (ONE.assign(lead=ONE.lead - 0.5), {}, "f.csv:2 has the lead 0.5, .* `first_lead: 1`"),
        (ONE.assign(lead=ONE.lead * 30), {}, "counted in months"),
        (ONE.rename(columns={"lead": "lead_days"}), {}, "leads in days"),
        (ONE.rename(columns={"init": "target"}), {}, "no column `init`"),
        (ONE.assign(nino34="warm"), {}, "f.csv:2: 'warm' is not a number"),
        (ONE.assign(nino34=-999), {}, "no value of nino34"),
        (ONE.assign(nino34=[-9.99, *range(-8, 8, 2)]), {}, r"missing_values: \[-9.99\]"),
        (ONE.assign(b=1).rename(columns={"nino34": "a"}), {}, "forecasts a, b. Name one"),
        (ONE, {"select": {"model": "a"}}, "no `model` to select by"),
        (INDEX.assign_coords(lead=pd.to_timedelta([31, 61, 92], "D")), {}, "leads in days"),
        (INDEX.assign_coords(init=pd.date_range("2001-01-01", periods=3)), {}, "several inits in 2001-01"),
        (INDEX.assign_coords(init=[1, 2, 3]), {}, "not a date"),
        (INDEX.isel(lead=slice(0)), {}, "nothing along its dimension lead"),
        (INDEX.drop_vars("lead"), {}, "no values for its dimension lead"),
        (INDEX.expand_dims(region=["a", "b"]), {}, "select: {region: a}"),
        (INDEX.rename(lead="x"), {}, "no variable with starts and leads"),
        (MAPS, {"index": "nino34"}, "Remove `index`"),
        (MAPS, {"grid": Grid.of_series(["nino34"])}, "target is series"),
        (MAPS, {"grid": Grid()}, "f.nc does not cover the domain"),
        (copernicus("time", [1, 2, 3]), {}, "agrees with `init: first_forecast, first_lead: 1`"),
    ],
)
def test_refusals_name_their_cause(data, settings, cause, saved):
    with pytest.raises(InputError, match=cause):
        load(saved(data), **settings)


@pytest.mark.skipif(not DATA.exists(), reason="no real data beside the checkout")
def test_the_published_archives():
    for name, select in (("ham2019_cnn.csv", {}), ("iri_plume.csv", {"kind": "D"})):
        rows = pd.read_csv(DATA / name).query("lead == 3" + " and kind == 'D'" * bool(select))
        expected = rows.groupby(rows.init.map(parse_month)).nino34.mean()
        archive, values = load(DATA / name, select=select)
        found = pd.DataFrame(values[:, :, 2, 0], archive.issued).mean(axis=1).dropna()
        pd.testing.assert_series_equal(found, expected, check_names=False, check_dtype=False, atol=1e-5)
    file = next(DATA.glob("nmme*.nc"))
    archive, values = load(file, "first_forecast", 0.5, horizon=12, variable="ssta")
    assert (archive.issued[0], len(set(archive.models)), archive.base) == (parse_month("1991-05"), 7, None)
    expected = xr.load_dataset(file).ssta.sum(["model", "member"])
    np.testing.assert_allclose(np.nansum(values, 1)[..., 0], expected, atol=1e-3)
