import pytest

from support.processes import plain_reports


@pytest.fixture(autouse=True)
def _plain_reports():
    with plain_reports():
        yield
