"""A user's own precision settings neither break a step nor reach into it, and are there afterwards."""

import subprocess
import sys

# The settings are global and cannot all be undone, so they get a process of their own.
SCRIPT = """
import torch
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.precision import products

backends = torch.backends
switches = [backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv]
def state():
    return [switch.fp32_precision for switch in switches]

matrix = torch.randn(128, 128, generator=torch.Generator().manual_seed(0))
exact = matrix @ matrix

@deterministic()
def step():
    with products("tf32"):
        assert state() == ["tf32", "tf32", "ieee", "ieee"]
    assert state() == ["ieee"] * 4
    assert not backends.cuda.matmul.allow_tf32 and not backends.cudnn.allow_tf32
    assert torch.equal(matrix @ matrix, exact)

for setting in (
    "backends.fp32_precision = 'tf32'",
    "backends.cuda.matmul.fp32_precision = 'tf32'",
    "backends.cudnn.conv.fp32_precision = 'ieee'",
    "backends.mkldnn.conv.fp32_precision = 'bf16'",
    "torch.set_float32_matmul_precision('medium')",
):
    exec(setting)
    before = state()
    step()
    assert state() == before, setting
assert torch.get_float32_matmul_precision() == "medium"
"""


def test_old_and_new_switches():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
