import pytest

from support.cli import FROM_FILE, HEADER, ONE_LOOK
from support.ocean import write_ocean


@pytest.fixture
def study(folder, first_page_only, remembered_steps):
    write_ocean(folder.path / "sst.nc")
    folder.write(HEADER, FROM_FILE, ONE_LOOK)
    return folder
