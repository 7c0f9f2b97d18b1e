import json
import os
import shutil
from importlib import resources
from pathlib import Path
from unittest import mock

import pytest

from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import StudyError
from studyspec.hashing import file_digest
from studyspec.language.load import load
from studyspec.plan.compile import compile_plan
from studyspec.plan.settings import STEP_KINDS, Settings, TrainSettings, settings_class
from support.ocean import write_ocean
from support.tampering import artifact, edit_database, faults, flip, names, read_entries, rechain, reseal


def test_one_run_names_a_flipped_byte_in_each_kind_of_file(folder, workspace):
    damaged = [
        next(artifact(workspace, label).glob(pattern))
        for label, pattern in [
            ("fit sst", "*/climatology/c/0/0"),
            ("store sst train", "*/anomalies/c/0/0"),
            ("transform sst train", "*/coefficients/c/0/0"),
            ("store sst validation", "*/anomalies/zarr.json"),
            ("train net", "step*.safetensors"),
            ("train net", "optimizer.safetensors"),
            ("train net", "curve.parquet"),
            ("fit lim", "lim.safetensors"),
            ("score net on sst validation", "window_stats.parquet"),
            ("score net on sst test", "forecast.safetensors"),
            ("estimate the power", "manifest.json"),
        ]
    ]
    damaged += [
        workspace / "reports" / "tiny.html",
        workspace / "reports" / "tiny.pdf",
    ]
    for path in damaged:
        flip(path)
    flip(workspace / "results.duckdb", 3 * 4096 + 100)
    found = faults(folder)
    assert names(found, "results.duckdb", "checksum")
    assert [path for path in damaged if not names(found, path.relative_to(workspace), "was altered")] == []


def test_missing_unlisted_and_misplaced_files_are_named(folder, workspace):
    trained, scored = artifact(workspace, "train net"), artifact(workspace, "score zero on sst test")
    (trained / "optimizer.safetensors").unlink()
    (trained / "better.safetensors").touch()
    shutil.copytree(artifact(workspace, "fit lim"), workspace / "artifacts" / ("f" * 64))
    shutil.rmtree(artifact(workspace, "score zero on sst test", "records"))
    shutil.rmtree(scored)
    flip(workspace / "studies" / "tiny.jsonl")
    found = faults(folder)
    assert names(found, "optimizer.safetensors is missing", "train net")
    assert names(found, "better.safetensors is not in the manifest")
    assert names(found, "f" * 64, "its manifest belongs in another folder")
    assert names(found, "(tested)", scored.name, "lacks")
    assert names(found, "studies/tiny.jsonl was altered")


def improve(evaluation):
    """Halve the errors, and make the manifest agree."""
    path, manifest = evaluation / "window_stats.parquet", evaluation / "manifest.json"
    stats = WindowStats.read(path)
    WindowStats(stats.members, stats.issued, stats.columns | {"mse": stats.columns["mse"] / 2}).write(path)
    reseal(manifest, files=json.loads(manifest.read_bytes())["files"] | {path.name: file_digest(path)})


def test_a_manifest_with_a_valid_hash_is_held_to_its_pin_settings_and_inputs(folder, workspace):
    scored, trained = artifact(workspace, "score net on sst validation"), artifact(workspace, "train net")
    estimate, pilot = artifact(workspace, "estimate"), artifact(workspace, "score lim on sst train")
    for label in ("score net on sst validation", "score lim on sst train"):
        shutil.rmtree(artifact(workspace, label, "records"))
    improve(scored)
    improve(pilot)
    reseal(
        trained / "manifest.json",
        settings=Artifact.load(trained).manifest.settings.model_dump(mode="json") | {"seed": 7},
    )
    reseal(artifact(workspace, "score zero on sst test") / "manifest.json", test_data_read=False)
    reseal(artifact(workspace, "score zero on sst train_tail") / "manifest.json", files={"../../lock": "0"})
    found = faults(folder)
    assert names(found, "(concluded)", scored.name, "holds rebuilt")
    assert names(found, trained.name, "its identity does not follow")
    assert names(found, estimate.name, "built from other files", pilot.name)
    assert names(found, estimate.name, "detectable_effect is")
    assert names(found, "`test_data_read` does not follow")
    assert names(found, "outside its folder")


def repin(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_better_records_under_a_new_pin_do_not_give_the_stated_result(folder, workspace):
    scored = artifact(workspace, "score net on sst validation")
    old = Artifact.load(scored).manifest.sha256
    improve(scored)
    repin(workspace / "ledger.jsonl", old, Artifact.load(scored).manifest.sha256)
    rechain(workspace, read_entries(workspace))
    assert names(faults(folder), "(concluded)", "candidate_value")


def test_a_manifest_cannot_take_another_key(folder, workspace):
    copied = shutil.copytree(artifact(workspace, "fit lim"), workspace / "artifacts" / ("f" * 64))
    reseal(copied / "manifest.json", key=copied.name)
    assert names(faults(folder), copied.name, "its key does not follow")


def test_a_file_that_was_hashed_before_is_hashed_again_once_it_is_written_to(workspace):
    fitted = Artifact.load(artifact(workspace, "fit lim"))
    with mock.patch("studyspec.audit.storage.artifacts._COARSEST_CLOCK_SECONDS", 0):
        before = (file := fitted.path("lim.safetensors")).stat()
        while file.stat().st_ctime_ns == before.st_ctime_ns:
            os.utime(file)
        flip(file)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        with pytest.raises(StudyError, match="was altered"):
            fitted.path("lim.safetensors")


def test_an_upgrade_fails_no_old_workspace(folder, workspace):
    class Later(TrainSettings):
        warm_up: int = 0

    edit_database(workspace, "UPDATE made_from SET code = 'earlier'")
    with (
        mock.patch.object(Settings, "version", 99),
        mock.patch.dict(STEP_KINDS, train=Later),
    ):
        assert "evaluations were not repeated" in folder.run("verify", "--deep").out


@pytest.mark.parametrize("rehearse", [False, True])
@pytest.mark.parametrize("spec", ["phase_b", "phase_c"])
def test_settings_come_back_from_a_manifest_with_the_same_identity(spec, rehearse):
    study = load(Path(str(resources.files("studyspec.specs") / f"{spec}.yaml")))
    for step in compile_plan(study, rehearse=rehearse).steps():
        again = settings_class(step.kind).model_validate(json.loads(step.settings.model_dump_json()))
        assert again.model_dump_json(exclude_defaults=True) == step.settings.model_dump_json(
            exclude_defaults=True
        )


def test_deep_finds_records_that_the_checkpoint_does_not_give(folder, workspace):
    scored = artifact(workspace, "score net on sst train_tail")
    old, record = Artifact.load(scored).manifest.sha256, workspace / "studies" / "tiny.jsonl"
    improve(scored)
    repin(record, old, Artifact.load(scored).manifest.sha256)
    reseal(record)
    (workspace / "results.duckdb").unlink()
    folder.run("verify")
    (found,) = faults(folder, "--deep")
    assert names([found], scored.name, "another mse")


def test_deep_hashes_the_source_again_past_the_cache(folder, workspace):
    with mock.patch("studyspec.runtime.gate.signature", return_value="unchanged"):
        folder.run("execute")
        write_ocean(folder.path / "sst.nc", scrambled="2007..2007")
        folder.run("execute")  # the cache hides the change
        (found,) = faults(folder, "--deep", "--spec", "study.yaml")
    assert "`sst` now holds other values in 2006-01..2009-12" in found
