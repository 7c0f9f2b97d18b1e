import pytest

from studyspec.audit.reports.render import html_text
from support.cli import HEADER
from support.reports import evidence_of, visible

HINDCAST = """\
stores:
  sst: {path: sst.nc, allowed_use: observed, detrend: true, climatology: {years: 5}, credit: An agency}
  coarse: {like: sst, domain: {grid: [8, 8]}, credit: Another}
target: sst
candidates:
  mine: {model: linear, inputs: [coarse]}
consultations:
  first: {reference: persistence, candidates: [mine], thresholds: index}
"""


def test_each_model_is_described_with_its_inputs_and_its_pretraining(rich_report):
    (models,) = (block.items for block in rich_report.parts[0].sections[0].blocks if block.kind == "bullets")
    found = dict(item.split(": ", 1) for item in models)
    assert "pretraining stage" in found["`hidden`"] and "reconstructs masked parts" in found["`hidden`"]
    assert "of `sst` and `heat`; trained from the weights of `simulated`" in found["`net`"]
    assert "2 seeds" in found["`net`"] and "chosen on held-out members" in found["`simulated`"]
    assert found["`net_blind`"] == "the twin of `net`, fitted alike but with `heat` set to zero."


@pytest.mark.usefixtures("no_reports")
def test_a_hindcast_of_a_centred_mean_states_its_trend_folds_and_leads(plain):
    header = (
        HEADER.replace("horizon: 4", "horizon: 4, indices: {nino34: {mean: 3, centred: true}}")
        .replace("test: 2010..2013", "folds: {scheme: rolling, months: 24}")
        .replace("models:\n", "models:\n  linear: {type: seasonal_lim, predicts: [nino34]}\n")
        .replace("thresholds:\n", "thresholds:\n  index: {primary: {metric: nino34_rmse}}\n")
    )
    plain.write(header, HINDCAST)
    printed = plain.run("execute").out
    text = visible(html_text(evidence_of(plain)))
    for expected in [
        "sst holds monthly sea surface temperature from an observational record",
        "(sst.nc, bilinear regridding). Credit: An agency.",
        "8 × 16 cells of 5° × 10° over 20°S–20°N, 120°E–80°W.",
        "For coarse, fields are on a grid of 8 × 8 cells",
        "the latest 5 years on which each fold is fitted; a linear least-squares trend is removed too.",
        "Niño-3.4 is the mean anomaly over 5°S–5°N, 170°W–120°W, scored as a centred three-month mean.",
        "rolling folds of 24 consecutive starts",
        "Niño-3.4 RMSE is the root of the mean squared error",
        "of centred three-month means, over leads of 1–3 months",
        "Validation, 2006-01 to 2009-12: 45 monthly starts.",
    ]:
        assert expected in text
    # That the last lead has no centred mean is no gap.
    assert "starts in" not in text + printed
    assert "`" not in text and "Error by place" not in text


@pytest.mark.usefixtures("no_reports")
def test_a_hindcast_of_the_simulator_has_each_folds_own_climatology(plain):
    header = HEADER.replace("test: 2010..2013", "folds: {scheme: rolling, months: 24}")
    look = "consultations: {first: {reference: persistence, candidates: [zero], thresholds: adoption}}\n"
    plain.write(header, "stores: {sst: {simulator: {}, allowed_use: observed}}\n", look)
    plain.run("execute")
    assert "climatology of the months on which each fold is fitted" in visible(html_text(evidence_of(plain)))
