"""The public Earthformer, as a black box for benchmarks and parity checks.

Install it with `pip install --no-deps earthformer==0.2.1 einops`.
"""

from earthformer.cuboid_transformer.cuboid_transformer import CuboidTransformerModel
from torch import nn

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.network import Geometry


def build_peer(spec: EarthformerSpec, geometry: Geometry) -> nn.Module:
    """The public ENSO configuration. Its state names are the keys of our network's `aliases`."""
    grid = [geometry.rows, geometry.columns]
    return CuboidTransformerModel(
        input_shape=[geometry.context, *grid, geometry.in_channels],
        target_shape=[geometry.horizon, *grid, geometry.out_channels],
        base_units=spec.width,
        scale_alpha=1.0,
        enc_depth=[1, 1],
        dec_depth=[1, 1],
        enc_use_inter_ffn=True,
        dec_use_inter_ffn=True,
        dec_hierarchical_pos_embed=False,
        downsample=2,
        downsample_type="patch_merge",
        upsample_type="upsample",
        num_global_vectors=0,
        use_dec_self_global=False,
        use_dec_cross_global=False,
        use_global_vector_ffn=False,
        use_global_self_attn=False,
        enc_attn_patterns=["axial"] * 2,
        dec_self_attn_patterns=["axial"] * 2,
        dec_cross_attn_patterns=["cross_1x1"] * 2,
        attn_drop=spec.dropout,
        proj_drop=spec.dropout,
        ffn_drop=spec.dropout,
        num_heads=spec.heads,
        ffn_activation="gelu",
        padding_type="zeros",
        pos_embed_type="t+h+w",
        use_relative_pos=True,
        dec_use_first_self_attn=False,
        z_init_method="zeros",
        initial_downsample_type="conv",
        initial_downsample_activation="leaky",
        initial_downsample_scale=[1, 1, 2],
        initial_downsample_conv_layers=2,
        final_upsample_conv_layers=1,
        checkpoint_level=0,
    )
