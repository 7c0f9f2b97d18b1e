import duckdb
import numpy as np
import pytest

from studyspec.audit.statistics.records import WindowStats
from studyspec.errors import StudyError


def test_a_file_holds_long_rows_and_reads_back_to_the_same_bytes(world, tmp_path):
    stats, first, second = world.stats(world.forecast()), tmp_path / "a.parquet", tmp_path / "b.parquet"
    stats.columns["coefficient_mse"][:] = np.nan
    stats.write(first)
    back = WindowStats.read(first)
    back.write(second)
    assert first.read_bytes() == second.read_bytes()
    assert (back.members, back.issued) == (("b", "a"), stats.issued)
    np.testing.assert_equal(back.columns, stats.columns)
    rows = duckdb.read_parquet(str(first)).filter("member = 'a' and issued = '2012-02' and lead = 1")
    assert rows.select("mse, coefficient_mse").fetchall() == [(stats.columns["mse"][1, 2, 0], None)]


def test_one_member(world):
    stats = world.stats(world.forecast())
    assert stats.member("a").members == ("a",)
    np.testing.assert_array_equal(stats.member("a").columns["mse"], stats.columns["mse"][1:])


def test_a_damaged_file_is_named(tmp_path):
    (path := tmp_path / "cut.parquet").write_bytes(b"PAR1")
    with pytest.raises(StudyError, match=r"cut\.parquet"):
        WindowStats.read(path)
