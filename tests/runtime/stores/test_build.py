import numpy as np
import pytest
import xarray as xr
from scipy.stats import ks_2samp

from studyspec.eofs import leading_modes
from studyspec.errors import InputError, StudyError
from studyspec.months import Months
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.representations.wavelets import Wavelets
from studyspec.runtime.stores.arrays import read_array
from support.steps import SMALL, TRAIN, VALIDATION, Steps

CHANNEL = Wavelets(8, 16).channel.numpy()


@pytest.fixture
def steps(tmp_path):
    return Steps(tmp_path)


def weather(seed=0, months=96):
    values = 20 + np.random.default_rng(seed).standard_normal((months, 8, 16))
    values[:, :2, :3] = np.nan
    return values.astype(np.float32)


def anomalies(part, member="main"):
    return read_array(part, member, "anomalies").reshape(-1, 8, 16)


def test_anomalies_are_taken_from_the_train_climatology(steps):
    values = weather()
    store = steps.store({"main": values}, validation=VALIDATION)
    expected = np.nan_to_num(values[84:] - values[:84].reshape(7, 12, 8, 16).mean(axis=0, dtype=float))
    np.testing.assert_allclose(anomalies(store.validation), expected, atol=1e-6)
    assert store.fit.manifest.summary == StoreSummary(
        members=["main"], months=TRAIN, ocean_cells={"main": 122}
    )
    assert store.validation.manifest.summary.months == VALIDATION
    cells, coefficients = (
        xr.open_zarr(artifact.path("member0.zarr"), consolidated=False, chunks=None)
        for artifact in (store.train, store.train_wavelets)
    )
    assert cells.sizes == {"month": 84, "cell": 128}
    assert coefficients.sizes == {"month": 84, "value": 512, "channel": 37}


def test_the_trend_is_that_of_a_regression_with_month_effects(steps):
    months, base = Months.parse("1990-04..1996-08"), Months.parse("1992..1994")
    time = np.arange(len(months))
    values = (
        weather(months=len(months)) + (0.03 * time + 3 * np.sin(time * np.pi / 6))[:, None, None]
    ).astype("f4")
    store = steps.store({"main": values}, months, climatology=base, detrend=True)
    cell = values[:, 5, 7]
    slope = np.linalg.lstsq(np.column_stack([time, np.eye(12)[time % 12]]), cell)[0][0]
    detrended = cell - slope * time
    climatology = detrended[base.within(months)].reshape(3, 12).mean(axis=0)
    expected = detrended - climatology[(time + 3) % 12]
    np.testing.assert_allclose(anomalies(store.train)[:, 5, 7], expected, atol=1e-5)


def test_a_climatology_may_lie_outside_the_months(steps):
    values, months = weather(), Months.parse("1994..1997")
    fit = steps.fit({"main": values}, months, climatology=Months.parse("1990..1991"))
    part = steps.part(fit, {"main": values[48:]}, months)
    expected = np.nan_to_num(values[48] - (values[0] + values[12]) / 2)
    np.testing.assert_allclose(anomalies(part)[0], expected, atol=1e-5)


def test_each_member_is_normalized_alone_and_names_stay_text(steps):
    store = steps.store({"../a/b": weather(1), "<b>": 5 * weather(2)})
    for artifact in (store.train, store.train_wavelets):
        assert {file.split("/")[0] for file in artifact.manifest.files} == {"member0.zarr", "member1.zarr"}
    for member in ("../a/b", "<b>"):
        values = read_array(store.train_wavelets, member, "coefficients")
        channels = [values[:, np.equal(CHANNEL, number)] for number in range(37)]
        moments = [(channel.mean(), channel.std()) for channel in channels]
        np.testing.assert_allclose(moments, [(0, 1)] * 37, atol=1e-5)


def test_a_rebuild_gives_the_same_bytes(steps):
    first, second = (steps.store({"main": weather()}, detrend=True, modes=5) for _ in range(2))
    assert first.fit.manifest.files == second.fit.manifest.files
    assert first.train.manifest.files == second.train.manifest.files
    assert first.train_wavelets.manifest.files == second.train_wavelets.manifest.files


def test_modes_project_later_months_on_the_train_eofs(steps):
    full = steps.store({"main": weather()}, validation=VALIDATION)
    reduced = steps.store({"main": weather()}, validation=VALIDATION, modes=3)
    roots = np.sqrt(np.cos(np.deg2rad(SMALL.latitudes())))[:, None]
    eofs = np.linalg.svd((anomalies(full.train) * roots).reshape(84, -1))[2][:3]
    expected = ((anomalies(full.validation) * roots).reshape(12, -1) @ eofs.T @ eofs).reshape(12, 8, 16)
    np.testing.assert_allclose(anomalies(reduced.validation), expected / roots, atol=1e-5)


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)])
def test_modes_of_several_blocks_are_those_of_their_union(shape):
    random = np.random.default_rng(0)
    blocks = [random.standard_normal(shape) * 0.9 ** np.arange(shape[1]) for _ in range(5)]
    expected = np.linalg.svd(np.concatenate(blocks))[2][:4]
    np.testing.assert_allclose(np.abs(leading_modes(blocks, 4) @ expected.T), np.eye(4), atol=1e-6)


def test_quantiles_are_mapped_onto_the_members_that_train(steps):
    pulses = np.random.default_rng(0).lognormal(0, 1.2, (96, 1, 1))
    heavy = {name: (weather(seed) - 20) * pulses for seed, name in enumerate("ab")}
    match = steps.store(heavy | {"held": weather(7)}).train_wavelets
    plain = steps.store({"main": weather(9)})
    mapped = steps.wavelets(plain.train, match=match, match_holdout=("held",))
    pool = np.concatenate([read_array(match, member, "coefficients") for member in "ab"])
    before, after = (read_array(one, "main", "coefficients") for one in (plain.train_wavelets, mapped))
    for inside in (CHANNEL == 0, CHANNEL == 5, CHANNEL == 20):
        wanted, old, new = (values[:, inside].ravel() for values in (pool, before, after))
        assert ks_2samp(new, wanted).statistic < 0.02 < 0.08 < ks_2samp(old, wanted).statistic
        assert np.diff(new[np.argsort(old)]).min() > -1e-6


def test_a_gap_in_the_ocean_is_located(steps):
    values = weather()
    values[86, 4, 8] = np.nan
    with pytest.raises(InputError, match=r"member main: 1 values .* 1997-03 at latitude 3.75, longitude 205"):
        steps.store({"main": values}, validation=VALIDATION)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"climatology": Months.parse("1990-01..1990-06")}, "at least 12 months"),
        ({"modes": 100}, "only 72 modes"),
        ({"months": Months.parse("1990..1990"), "detrend": True}, "too few to detrend"),
    ],
)
def test_impossible_fits_are_refused(steps, settings, message):
    with pytest.raises(InputError, match=message):
        steps.store({"main": weather()}, **settings)


def test_an_empty_month_is_named(steps):
    values = weather()
    values[13] = np.nan
    with pytest.raises(InputError, match="1991-02 has the fewest"):
        steps.store({"main": values})


@pytest.mark.parametrize("fault", ["is missing", "was altered"])
def test_a_damaged_chunk_is_found_before_use(steps, fault):
    store = steps.store({"main": weather()}, validation=VALIDATION)
    chunk = store.validation.folder / "member0.zarr/anomalies/c/0/0"
    if fault == "is missing":
        chunk.unlink()
    else:
        chunk.write_bytes(chunk.read_bytes()[::-1])
    with pytest.raises(StudyError, match=fault):
        steps.evaluate([store], "persistence")
