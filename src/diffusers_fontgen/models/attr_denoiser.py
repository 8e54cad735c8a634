"""The attribute-guided model's denoiser, which works on pixels."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from diffusers import ConfigMixin, ModelMixin, UNet2DModel
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn


class AttrGuidedDenoiser(ModelMixin, ConfigMixin):
    """A U-Net on patches of pixels, given the content code as channels and the style code with the timestep.

    A code of zeros stands for a dropped attribute. `patch_size` is 1, 2 or 4, and the last
    `attention_levels` of `block_out_channels` have self-attention.
    """

    @register_to_config
    def __init__(
        self,
        sample_size: int = 80,
        in_channels: int = 1,
        patch_size: int = 2,
        content_dim: int = 128,
        content_channels: int = 28,
        style_dim: int = 128,
        block_out_channels: Sequence[int] = (64, 96, 128),
        layers_per_block: int = 1,
        attention_levels: int = 1,
        attention_head_dim: int = 32,
        norm_num_groups: int = 32,
    ) -> None:
        super().__init__()
        patch_channels, time_dim, enlarge = in_channels * patch_size**2, 4 * block_out_channels[0], 4 // patch_size
        kinds = [""] * (len(block_out_channels) - attention_levels) + ["Attn"] * attention_levels
        self.content_proj = nn.ConvTranspose2d(content_dim, content_channels, enlarge, enlarge)
        self.style_proj = nn.Sequential(nn.Linear(style_dim, time_dim), nn.SiLU(), nn.Linear(time_dim, time_dim))
        self.unet = UNet2DModel(
            sample_size=sample_size // patch_size,
            in_channels=patch_channels + content_channels,
            out_channels=patch_channels,
            block_out_channels=tuple(block_out_channels),
            layers_per_block=layers_per_block,
            attention_head_dim=attention_head_dim,
            norm_num_groups=norm_num_groups,
            resnet_time_scale_shift="scale_shift",
            class_embed_type="identity",
            down_block_types=tuple(f"{kind}DownBlock2D" for kind in kinds),
            up_block_types=tuple(f"{kind}UpBlock2D" for kind in reversed(kinds)),
        )

    def forward(self, sample: Tensor, timestep: Tensor | int, content: Tensor, style: Tensor) -> Tensor:
        patches = torch.cat([F.pixel_unshuffle(sample, self.config.patch_size), self.content_proj(content)], dim=1)
        embedding = self.style_proj(F.layer_norm(style, style.shape[-1:]))
        return F.pixel_shuffle(self.unet(patches, timestep, embedding).sample, self.config.patch_size)
