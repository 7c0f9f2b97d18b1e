import os

import pytest
import torch

from support import graphs

# Runs these tests on the CPU, small and with a stand-in for the graph. That tests the tests, and not CUDA.
DRY_RUN = "STUDYSPEC_GPU_DRY_RUN" in os.environ


@pytest.fixture(scope="module", autouse=True)
def device():
    if not DRY_RUN and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return "cpu" if DRY_RUN else "cuda"


@pytest.fixture(autouse=True)
def _stand_ins(monkeypatch):
    if DRY_RUN:
        graphs.use_device_dropout(monkeypatch)
        graphs.use_stand_in(monkeypatch)
