"""The network at other sizes, and each rearranged layer against its plain definition."""

import itertools
import math

import pytest
import torch
from torch.nn import functional as F

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.dropout import Dropout
from studyspec.runtime.models.earthformer import attention, linear
from studyspec.runtime.models.earthformer.attention import COLUMNS, MONTHS, ROWS, SelfAttention
from studyspec.runtime.models.earthformer.layers import ConvBlock, Upsample
from studyspec.runtime.models.earthformer.linear import Linear
from studyspec.runtime.models.network import Geometry, build_network

SMALL = Geometry(context=3, horizon=4, rows=8, columns=16, in_channels=2, out_channels=3)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=[False, True], ids=["AVX2", "AVX-512"])
def either_processor(request, monkeypatch):
    for module in attention, linear:
        monkeypatch.setattr(module, "HAS_AVX512", request.param)


def spec(**settings):
    return EarthformerSpec(type="earthformer", **({"width": 16} | settings))


def inputs(geometry, batch=2):
    return torch.randn(batch, geometry.context, geometry.rows, geometry.columns, geometry.in_channels)


def assert_same_values_and_gradients(ours, plain, leaves):
    torch.testing.assert_close(ours, plain, rtol=1e-4, atol=1e-4)
    weights = torch.randn_like(plain)
    gradients = [torch.autograd.grad(output, leaves, weights) for output in (ours, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("width", "heads", "geometry"),
    [
        (16, 4, Geometry(1, 1, 8, 8, 1, 1)),
        (16, 16, Geometry(1, 3, 8, 8, 2, 1)),
        (32, 1, Geometry(4, 2, 8, 24, 3, 2)),
        (48, 3, Geometry(2, 7, 16, 8, 2, 5)),
    ],
)
def test_any_geometry_trains_and_keeps_windows_apart(width, heads, geometry):
    network, x = build_network(spec(width=width, heads=heads), geometry), inputs(geometry)
    output = network(x)
    output.square().mean().backward()
    assert output.shape == (2, geometry.horizon, geometry.rows, geometry.columns, geometry.out_channels)
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    network.eval()
    torch.testing.assert_close(network(x)[1:], network(x[1:]), rtol=1e-4, atol=1e-4)


def test_the_global_seed_fixes_initial_values_masks_and_gradients():
    def step(model_seed, step_seed):
        torch.manual_seed(model_seed)
        network = build_network(spec(), SMALL)
        torch.manual_seed(step_seed)
        network(x).square().mean().backward()
        return torch.cat([parameter.grad.flatten() for parameter in network.parameters()])

    x = inputs(SMALL)
    assert torch.equal(step(1, 2), step(1, 2))
    assert not torch.equal(step(1, 2), step(1, 3))
    assert not torch.equal(step(1, 2), step(3, 2))


def test_each_of_eleven_blocks_has_four_dropouts_at_the_declared_rate():
    network, rates = build_network(spec(dropout=0.25), Geometry(3, 3, 8, 8, 1, 1)), []
    for module in network.modules():
        if isinstance(module, Dropout):
            module.register_forward_hook(lambda module, *_: rates.append(module.rate))
    network(torch.randn(1, 3, 8, 8, 1))
    assert rates == [0.25] * 44


def test_a_step_off_the_cpu_reads_no_value_and_draws_nothing_on_the_host():
    # Meta tensors have shapes but no values, so a host read or a value-dependent shape raises.
    network, x = build_network(spec(), SMALL).to("meta"), inputs(SMALL).to("meta")
    state = torch.get_rng_state()
    network(x).sum().backward()
    assert all(parameter.grad.shape == parameter.shape for parameter in network.parameters())
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("name", "deviation"),
    [
        ("fine_encoder.0.feed_forward.contract.weight", 256**-0.5),
        ("coarse_cross.attention.kv.weight", 128**-0.5),
        ("query_positions.months", 0.02),
        ("fine_cross.attention.offset_bias", 0.02),
        ("fine_upsample.conv.weight", math.sqrt(2 / 1.01 / (64 * 9))),
        ("head.conv.weight", (3 * 64 * 9) ** -0.5),
        ("full_upsample.conv.bias", 0),
        ("output.bias", 0),
    ],
)
def test_initial_values(name, deviation):
    values = build_network(spec(width=64), SMALL).get_parameter(name)
    assert values.square().mean().sqrt().item() == pytest.approx(deviation, rel=3 / math.sqrt(values.numel()))


@pytest.mark.usefixtures("either_processor")
@pytest.mark.parametrize("training", [False, True])
def test_linear_is_a_matrix_product(training):
    layer, x = Linear(65, 67).train(training), torch.randn(2, 65, 3, requires_grad=True)
    torch.nn.init.normal_(layer.bias)
    plain = x.mT @ layer.weight.T + layer.bias
    assert_same_values_and_gradients(layer(x.mT), plain, [x, *layer.parameters()])


@pytest.mark.parametrize("rows", [False, True])
def test_upsample_is_nearest_neighbours_then_a_convolution(rows):
    layer, x = Upsample(3, 5, rows=rows), torch.randn(1, 2, 3, 4, 3, requires_grad=True)
    torch.nn.init.normal_(layer.conv.bias)
    plain = layer.conv(F.interpolate(x[0].permute(0, 3, 1, 2), scale_factor=(2 if rows else 1, 2)))
    assert_same_values_and_gradients(layer(x)[0], plain.permute(0, 2, 3, 1), [x, *layer.parameters()])


@pytest.mark.parametrize("width", [16, 32])
def test_a_convolution_block_in_either_layout(width):
    layer, x = ConvBlock(3, width), torch.randn(1, 2, 4, 6, 3, requires_grad=True)
    plain = F.leaky_relu(layer.norm(layer.conv(x[0].permute(0, 3, 1, 2).contiguous())), 0.1)
    assert_same_values_and_gradients(layer(x)[0], plain.permute(0, 2, 3, 1), [x, *layer.parameters()])


def plain_attention(layer, x):
    lines = layer.norm(x).movedim(layer.axis, -2)
    length = lines.shape[-2]
    span = min(layer.span, length)
    spans = F.pad(lines, (0, 0, 0, -length % span)).unflatten(-2, (-1, span))
    q, k, v = (
        part.unflatten(-1, (layer.heads.count, -1)).transpose(-2, -3)
        for part in layer.qkv(spans).chunk(3, -1)
    )
    offsets = torch.tensor([[i - j + layer.span - 1 for j in range(span)] for i in range(span)])
    attended = F.scaled_dot_product_attention(q, k, v, layer.offset_bias[offsets].permute(2, 0, 1))
    merged = attended.transpose(-2, -3).flatten(-2).flatten(-3, -2)[..., :length, :]
    return x + layer.output(merged).movedim(-2, layer.axis)


@pytest.mark.parametrize(("axis", "span"), list(itertools.product([MONTHS, ROWS, COLUMNS], [1, 2, 4, 6])))
@pytest.mark.usefixtures("either_processor")
@pytest.mark.parametrize("heads", [1, 4])  # one is wide, and its longest products are not tiny
def test_attention_over_short_whole_and_padded_spans(axis, span, heads):
    layer = SelfAttention(spec(dropout=0, heads=heads), 16, axis, span)
    torch.nn.init.normal_(layer.offset_bias)
    x = torch.randn(2, 5, 4, 3, 16, requires_grad=True)
    assert_same_values_and_gradients(layer(x), plain_attention(layer, x), [x, *layer.parameters()])
