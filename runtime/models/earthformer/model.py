"""The network's data flow."""

from torch import Tensor, nn

from studyspec.runtime.models.earthformer import names
from studyspec.runtime.models.earthformer.attention import Block, CrossAttention, SelfAttention
from studyspec.runtime.models.earthformer.layers import ConvBlock, PatchMerge, Positions, Upsample


class Earthformer(nn.Module):
    def __init__(
        self,
        *,
        width: int,
        heads: int,
        dropout: float,
        context: int,
        horizon: int,
        rows: int,
        columns: int,
        in_channels: int,
        out_channels: int,
    ) -> None:
        super().__init__()
        fine, coarse = (rows, columns // 2), (rows // 2, columns // 4)

        def axial(width: int, grid: tuple[int, int]) -> nn.Sequential:
            spans = enumerate((context, *grid), 1)
            return nn.Sequential(
                *(
                    Block(SelfAttention(width, heads, dropout, span, axis), width, dropout)
                    for axis, span in spans
                )
            )

        def cross(width: int) -> Block:
            return Block(CrossAttention(width, heads, dropout, context + horizon), width, dropout)

        self.stem = nn.Sequential(ConvBlock(in_channels, width), ConvBlock(width, width))
        self.fine_merge = PatchMerge(width, width, (1, 2))
        self.positions = Positions((context, *fine), width)
        self.fine_encoder = axial(width, fine)
        self.coarse_merge = PatchMerge(width, 2 * width, (2, 2))
        self.coarse_encoder = axial(2 * width, coarse)
        self.query_positions = Positions((horizon, *coarse), 2 * width)
        self.queries = nn.Linear(2 * width, 2 * width)
        self.coarse_cross = cross(2 * width)
        self.fine_upsample = Upsample(2 * width, width, (2, 2))
        self.fine_decoder = axial(width, fine)
        self.fine_cross = cross(width)
        self.full_upsample = Upsample(width, width, (1, 2))
        self.head = ConvBlock(width, width)
        self.output = nn.Linear(width, out_channels)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.kaiming_normal_(module.weight, nonlinearity="linear")
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        self.tensor_groups = names.tensor_groups(self.state_dict())
        self.aliases = names.aliases(self.state_dict())

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine_encoder(self.fine_merge(self.stem(x)) + self.positions())
        coarse = self.coarse_encoder(self.coarse_merge(fine))
        y = self.coarse_cross(self.queries(self.query_positions()).expand(len(x), -1, -1, -1, -1), coarse)
        y = self.fine_cross(self.fine_decoder(self.fine_upsample(y)), fine)
        return self.output(self.head(self.full_upsample(y)))
