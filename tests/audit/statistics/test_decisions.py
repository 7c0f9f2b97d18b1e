import pytest

from studyspec.audit.statistics.decisions import Decision, decide
from studyspec.audit.statistics.intervals import Difference
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Guard, Primary, Thresholds

RULE = Thresholds(
    primary=Primary(metric="nino34_corr", min_effect=0.02),
    guards=(Guard(metric="rmse", max_regression=0.005), Guard(metric="window_acc", max_regression=0.01)),
)
FLAT, GAIN, UNDEFINED = (0.0, -0.02, 0.02), (0.3, 0.1, 0.5), (None, None, None)


def difference(metric, delta, low, high):
    up, down = ("worse", "better") if metric == "rmse" else ("better", "worse")
    verdict = None if delta is None else up if low > 0 else down if high < 0 else "unresolved"
    return Difference(metric, delta, 0.0, delta, *(low, high) * 3, *[verdict] * 3)


def decision(primary, rmse=FLAT, acc=FLAT, interval="percentile", rule=RULE, twins=()):
    guards = [difference("window_acc", *acc), difference("rmse", *rmse)]
    twins = [difference("nino34_corr", *twin) for twin in twins]
    return decide(difference("nino34_corr", *primary), guards, rule, interval, Domain(), twins)


@pytest.mark.parametrize("interval", ["percentile", "calibrated"])
@pytest.mark.parametrize(
    ("primary", "rmse", "acc", "outcome"),
    [
        pytest.param((0.219, -0.077, 0.797), (0.0306, 0.0174, 0.0430), FLAT, "guard_failed", id="A1"),
        pytest.param((0.106, -0.141, 0.218), FLAT, (-0.0260, -0.0483, -0.0156), "guard_failed", id="A2"),
        pytest.param((0.023, -0.080, 0.127), (-0.0037, -0.0053, -0.0004), FLAT, "unresolved", id="A3"),
        pytest.param((0.489, 0.256, 0.857), (-0.0025, -0.0204, 0.0122), FLAT, "adopted", id="PB-1"),
        pytest.param((-0.217, -0.278, -0.058), FLAT, FLAT, "worse", id="OHC 10k"),
        pytest.param((-0.2, -0.3, -0.1), (0.03, 0.02, 0.04), FLAT, "worse", id="worse comes first"),
        pytest.param((0.019, 0.01, 0.03), FLAT, FLAT, "too_small", id="short of the minimum"),
        pytest.param((0.02, 0.01, 0.03), FLAT, FLAT, "adopted", id="at the minimum"),
        pytest.param(GAIN, (0.004, 0.003, 0.006), FLAT, "adopted", id="tolerated harm"),
        pytest.param(GAIN, (0.005, 0.003, 0.006), FLAT, "guard_failed", id="harm at the limit"),
        pytest.param(GAIN, (-0.1, -0.2, -0.05), (0.1, 0.05, 0.2), "adopted", id="guards improve"),
        pytest.param(GAIN, FLAT, UNDEFINED, "unresolved", id="undefined guard"),
        pytest.param((0.019, 0.01, 0.03), UNDEFINED, FLAT, "unresolved", id="small and unguarded"),
        pytest.param(UNDEFINED, FLAT, FLAT, "unresolved", id="undefined primary"),
        pytest.param(UNDEFINED, (0.03, 0.02, 0.04), FLAT, "guard_failed", id="undefined and harmful"),
    ],
)
def test_outcomes(primary, rmse, acc, outcome, interval):
    assert decision(primary, rmse, acc, interval).outcome == outcome


def test_a_wide_calibrated_interval_does_not_excuse_harm():
    harm = (0.03, -0.2, 0.26)
    assert decision(GAIN, harm, interval="percentile").outcome == "adopted"
    found = decision(GAIN, harm, interval="calibrated")
    assert found.outcome == "unresolved"
    assert (found.reason, found.guard) == ("guard_in_doubt", "rmse")


@pytest.mark.parametrize(
    ("primary", "rmse", "acc", "reason", "guard"),
    [
        ((-0.2, -0.3, -0.1), FLAT, FLAT, "worse", None),
        (GAIN, FLAT, (-0.03, -0.05, -0.02), "guard_failed", "window_acc"),
        (UNDEFINED, FLAT, FLAT, "undefined", None),
        (FLAT, FLAT, FLAT, "includes_zero", None),
        (GAIN, UNDEFINED, FLAT, "guard_undefined", "rmse"),
        ((0.019, 0.01, 0.03), FLAT, FLAT, "too_small", None),
        (GAIN, FLAT, FLAT, "better", None),
    ],
)
def test_a_decision_gives_its_reason_and_the_guard_that_it_is_about(primary, rmse, acc, reason, guard):
    assert decision(primary, rmse, acc) == Decision(reason, guard)


def test_no_change_passes_a_guard_with_no_tolerance():
    rule = Thresholds(primary=RULE.primary, guards=(Guard(metric="rmse"),))
    assert decision(GAIN, interval="calibrated", rule=rule).outcome == "adopted"


def test_a_declared_guard_that_was_not_measured_blocks_adoption():
    assert decide(difference("nino34_corr", *GAIN), [], RULE, "percentile", Domain()).outcome == "unresolved"


@pytest.mark.parametrize(
    ("twins", "outcome"),
    [([GAIN], "adopted"), ([GAIN, FLAT], "unresolved"), ([UNDEFINED], "unresolved"), ([], "unresolved")],
)
def test_must_beat_twin(twins, outcome):
    found = decision(GAIN, rule=RULE.model_copy(update={"must_beat_twin": True}), twins=twins)
    assert (found.outcome, found.reason == "twin_not_beaten") == (outcome, outcome == "unresolved")
    assert decision(GAIN, twins=twins).outcome == "adopted"
