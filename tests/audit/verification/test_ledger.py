import copy
import json
import random

import pytest

from studyspec.audit.verification.replay import replay
from studyspec.audit.verification.report import VerificationReport
from studyspec.plan.declaration import Declaration
from support.tampering import entry_of, faults, flip, names, read_entries, rechain, reseal, write_entries


def ledger_faults(workspace):
    replay(workspace / "ledger.jsonl", report := VerificationReport(workspace))
    return report.faults


def orphaned(line):
    return json.dumps(json.loads(line) | {"parents": []}) + "\n"


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (
            lambda lines: [*lines[:2], lines[2].replace("1991", "1992"), *lines[3:]],
            "jsonl:3: this ledger line was edited",
        ),
        (lambda lines: lines[:2] + lines[3:], "was removed"),
        (lambda lines: [lines[0], orphaned(lines[1]), *lines[2:]], "jsonl:2: this ledger line was edited"),
        (lambda lines: lines[:-2], "ledger.jsonl was truncated"),
    ],
    ids=["edited", "removed", "moved", "truncated"],
)
def test_a_damaged_ledger_is_named_and_stops_execute(folder, workspace, damage, named):
    path = workspace / "ledger.jsonl"
    path.write_text("".join(damage(path.read_text().splitlines(keepends=True))))
    assert names(faults(folder), named)
    assert "from git or a copy" in folder.run("execute", code=1).err


def test_the_order_of_lines_is_free_since_each_entry_names_its_parents(folder, workspace):
    before = folder.run("verify").out
    write_entries(workspace, read_entries(workspace)[::-1])
    assert folder.run("verify").out == before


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
    for derived in ("artifacts", "records", "studies", "reports", "results.duckdb"):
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
        workspace, [entry for entry in read_entries(workspace) if entry["kind"] in ("sealed", "registered")]
    )
    found = faults(folder)
    assert names(found, "score net on sst validation", "unknown to the ledger")
    assert names(found, "score net on sst test", "unknown to the ledger")
    assert names(found, "store sst test", "unknown to the ledger")
    assert names(found, "fit sst", "1991-01..2005-12", "does not record")


def digest_of(declaration):
    return Declaration.model_validate(declaration).content


def relaxed(entries):
    """The consultation as it would be registered under a lower threshold."""
    (node,) = copy.deepcopy(entry_of(entries, "registered")["consultations"])
    node["declaration"]["comparisons"][0]["thresholds"]["primary"]["min_effect"] = 1e-9
    return node | {"digest": digest_of(node["declaration"])}


def registering(entries, *nodes, **fields):
    return entry_of(entries, "registered") | {"consultations": list(nodes)} | fields


def again(entries, kind, node):
    return entry_of(entries, kind) | {"digest": node["digest"]}


def amendment(**fields):
    header = {"kind": "amended", "study": "tiny", "months": None, "time": "2030-01-01T00:00:00+00:00"}
    return header | {"scope": "declaration", "reason": "Why not.", "changes": []} | fields


def without(kind):
    return lambda entries: [entry for entry in entries if entry["kind"] != kind]


def changed(kind, /, **fields):
    return lambda entries: [entry | fields if entry["kind"] == kind else entry for entry in entries]


def repeated(kind):
    return lambda entries: [*entries, entry_of(entries, kind)]


def in_place(entries):
    """The registered rule is loosened under its old digest."""
    node = relaxed(entries) | {"digest": entry_of(entries, "look")["digest"]}
    return changed("registered", consultations=[node])(entries)


def added(entries, **fields):
    """A second consultation is registered and looks."""
    node = relaxed(entries) | {"name": "other"} | fields
    return [*entries, registering(entries, node), again(entries, "look", node)]


def redirected(entries):
    """The outcome that it had now leads to a new consultation."""
    (first,), node = entry_of(entries, "registered")["consultations"], relaxed(entries)
    branches = first["branches"] | {entry_of(entries, "concluded")["outcome"]: node["digest"]}
    second = node | {"name": "other", "root": False}
    return [*entries, registering(entries, first | {"branches": branches}, second)]


def unbound(entries):
    """The consultation is registered again as one that may be edited freely."""
    (first,) = entry_of(entries, "registered")["consultations"]
    return [*entries, registering(entries, first | {"binding": False})]


def second_protocol(entries, *, amended=False):
    frozen, read = copy.deepcopy([entry_of(entries, "frozen"), entry_of(entries, "test_read")])
    frozen["declaration"]["expectation"] = "Just what it showed."
    digest = digest_of(frozen["declaration"])
    permit = [amendment(scope="test", permits=digest)] if amended else []
    return [*entries, *permit, frozen | {"digest": digest}, read | {"digest": digest}]


FORGERIES = {
    "no registration": (without("registered"), "(look): nothing with its digest was registered"),
    "no look": (without("look"), "without a look"),
    "no scoring": (without("scoring"), "no earlier entry opened the validation months to"),
    "no seal": (without("sealed"), "had not been sealed"),
    "no freeze": (without("frozen"), "(test_read): nothing with its digest was registered or frozen"),
    "no test read": (without("test_read"), "no `test_read` entry"),
    "no test values": (without("test_values"), "no `test_values` entry"),
    "a free look": (changed("look", counted=False), "only an exploratory look lies outside the budget"),
    "a look at no observed months": (changed("look", months=None), "its months are not the declared ones"),
    "unlisted models": (
        changed("scoring", models=["persistence", "zero"]),
        "no earlier entry opened the validation months to",
    ),
    "a sealed read": (changed("read", months="1991..2011"), "which the study `tiny` sealed"),
    "an unknown kind": (changed("read", kind="forgiven"), "cannot be read"),
    "other test values": (changed("test_values", parts=["0" * 64]), "it scores other test values"),
    "a late seal": (lambda e: [*e[1:], e[0] | {"months": "2009..2013"}], "has already read 2009"),
    "a moved seal": (
        lambda e: [*e, e[0] | {"months": "2014..2017", "released": ["2010..2013"]}],
        "it moves a seal after a look",
    ),
    "a rule edited in place": (in_place, "does not match its digest"),
    "a conclusion under another rule": (
        lambda e: changed("concluded", declaration=relaxed(e)["declaration"])(e),
        "it judges something else than was declared",
    ),
    "a look under an unregistered rule": (
        lambda e: [*e, again(e, "look", relaxed(e))],
        "nothing with its digest was registered",
    ),
    "a branch redirected": (redirected, "it changes the registered tree without an amendment"),
    "a consultation unbound": (unbound, "so it must be binding"),
    "a look that no branch leads to": (lambda e: added(e, root=False), "no registered branch leads to"),
    "a look too many": (lambda e: changed("registered", budget=1)(added(e)), "has spent 1 of 1"),
    "a raised budget": (lambda e: [*e, registering(e, budget=9)], "raises the budget"),
    "an amendment with no reason": (lambda e: [*e, amendment(reason=" ")], "it gives no reason"),
    "an amendment of nothing": (lambda e: [*e, amendment(removed=["0" * 64])], "that did not stand"),
    "a second look": (repeated("look"), "it repeats entry"),
    "a second conclusion": (repeated("concluded"), "it repeats entry"),
    "a second test read": (repeated("test_read"), "it repeats entry"),
    "a second protocol": (second_protocol, "no amendment allows this protocol (a second read"),
    "a second read called the first": (
        lambda e: second_protocol(e, amended=True),
        "it hides that these months had been read before",
    ),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_valid_chain_must_still_keep_the_rules(workspace, name):
    forge, named = FORGERIES[name]
    rechain(workspace, forge(read_entries(workspace)))
    assert names(found := ledger_faults(workspace), named), found


def test_a_consultation_may_be_added_and_rechaining_alone_is_no_fault(workspace):
    entries = read_entries(workspace)
    assert rechain(workspace, entries) == entries[-1]["hash"]
    rechain(workspace, added(entries))
    assert ledger_faults(workspace) == []


def test_a_rule_cannot_be_replaced_by_registering_another_in_its_name(folder, workspace):
    entries, record = read_entries(workspace), workspace / "studies" / "tiny.jsonl"
    node, tree = relaxed(entries), json.loads(record.read_bytes())["consultations"]
    head = rechain(workspace, [*entries, registering(entries, node)])
    reseal(record, ledger_head=head, consultations={"first": tree["first"] | {"digest": node["digest"]}})
    assert names(faults(folder), "studies/tiny.jsonl", "its tree is not the registered one (first: removed)")


def test_a_look_posing_as_another_clones_is_still_counted(folder, workspace):
    entries = read_entries(workspace)
    look = entry_of(entries, "look")
    sides = []
    for year in (2030, 2031):
        rechain(workspace, [*entries[: entries.index(look)], look | {"time": f"{year}-01-01T00:00:00+00:00"}])
        sides.append(read_entries(workspace)[-1])
    write_entries(workspace, [*entries, *sides])
    assert "overspent the budget: 3 looks, of 2" in folder.run("verify").out
