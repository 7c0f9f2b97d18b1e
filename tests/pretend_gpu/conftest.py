import sys

import pytest

from studyspec.months import Months
from studyspec.runtime.models import plugins
from studyspec.runtime.training.loop import Loop
from support.pretend_cuda import pretend_cuda
from support.steps import Steps


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.delenv("STUDYSPEC_NO_GRAPHS", raising=False)
    with pretend_cuda() as gpu:
        yield gpu


@pytest.fixture
def no_waits_in_steps(gpu, monkeypatch):
    """Whether the step is captured or not, and including the work of the host around it."""
    advance = Loop.advance

    def strictly(*arguments):
        with gpu.having(waits_allowed=False):
            advance(*arguments)

    monkeypatch.setattr(Loop, "advance", strictly)


@pytest.fixture
def own_code(monkeypatch):
    """What `--allow-code` allows ends with the test."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_allowed", {})


@pytest.fixture(scope="package")
def train(tmp_path_factory):
    steps = Steps(tmp_path_factory.mktemp("pretend"))
    store = steps.simulated_store(Months.parse("1990-01..1991-02"), None, members=["a", "b"])
    shared = {
        "model": {"type": "earthformer", "representation": "grid"},
        "holdout": ("b",),
        "select": {"split": "holdout"},
        "batch": 3,
        "steps": 4,
        "validate_every": 4,
    }

    def run(parent=None, job=None, **settings):
        return steps.train([store], parent, {"device": "cuda", **(job or {})}, **shared | settings)

    return run
