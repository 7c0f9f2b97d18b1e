"""A missing or altered file is found before it is used."""

from pathlib import Path

import pytest

from support.tampering import artifact, copy_stage, flip


@pytest.mark.parametrize("damage", [flip, Path.unlink], ids=["altered", "missing"])
@pytest.mark.parametrize(
    ("label", "pattern"),
    [
        ("fit sst", "*/climatology/c/0/0"),
        ("train net", "step*.safetensors"),
        ("score net on sst train_tail", "window_stats.parquet"),
    ],
    ids=["chunk", "checkpoint", "parquet"],
)
def test_execute_names_the_file_and_finishes_once_it_is_restored(folder, label, pattern, damage):
    paths = list(artifact(copy_stage("trained", folder), label).glob(pattern))
    originals = {path: path.read_bytes() for path in paths}
    for path in paths:
        damage(path)
    message = folder.run("execute", code=1).err
    assert any(f"{path} {'was altered' if damage is flip else 'is missing'}" in message for path in paths)
    if damage is flip:
        for path, content in originals.items():
            path.write_bytes(content)
        folder.run("execute")
        assert len(folder.ledger("look")) == len(folder.ledger("concluded")) == 1
