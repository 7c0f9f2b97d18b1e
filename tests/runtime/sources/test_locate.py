import json
import subprocess
import sys

import pytest

from studyspec.errors import InputError
from studyspec.runtime.sources.locate import signature
from support.layouts import source


def test_the_signature_follows_files_and_reading_settings_only(tmp_path):
    (tmp_path / "a.zarr/sst").mkdir(parents=True)
    (tmp_path / "a.zarr/sst/0.0").write_text("1")

    def signed(**settings):
        return json.dumps(signature(source(tmp_path, path="*.zarr", **settings)))

    seen = {signed(), signed(regrid="conservative"), signed(variable="tos"), signed(units="K")}
    assert signed(credit="NOAA", detrend=True) in seen
    (tmp_path / "a.zarr/sst/0.0").write_text("22")
    assert len(seen | {signed()}) == 5


def test_the_signature_follows_the_simulator(tmp_path):
    assert signature(source(tmp_path, simulator={})) != signature(source(tmp_path, simulator={"seed": 1}))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, r"sst\.nc\. Pass .*--data"),
        ({"download": {"url": "http://127.0.0.1/sst.nc"}}, "studyspec fetch"),
        ({"catalog": {}}, "studyspec fetch"),
        ({"package": "absent_package"}, "pip install absent_package"),
    ],
)
def test_absent_data_comes_with_advice(settings, advice, tmp_path):
    with pytest.raises(InputError, match=advice):
        signature(source(tmp_path, path="sst.nc", **settings))


def test_locating_imports_no_array_library():
    code = "import sys, studyspec.runtime.sources.locate; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
