from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from pytest import approx
from scipy.fft import dct
from scipy.special import stdtrit

from studyspec.audit.statistics.intervals import differences, resample_weights
from studyspec.audit.statistics.methods import METHODS
from studyspec.audit.statistics.scores import scores
from studyspec.errors import InputError
from studyspec.language.metrics import metrics_of
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap
from studyspec.months import month_name

DOMAIN, QUICK = Domain(), Bootstrap(resamples=100)
METRICS = [name for name, metric in metrics_of(DOMAIN).items() if not metric.probabilistic]

# Each window's mean squared error on ERSSTv5, issued 2011-12 to 2014-10, against a 1981-2010 climatology.
PERSISTENCE = """.48494 .34866 .31419 .31003 .28989 .27827 .35462 .36009 .34659 .30307 .24238 .20314 .15283
.16237 .28628 .29200 .21357 .22822 .29724 .25858 .30057 .25616 .25432 .23827 .28988 .28847 .35823 .24794
.24494 .28576 .32648 .32442 .40828 .48222 .48547"""
ZERO = """.20384 .19196 .18209 .17792 .18082 .17991 .18044 .17689 .17130 .16509 .16393 .16517 .17129 .17549
.17370 .18375 .19866 .20190 .20744 .21743 .22559 .23985 .25642 .27183 .29036 .30673 .32699 .34561 .38421
.42887 .48165 .55314 .62791 .70300 .77521"""
ERSST = np.array([ZERO.split(), PERSISTENCE.split()], float)


def rmse(candidate, reference, bootstrap=QUICK, **options):
    return differences(candidate, reference, ["rmse"], DOMAIN, bootstrap, **options)["rmse"]


def test_zero_against_persistence_on_ersst(from_mse):
    found = rmse([from_mse(ERSST[0])], [from_mse(ERSST[1])], Bootstrap(), method=METHODS[1])
    assert (found.candidate_value, found.reference_value) == approx((0.5315, 0.5482), abs=1e-4)
    assert (found.delta, found.low, found.high) == approx((-0.0167, -0.2502, 0.2167), abs=1e-4)
    assert (found.percentile_low, found.percentile_high) == approx((-0.091, 0.038), abs=0.002)
    assert found.verdict == "unresolved"


def test_plain_sql_reproduces_the_percentile_interval(from_mse):
    bootstrap = Bootstrap(resamples=3000, interval="percentile")
    weights = resample_weights(35, bootstrap)
    resample, window = np.indices(weights.shape).reshape(2, -1)
    zero, persistence = ERSST[:, window]
    table = pa.table({"resample": resample, "weight": weights.ravel(), "a": zero, "b": persistence})
    deltas = duckdb.from_arrow(table).aggregate("sqrt(avg(weight * a)) - sqrt(avg(weight * b)) d", "resample")
    ((ends,),) = deltas.aggregate("quantile_cont(d, [0.05, 0.95])").fetchall()
    found = rmse([from_mse(ERSST[0])], [from_mse(ERSST[1])], bootstrap)
    assert [found.low, found.high] == approx(ends, abs=1e-12)


def test_version_1_and_the_percentile_interval_equal_rescoring_the_chosen_windows(world):
    f, g, every = world.forecast(0.8), world.forecast(), np.arange(20)

    def delta(windows):
        ours, theirs = (scores(world.stats(run, windows), DOMAIN) for run in (f, g))
        return np.array([ours[name] - theirs[name] for name in METRICS])

    draws = [delta(np.repeat(every, row)) for row in resample_weights(20, QUICK)]
    pseudo = 20 * delta(every) - 19 * np.array([delta(np.delete(every, i)) for i in every])
    reach = 2.919986 * np.sqrt(np.mean(dct(pseudo, norm="ortho", axis=0)[1:3] ** 2, axis=0) / 20)
    found = differences([world.stats(f)], [world.stats(g)], METRICS, DOMAIN, QUICK, method=METHODS[1])
    for name, ends, centre, arm in zip(
        METRICS, np.quantile(draws, [0.05, 0.95], axis=0).T, delta(every), reach, strict=True
    ):
        assert (found[name].percentile_low, found[name].percentile_high) == approx(ends)
        expected = (None, None) if name == "leads_beating_zero" else (centre - arm, centre + arm)
        assert (found[name].low, found[name].high) == approx(expected, abs=1e-7)


@pytest.mark.parametrize("persistent", [False, True])
def test_version_2_follows_its_formula(from_mse, persistent):
    mse = ERSST if persistent else 0.3 + np.outer([0.1, 0], np.cos(np.arange(35) / 3))
    influence = (mse / (2 * np.sqrt(mse.mean(axis=1, keepdims=True)))).T @ [1, -1]
    squares = dct(influence, norm="ortho")[1:5] ** 2 / 35
    assert (squares[:2].mean() > squares.mean()) == persistent
    reach = stdtrit(4, 0.95) * (1 + 5 / 35 ** (2 / 3)) * np.sqrt(max(squares[:2].mean(), squares.mean()))
    found = rmse([from_mse(mse[0])], [from_mse(mse[1])])
    assert (found.low, found.high) == approx((found.delta - reach, found.delta + reach), rel=1e-5)


def test_the_interval_follows_time(from_mse):
    def reach(months):
        runs = ([replace(from_mse(mse), issued=tuple(map(month_name, months)))] for mse in ERSST)
        found = rmse(*runs)
        return found.high - found.delta

    rows = np.arange(35)
    assert reach(rows) == reach(rows + 100) > reach(12 * rows)
    assert reach(12 * rows) == reach(60 * rows)
    assert reach(rows + 20 * (rows > 17)) == reach(rows + 500 * (rows > 17)) != reach(rows)


def test_verdicts_follow_each_metrics_direction(world):
    good, bad = [world.stats(world.forecast(0.2))], [world.stats(world.forecast(2))]
    names = ["rmse", "acc", "amplitude"]
    for runs, expected in ((good, bad), "better better lower"), ((bad, good), "worse worse higher"):
        found = differences(*runs, names, DOMAIN, QUICK)
        assert [found[name].verdict for name in names] == expected.split()


@pytest.mark.parametrize("factor", [1, 1 - 1e-7])
def test_a_run_is_no_better_than_itself_up_to_round_off(from_mse, factor):
    found = rmse([from_mse(ERSST[1] * factor)], [from_mse(ERSST[1])])
    assert found.calibrated_verdict == found.percentile_verdict == "unresolved"


def test_rivals_widen_only_the_calibrated_interval(from_mse):
    runs = [from_mse(ERSST[0])], [from_mse(ERSST[1])]
    alone, among = rmse(*runs), rmse(*runs, rivals={"rmse": 4})
    assert (among.high - among.delta) / (alone.high - alone.delta) == approx(3.4954 / 2.1318, abs=1e-4)
    assert among.percentile_high == alone.percentile_high
    assert rmse(*runs, rivals={"acc": 4}) == alone


@pytest.mark.parametrize("interval", ["calibrated", "percentile"])
def test_where_only_seeds_vary_the_interval_is_welchs(from_mse, interval):
    ours, theirs = np.array([0.40, 0.52, 0.46]), np.array([0.50, 0.54])
    runs = ([from_mse(np.full(35, value**2)) for value in run] for run in (ours, theirs))
    found = rmse(*runs, Bootstrap(resamples=100, interval=interval))
    a, b = 0.06**2 / 3, 0.0008 / 2
    reach = stdtrit((a + b) ** 2 / (a**2 / 2 + b**2), 0.95) * np.sqrt(a + b)
    assert (found.low, found.delta, found.high) == approx((-0.06 - reach, -0.06, -0.06 + reach))
    assert found.verdict == "unresolved"


def test_identical_seeds_add_nothing(from_mse):
    zero, persistence = map(from_mse, ERSST)
    assert vars(rmse([zero] * 3, [persistence] * 2)) == approx(vars(rmse([zero], [persistence])))


def test_an_undefined_score_gives_no_numbers_and_no_verdict(world):
    found = differences([world.stats(0 * world.p)], [world.stats(world.p)], ["acc"], DOMAIN, QUICK)["acc"]
    assert {name for name, value in vars(found).items() if value is not None} == {"metric", "reference_value"}


@pytest.mark.parametrize(("windows", "calibrated"), [(1, None), (2, None), (6, "better")])
def test_too_few_windows_give_no_interval(from_mse, windows, calibrated):
    found = rmse([from_mse(ERSST[0, :windows] / 9)], [from_mse(ERSST[1, :windows])])
    assert found.delta < 0
    assert (found.percentile_verdict, found.calibrated_verdict) == (None, calibrated)


def test_runs_must_share_windows_members_and_truth(world):
    stats, shifted = world.stats(world.p), world.stats(world.p)
    shifted.columns["nino34_observed"][0, 0, 0] += 0.01
    for candidate, cause in [
        ([world.stats(world.p, slice(19))], "windows"),
        ([stats.member("a")], "windows"),
        ([stats, shifted], "truth"),
        ([], "without per-window results"),
    ]:
        with pytest.raises(InputError, match=cause):
            rmse(candidate, [stats])
