"""DG-Font's decoder and discriminator, which serve only to train its encoders."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .dgfont import DeformableConv2d, instance_norm


def _adaptive_norm(features: Tensor, style: Tensor) -> Tensor:
    scale, shift = style[..., None, None].chunk(2, dim=1)
    return instance_norm(features) * (1 + scale) + shift


class DGFontDecoder(nn.Module):
    """Two AdaIN residual blocks, then two enlargements that each join a deformed skip of the content encoder."""

    def __init__(self, width: int, style_dim: int, out_channels: int = 1) -> None:
        super().__init__()
        self.style_sizes = [8 * width] * 4 + [4 * width, 2 * width]
        hidden = [nn.Linear(style_dim, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
        self.mlp = nn.Sequential(*hidden, nn.Linear(256, sum(self.style_sizes)))
        self.residual = nn.ModuleList(nn.Conv2d(4 * width, 4 * width, 3, padding=1) for _ in range(4))
        self.up = nn.ModuleList(nn.Conv2d(4 * width, channels, 5, padding=2) for channels in (2 * width, width))
        self.skips = nn.ModuleList(DeformableConv2d(c, c, 3, 1, 1, guide_channels=c) for c in (2 * width, width))
        self.conv_out = nn.Conv2d(2 * width, out_channels, 7, padding=3)

    def forward(self, content: Tensor, skips: Sequence[Tensor], style: Tensor) -> tuple[Tensor, Tensor]:
        """The glyphs, and the mean size of the skips' offsets."""
        styles, offsets = self.mlp(F.layer_norm(style, style.shape[-1:])).split(self.style_sizes, dim=1), []
        for first in (0, 2):
            branch = _adaptive_norm(self.residual[first](content), styles[first]).relu()
            content = content + 0.1 * _adaptive_norm(self.residual[first + 1](branch), styles[first + 1])
        for up, deform, skip, own_style in zip(self.up, self.skips, reversed(skips), styles[4:]):
            content = _adaptive_norm(up(F.interpolate(content, scale_factor=2.0)), own_style).relu()
            deformed, shifts = deform(skip, content)
            content = torch.cat([content, deformed], dim=1)
            offsets.append(shifts.abs().mean())
        return self.conv_out(content).float().tanh(), torch.stack(offsets).mean()


class DGFontDiscriminator(nn.Module):
    """One logit a font, of which each glyph is judged by its own."""

    def __init__(self, fonts: int, width: int, in_channels: int = 1) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, channels in pairwise((in_channels, width, 2 * width, 4 * width, 8 * width)):
            for layer in (nn.Conv2d(before, channels, 4, 2, 1), nn.Conv2d(channels, channels, 3, 1, 1)):
                nn.init.kaiming_normal_(layer.weight)
                self.layers.append(layer).append(nn.LeakyReLU(0.2))
        self.head = nn.Linear(8 * width, fonts)

    def forward(self, images: Tensor, fonts: Tensor) -> Tensor:
        return self.head(self.layers(images).mean((2, 3))).float().gather(1, fonts[:, None])[:, 0]
