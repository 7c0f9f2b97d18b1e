"""The network against numbers from the public implementation."""

import json
import math
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.network import Geometry, build_network

REFERENCE = json.loads(Path(__file__).with_name("earthformer_reference.json").read_text())


def published(horizon=14):
    return build_network(EarthformerSpec(type="earthformer"), Geometry(12, horizon, 24, 48, 37, 37))


def draw(name, shape):
    return torch.from_numpy(np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape))


def reference_value(name, shape):
    if len(shape) > 1:
        return draw(name, shape) / math.sqrt(math.prod(shape[1:]))
    return 0.1 * draw(name, shape) + (1 if name.endswith("weight") else 0)


def size(parameters):
    return len(parameters), sum(parameter.numel() for parameter in parameters)


@pytest.mark.parametrize(
    ("dtype", "output_error", "loss_error", "gradient_error"),
    [
        pytest.param(torch.float64, 1e-6, 1e-12, 1e-5, marks=pytest.mark.slow),
        (torch.float32, 1e-4, 1e-5, 1e-4),
    ],
    ids=["float64", "float32"],
)
def test_outputs_loss_and_every_gradient_norm(dtype, output_error, loss_error, gradient_error):
    network = published().to(dtype).eval()
    norms = {name: norm for name, (_, norm) in REFERENCE["states"].items() if norm is not None}
    values = {network.aliases[name]: reference_value(name, REFERENCE["states"][name][0]) for name in norms}
    network.load_state_dict(network.state_dict() | values)

    output = network(draw("input", (1, 12, 24, 48, 37)).to(dtype))
    loss = (output - draw("target", (1, 14, 24, 48, 37)).to(dtype)).square().mean()
    loss.backward()

    sample = output.flatten()[:: REFERENCE["output_stride"]].tolist()
    assert sample == pytest.approx(REFERENCE["output"], abs=output_error)
    assert loss.item() == pytest.approx(REFERENCE["loss"], rel=loss_error)
    ours = {name: network.get_parameter(network.aliases[name]).grad.norm().item() for name in norms}
    assert ours == pytest.approx(norms, rel=gradient_error)


def test_every_public_state_has_one_of_ours_with_its_shape():
    network = published()
    states = network.state_dict()
    assert sorted(network.aliases.values()) == sorted(states)
    shapes = {public: list(states[ours].shape) for public, ours in network.aliases.items()}
    assert shapes == {name: shape for name, (shape, _) in REFERENCE["states"].items()}


def test_published_counts():
    network = published()
    parameters = dict(network.named_parameters())
    last_block = network.tensor_groups["decoder_last_block"]
    assert len(network.state_dict()) == 177
    assert size(parameters.values()) == (166, 1_417_401)
    assert size([parameters[name] for name in last_block]) == (53, 223_621)
    assert size([value for name, value in parameters.items() if name not in last_block]) == (113, 1_193_780)


def test_groups_hold_the_published_tensors():
    network = published()
    public = {ours: name for name, ours in network.aliases.items()}
    groups = {group: {public[name] for name in names} for group, names in network.tensor_groups.items()}
    assert groups["first_convolution"] == {
        f"initial_encoder.conv_block.0.{end}" for end in ("weight", "bias")
    }
    assert groups["output_projection"] == {"dec_final_proj.weight", "dec_final_proj.bias"}
    assert groups["fresh"] == groups["first_convolution"] | groups["output_projection"]
    assert groups["decoder_last_block"] - groups["fresh"] == {
        name
        for name, (_, norm) in REFERENCE["states"].items()
        if norm is not None and name.startswith(("decoder.self_blocks.0.", "decoder.cross_blocks.0."))
    }


def test_only_the_horizon_group_changes_shape_with_the_horizon():
    network, shorter = published(), published(horizon=12).state_dict()
    skipped = {name for name, value in network.state_dict().items() if value.shape != shorter[name].shape}
    assert (len(shorter) - len(skipped), len(skipped)) == (172, 5)
    assert skipped == set(network.tensor_groups["horizon"])
