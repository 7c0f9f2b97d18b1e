from unittest import mock

import pytest

from support.cli import Folder


@pytest.fixture(autouse=True)
def _no_outside_workspace(monkeypatch):
    monkeypatch.delenv("STUDYSPEC_WORKSPACE", raising=False)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def no_reports():
    """Typesetting takes longer than a tiny study, so tests of other things leave it out."""

    def write_report(evidence, html, pdf, note):
        html.parent.mkdir(exist_ok=True)
        for path in (html, pdf):
            path.write_text(evidence.record.sha256)

    with mock.patch("studyspec.audit.reports.render.write_report", write_report):
        yield
