import json
import os

from support.cli import HEADER, ONE_LOOK, SIMULATED


def test_a_whole_study_verifies_without_a_gpu(folder, device):
    folder.write(HEADER, SIMULATED, ONE_LOOK)
    folder.run("execute", "--device", device)
    manifests = [
        json.loads(path.read_text()) for path in folder.path.glob("workspace/artifacts/*/manifest.json")
    ]
    (run,) = (manifest for manifest in manifests if manifest["kind"] == "train")
    assert (run["summary"]["captured"], run["summary"]["eager_because"]) == (True, None)
    assert (run["provenance"]["device"] == "cpu") == (device == "cpu")
    verifying = folder.spawn("verify", "--deep", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    output = verifying.communicate()
    assert verifying.returncode == 0, output
