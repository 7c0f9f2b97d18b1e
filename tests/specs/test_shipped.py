import re

import pytest

from studyspec import validate
from studyspec.language.scope import shipped_specs
from support.cli import HEADER
from support.ocean import write_ocean

SPECS = shipped_specs()


@pytest.mark.parametrize("name", [spec.stem for spec in sorted(SPECS.glob("*.yaml"))])
def test_each_example_can_be_copied_and_planned_without_data(folder, name):
    folder.run("init", "--example", name)
    assert "Estimated time" in folder.run("plan", f"{name}.yaml").out


def test_general_rules_raise_the_weak_points_of_the_three_studies():
    found = {finding.rule: finding.message for finding in validate(SPECS / "phase_c.yaml")}
    assert "10,000 pretraining steps and its reference `pb1` has 30,000" in found["unequal_pretraining"]
    assert "`pb1`" in found["selection_on_consulted_split"]
    assert re.search("GFDL-ESM4.*GFDL-CM4", found["related_holdout"])
    assert "ends `worse`" in found["branch_amended"]


def test_phase_b_has_its_published_window_counts(folder):
    shown = folder.run("plan", SPECS / "phase_b.yaml").out
    assert re.search(r"train sst_v1 .* 21,505 training, 5,865 held-out", shown)
    assert re.search(r"era5 .* 335 / 35 / 35", shown)
    assert re.search(r"train pb1 .* 335 training, 35 validation", shown)
    assert not (folder.path / "workspace").exists()


@pytest.mark.parametrize(
    ("name", "comparisons"),
    [
        ("phase_a", ["a1", "a1_replication", "a2", "a3"]),
        ("final_test", ["backbones", "first", "second"]),
    ],
)
@pytest.mark.slow
def test_the_three_studies_rehearse_to_a_verified_pdf(folder, name, comparisons):
    """On a coarser grid and shorter windows, which change no path through the code."""
    folder.run("init", "--example", name)
    folder.edit("splits:", "domain: {grid: [8, 8], context: 6, horizon: 4}\nsplits:", name="ladder.yaml")
    folder.run("execute", f"{name}.yaml", "--rehearse")
    assert (folder.path / "workspace/rehearsal/reports" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    taken = "SELECT DISTINCT comparison FROM decisions WHERE study IN ('phase_a', 'phase_c') ORDER BY 1"
    assert folder.column(taken, "--rehearse") == comparisons
    surgery = "SELECT summary -> 'tensors' ->> 'loaded' FROM runs WHERE run = 'v6_transfer' LIMIT 1"
    assert folder.column(surgery, "--rehearse") == ["172"]
    folder.run("verify", "--workspace", "workspace/rehearsal")


@pytest.mark.usefixtures("no_reports")
@pytest.mark.parametrize("source", [[], ["--from", "sst.nc"]])
@pytest.mark.slow
def test_init_writes_a_study_that_runs(folder, source):
    write_ocean(folder.path / "sst.nc")
    folder.run("init", *source)
    folder.run("init", *source, code=2)
    folder.edit("steps: 400", "steps: 2")
    folder.edit("splits:", "domain: {grid: [8, 16]}\nsplits:")
    assert ("E3-VAL" if source else "E2-SIM, synthetic") in folder.run("execute").out


PLANTED = """\
stores:
  sst: {simulator: {members: [world]}, allowed_use: observed}
  heat: {like: sst, quantity: heat}
  late_heat: {like: heat, simulator: {members: [world], shift: 24}}
  sim_sst: {simulator: {members: 4}, allowed_use: pretrain_forecast, months: 1801..2000}
  sim_heat: {like: sim_sst, quantity: heat}
target: sst
rungs:
  paired: {model: small, inputs: [sim_sst, sim_heat], head: zero_output, steps: 500, batch: 32, lr: 3e-3}
candidates:
  true_heat: {from: paired@last, inputs: [sst, heat], steps: 50, batch: 8, lr: 1e-4}
  shifted_heat: {like: true_heat, inputs: [sst, late_heat]}
twins:
  blind: {of: true_heat, zero_inputs: [heat]}
  shifted_blind: {of: shifted_heat, zero_inputs: [late_heat]}
consultations:
  first: {reference: persistence, candidates: [true_heat, shifted_heat]}
"""


@pytest.mark.usefixtures("no_reports")
@pytest.mark.slow
def test_an_input_that_carries_signal_beats_its_twin_and_a_shifted_one_does_not(folder):
    folder.run("init", "--example", "indian_ocean")
    folder.write(HEADER, PLANTED)
    for old, new in {
        "earthformer, width: 16, dropout: 0.1": '"small_conv:SmallConv", representation: grid',
        "horizon: 4": "horizon: 9",
        "1991..2005, validation: 2006..2009, test: 2010..2013": "1901..1930, validation: 1931..2030",
        "metric: rmse, min_effect: 0.001}": "metric: nino34_corr}\n    must_beat_twin: true",
    }.items():
        folder.edit(old, new)
    folder.run("execute", "--allow-code")
    rows = folder.sql(
        "SELECT candidate, verdict FROM comparisons WHERE effect = 'input' AND role = 'primary'"
    )
    verdicts = {row["candidate"]: row["verdict"] for row in rows}
    assert verdicts["true_heat"] == "better" != verdicts["shifted_heat"]
    assert folder.column("SELECT candidate FROM decisions WHERE outcome = 'adopted'") == ["true_heat"]
    twins = "SELECT count(DISTINCT sha256) FROM checkpoints WHERE run LIKE '%blind' AND selector = 'last'"
    assert folder.column(twins) == [1]
