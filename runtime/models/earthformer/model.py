"""The network's data flow."""

from torch import Tensor, nn

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.earthformer import names
from studyspec.runtime.models.earthformer.blocks import axial_stack, cross_block
from studyspec.runtime.models.earthformer.layers import ConvBlock, PatchMerge, Positions, Upsample
from studyspec.runtime.models.earthformer.linear import Linear
from studyspec.runtime.representations.geometry import Geometry


class Earthformer(nn.Module):
    """An encoder and a decoder, each on a fine grid and on a coarse one of twice the width."""

    def __init__(self, spec: EarthformerSpec, geometry: Geometry) -> None:
        super().__init__()
        width, wide = spec.width, 2 * spec.width
        context, horizon = geometry.context, geometry.horizon
        fine, coarse = (geometry.rows, geometry.columns // 2), (geometry.rows // 2, geometry.columns // 4)

        self.stem = nn.Sequential(ConvBlock(geometry.in_channels, width), ConvBlock(width, width))
        self.fine_merge = PatchMerge(width, width, (1, 2))
        self.positions = Positions(width, (context, *fine))
        self.fine_encoder = axial_stack(spec, width, (context, *fine))
        self.coarse_merge = PatchMerge(width, wide, (2, 2))
        self.coarse_encoder = axial_stack(spec, wide, (context, *coarse))

        self.query_positions = Positions(wide, (horizon, *coarse))
        self.queries = Linear(wide, wide)
        self.coarse_cross = cross_block(spec, wide, context + horizon)
        self.fine_upsample = Upsample(wide, width, rows=True)
        # The published network spans `context` months here too, whatever the horizon.
        self.fine_decoder = axial_stack(spec, width, (context, *fine))
        self.fine_cross = cross_block(spec, width, context + horizon)
        self.full_upsample = Upsample(width, width, rows=False)
        self.head = ConvBlock(width, width)
        self.output = Linear(width, geometry.out_channels)

        self.tensor_groups = names.tensor_groups(self.state_dict())
        self.aliases = names.aliases(self.state_dict())

    def forward(self, x: Tensor) -> Tensor:
        return self.across_months(self.each_month(x))

    def each_month(self, x: Tensor) -> Tensor:
        """The layers that see one month at a time. Overlapping windows can share their result."""
        features: Tensor = self.fine_merge(self.stem(x))
        return features

    def across_months(self, x: Tensor) -> Tensor:
        fine = self.fine_encoder(x + self.positions())
        coarse = self.coarse_encoder(self.coarse_merge(fine))
        queries = self.queries(self.query_positions()).expand(len(x), -1, -1, -1, -1)
        y = self.fine_upsample(self.coarse_cross(queries, coarse))
        y = self.fine_cross(self.fine_decoder(y), fine)
        forecast: Tensor = self.output(self.head(self.full_upsample(y)))
        return forecast
