import shutil
from unittest import mock

import pytest

from studyspec.hashing import digest
from studyspec.runtime.execution import worker
from support.cli import Folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all tests that share costly fixtures. Long tests go first, so both end together."""
    for item in items:
        if (folder := item.path.parent.name) in ("governance", "reports", "verification", "faults"):
            item.add_marker(pytest.mark.xdist_group(folder))
    items.sort(key=lambda item: item.path.parent.name not in ("specs", "tests", "hindcasts", "execution"))


@pytest.fixture(autouse=True)
def _no_outside_workspace(monkeypatch):
    monkeypatch.delenv("STUDYSPEC_WORKSPACE", raising=False)


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.fixture(scope="session")
def _step_results(tmp_path_factory):
    return tmp_path_factory.mktemp("steps"), {}


@pytest.fixture
def remembered_steps(_step_results):
    """Many tests train the same tiny network. It is computed once, until a test calls `stop`."""
    (store, summaries), real = _step_results, worker.run_job

    def run_job(job):
        inputs = [one for found in job.inputs.values() for one in found]
        sources = [job.settings, *(one.manifest.settings for one in inputs)]
        if job.settings.kind not in ("train", "evaluate", "power") or "PluginSpec" in repr(sources):
            return real(job)
        key = digest([repr(job.settings), job.settings.version, [(one.key, one.content) for one in inputs]])
        if key not in summaries:
            summaries[key] = real(job)
            shutil.copytree(job.out, store / key)
        shutil.copytree(store / key, job.out, dirs_exist_ok=True)
        return summaries[key]

    patch = mock.patch.object(worker, "run_job", run_job)
    patch.start()
    yield patch
    patch.stop()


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


@pytest.fixture
def short_reports():
    """Real HTML and PDF, cut to the first page."""
    with mock.patch("studyspec.audit.reports.compose._sections", return_value=[]):
        yield


@pytest.fixture
def first_page_only(short_reports):
    """A real report that `verify` can check, cut to its first page and not typeset."""
    with (
        mock.patch("studyspec.audit.reports.render.write_pdf"),
        mock.patch("studyspec.audit.reports.outputs.write_pdf"),
    ):
        yield
