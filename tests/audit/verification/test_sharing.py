"""Forgeries in what co-authors and reviewers receive: `records/`, `code/` and a bundle's withheld entries."""

import json
import shutil
from importlib import resources

import pytest

from studyspec.audit.reports.outputs import publish
from studyspec.audit.storage.workspace import Workspace
from support.cli import FROM_FILE, HEADER
from support.tampering import (
    artifact,
    as_cloned,
    copy_stage,
    entry_of,
    faults,
    flip,
    names,
    read_entries,
    reseal,
    withheld,
    write_entries,
)

OTHER = "consultations:\n  aside: {reference: persistence, candidates: [lim]}\n"


@pytest.fixture
def clone(workspace):
    as_cloned(workspace)
    return workspace


def test_each_damaged_record_of_a_clone_is_named(folder, clone):
    assert "intervals 5, outcomes 1" in folder.run("verify").out
    scored, tested, trained, fitted = (
        artifact(clone, label, "records")
        for label in ("score net on sst validation", "score net on sst test", "train net", "fit lim")
    )
    flip(scored / "window_stats.parquet")
    (tested / "window_stats.parquet").unlink()
    (trained / "better.parquet").touch()
    reseal(fitted / "manifest.json", label="fit something else")
    found = faults(folder)
    assert names(found, f"records/{scored.name}/window_stats.parquet was altered")
    assert names(found, "(tested)", f"records/{tested.name}/window_stats.parquet is missing")
    assert names(found, f"records/{trained.name}/better.parquet is not in the manifest")
    assert names(found, f"records/{fitted.name}", "its manifest belongs in another folder")


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda record: (record / "manifest.json").unlink()])
def test_a_clone_cannot_lose_a_record_that_a_result_rests_on(folder, clone, lose):
    lose(artifact(clone, "score persistence on sst validation", "records"))
    assert names(faults(folder), "(concluded)", "rests on")


def test_a_damaged_record_is_found_beside_its_sound_artifact(folder, workspace):
    record = artifact(workspace, "score net on sst validation", "records")
    flip(record / "window_stats.parquet")
    assert names(faults(folder), f"records/{record.name}/window_stats.parquet was altered")


def test_plugged_in_source_cannot_be_edited_added_to_or_dropped(folder):
    workspace = copy_stage("trained", folder)
    shutil.copy(str(resources.files("studyspec.specs") / "small_conv.py"), folder.path)
    folder.edit("earthformer, width: 16, dropout: 0.1", '"small_conv:SmallConv"')
    folder.run("execute", "--allow-code")
    assert "plugged-in models 1" in folder.run("verify").out
    (source,) = workspace.glob("code/*/small_conv.py")
    place = f"code/{source.parent.name}"

    (helper := source.with_name("helper.py")).write_text("LAYERS = 9\n")
    assert names(faults(folder), place, "was altered")
    helper.unlink()
    flip(source)
    assert names(faults(folder), place, "was altered")
    shutil.rmtree(source.parent)
    assert names(faults(folder), place, "is missing")


def test_a_workspace_cannot_withhold_an_entry(folder, workspace):
    *entries, last = read_entries(workspace)
    write_entries(workspace, [*entries, withheld(last)])
    assert names(faults(folder), "withholds entries, which only a bundle may do")


@pytest.mark.slow
def test_a_bundle_cannot_drop_or_edit_a_withheld_entry_or_withhold_its_own(folder):
    copy_stage("executed", folder)
    folder.write(HEADER.replace("study: tiny", "study: other"), FROM_FILE, OTHER, name="other.yaml")
    folder.run("execute", "other.yaml")
    folder.run("bundle", "study.yaml")
    shutil.unpack_archive(folder.path / "tiny.bundle.zip", unzipped := folder.path / "unzipped")
    assert "Entries of other studies are withheld" in folder.run("verify", unzipped).out
    entries = read_entries(unzipped)
    look = entry_of([entry for entry in entries if "content" in entry], "look")

    def replacing(old, *new):
        write_entries(unzipped, [one for entry in entries for one in (new if entry == old else [entry])])
        return faults(folder, unzipped)

    assert names(replacing(look), "was removed")
    assert names(replacing(entries[-1]), "does not end at the bundle's head")
    for edit in ({"months": "1950-01..1950-12"}, {"kind": "scoring"}, {"content": "0" * 64}):
        assert names(replacing(look, look | edit), "was edited")
    assert names(replacing(look, look | {"kind": "scoring", "content": None}), "outdated format")
    for kind, named in {
        "registered": "nothing with its digest was registered",
        "look": "without a look",
        "scoring": "unknown to the ledger",
        "concluded": "belongs to a study of this bundle",
    }.items():
        own = entry_of(entries, kind)
        assert names(found := replacing(own, withheld(own)), named), found

    write_entries(unzipped, entries)
    label = json.loads((unzipped / "bundle.json").read_bytes())
    (unzipped / "bundle.json").write_text(json.dumps(label | {"study": "other"}))
    assert names(faults(folder, unzipped), "studies/other.jsonl is missing")


def test_a_bundle_cannot_pass_off_its_final_test_as_another_studys(folder, workspace):
    folder.run("bundle")
    shutil.unpack_archive(folder.path / "tiny.bundle.zip", unzipped := folder.path / "unzipped")
    *entries, tested = read_entries(unzipped)
    write_entries(unzipped, [*entries, withheld(tested)])
    publish(Workspace(unzipped), "tiny", print)
    (found,) = faults(folder, unzipped, "--ledger-head", tested["hash"])
    assert names([found], "(tested)", "belongs to a study of this bundle")
