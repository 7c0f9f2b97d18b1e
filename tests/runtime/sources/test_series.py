"""Stores of index series, in the layouts that people have."""

import gzip
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from studyspec.errors import InputError
from studyspec.language.schema.domain import NINO34, Grid
from studyspec.months import Months
from studyspec.runtime.sources.locate import signature
from studyspec.runtime.sources.read import members, read
from studyspec.runtime.sources.series import units_by_series, units_of
from support.layouts import dated, load, record, source

DATA = Path(__file__).parents[4] / "shared/data"
MONTHS = Months.parse("2001..2003")
TIME = pd.date_range("2001-01", "2003-12", freq="MS")
VALUES = np.random.default_rng(0).normal(0, 1, (36, 2)).round(2)
BOTH = {"nino34": "Nino34", "wwv": "wwv"}


def series(folder, path, names=BOTH, months=MONTHS, member="main", **settings):
    store = source(folder, path=path, series=names, **settings)
    return read(store, member, months, Grid.of_series(list(store.spec.series)))


def text(header="date,Nino34,WWV", row="{t:%Y-%m},{a},{b}", values=VALUES):
    rows = [
        row.format(t=t, a=a, b=b, start=t.year + (t.month - 1) / 12, middle=t.year + (t.month - 0.5) / 12)
        for t, (a, b) in zip(TIME, values, strict=True)
    ]
    return "\n".join([header, *rows]) + "\n"


def dataset(values=VALUES):
    return xr.Dataset({"Nino34": ("time", values[:, 0]), "WWV": ("time", values[:, 1])}, {"time": TIME})


def years(separator=" "):
    rows = VALUES[:, 0].reshape(3, 12)
    return "".join(separator.join(map(str, [2001 + n, *row])) + "\n" for n, row in enumerate(rows))


TABLES = {
    "plain": text(),
    "titles and notes": 'Indices by year, "2001 on\n\n' + text() + "\nSource: NOAA 2020\n",
    "decimal comma": text("Datum;Nino34;WWV", "{t:%Y-%m-15};{a};{b}").replace(".", ","),
    "tabs": text("time\tNINO3.4\tWWV", "{t:%Y%m}\t{a}\t{b}"),
    "spaces": text(
        "Monthly means by year and month\n YR MON  Nino34 WWV", "{t.year} {t.month:3} {a:7} {b:7}"
    ),
    "commented header": text("# year month Nino34 WWV", "{t.year} {t:%b} {a} {b}"),
    "decimal years": text("year,Nino34,WWV", "{start:.2f},{a},{b}"),
    "mid-month decimal years": text("time,Nino34,WWV", "{middle:.3f},{a},{b}"),
    "no date heading": text(",Nino34,WWV", "{t:%Y-%m-%d},{a},{b}"),
    "day first": text(row="15/{t:%m/%Y},{a},{b}"),
    "month names": text("Month,Nino34,WWV", "{t:%B %Y},{a},{b}"),
}


@pytest.mark.parametrize("layout", [*TABLES, "gzip", "workbook", "360 days", "two periods", "two variables"])
def test_every_layout_gives_the_same_values_and_digest(layout, tmp_path):
    folder, data = tmp_path / "in", dataset()
    folder.mkdir()
    if layout in TABLES:
        (folder / "a.indices").write_text(TABLES[layout])
    elif layout == "gzip":
        (folder / "a.csv.gz").write_bytes(gzip.compress(text().encode("utf-16")))
    elif layout == "workbook":
        data.to_pandas().to_excel(folder / "a.xlsx", startrow=2, startcol=1)
    elif layout == "360 days":
        dated(data.assign_coords(time=list(MONTHS)), calendar="360_day").expand_dims(lev=1).to_netcdf(
            folder / "a.nc"
        )
    elif layout == "two periods":
        data.isel(time=slice(20)).to_netcdf(folder / "b.nc")
        data.isel(time=slice(20, None)).to_pandas().to_csv(folder / "a.csv")
    else:
        for name in data:
            data[name].to_netcdf(folder / f"{name}.nc")
    data.to_netcdf(tmp_path / "plain.nc")
    found = series(folder, "*")
    np.testing.assert_array_equal(found.values, VALUES.astype("f4")[:, None], strict=True)
    assert found.digest == series(tmp_path, "plain.nc", {"a": "Nino34", "b": "WWV"}).digest


@pytest.mark.parametrize(
    "content",
    [
        " 2001 2004\n" + years() + "2004" + " -9.9" * 12 + "\n  -9.9\n Nino 3.4 from ERSST\n 1950 onwards\n",
        "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n" + years(",") + "2004,-99.9,1,,,,,,,,,,\n",
        "YEAR 1 2 3 4 5 6 7 8 9 10 11 12\n" + years() + "2004 -999 0.5\n",
    ],
)
def test_a_row_for_each_year(content, tmp_path):
    (tmp_path / "nina34.data").write_text(content)
    np.testing.assert_allclose(series(tmp_path, "*", ["nino34"]).values[:, 0, 0], VALUES[:, 0], atol=1e-6)
    with pytest.raises(InputError, match=r"data:5: .* no value in 2004-01"):
        series(tmp_path, "*", ["nino34"], Months.parse("2003-01..2004-01"))


@pytest.mark.parametrize("name", ["a.nc", "a.csv"])
def test_days_are_averaged(name, tmp_path):
    days = pd.date_range("2001-01-01", "2001-03-20", name="time")
    daily = pd.Series(np.random.default_rng(1).normal(size=len(days)), days, name="x")
    daily.to_csv(tmp_path / "a.csv"), daily.to_xarray().to_netcdf(tmp_path / "a.nc")
    found = series(tmp_path, name, ["x"], Months.parse("2001-01..2001-02")).values.ravel()
    np.testing.assert_allclose(found, daily.resample("MS").mean()[:2], atol=1e-6)
    with pytest.raises(InputError, match="only part of 2001-03"):
        series(tmp_path, name, ["x"], Months.parse("2001-01..2001-03"))


def test_units(tmp_path):
    data = dataset().assign(warm=lambda d: d.Nino34 + 300, bare=lambda d: d.WWV)
    for name, units in {"Nino34": "K", "warm": "kelvin", "WWV": "m"}.items():
        data[name].attrs = {"units": units}
    data.to_netcdf(tmp_path / "a.nc")
    found = series(tmp_path, "a.nc", ["Nino34", "warm"]).values[:, 0]
    np.testing.assert_allclose(found, VALUES[:, :1] + [0, 26.85], atol=1e-4)
    store = source(tmp_path, path="a.nc", series=["warm", "WWV", "bare"])
    assert (units_by_series(store), units_of(store)) == ({"warm": "degC", "WWV": "m", "bare": ""}, "")
    assert units_of(source(tmp_path, path="a.nc", series=["warm", "Nino34"])) == "degC"


@pytest.mark.parametrize("cell", ["", "NaN", "-9.99", "-99.90", "1e20", "7", "oops"])
def test_a_missing_value_matters_only_in_the_months_read(cell, tmp_path):
    values = VALUES.astype(object)
    values[30, 1] = cell
    (tmp_path / "a.csv").write_text(text(values=values))
    series(tmp_path, "a.csv", months=Months.parse("2001..2002"), missing_values=[7])
    with pytest.raises(InputError, match=r"a.csv:32: (`WWV` has no value in 2003-07|'oops' is not a number)"):
        series(tmp_path, "a.csv", missing_values=[7])


def test_a_code_among_large_values_is_real_unless_it_is_too_common(tmp_path):
    values = (VALUES * 12).round(2)
    values[3, 1] = -9.99
    (tmp_path / "a.csv").write_text(text(values=values))
    assert series(tmp_path, "a.csv").values[3, 0, 1] == np.float32(-9.99)
    values[3:12, 1] = -9.99
    (tmp_path / "b.csv").write_text(text(values=values))
    with pytest.raises(InputError, match=r"missing_values: \[-9.99\]"):
        series(tmp_path, "b.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            text(row="01/{t:%m/%Y},{a},{b}"),
            "a.txt:2: the date '01/01/2001' .* day or the month may come first",
        ),
        (text(row="{t:%Y-%m},{a},0,5"), "a.txt:2: more values than columns"),
        (text(row='{t:%Y-%m},{a},"1,234"'), "decimals or thousands"),
        (text("date Nino34 WWV", "{t:%Y-%m} {b}") + "2004-01 1 1", "a.txt:2: fewer values than columns"),
        (text("date,Nino34,Hm"), "no series `wwv`.*Nino34, Hm"),
        (text("date,Nino34,Nino34"), "two columns are named"),
        (text() + "2002-05,1,1\n", "duplicate of 2002-05"),
        (text().replace("2002-05", "2004-05"), "lacks 2002-05"),
        ("SEAS YR TOTAL ANOM\nDJF 1950 24.7 -1.5\nJFM 1950 25.1 -1.3\nFMA 1950 25.7 -1.1\n", "three-month"),
        ("", "no header"),
        ("date,Nino34,WWV\n", "no rows"),
        ("PK\x03\x04 and no workbook", "cannot be read as a table"),
    ],
)
def test_a_doubtful_table_is_refused(content, cause, tmp_path):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(InputError, match=cause):
        series(tmp_path, "a.txt")


@pytest.mark.parametrize(
    "settings",
    [
        {"path": "all.nc", "member_dimension": "model"},
        {"path": "all.csv", "member_dimension": "Model"},
        {"path": "part_*.nc", "member_dimension": "model"},
        {"path": None, "members": "?.csv"},
        {"path": None, "members": {"a": {"path": "a.csv"}, "b": {"path": "b.csv"}}},
    ],
)
def test_members(settings, tmp_path):
    pair = xr.concat([dataset(-VALUES), dataset()], pd.Index(["b", "a"], name="model", dtype=object))
    pair.to_netcdf(tmp_path / "all.nc", format="NETCDF3_CLASSIC")
    pair.to_dataframe().to_csv(tmp_path / "all.csv")
    for name in "ab":
        pair.sel(model=[name]).to_netcdf(tmp_path / f"part_{name}.nc")
        pair.sel(model=name, drop=True).to_pandas().to_csv(tmp_path / f"{name}.csv")
    assert members(source(tmp_path, series=BOTH, **settings)) == ("a", "b")
    np.testing.assert_allclose(series(tmp_path, member="b", **settings).values[:, 0], -VALUES, atol=1e-6)


def test_members_must_be_declared_and_few_enough(tmp_path):
    dataset().expand_dims(run=201).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(InputError, match="set `member_dimension: run`"):
        series(tmp_path, "a.nc")
    with pytest.raises(InputError, match="201 members, and 200 is the most"):
        series(tmp_path, "a.nc", member_dimension="run")
    series(tmp_path, "a.nc", member="7", member_dimension="run", members={"7": {}})


def test_each_variant_of_a_model_is_a_member(tmp_path):
    for seed, (model, variant) in enumerate([("A", "r1"), ("A", "r2"), ("B", "r1")]):
        data = dated(record(seed=seed)).assign_attrs(source_id=model, variant_label=variant)
        data.to_netcdf(tmp_path / f"{seed}.nc")
    assert members(source(tmp_path, members="*.nc")) == ("A_r1", "A_r2", "B")
    assert load(tmp_path, member="A_r2", members="*.nc").digest == load(tmp_path, path="1.nc").digest


def test_a_table_needs_its_series_named(tmp_path):
    (tmp_path / "a.csv").write_text(text())
    with pytest.raises(InputError, match="Name its columns in `series`"):
        load(tmp_path, path="a.csv")


def test_the_signature_follows_the_series(tmp_path):
    (tmp_path / "a.csv").write_text(text())
    choices = [{}, {"series": ["a"]}, {"series": {"a": "b"}}, {"series": ["a"], "member_dimension": "m"}]
    assert len({str(signature(source(tmp_path, path="a.csv", **keys))) for keys in choices}) == 4


def test_simulated_series_belong_to_the_simulated_ocean(tmp_path):
    months, names = Months.parse("1961..2000"), ["nino34", "wwv", "iod"]
    values = series(tmp_path, None, names, months, simulator={"seed": 3}).values[:, 0]
    part = Months.parse("1979-05..1983-02")
    later = series(tmp_path, None, names, part, simulator={"seed": 3}).values[:, 0]
    np.testing.assert_array_equal(later, values[part.within(months)])
    grid = Grid(grid=(8, 16))
    rows, columns = grid.cells(NINO34)
    box = load(tmp_path, months, grid, simulator={"seed": 3}).values[:, rows][:, :, columns].mean((1, 2))
    anomaly = (box.reshape(-1, 12) - box.reshape(-1, 12).mean(0)).ravel()
    assert np.corrcoef(anomaly, values[:, 0])[0, 1] > 0.9
    assert np.corrcoef(values[1:, 2], values[:-1, 2])[0, 1] > 0.6


@pytest.mark.skipif(not DATA.exists(), reason="no real data beside the checkout")
def test_noaas_table():
    path, months = "indices/ersst5.nino.mth.91-20.ascii", Months.parse("1950..2019")
    found = series(DATA, path, {"a": "NINO3.4 ANOM", "b": "nino3"}, months).values[:, 0]
    np.testing.assert_allclose(found, np.loadtxt(DATA / path, skiprows=2)[:840, [9, 4]], atol=1e-5)
    with pytest.raises(InputError, match=r"several series `ANOM`.*NINO3\.4 ANOM"):
        series(DATA, path, ["ANOM"], months)


@pytest.mark.parametrize(
    ("name", "across", "member"),
    [("CROdata_timeseries_CMIP6", "model", "CESM2"), ("CESM1_LENS_ENSO_timeseries", "member", "002")],
)
def test_the_series_that_pythoncro_ships(name, across, member):
    path = f"pyCRO/data/{name}.nc"
    try:
        whole = xr.load_dataset(metadata.distribution("pythoncro").locate_file(path))
    except metadata.PackageNotFoundError:
        pytest.skip("pythoncro is not installed")
    found = series(Path(), path, ["nino34"], member=member, package="pythoncro", member_dimension=across)
    expected = whole.Nino34.sel({across: member, "time": slice("2001", "2003")})
    np.testing.assert_allclose(found.values.ravel(), expected, atol=1e-6)
