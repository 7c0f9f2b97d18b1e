import numpy as np
import pytest

from studyspec.audit.statistics.resampling import resample_weights
from studyspec.language.schema.rules import Bootstrap


@pytest.mark.parametrize(
    ("windows", "block"), [(35, 6), (36, 6), (37, 6), (7, 6), (9, 1), (300, 48), (1955, 6)]
)
def test_weights_count_the_windows_of_moving_blocks(windows, block):
    weights = resample_weights(windows, Bootstrap(block=block, resamples=300, seed=5))
    stream = np.random.PCG64(5)
    for row in weights:
        draws = stream.random_raw(-(-windows // block)).tolist()
        starts = [(draw >> 32) * (windows - block + 1) // 2**32 for draw in draws]
        drawn = np.add.outer(starts, range(block)).ravel()[:windows]
        np.testing.assert_array_equal(row, np.bincount(drawn, minlength=windows))


def test_every_start_is_equally_likely():
    means = resample_weights(12, Bootstrap(block=3, resamples=50_000)).mean(axis=0)
    assert means == pytest.approx(4 / 10 * np.convolve(np.ones(10), np.ones(3)), abs=0.02)


def test_a_block_longer_than_the_record_draws_each_window_once():
    assert (resample_weights(4, Bootstrap(resamples=100)) == 1).all()
