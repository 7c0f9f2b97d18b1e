"""The network on the device, in float32, against numbers from the public implementation."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from studyspec.runtime.models.determinism import deterministic

ON_CPU = Path(__file__).parents[1] / "runtime/models/test_earthformer_reference.py"


@deterministic()
def test_outputs_loss_and_every_gradient_norm(device):
    shared = SimpleNamespace(**runpy.run_path(str(ON_CPU)))
    network, reference = shared.published().to(device).eval(), shared.REFERENCE
    states = {name: state for name, state in reference["states"].items() if state[1] is not None}
    values = {
        network.aliases[name]: shared.reference_value(name, shape) for name, (shape, _) in states.items()
    }
    network.load_state_dict(network.state_dict() | values)

    output = network(shared.draw("input", (1, 12, 24, 48, 37)).float().to(device))
    loss = (output - shared.draw("target", output.shape).to(output)).square().mean()
    loss.backward()

    sample = output.flatten()[:: reference["output_stride"]].tolist()
    assert sample == pytest.approx(reference["output"], abs=1e-4)
    assert loss.item() == pytest.approx(reference["loss"], rel=1e-5)
    ours = {name: network.get_parameter(network.aliases[name]).grad.norm().item() for name in states}
    assert ours == pytest.approx({name: norm for name, (_, norm) in states.items()}, rel=1e-4)
