import pytest
import torch
from safetensors.torch import save_file

from studyspec.errors import InputError
from studyspec.hashing import file_digest
from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.checkpoints import read_checkpoint, read_outside
from studyspec.runtime.models.network import Geometry, build_network
from studyspec.runtime.training.surgery import select, set_boundary, transplant
from support.steps import MODEL, Steps, last_hash


def small(horizon=3, channels=37):
    return build_network(EarthformerSpec(**MODEL), Geometry(4, horizon, 8, 16, channels, 37))


def test_the_published_counts_of_a_12_to_14_month_transfer():
    masked, network = (
        build_network(EarthformerSpec(type="earthformer"), Geometry(12, horizon, 24, 48, 37, 37))
        for horizon in (12, 14)
    )
    audit = transplant(network, masked.state_dict(), ())
    assert (audit.loaded, len(audit.skipped)) == (172, 5)
    for name, tensor in network.state_dict().items():
        assert torch.equal(tensor, masked.state_dict()[name]) == (name not in audit.skipped)
    assert set_boundary(network, "decoder_last_block") == {
        "trainable": 53,
        "trainable_parameters": 223_621,
        "frozen": 113,
        "frozen_parameters": 1_193_780,
    }


def test_a_second_input_needs_a_declared_fresh_convolution():
    state, network = small().state_dict(), small(channels=74)
    with pytest.raises(InputError, match=r"16×37×3×3, not 16×74×3×3.*`reinitialize`"):
        transplant(network, state, ())
    audit = transplant(network, state, ["first_convolution"])
    assert (audit.loaded, set(audit.skipped)) == (175, set(network.tensor_groups["first_convolution"]))


def test_missing_and_unknown_tensors_are_mismatches():
    network = small()
    state, horizon = network.state_dict(), network.tensor_groups["horizon"][0]
    state["stranger"] = state.pop(horizon)
    with pytest.raises(InputError, match=f"{horizon} is missing; stranger is not in this network"):
        transplant(network, state, ())


def test_patterns_match_our_names_and_the_public_ones():
    network = small()
    assert select(network, ["dec_final_proj.*"], "x") == set(network.tensor_groups["output_projection"])
    assert len(select(network, ["*.offset_bias", "output_projection"], "x")) == 11 + 2
    with pytest.raises(InputError, match="`trainable` names 'decodr', which matches no tensor"):
        set_boundary(network, ["fresh", "decodr"])
    with pytest.raises(InputError, match="names no parameter"):
        set_boundary(network, ["*.offsets"])


def test_outside_weights_load_under_public_names_from_either_format(tmp_path):
    steps, network = Steps(tmp_path), small()
    store, state = steps.simulated_store(), network.state_dict()
    public = {name: state[ours].contiguous() for name, ours in network.aliases.items()}
    save_file(public, tmp_path / "a")
    torch.save(public, tmp_path / "b")
    runs = [
        steps.train([store], job={"file": path}, weights_sha256=file_digest(path), trainable=["fresh"])
        for path in (tmp_path / "a", tmp_path / "b")
    ]
    assert last_hash(runs[0]) == last_hash(runs[1])
    trained = read_checkpoint(runs[0], "last")
    changed = {name for name in state if not torch.equal(state[name], trained[name])}
    assert changed == set(network.tensor_groups["fresh"])


def test_bad_weight_files_are_refused(tmp_path):
    path = tmp_path / "weights"
    with pytest.raises(InputError, match="Cannot read"):
        read_outside(path, "0" * 64)
    for write in (
        lambda: torch.save(torch.nn.Linear(1, 1), path),
        lambda: torch.save({"state_dict": {}, "epoch": 3}, path),
        lambda: path.write_text("not weights"),
    ):
        write()
        with pytest.raises(InputError, match="named tensors alone"):
            read_outside(path, file_digest(path))
    with pytest.raises(InputError, match="not the declared"):
        read_outside(path, "0" * 64)
