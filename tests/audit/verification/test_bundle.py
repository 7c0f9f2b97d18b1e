import json
import shutil
import subprocess
import sys
from unittest import mock
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from studyspec.audit.reports import render
from studyspec.audit.reports.render import html_text
from support.cli import Folder
from support.tampering import artifact, edit_database, faults, flip, names, reissue

BUNDLE = "tiny.bundle.zip"


@pytest.fixture
def reviewer(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("reviewer"))


def write_page(evidence, html, pdf, note):
    html.write_text(html_text(evidence), encoding="utf-8")


def send(folder, reviewer, *options):
    folder.run("bundle", *options)
    shutil.copy(folder.path / BUNDLE, reviewer.path)
    shutil.unpack_archive(reviewer.path / BUNDLE, reviewer.path / "unzipped")
    return reviewer.path / "unzipped"


def test_a_bundle_verifies_elsewhere_without_workspace_data_or_torch(folder, workspace, reviewer):
    unzipped, head = send(folder, reviewer), folder.ledger()[-1]["hash"]
    held = {path.name for path in unzipped.glob("artifacts/*/*") if not path.name.startswith("step")}
    assert held == {"manifest.json", "window_stats.parquet", "curve.parquet"}
    assert any(unzipped.glob("artifacts/*/step*.safetensors"))
    absent = {path.relative_to(workspace) for path in workspace.glob("artifacts/**/*") if path.is_file()}
    absent = {path.as_posix() for path in absent if not (unzipped / path).exists()}
    assert set(json.loads((unzipped / "bundle.json").read_bytes())["withheld"]) == absent
    assert "reports 1" in reviewer.run("verify", "unzipped", "--ledger-head", head).out

    blocked = "import sys; sys.modules.update(torch=None, xarray=None, zarr=None)"
    plain = "import studyspec.audit.reports.render as r, pathlib as p"
    page = "r.html_text = lambda evidence: p.Path('unzipped/reports/tiny.html').read_text()"
    script = "\n".join([blocked, plain, page, "from studyspec.cli import main; main()"])
    done = subprocess.run(
        [sys.executable, "-c", script, "verify", BUNDLE], cwd=reviewer.path, capture_output=True
    )
    assert done.returncode == 0 and b"intervals 5" in done.stdout, done
    assert {path.name for path in reviewer.path.iterdir()} == {BUNDLE, "unzipped"}


def test_a_moved_workspace_packs_to_the_same_bytes(folder, workspace, reviewer):
    folder.run("bundle")
    moved = shutil.copytree(workspace, reviewer.path / "moved", copy_function=shutil.copyfile)
    folder.run("bundle", "--workspace", moved, "--output", "again.zip")
    assert (folder.path / "again.zip").read_bytes() == (folder.path / BUNDLE).read_bytes()


def test_a_reviewer_with_the_data_repeats_every_evaluation(folder, workspace, reviewer):
    unzipped = send(folder, reviewer)
    count = sum(1 for _ in unzipped.glob("artifacts/*/window_stats.parquet"))
    shutil.copy(folder.path / "study.yaml", reviewer.path)
    out = reviewer.run("verify", BUNDLE, "--deep", "--spec", "study.yaml", "--data", folder.path).out
    assert f"repeated evaluations {count}" in out and "not repeated" not in out


def test_a_bundle_cannot_hide_what_verification_needs(folder, workspace, reviewer):
    unzipped = send(folder, reviewer, "--no-checkpoints")
    assert not any(unzipped.rglob("*.safetensors"))
    assert "evaluations were not repeated" in reviewer.run("verify", "unzipped", "--deep").out

    edit_database(unzipped, "UPDATE decisions SET outcome = 'adopted'")
    edit_database(unzipped, "UPDATE made_from SET evidence = 'earlier'")
    assert names(faults(reviewer, "unzipped"), "table decisions")

    hidden = [artifact(unzipped, "score net on sst validation") / "window_stats.parquet"]
    hidden += [unzipped / "results.duckdb", unzipped / "reports" / "tiny.html"]
    label = json.loads((unzipped / "bundle.json").read_bytes())
    for path in hidden:
        path.unlink()
        label["withheld"].append(path.relative_to(unzipped).as_posix())
    (unzipped / "bundle.json").write_text(json.dumps(label))
    found = faults(reviewer, "unzipped")
    assert names(found, "window_stats.parquet is called withheld, but verification needs it")
    assert names(found, "results.duckdb is missing") and names(found, "tiny.html is missing")


def test_damaged_evidence_and_an_edited_spec_are_not_packed(folder, workspace):
    flip(artifact(workspace, "train net") / "optimizer.safetensors")
    assert "optimizer.safetensors was altered" in folder.run("bundle", code=1).err
    folder.edit("Is the network better?", "The network is better")
    assert "studyspec report" in folder.run("bundle", code=2).err
    assert ".zip" in folder.run("bundle", "--output", "study.yaml", code=2).err
    assert not (folder.path / BUNDLE).exists()


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "/escaped", "..\\escaped", "C:escaped"])
def test_a_path_that_leaves_the_bundle_is_refused(folder, name):
    with ZipFile(folder.path / BUNDLE, "w") as archive:
        archive.writestr(name, "text")
    assert "outside its own folder" in folder.run("verify", BUNDLE, code=1).err


def test_bombs_links_and_other_files_are_refused(folder, monkeypatch):
    monkeypatch.setattr("studyspec.audit.verification.unpacking.FREE_BYTES", 1000)
    with ZipFile(folder.path / BUNDLE, "w", ZIP_DEFLATED) as archive:
        archive.writestr("ledger.jsonl", bytes(1_000_000))
    assert "past the limit" in folder.run("verify", BUNDLE, code=1).err
    folder.write("No archive", name=BUNDLE)
    assert "not a zip file" in folder.run("verify", BUNDLE, code=1).err
    assert "no bundle" in folder.run("verify", "absent.zip", code=2).err
    assert "not a bundle" in folder.run("verify", ".", code=2).err
    folder.write('{"format": 2}', name="workspace.json")
    (folder.path / "ledger.jsonl").symlink_to(folder.path / BUNDLE)
    assert "is a link" in folder.run("verify", ".", code=1).err


def test_the_real_report_is_derived_again_in_a_bundle_that_lacks_its_maps(folder, workspace, reviewer):
    with mock.patch.multiple(render, html_text=html_text, write_report=write_page):
        folder.run("report")
        folder.run("bundle")
        assert "Error by place" in (workspace / "reports" / "tiny.html").read_text(encoding="utf-8")
        assert "reports 1" in reviewer.run("verify", folder.path / BUNDLE).out


def test_an_edited_caption_is_found_even_under_a_new_receipt(folder, workspace):
    page = workspace / "reports" / "tiny.html"
    with mock.patch.multiple(render, html_text=html_text, write_report=write_page):
        folder.run("report")
        page.write_text(page.read_text("utf-8").replace("Error by place", "A clear win"), "utf-8")
        reissue(page.with_suffix(".json"), page)
        assert names(faults(folder), "a figure that the evidence does not give", "A clear win")
