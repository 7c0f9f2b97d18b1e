import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from studyspec.audit.statistics.scores import scores
from studyspec.errors import InputError, StudyError
from studyspec.language.schema.domain import Domain
from studyspec.plan.summaries import EvaluateSummary
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.stores.arrays import read_array
from support.steps import SMALL, Steps, curve, stats_of


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return Steps(tmp_path_factory.mktemp("evaluate"))


@pytest.fixture(scope="module")
def store(steps):
    return steps.simulated_store(members=["a", "b", "c"])


@pytest.fixture(scope="module")
def run(steps, store):
    return steps.train([store], steps=3, validate_every=1, holdout=("c",), select={"split": "holdout"})


def maps(evaluation):
    return (load_file(evaluation.path(f"{name}.safetensors"))[name] for name in ("forecast", "observed"))


def area_mean(values, rows=slice(None), columns=slice(None)):
    weights = np.cos(np.deg2rad(SMALL.latitudes()))[:, None] * np.isfinite(values)
    return np.nansum((values * weights)[..., rows, columns], (-2, -1)) / weights[..., rows, columns].sum(
        (-2, -1)
    )


def test_statistics_agree_with_the_saved_maps(steps, store, run):
    evaluation = steps.evaluate([store], "network", model=run)
    forecast, observed = maps(evaluation)
    assert (forecast.shape, forecast.dtype, observed.shape) == ((6, 3, 8, 16), np.float32, (12, 8, 16))
    assert np.isfinite(forecast).sum() == 18 * store.fit.manifest.summary.ocean_cells["a"] < forecast.size
    f, p = forecast.astype(float), observed[3:9, None].astype(float).repeat(3, axis=1)
    o, c = np.stack([observed[4 + window : 7 + window] for window in range(6)]).astype(float), f - p
    equator, nino34 = [slice(3, 5)], [slice(3, 5), slice(7, 12)]
    moments = {"forecast_mean": f, "observed_mean": o, "forecast_square": f * f, "observed_square": o * o}
    others = {
        "mse": (f - o) ** 2,
        "absolute_error": abs(f - o),
        "product": f * o,
        "persistence_mse": (p - o) ** 2,
        "persistence_square": p * p,
    }
    others |= {
        "correction_square": c * c,
        "correction_product": c * p,
        "opposing_square": c * c * (c * p < 0),
    }
    expected = {name: area_mean(values) for name, values in (moments | others).items()}
    expected |= {f"equator_{name}": area_mean(values, *equator) for name, values in moments.items()}
    expected |= {"nino34_forecast": area_mean(f, *nino34), "nino34_observed": area_mean(o, *nino34)}
    stats = stats_of(evaluation)
    assert set(stats.columns) == {*expected, "coefficient_mse"}
    assert stats.issued == tuple(f"1997-{month:02d}" for month in range(4, 10))
    for name, values in expected.items():
        np.testing.assert_allclose(stats.columns[name][0], values, rtol=1e-9, atol=1e-12, err_msg=name)


def test_windows_that_share_their_months_get_the_forecasts_that_they_would_alone(steps, store):
    run = steps.train([store], steps=0)
    predictor = Predictor.trained(run, {"fit": (store.fit,)}, "cpu")
    values, months = torch.randn(9, 1, predictor.codec.seen.size), torch.ones(1, dtype=torch.int64)
    with torch.no_grad():
        together = predictor.along(values, months.expand(6))
        alone = torch.cat([predictor(values[None, first : first + 4], months) for first in range(6)])
    torch.testing.assert_close(together, alone, rtol=1e-4, atol=1e-5)


def test_coefficient_errors_of_the_baselines(steps, store):
    values = read_array(store.validation_wavelets, "a", "coefficients")
    persistence, zero = (stats_of(steps.evaluate([store], name)) for name in ("persistence", "zero"))
    assert persistence.columns["coefficient_mse"][0, 1, 2] == pytest.approx(
        ((values[4] - values[7]) ** 2).mean()
    )
    assert zero.columns["coefficient_mse"][0, 1, 2] == pytest.approx((values[7] ** 2).mean(), rel=1e-5)
    assert np.array_equal(zero.columns["mse"], zero.columns["observed_square"])


def test_a_baseline_without_wavelets_lacks_only_the_coefficient_error(steps, store):
    full, plain = (
        stats_of(steps.evaluate([store], "persistence", wavelets=given)).columns for given in (True, False)
    )
    del full["coefficient_mse"]
    np.testing.assert_equal(plain, full)


def test_a_zero_residual_is_persistence_to_the_bit(steps, store):
    run = steps.train([store], steps=1, head="zero_output", trainable=["first_convolution"])
    network, persistence = (
        steps.evaluate([store], "network", model=run),
        steps.evaluate([store], "persistence"),
    )
    np.testing.assert_array_equal(next(maps(network)), next(maps(persistence)))
    ours, theirs = stats_of(network).columns, stats_of(persistence).columns
    assert ours.keys() == theirs.keys() and not ours["correction_square"].any()
    # Torch sums for a network and NumPy for a baseline, and coefficients are float32.
    np.testing.assert_allclose(ours.pop("coefficient_mse"), theirs["coefficient_mse"], rtol=1e-6)
    for name, values in ours.items():
        np.testing.assert_allclose(values, theirs[name], rtol=0, atol=1e-14, err_msg=name)


def test_evaluation_repeats_the_scores_that_chose_the_checkpoint(steps, store, run):
    evaluation = steps.evaluate([store], "network", "holdout", run, holdout=("c",))
    best = run.manifest.summary.checkpoints["best"].step
    for metric, value in scores(stats_of(evaluation), SMALL).items():
        assert curve(run, metric)[best] == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("split", "members", "windows", "months"),
    [
        ("train", ["a", "c"], 78, "1990-01..1996-12"),
        ("train_tail", ["a", "c"], 54, "1992-01..1996-12"),
        ("holdout", ["b"], 78, "1990-01..1996-12"),
    ],
)
def test_splits_of_the_train_months(steps, store, split, members, windows, months):
    evaluation = steps.evaluate([store], "persistence", split, holdout=("b",))
    assert evaluation.manifest.summary == EvaluateSummary(members=members, windows=windows, months=months)
    assert list(evaluation.manifest.files) == ["window_stats.parquet"]


def test_an_index_on_land_is_refused(tmp_path):
    steps = Steps(tmp_path, Domain(**SMALL.given(), indices={"dry": {"lat": (-30, -24), "lon": (120, 130)}}))
    values = np.random.default_rng(0).standard_normal((84, 8, 16))
    values[:, 0, 0] = np.nan
    with pytest.raises(InputError, match="dry has no ocean cell"):
        steps.evaluate([steps.store({"main": values})], "zero", "train")


def test_a_network_gets_as_many_inputs_as_it_was_trained_on(steps, store, run):
    with pytest.raises(InputError, match="takes 1 inputs, and is given 2"):
        steps.evaluate([store, store], "network", model=run)


def test_an_altered_checkpoint_is_refused(steps, store):
    run = steps.train([store], steps=1)
    file = run.path("step1.safetensors")
    file.write_bytes(file.read_bytes()[:-1] + b"\x01")
    with pytest.raises(StudyError, match="was altered"):
        steps.evaluate([store], "network", model=run)
