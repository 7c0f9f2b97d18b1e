import time

import pytest

from support.server import serving


@pytest.fixture
def server(tmp_path_factory, monkeypatch):
    """A server of its own empty `folder`. Retries do not wait."""
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path_factory.mktemp("served")
    with serving(folder) as running:
        running.folder = folder
        yield running
