import os

import pytest

from studyspec.runtime.execution import devices
from support import graphs

# Runs these tests on the CPU, small and with a stand-in for the graph. That tests the tests, and not CUDA.
DRY_RUN = bool(os.environ.get("STUDYSPEC_GPU_DRY_RUN"))


@pytest.fixture(scope="module", autouse=True)
def device():
    if not DRY_RUN and (reason := devices.why_no_gpu()):
        # Only `make test-gpu` insists: the whole suite must pass with a CPU build beside a GPU.
        if devices.has_driver() and os.environ.get("STUDYSPEC_GPU_REQUIRED"):
            pytest.exit(reason, returncode=1)
        pytest.skip(reason)
    return "cpu" if DRY_RUN else "cuda"


@pytest.fixture(autouse=True)
def _stand_ins(monkeypatch):
    monkeypatch.delenv("STUDYSPEC_NO_GRAPHS", raising=False)
    if DRY_RUN:
        graphs.use_device_dropout(monkeypatch)
        graphs.use_stand_in(monkeypatch)
