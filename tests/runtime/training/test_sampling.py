from collections import Counter

import numpy as np
import pytest
import torch

from studyspec.errors import InputError
from studyspec.language.schema.runs import Weighted
from studyspec.runtime.training.sampling import Sampler, quotas

WINDOWS = {"a": 10, "b": 3, "c": 7}


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        ("proportional", [10, 3, 7]),
        ("balanced", [7, 7, 7]),
        (Weighted(weighted={"c": 4, "a": 1, "b": 2}), [3, 6, 11]),  # 2.86, 5.71, 11.43
        (Weighted(weighted={"a": 1, "b": 1e-3, "c": 1}), [10, 0, 10]),
    ],
)
def test_each_round_fills_the_quotas(sampling, expected):
    assert list(quotas(WINDOWS, sampling).values()) == expected
    sampler = Sampler(list(WINDOWS.items()), sampling, 0, "cpu")
    for number in range(3):
        draws = sampler.draws(number * sum(expected), sum(expected))
        assert draws[:, 0].bincount(minlength=3).tolist() == expected


def test_balanced_quotas_hold_wherever_a_run_stops():
    sampler = Sampler(list(WINDOWS.items()), "balanced", 0, "cpu")
    for end in range(3, 90, 3):
        assert sampler.counts(0, end) == dict.fromkeys(WINDOWS, end // 3)


def test_a_group_repeats_no_window_before_it_has_used_all():
    sampler = Sampler([("x", 4), ("x", 5), ("y", 30)], "balanced", 0, "cpu")
    of_x = [tuple(draw) for draw in sampler.draws(0, 180).tolist() if draw[0] < 2]
    cycles = [of_x[first : first + 9] for first in range(0, 90, 9)]
    everything = [(0, month) for month in range(4)] + [(1, month) for month in range(5)]
    assert [sorted(cycle) for cycle in cycles] == [everything] * 10
    assert len(set(map(tuple, cycles))) == 10


@pytest.mark.parametrize("seed", range(10))
def test_any_stretch_is_a_slice_of_one_sequence(seed):
    random = np.random.default_rng(seed)
    series = [(str(group), int(random.integers(1, 12))) for group in range(random.integers(1, 5))]
    weighted = Weighted(weighted={group: random.uniform(0.1, 3) for group, _ in series})
    sampling = ["proportional", "balanced", weighted][seed % 3]
    whole = Sampler(series, sampling, seed, "cpu").draws(0, 200)
    first, count = map(int, random.integers(1, 100, 2))
    sampler = Sampler(series, sampling, seed, "cpu")
    assert torch.equal(sampler.draws(first, count), whole[first : first + count])
    drawn = Counter(map(str, whole[first : first + count, 0].tolist()))
    assert Counter(sampler.counts(first, first + count)) == drawn


def test_the_seed_changes_the_order():
    first, second = (Sampler([("x", 50)], "proportional", seed, "cpu").draws(0, 50) for seed in (0, 1))
    assert not torch.equal(first, second)


def test_weights_must_name_the_groups():
    with pytest.raises(InputError, match="weighs a, z, but the windows come from a, b, c"):
        quotas(WINDOWS, Weighted(weighted={"a": 1, "z": 1}))
