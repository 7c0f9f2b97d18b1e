import pytest

from studyspec.audit.reports.compose import study_report
from support.cli import Folder
from support.ocean import write_ocean
from support.reports import PLAIN, RICH, evidence_of, unreported


@pytest.fixture(scope="session")
def rich(tmp_path_factory):
    """Twins, seeds, rungs, diagnostics, an amended threshold and a final test. Tests only read it."""
    folder = Folder(tmp_path_factory.mktemp("rich"))
    write_ocean(folder.path / "sst.nc")
    write_ocean(folder.path / "heat.nc", quantity="heat", seed=1)
    folder.write(RICH)
    with unreported():
        folder.run("execute")
        folder.edit("max_regression: 0.5", "max_regression: 0.25")
        folder.run("amend", "--reason", "The guard was <too> lax.")
        for command in ("execute", "freeze", "final-test"):
            folder.run(command)
    return folder


@pytest.fixture(scope="session")
def rich_report(rich):
    return study_report(evidence_of(rich))


@pytest.fixture
def plain(folder):
    write_ocean(folder.path / "sst.nc")
    folder.write(PLAIN)
    return folder
