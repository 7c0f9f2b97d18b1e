import json
import os

import pytest

from support import series
from support.cli import HEADER, ONE_LOOK, SIMULATED

SEEDS = """\
models: {mlp: {type: mlp, predicts: [nino34]}}
candidates:
  net: {model: mlp, steps: 4, batch: 4, schedule: cosine, seeds: [0, 1]}
"""


@pytest.mark.parametrize(
    "spec",
    [(HEADER, SIMULATED, ONE_LOOK), (series.ROLLING, SEEDS, series.consult("net"))],
    ids=["earthformer", "mlp in folds"],
)
def test_a_whole_study_verifies_without_a_gpu(folder, device, spec):
    series.record().to_csv(folder.path / "indices.csv")
    folder.write(*spec)
    folder.run("execute", "--device", device)
    manifests = [
        json.loads(path.read_text()) for path in folder.path.glob("workspace/artifacts/*/manifest.json")
    ]
    runs = [manifest for manifest in manifests if manifest["kind"] == "train"]
    assert {(run["summary"]["captured"], run["summary"]["eager_because"]) for run in runs} == {(True, None)}
    assert {run["provenance"]["device"] == "cpu" for run in runs} == {device == "cpu"}
    verifying = folder.spawn("verify", "--deep", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    output = verifying.communicate()
    assert verifying.returncode == 0, output
