"""An adapter as it is stored: one safetensors file, described in its metadata. No torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import InputError, first_line
from ..files import StrPath, replacing
from ..glyphs.cell import CELL
from ..remote import fetching
from .recipes import STRATEGIES

FORMAT_VERSION = 1
WEIGHT_NAME = "pytorch_lora_weights.safetensors"

_METADATA_KEY = "diffusers_fontgen.adapter"
_DESCRIPTION = ("strategy", "rank", "base_identity", "base_model")


@dataclass(frozen=True, eq=False)
class Adapter:
    """
    Attributes:
        weights: PEFT's state dict of each adapted component, with the component's name before each key.
        style_tokens: The references as the adapted CLIP encodes them, so that drawing needs none.
        style_cells: A few references, by which a font's letters are matched.
        base_identity: Of the pipeline that it was tuned on.
        base_model: That pipeline's Hub id, if it has one.
    """

    strategy: str
    rank: int
    base_identity: str
    base_model: str | None
    weights: dict[str, np.ndarray]
    style_tokens: np.ndarray
    style_cells: np.ndarray

    @property
    def is_lora(self) -> bool:
        return STRATEGIES[self.strategy].low_rank

    def to_bytes(self) -> bytes:
        description = {"format": FORMAT_VERSION, **{name: getattr(self, name) for name in _DESCRIPTION}}
        tensors = {**self.weights, "style_tokens": self.style_tokens, "style_cells": self.style_cells}
        return save({k: np.ascontiguousarray(v) for k, v in tensors.items()}, {_METADATA_KEY: json.dumps(description)})

    def save(self, folder: StrPath, weight_name: str = WEIGHT_NAME) -> Path:
        with replacing(Path(folder, weight_name)) as new:
            new.write_bytes(self.to_bytes())
        return Path(folder, weight_name)

    @classmethod
    def load(cls, name: StrPath, weight_name: str = WEIGHT_NAME, subfolder: str = "", **hub_options: Any) -> "Adapter":
        """Read a file, a folder or a Hub repo."""
        path = Path(name).expanduser()
        if not path.exists():
            path = _download(str(name), weight_name, subfolder, hub_options)
        elif path.is_dir():
            path = path / subfolder / weight_name
        try:
            with safe_open(path, "numpy") as file:
                description = json.loads((file.metadata() or {})[_METADATA_KEY])
                if description["format"] != FORMAT_VERSION:
                    raise InputError(f"{name} is in adapter format {description['format']}; upgrade diffusers-fontgen")
                weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            tokens, cells = weights.pop("style_tokens"), weights.pop("style_cells")
            adapter = cls(*(description[key] for key in _DESCRIPTION), weights, tokens, cells)  # type: ignore[call-arg]
        except (OSError, SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise InputError(f"{name} is not a diffusers-fontgen adapter: {first_line(error)}") from error
        if not adapter._is_sound():
            raise InputError(f"the adapter {name} is damaged")
        return adapter

    def _is_sound(self) -> bool:
        cells, tokens = self.style_cells, self.style_tokens
        return (
            str(self.strategy) in STRATEGIES
            and self.rank in range(1, 1025)
            and (cells.dtype, cells.shape[1:], tokens.ndim) == (np.uint8, (CELL, CELL), 2)
            and bool(len(cells) and len(tokens))
            and all(np.isfinite(values).all() for values in (tokens, *self.weights.values()))
        )


def _download(repo_id: str, weight_name: str, subfolder: str, hub_options: dict[str, Any]) -> Path:
    from huggingface_hub import hf_hub_download

    with fetching(repo_id):
        return Path(hf_hub_download(repo_id, weight_name, subfolder=subfolder or None, **hub_options))
