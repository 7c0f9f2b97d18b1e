"""Models, sweeps and files of forecasts that cannot work are refused, and weak references are findings."""

import re

import pytest

from studyspec import validate
from studyspec.language.problems import SpecError

SPEC = """\
studyspec: 1
study: s
domain: {grid: [12, 20], indices: {nino34: {mean: 3, centred: true, leads: [3, 12]}}}
splits: {train: 1981..2005, validation: 2006..2015}
stores:
  sst: {path: sst.nc, allowed_use: observed}
  series: {path: series.csv, series: [heat], allowed_use: observed}
  sim: {members: sim/*.nc, months: 1850..2000, allowed_use: pretrain_forecast, simulation_calendar: true}
target: sst
models:
  mlp: {type: mlp, representation: {modes: 5, of: sim}, months: 3, predicts: [nino34]}
  analogs: {type: analog, library: sim}
candidates:
  net: {model: mlp, inputs: [sst], vary: {width: [8, 16]}}
  similar: {model: analogs}
forecasts:
  theirs: {path: theirs.csv, init: last_observed, first_lead: 1, base: 1981..2010, mean: 3, centred: true}
ensembles:
  blend: {of: [net, theirs]}
thresholds:
  rule: {primary: {metric: nino34_corr}}
consultations:
  first: {references: [seasonal_lim], candidates: [blend, similar]}
"""
MISTAKES = [
    ("type: mlp", "type: mpl", "unknown model type `mpl`.*mlp"),
    ("months: 3", "months: 13", "context has only 12 months"),
    ("predicts: [nino34]", "predicts: [nino3]", "no index `nino3` to predict"),
    ("modes: 5,", "modes: [5, 5],", "EOFs differ in number"),
    ("of: sim}", "of: series}", "cannot be seen in the EOFs"),
    ("library: sim", "library: sst", "lacks `allowed_use: pretrain_forecast`"),
    ("library: sim", "library: sim, representation: grid", "cannot take `representation: grid`"),
    ("type: analog, library: sim", "type: earthformer", "Earthformer halves the grid"),
    ("width: [8, 16]", "widht: [8, 16]", "`widht` is not a setting.*width"),
    ("width: [8, 16]", "width: [8, -1]", "`width` cannot be `-1`"),
    ("width: [8, 16]", "steps: [0, 16]", "starts from none"),
    ("width: [8, 16]", "predicts: [field, [nino34]]", "cannot vary within one run"),
    ("{model: analogs}", "{model: analogs, vary: {lr: [1, 2]}}", "fitted in one go"),
    ("2010, mean: 3, centred: true", "2010, mean: 3", "trailing three-month means"),
    ("2010, mean: 3, centred: true", "2010", "does not say if the file's values are"),
    ("base: 1981..2010", "base: 1991..2020", "past the validation months"),
    ("base: 1981..2010", "base: 1981..2010, debias: true", "`base` would have no effect"),
    ("first_lead: 1", "first_lead: 1, optional: true", "cannot do without it"),
    ("metric: nino34_corr", "metric: rmse", "rmse"),
]


def rules(tmp_path, text):
    (tmp_path / "s.yaml").write_text(text)
    return {finding.rule for finding in validate(tmp_path / "s.yaml")}


@pytest.mark.parametrize(("old", "new", "expected"), MISTAKES)
def test_a_mistake_is_explained(tmp_path, old, new, expected):
    assert old in SPEC
    with pytest.raises(SpecError) as raised:
        rules(tmp_path, SPEC.replace(old, new, 1))
    assert re.search(expected, " ".join(f"{p.cause} {p.fix}" for p in raised.value.problems))


@pytest.mark.parametrize(
    ("references", "weak"),
    [("seasonal_lim", False), ("persistence", True), ("persistence, damped_persistence", False)],
)
def test_persistence_alone_is_a_weak_reference(tmp_path, references, weak):
    found = rules(tmp_path, SPEC.replace("[seasonal_lim]", f"[{references}]"))
    assert found == {"unknown_lineage", *["weak_reference"] * weak}
