import hashlib
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import requests

from studyspec.errors import InputError, StudyError
from studyspec.months import Months
from studyspec.runtime.sources.fetch import fetch
from support import layouts
from support.layouts import MONTHS, clean, dated, load, record, source


def statuses(folder, progress=lambda *_: None, **settings):
    return [entry.status for entry in fetch(source(folder, **settings), progress)]


@pytest.fixture
def single(server):
    clean(record(), server.folder)
    return {"path": "one/sst.nc", "download": {"url": f"{server.url}/sst.nc"}}


def test_monthly_files_are_fetched_once(server, tmp_path):
    local = layouts.ersst_ncei(record(), server.folder)
    download = {"url": server.url + "/ersst.v5.{year}{month}.nc", "months": str(MONTHS)}
    settings = {"path": "ersst/*.nc", "download": download}
    assert statuses(tmp_path, **settings) == ["downloaded"] * 12
    (tmp_path / "ersst/ersst.v5.200801.nc").unlink()
    assert statuses(tmp_path, **settings).count("present") == 11
    assert load(tmp_path, **settings).digest == load(server.folder, **local).digest
    assert len(server.requests) == 13


def test_a_broken_transfer_is_retried_and_reports_progress(server, single, tmp_path):
    server.cuts["/sst.nc"], calls = 2, []
    statuses(tmp_path, lambda *call: calls.append(call), **single)
    content = (server.folder / "sst.nc").read_bytes()
    assert (tmp_path / "one/sst.nc").read_bytes() == content
    assert calls[-1] == ("sst.nc", len(content), len(content))


def test_a_transfer_that_keeps_breaking_leaves_nothing(server, single, tmp_path):
    server.cuts["/sst.nc"] = 99
    with pytest.raises(StudyError, match="failed 4 times"):
        statuses(tmp_path, **single)
    assert not list((tmp_path / "one").iterdir())


def test_checksums_are_enforced(server, single, tmp_path):
    single["download"]["sha256"] = {"sst.nc": "0" * 64}
    with pytest.raises(InputError, match="checksum"):
        statuses(tmp_path, **single)
    assert not (tmp_path / "one/sst.nc").exists()
    (tmp_path / "one/sst.nc").write_text("damaged")
    single["download"]["sha256"] = {
        "sst.nc": hashlib.sha256((server.folder / "sst.nc").read_bytes()).hexdigest()
    }
    assert statuses(tmp_path, **single) + statuses(tmp_path, **single) == ["downloaded", "present"]


def test_a_file_is_replaced_when_it_has_grown_and_not_when_it_is_revised(server, single, tmp_path):
    local, longer = tmp_path / "one/sst.nc", Months(MONTHS.first, MONTHS.last + 1)
    assert statuses(tmp_path, **single) + statuses(tmp_path, **single) == ["downloaded", "present"]
    assert len(server.requests) == 1
    first = local.read_bytes()
    clean(record(seed=1).assign_attrs(history="revised " * 999), server.folder)
    assert statuses(tmp_path, **single) == ["present"]
    (server.folder / "sst.nc").write_text("<html>Sign in</html>")
    with pytest.raises(StudyError, match="not a whole NetCDF file"):
        statuses(tmp_path, **single)
    clean(record(longer), server.folder)
    for fixed in ({"sha256": {"sst.nc": hashlib.sha256(first).hexdigest()}}, {"months": str(MONTHS)}):
        assert statuses(tmp_path, **single | {"download": single["download"] | fixed}) == ["present"]
    assert local.read_bytes() == first
    assert statuses(tmp_path, **single) == ["updated"]
    assert len(load(tmp_path, longer, **single).values) == 13
    assert list(local.parent.iterdir()) == [local]


def test_only_the_unfinished_year_is_fetched_again(server, tmp_path):
    download = {"url": server.url + "/{year}.nc", "months": "2007..2008"}
    for months in ("2007..2007", "2008-01..2008-03"):
        layouts.save(dated(record(Months.parse(months))), server.folder, f"{months[:4]}.nc")
    statuses(tmp_path, path="*.nc", download=download)
    layouts.save(dated(record(Months.parse("2008-01..2008-04"))), server.folder, "2008.nc")
    assert statuses(tmp_path, path="*.nc", download=download) == ["present", "updated"]


def test_files_that_are_there_need_no_server(single, tmp_path):
    statuses(tmp_path, **single)
    with mock.patch("requests.head", side_effect=requests.ConnectionError):
        assert statuses(tmp_path, **single) == ["present"]


def test_a_login_page_is_not_kept(server, single, tmp_path):
    (server.folder / "sst.nc").write_text("<html>Sign in</html>")
    with pytest.raises(StudyError, match="not a whole NetCDF file"):
        statuses(tmp_path, **single)
    assert not (tmp_path / "one/sst.nc").exists()


@pytest.mark.parametrize(
    ("path", "file", "cause"),
    [
        ("a/*.nc", "absent.nc", "404"),
        ("../sst.nc", "sst.nc", "under the data folder"),
        ("a/*.nc", "sst.nc.gz", "would not find"),
        ("a/*.nc", "{year}.nc", "which months"),
    ],
)
def test_a_wrong_declaration_is_refused(path, file, cause, server, tmp_path):
    with pytest.raises(InputError, match=cause):
        statuses(tmp_path, path=path, download={"url": f"{server.url}/{file}"})


def test_the_climate_data_store_is_asked_for_each_year(tmp_path, monkeypatch):
    asked, data = [], record()

    def retrieve(dataset, request, target):
        asked.append((dataset, request["variable"], request["year"], len(request["month"])))
        dated(data.sel(time=data.time // 12 == int(request["year"][0]))).to_netcdf(target)

    client = SimpleNamespace(Client=lambda **_: SimpleNamespace(retrieve=retrieve))
    monkeypatch.setitem(sys.modules, "cdsapi", client)
    download = {"cds": "means", "request": {"variable": "sst"}, "months": str(MONTHS)}
    settings = {"path": "era5/*.nc", "download": download}
    assert (
        statuses(tmp_path, **settings) + statuses(tmp_path, **settings)
        == ["downloaded"] * 2 + ["present"] * 2
    )
    assert asked == [("means", "sst", ["2007"], 12), ("means", "sst", ["2008"], 12)]
    assert len(load(tmp_path, **settings).values) == 12
    data, download["months"] = record(Months.parse("2007-07..2008-08")), "2007..2008"
    assert statuses(tmp_path, **settings) == ["present", "updated"]
