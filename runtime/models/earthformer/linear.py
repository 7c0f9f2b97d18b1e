"""A linear layer that takes the faster matrix product on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Kernels are chosen by the processor, never by timing, so that a machine repeats its results to the bit.
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


class Linear(nn.Linear):
    """Starts from weights of variance 1 / fan-in and a zero bias."""

    def reset_parameters(self) -> None:
        nn.init.kaiming_normal_(self.weight, nonlinearity="linear")
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        if not (_HAS_ONEDNN and x.is_cpu and x.dtype == torch.float32 and self._prefers_onednn()):
            return super().forward(x)
        # Convolutions run in oneDNN and `linear` in MKL.
        # Dilation leaves a 1×1 kernel as it is, and keeps torch from going back to MKL on one thread.
        image = x.reshape(1, 1, -1, self.in_features).permute(0, 3, 1, 2)
        y = F.conv2d(image, self.weight[..., None, None], self.bias, dilation=2)
        return y.permute(0, 2, 3, 1).reshape(*x.shape[:-1], self.out_features)

    def _prefers_onednn(self) -> bool:
        """MKL wins at small layers, and with AVX2 at gradients. It is far slower on AMD's AVX-512."""
        if HAS_AVX512:
            return self.weight.numel() > 32 * 32
        return not self.training and self.weight.numel() > 64 * 64
