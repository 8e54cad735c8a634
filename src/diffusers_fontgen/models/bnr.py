"""SLD-Font's background noise removal (section 3.3)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn


def _stage(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, 3, stride, 1),
        nn.SiLU(),
        nn.Conv2d(out_channels, out_channels, 3, 1, 1),
        nn.SiLU(),
    )


class BNRModel(ModelMixin, ConfigMixin):
    """A U-Net that redraws a decoded glyph, binarised at `threshold`, beside its source glyph (equation 9).

    Binarising discards the sub-pixel edges that tracing needs. With `sees_grey`, it is given the decoded
    glyph too, and only corrects it.
    """

    @register_to_config
    def __init__(
        self,
        in_channels: int = 1,
        block_out_channels: Sequence[int] = (16, 32, 64),
        threshold: float = 0.0,
        sees_grey: bool = False,
    ) -> None:
        super().__init__()
        levels = list(pairwise(block_out_channels))
        self.stem = _stage((2 + sees_grey) * in_channels, block_out_channels[0])
        self.down = nn.ModuleList(_stage(fine, coarse, stride=2) for fine, coarse in levels)
        self.up = nn.ModuleList(_stage(coarse + fine, fine) for fine, coarse in reversed(levels))
        self.head = nn.Conv2d(block_out_channels[0], in_channels, 1)
        if sees_grey:
            for parameter in self.head.parameters():
                nn.init.zeros_(parameter)

    def forward(self, decoded: Tensor, source: Tensor) -> Tensor:
        """Both inputs and the output are `[B, C, H, W]`, with paper at +1 and ink at -1."""
        binary = (decoded > self.config.threshold).to(decoded.dtype) * 2 - 1
        grey = [decoded.clamp(-1, 1)] * self.config.sees_grey
        features, skips = self.stem(torch.cat([binary, source, *grey], dim=1)), []
        for stage in self.down:
            skips.append(features)
            features = stage(features)
        for stage, skip in zip(self.up, reversed(skips)):
            features = stage(torch.cat([F.interpolate(features, size=skip.shape[2:]), skip], dim=1))
        return sum(grey, self.head(features))
