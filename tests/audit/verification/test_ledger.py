import copy
import random

import pytest

from studyspec.audit.verification.chain import read_chain
from studyspec.audit.verification.report import VerificationReport
from studyspec.audit.verification.rules import check_rules
from studyspec.plan.declaration import Declaration
from support.tampering import entry_of, faults, flip, names, read_entries, rechain


def ledger_faults(workspace):
    tally = VerificationReport(workspace)
    check_rules(read_chain(workspace / "ledger.jsonl", tally), tally)
    return tally.faults


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (
            lambda lines: [*lines[:2], lines[2].replace("1991", "1992"), *lines[3:]],
            "jsonl:3: this ledger line was edited",
        ),
        (lambda lines: lines[:2] + lines[3:], "jsonl:3: this ledger line is entry 4"),
        (lambda lines: [lines[1], lines[0], *lines[2:]], "jsonl:1: this ledger line is entry 2"),
        (lambda lines: lines[:-2], "ledger.jsonl was truncated"),
    ],
    ids=["edited", "removed", "reordered", "truncated"],
)
def test_a_damaged_ledger_is_named_and_stops_execute(folder, workspace, damage, named):
    path = workspace / "ledger.jsonl"
    path.write_text("".join(damage(path.read_text().splitlines(keepends=True))))
    assert names(faults(folder), named)
    assert "Restore the ledger" in folder.run("execute", code=1).err


def test_any_flipped_byte_breaks_the_chain(workspace):
    path = workspace / "ledger.jsonl"
    original, draw = path.read_bytes(), random.Random(0)
    assert not ledger_faults(workspace)
    for position in [0, len(original) - 1, *draw.sample(range(len(original)), 40)]:
        flip(path, position)
        assert ledger_faults(workspace), position
        path.write_bytes(original)


def test_only_an_outside_head_shows_a_ledger_cut_with_all_that_followed(folder, workspace):
    entries = read_entries(workspace)
    assert "No fault" in folder.run("verify", "--ledger-head", entries[3]["hash"][:12]).out
    for derived in ("artifacts", "studies", "reports", "results.duckdb"):
        (workspace / derived).rename(folder.path / derived)
    rechain(workspace, entries[:2])
    folder.run("verify")
    assert names(faults(folder, "--ledger-head", entries[-1]["hash"]), "does not hold the head")
    assert "12 digits" in folder.run("verify", "--ledger-head", "", code=2).err


def test_a_wishful_outcome_in_a_valid_chain_is_recomputed(folder, workspace):
    entries = read_entries(workspace)
    concluded, tested = entry_of(entries, "concluded"), entry_of(entries, "tested")
    honest = concluded["outcome"]
    concluded["outcome"] = concluded["judgement"]["rulings"][0]["outcome"] = "adopted"
    concluded["judgement"]["rows"][0]["high"] = -0.5
    concluded["checkpoints"]["net"] = ["0" * 64]
    del tested["judgement"]["rows"][1]
    rechain(workspace, entries)
    found = faults(folder)
    assert names(found, "(concluded)", f"its outcome is adopted, but the evidence gives {honest}")
    assert names(found, "(concluded)", "rmse", "net against persistence", "high is -0.5")
    assert names(found, "(concluded)", "`net`", "another checkpoint")
    assert names(found, "(tested)", "net against zero", "stated 0 times")


def test_a_ledger_that_hides_its_reads_leaves_artifacts_unaccounted_for(folder, workspace):
    rechain(
        workspace, [entry for entry in read_entries(workspace) if entry["kind"] in ("sealed", "declared")]
    )
    found = faults(folder)
    assert names(found, "score net on sst validation", "unknown to the ledger")
    assert names(found, "score net on sst test", "unknown to the ledger")
    assert names(found, "store sst test", "unknown to the ledger")
    assert names(found, "fit sst", "1991-01..2005-12", "does not record")


def relaxed(entries):
    """The consultation's entries again, under a lower threshold."""
    again = copy.deepcopy([entry for entry in entries if entry["kind"] in ("declared", "look")])
    again[0]["declaration"]["comparisons"][0]["thresholds"]["primary"]["min_effect"] = 1e-9
    digest = Declaration.model_validate(again[0]["declaration"]).digest()
    return [entry | {"digest": digest} for entry in again]


def without(kind):
    return lambda entries: [entry for entry in entries if entry["kind"] != kind]


def changed(kind, /, **fields):
    return lambda entries: [entry | fields if entry["kind"] == kind else entry for entry in entries]


def second_protocol(entries):
    frozen, read = copy.deepcopy([entry_of(entries, "frozen"), entry_of(entries, "test_read")])
    frozen["declaration"]["expectation"] = "Just what it showed."
    digest = Declaration.model_validate(frozen["declaration"]).digest()
    return [*entries, frozen | {"digest": digest}, read | {"digest": digest}]


@pytest.mark.parametrize(
    ("forge", "named"),
    [
        (without("declared"), "(look): no `declared` entry"),
        (without("look"), "without a look"),
        (without("scoring"), "no earlier entry opened the validation months to `net`"),
        (without("sealed"), "had not been sealed"),
        (without("frozen"), "(test_read): no `frozen` entry"),
        (without("test_read"), "no `test_read` entry"),
        (changed("look", counted=False), "counts against the budget"),
        (changed("look", simulated=True), "`simulated` differs"),
        (changed("scoring", models=[]), "without listing its model"),
        (changed("read", months="1991..2011"), "which the study `tiny` sealed"),
        (changed("read", kind="forgiven"), "cannot be read"),
        (lambda e: [*e[1:], e[0] | {"months": "2009..2013"}], "has already read 2009"),
        (
            lambda e: changed("declared", declaration=relaxed(e)[0]["declaration"])(e),
            "does not match its digest",
        ),
        (lambda e: e + relaxed(e), "without an amendment"),
        (lambda e: changed("declared", budget=1)(e + relaxed(e)), "the budget was already spent"),
        (lambda e: [*e, relaxed(e)[0] | {"consultation": "other", "budget": 9}], "raises the budget"),
        (lambda e: [*e, entry_of(e, "test_read")], "it repeats entry"),
        (second_protocol, "the test months are spent, and no amendment"),
        (second_protocol, "misstates whether these months had been read"),
    ],
)
def test_a_valid_chain_must_still_keep_the_rules(workspace, forge, named):
    rechain(workspace, forge(read_entries(workspace)))
    assert names(ledger_faults(workspace), named)
