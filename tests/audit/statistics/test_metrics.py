import numpy as np
import pytest
from pytest import approx

from studyspec.audit.statistics.scores import Scorer, case_scores, lead_scores, scores
from studyspec.errors import InputError
from studyspec.language.schema.domain import Domain, Index
from studyspec.months import Months

DOMAIN = Domain()
CORRELATIONS = ("acc", "window_acc", "nino34_corr", "nino34_corr_flat")


def score(stats, name, domain):
    return Scorer.of(name, domain).value(stats)


def corr(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def rms(a):
    return np.sqrt(np.mean(a**2))


def index(field):
    return field[..., :2].mean(axis=-1)


def test_every_metric_equals_its_definition_on_whole_fields(world):
    f, o, p = world.forecast(), world.o, world.p
    c, fi, oi = f - p, index(f), index(o)
    assert scores(world.stats(f), DOMAIN) == approx(
        {
            "rmse": rms(f - o),
            "mae": np.mean(abs(f - o)),
            "acc": np.mean([corr(f[:, :, k], o[:, :, k]) for k in range(14)]),
            "window_acc": np.mean([corr(f[at], o[at]) for at in np.ndindex(2, 20)]),
            "coefficient_rmse": 2 * rms(f - o),
            "amplitude": f.std() / o.std(),
            "equator_amplitude": f[..., :4].std() / o[..., :4].std(),
            "cancellation_cosine": np.vdot(c, p) / np.linalg.norm(c) / np.linalg.norm(p),
            "opposing_energy": np.sum(c[c * p < 0] ** 2) / np.sum(c**2),
            "windows_beating_persistence": np.mean(
                [rms((f - o)[at]) < rms((p - o)[at]) for at in np.ndindex(2, 20)]
            ),
            "leads_beating_zero": np.mean([rms((f - o)[:, :, k]) < rms(o[:, :, k]) for k in range(14)]),
            "nino34_corr": np.mean([corr(fi[..., k], oi[..., k]) for k in range(2, 14)]),
            "nino34_corr_flat": corr(fi[..., 2:], oi[..., 2:]),
            "nino34_rmse": rms(fi - oi),
            "nino34_mae": np.mean(abs(fi - oi)),
            "nino34_amplitude": fi.std() / oi.std(),
        }
    )


def test_an_index_correlates_over_its_own_leads(world):
    f, domain = world.forecast(), Domain(indices={"nino34": Index(lat=(-5, 5), lon=(190, 240), leads=(6, 6))})
    assert score(world.stats(f), "nino34_corr", domain) == approx(
        corr(index(f)[..., 5], index(world.o)[..., 5])
    )


@pytest.mark.parametrize(("constant", "noise"), [(0, 0), (0, 1e-7), (0.1, 0), (27.3, 0)])
def test_a_constant_forecast_has_no_correlation_whatever_the_round_off(world, constant, noise):
    found = scores(world.stats((constant + noise * world.forecast()).astype(np.float32)), DOMAIN)
    assert [found[name] for name in CORRELATIONS] == [None] * 4
    assert found["amplitude"] == 0


def test_zero_up_to_round_off_does_not_beat_zero(world):
    assert score(world.stats(1e-7 * world.o), "leads_beating_zero", DOMAIN) == 0


def test_a_faint_forecast_still_correlates(world):
    f = world.forecast()
    assert score(world.stats(1e-3 * f), "acc", DOMAIN) == approx(score(world.stats(f), "acc", DOMAIN))


def test_persistence_up_to_round_off_has_no_correction_and_no_wins(world):
    found = scores(world.stats(world.p.astype(np.float32)), DOMAIN)
    assert found["cancellation_cosine"] is found["opposing_energy"] is None
    assert found["windows_beating_persistence"] == 0


def test_absent_and_nan_statistics_leave_only_their_metrics_undefined(world):
    stats = world.stats(world.forecast())
    del stats.columns["equator_forecast_mean"]
    stats.columns["persistence_mse"][:] = np.nan
    undefined = {name for name, value in scores(stats, DOMAIN).items() if value is None}
    assert undefined == {"equator_amplitude", "windows_beating_persistence"}


def test_scores_by_lead(world):
    f, o = world.forecast(), world.o
    found = lead_scores(world.stats(f), DOMAIN)
    formulas = {
        "rmse": lambda f, o: rms(f - o),
        "acc": corr,
        "amplitude": lambda f, o: f.std() / o.std(),
        "nino34_corr": lambda f, o: corr(index(f), index(o)),
        "nino34_rmse": lambda f, o: rms(index(f - o)),
    }
    assert found == {
        name: approx([formula(f[:, :, k], o[:, :, k]) for k in range(14)])
        for name, formula in formulas.items()
    }


def test_a_case_takes_the_forecasts_that_target_its_months(world):
    stats = world.stats(f := world.forecast())
    errors = (f - world.o)[:, [0, 0, 1], [0, 1, 0]]  # issued 2011-12 at leads 1 and 2, and 2012-01 at lead 1
    assert case_scores(stats, Months.parse("2011-06..2012-02"), DOMAIN) == approx(
        {"rmse": rms(errors), "nino34_rmse": rms(index(errors))}
    )
    assert case_scores(stats, Months.parse("1997..1998"), DOMAIN) == {"rmse": None, "nino34_rmse": None}


def test_an_unknown_metric_is_refused(world):
    with pytest.raises(InputError, match="choose from rmse"):
        score(world.stats(world.p), "skill", DOMAIN)
