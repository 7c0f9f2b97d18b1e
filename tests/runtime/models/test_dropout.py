import math

import pytest
import torch
from scipy.stats import binomtest

from studyspec.runtime.models.dropout import Dropout

SIZE = 4_000_001  # enough to tell a rate of 0.1 from its nearest 256th
UNLIKELY = 1e-4


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def is_plausible(events, probability):
    return binomtest(int(events.sum()), events.numel(), probability).pvalue > UNLIKELY


@pytest.mark.parametrize("rate", [0.001, 0.1, 0.5, 0.9, 0.999])
def test_rate_and_scale(rate):
    output = Dropout(rate)(torch.ones(SIZE))
    assert is_plausible(output == 0, rate)
    assert torch.allclose(output[output != 0], torch.tensor(1 / (1 - rate)))


def test_the_rate_holds_for_tiny_tensors():
    dropout, x = Dropout(0.003), torch.ones(3)
    assert is_plausible(torch.cat([dropout(x) for _ in range(5000)]) == 0, 0.003)


@pytest.mark.parametrize("lag", [1, 2, 8, 64, 4096])
def test_values_drop_independently(lag):
    dropped = (Dropout(0.1)(torch.ones(math.ceil(200_000 / lag), 2, lag)) == 0).unbind(1)
    assert is_plausible(dropped[0] & dropped[1], 0.1**2)


def test_successive_masks_are_independent():
    dropout, x = Dropout(0.1), torch.ones(200_000)
    assert is_plausible((dropout(x) == 0) & (dropout(x) == 0), 0.1**2)


def test_the_global_seed_alone_fixes_the_mask():
    used, x = Dropout(0.1), torch.ones(1000)
    used(x)
    masks = []
    for dropout, seed in [(used, 1), (Dropout(0.1), 1), (used, 2)]:
        torch.manual_seed(seed)
        masks.append(dropout(x))
    assert torch.equal(masks[0], masks[1])
    assert not torch.equal(masks[0], masks[2])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_the_gradient_passes_the_same_mask(dtype):
    x = (torch.rand(30, 7, dtype=dtype) + 1).requires_grad_()
    output, upstream = Dropout(0.5)(x.T), torch.randn(7, 30, dtype=dtype)
    output.backward(upstream)
    assert torch.equal(output, 2 * x.T * (output != 0))
    assert torch.equal(x.grad.T, 2 * upstream * (output != 0))


@pytest.mark.parametrize("dropout", [Dropout(0.5).eval(), Dropout(0)], ids=["evaluation", "rate zero"])
def test_inactive_dropout_changes_nothing_and_draws_nothing(dropout):
    x = torch.randn(100)
    state = torch.get_rng_state()
    assert torch.equal(dropout(x), x)
    assert torch.equal(torch.get_rng_state(), state)
