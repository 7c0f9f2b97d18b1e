"""State names: the groups that a study can refer to, and the public implementation's names."""

from collections.abc import Iterable

_FRESH = ("stem.0.conv.", "output.")
_GROUPS = {
    "first_convolution": ("stem.0.conv.",),
    "output_projection": ("output.",),
    "fresh": _FRESH,
    "decoder_last_block": (*_FRESH, "fine_decoder.", "fine_cross."),
    "horizon": ("query_positions.months", "coarse_cross.attention.offset", "fine_cross.attention.offset"),
}

# Our prefix -> the public prefix.
_MODULES = {
    "stem.0.conv": "initial_encoder.conv_block.0",
    "stem.0.norm": "initial_encoder.conv_block.1",
    "stem.1.conv": "initial_encoder.conv_block.3",
    "stem.1.norm": "initial_encoder.conv_block.4",
    "fine_merge": "initial_encoder.patch_merge",
    "positions": "enc_pos_embed",
    "coarse_merge": "encoder.down_layers.0",
    "query_positions": "dec_pos_embed",
    "queries": "z_proj",
    "fine_upsample": "decoder.upsample_layers.0",
    "full_upsample": "final_decoder.upsample",
    "head.conv": "final_decoder.conv_block.0",
    "head.norm": "final_decoder.conv_block.1",
    "output": "dec_final_proj",
}
_STACKS = {
    "fine_encoder": "encoder.blocks.0.0",
    "coarse_encoder": "encoder.blocks.1.0",
    "fine_decoder": "decoder.self_blocks.0.0",
}
_CROSS_BLOCKS = {"fine_cross": "decoder.cross_blocks.0.0", "coarse_cross": "decoder.cross_blocks.1.0"}

# Our name -> the public name, for the first part after such a prefix.
_PARTS = {
    "linear": "reduction",
    "months": "T_embed.weight",
    "rows": "H_embed.weight",
    "columns": "W_embed.weight",
    "offset_bias": "relative_position_bias_table",
    "offsets": "relative_position_index",
    "q": "q_proj",
    "kv": "kv_proj",
    "output": "proj",
    "expand": "ffn_1",
    "contract": "ffn_2",
}


def tensor_groups(states: Iterable[str]) -> dict[str, tuple[str, ...]]:
    names = list(states)
    groups = {group: tuple(n for n in names if n.startswith(prefixes)) for group, prefixes in _GROUPS.items()}
    # A trainable boundary holds parameters only.
    groups["decoder_last_block"] = tuple(n for n in groups["decoder_last_block"] if not n.endswith("offsets"))
    return groups


def aliases(states: Iterable[str]) -> dict[str, str]:
    """Public state name -> ours."""
    prefixes = _MODULES | _block_prefixes()
    return {_public_name(name, prefixes): name for name in states}


def _block_prefixes() -> dict[str, str]:
    blocks = [(f"{ours}.{axis}", public, axis) for ours, public in _STACKS.items() for axis in range(3)]
    blocks += [(ours, public, 0) for ours, public in _CROSS_BLOCKS.items()]
    prefixes = {}
    for ours, public, index in blocks:
        prefixes[f"{ours}.attention"] = f"{public}.attn_l.{index}"
        prefixes[f"{ours}.feed_forward"] = f"{public}.ffn_l.{index}"
        prefixes[f"{ours}.feed_forward.norm"] = f"{public}.ffn_l.{index}.layer_norm"
    return prefixes


def _public_name(name: str, prefixes: dict[str, str]) -> str:
    prefix = max((prefix for prefix in prefixes if name.startswith(f"{prefix}.")), key=len)
    part, *rest = name.removeprefix(f"{prefix}.").split(".")
    return ".".join([prefixes[prefix], _PARTS.get(part, part), *rest])
