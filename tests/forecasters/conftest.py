import sys

import pytest

from studyspec.runtime.models import plugins
from support.series import record


@pytest.fixture
def study(folder, first_page_only, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_allowed", {})
    record().to_csv(folder.path / "indices.csv")
    return folder
