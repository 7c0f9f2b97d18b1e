import numpy as np
import pytest
import torch

from studyspec.errors import InputError
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.runs import Loss
from studyspec.runtime.representations.wavelets import Wavelets
from studyspec.runtime.stores.regions import region_weights
from studyspec.runtime.training.loss import Errors, Objective
from support.steps import SMALL

WAVELETS = Wavelets(8, 16)
RANDOM = np.random.default_rng(0)
OCEAN = RANDOM.random((8, 16)) > 0.2
AREAS = np.cos(np.deg2rad(SMALL.latitudes()))[:, None] * OCEAN
PREDICTED, TRUE = torch.tensor(RANDOM.standard_normal((2, 4, 512)), dtype=torch.float32)
MEAN, SCALE = torch.tensor(RANDOM.uniform(0.5, 2, (2, 37)), dtype=torch.float32)[:, WAVELETS.channel]


def loss_of(terms, hidden=None):
    values = PREDICTED - TRUE if hidden is None else (PREDICTED - TRUE) * hidden
    weights = torch.tensor(region_weights(SMALL, OCEAN.ravel()))
    errors = Errors(
        values[None], SCALE[None], weights[None], WAVELETS, None if hidden is None else hidden[None]
    )
    return Objective(Loss(**terms), SMALL, WAVELETS)(errors).item()


def field_error(predicted):
    """The long way: undo the normalization and the transform of each side, then subtract."""
    ours, true = (WAVELETS.synthesize(values * SCALE + MEAN).numpy() for values in (predicted, TRUE))
    return (ours - true).reshape(4, 8, 16)


def mean(cells, box=np.s_[:, :]):
    return np.array([np.average(month[box], weights=AREAS[box]) for month in cells])


def test_each_term_of_a_forecast():
    error = field_error(PREDICTED)
    nino34 = mean(error, np.s_[3:5, 7:12])
    expected = {
        "coefficients": ((PREDICTED - TRUE) ** 2).mean().item(),
        "field": mean(error**2).mean(),
        "nino34": (nino34**2).mean(),
        "equator": (mean(error, np.s_[3:5]) ** 2).mean(),
        "tendency": (np.diff([0, *nino34]) ** 2).mean(),
    }
    for term, value in expected.items():
        assert loss_of({term: 2}) == pytest.approx(2 * value, rel=1e-4)
    assert loss_of(dict.fromkeys(expected, 1)) == pytest.approx(sum(expected.values()), rel=1e-4)


def test_band_weights_make_a_weighted_mean():
    squares = ((PREDICTED - TRUE) ** 2).mean(0)
    expected = (10 * squares[:8].sum() + squares[392:].sum()) / (10 * 8 + 96 + 24)
    assert loss_of({"coefficients": 1, "bands": {"lowpass": 10, "highpass1": 0}}) == pytest.approx(
        expected.item()
    )


def test_masked_terms_merge_with_visible_values_and_count_hidden_months():
    hidden = torch.tensor(RANDOM.random((4, 512)) < [[0.5], [0], [1], [0.2]])
    error = field_error(torch.where(hidden, PREDICTED, TRUE))
    nino34 = mean(error, np.s_[3:5, 7:12])
    expected = {
        "coefficients": ((PREDICTED - TRUE)[hidden] ** 2).mean().item(),
        "field": mean(error**2)[[0, 2, 3]].mean(),
        "nino34": (nino34[[0, 2, 3]] ** 2).mean(),
        "tendency": (np.diff(nino34)[1:] ** 2).mean(),
    }
    for term, value in expected.items():
        assert loss_of({term: 1}, hidden) == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"tendency": 1}, "needs Niño-3.4"),
        ({"equator": 1}, "grid has none"),
        ({"coefficients": 1, "bands": dict.fromkeys(Loss(field=1).bands.model_dump(), 0)}, "every band by 0"),
    ],
)
def test_terms_that_cannot_be_computed_are_refused(terms, message):
    with pytest.raises(InputError, match=message):
        Objective(Loss(**terms), Domain(lat=(20, 60), grid=(8, 16)), WAVELETS)
