import pytest

from support.processes import plain_reports
from support.tampering import copy_stage


@pytest.fixture(autouse=True)
def _plain_reports():
    with plain_reports():
        yield


@pytest.fixture
def workspace(folder):
    """A study that has been executed, frozen and tested."""
    return copy_stage("tested", folder)
