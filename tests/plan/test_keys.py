from unittest import mock

import pytest

from studyspec.language.load import load
from studyspec.plan.compile import compile_plan
from studyspec.plan.declaration import declare
from studyspec.plan.keys import Keys
from studyspec.plan.settings import TrainSettings
from support.cli import FROM_FILE, HEADER, ONE_LOOK

SPEC = HEADER + FROM_FILE + ONE_LOOK
WEST = "horizon: 4, indices: {west: {lat: [-9, 9], lon: [130, 160]}}}"


def addresses(folder, text, pins=None):
    """The trained model's key and identity, and the declaration's digest, on fixed data."""
    folder.write(text)
    plan = compile_plan(load(folder.path / "study.yaml"))
    keys = Keys(lambda reading: str(reading.months)).pinned(pins or {})
    (model,) = (step for step in plan.steps() if step.kind == "train")
    (consultation,) = plan.consultations.values()
    return keys.key(model), keys.identity(model), declare(plan, consultation, keys).content


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Is the network better?", "Another title  # and a comment"),
        ("study: tiny", "study: renamed"),
        ("net:", "net_:"),
        ("sst: {path: sst.nc", "ocean: {path: moved/elsewhere.nc"),
        ("first:", "opening:"),
        ("steps: 6, lr: 1e-3", "lr: {fresh: 0.001, reused: 0.001}, steps: 6"),
        ("validate_every: 3", "validate_every: 3, batch: 1, clip: 1, select: {metric: nino34_corr}"),
        ("final_test:", "case_studies: {event: 2008..2008}\nfinal_test:"),
    ],
)
def test_a_cosmetic_edit_changes_no_address(folder, old, new):
    edited = SPEC.replace(old, new)
    if new == "net_:":
        edited = edited.replace("[net]", "[net_]").replace("model: net,", "model: net_,")
    assert addresses(folder, edited) == addresses(folder, SPEC)


@pytest.mark.parametrize(
    ("old", "new", "retrains"),
    [
        ("steps: 6", "steps: 7", True),
        ("head: zero_output", "head: zero_output, seed: 1", True),
        ("dropout: 0.1", "dropout: 0.2", True),
        ("allowed_use:", "detrend: true, allowed_use:", True),
        ("1991..2005", "1992..2005", True),
        ("2006..2009", "2007..2009", False),
        ("min_effect: 0.001", "min_effect: 0.002", False),
        ("resamples: 200", "resamples: 200, interval: percentile", False),
        ("reference: persistence", "reference: zero", False),
    ],
)
def test_a_real_edit_changes_the_declaration_and_retrains_only_if_it_must(folder, old, new, retrains):
    before, after = addresses(folder, SPEC), addresses(folder, SPEC.replace(old, new))
    assert before[2] != after[2]
    assert (before[0] != after[0]) == retrains


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("horizon: 4}", WEST),
        ("thresholds: adoption}", "thresholds: adoption, diagnostics: [mae]}"),
        ("[persistence, zero, lim]", "[persistence]"),
    ],
    ids=["index", "metric", "baselines"],
)
def test_what_only_describes_changes_no_address(folder, old, new):
    assert old in SPEC
    assert addresses(folder, SPEC.replace(old, new)) == addresses(folder, SPEC)


def test_an_index_that_a_rule_uses_is_part_of_the_declaration(folder):
    ruled = SPEC.replace("horizon: 4}", WEST).replace("metric: window_acc", "metric: west_rmse")
    before, after = addresses(folder, ruled), addresses(folder, ruled.replace("[130, 160]", "[130, 190]"))
    assert before[:2] == after[:2] and before[2] != after[2]


def test_an_upgrade_changes_keys_unless_they_are_pinned(folder):
    key, identity, declared = addresses(folder, SPEC)
    with mock.patch.object(TrainSettings, "version", 99):
        upgraded = addresses(folder, SPEC)
        assert upgraded[0] != key and upgraded[1:] == (identity, declared)
        assert addresses(folder, SPEC, {identity: key})[0] == key


def test_addresses_stay_the_same_from_release_to_release(folder):
    """Stored ledgers hold these. A change to them would make every finished consultation look edited."""
    assert [address[:16] for address in addresses(folder, SPEC)[1:]] == [
        "5b6275ff83b537e4",
        "53fb54f56595abaf",
    ]
