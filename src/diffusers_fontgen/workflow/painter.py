"""A loaded pipeline with one job's style, drawing and tracing batches on every core."""

import copy
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import torch
from diffusers.utils import logging as diffusers_logging
from PIL import Image
from safetensors import SafetensorError
from transformers.utils import logging as transformers_logging

import diffusers_fontgen

from ..errors import InputError, TraceError, first_line
from ..files import fingerprint
from ..fontfile.trace import trace, warm_up
from ..glyphs.cell import PAPER
from ..pipelines.base import GlyphPipeline
from ..pipelines.images import cells_to_tensor
from .hardware import Hardware
from .job import Job
from .work_folder import DrawnGlyph, encode_png


def glyph_generator(seed: int, char: str) -> torch.Generator:
    """A glyph's own noise. It is drawn on the CPU, so it is the same on every device."""
    return torch.Generator().manual_seed(int(fingerprint([str(seed).encode(), char.encode()])[:15], 16))


def load_pipeline(job: Job, dtype: torch.dtype) -> GlyphPipeline:
    libraries = [library for library in (diffusers_logging, transformers_logging) if library.is_progress_bar_enabled()]
    try:
        for library in libraries:
            library.disable_progress_bar()
        pipeline = getattr(diffusers_fontgen, job.pipeline_class).from_pretrained(job.model_folder, dtype=dtype)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"cannot load the model in {job.model_folder}: {first_line(error)}") from error
    finally:
        for library in libraries:
            library.enable_progress_bar()
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


class Painter:
    def __init__(self, job: Job) -> None:
        self.job, self.hardware = job, Hardware.choose(job.settings.device)
        with ThreadPoolExecutor(1) as background:
            background.submit(warm_up)
            self.pipeline = load_pipeline(job, self.hardware.dtype).to(self.hardware.device)
        for component in self.pipeline.components.values():
            if isinstance(component, torch.nn.Module):
                torch.nn.Module.to(component, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # In a fixed order, since the order of a sum changes its rounding.
        cells = sorted(job.references.style_cells, key=np.ndarray.tobytes)
        self.style = self.pipeline.encode_style(cells_to_tensor(cells))

    def images(self, chars: str) -> np.ndarray:
        """One batch of cells, with 255 for paper."""
        # A scheduler keeps state, and other threads are drawing too.
        pipeline = copy.copy(self.pipeline)
        pipeline.scheduler = copy.deepcopy(pipeline.scheduler)
        output = pipeline(
            source_images=cells_to_tensor(self.job.source.cells(chars)),
            style=self.style,
            num_inference_steps=self.job.settings.steps,
            generator=[glyph_generator(self.job.settings.seed, char) for char in chars],
            batch_size=len(chars),
            output_type="np",
        )
        return np.rint(output.images[..., 0] * PAPER)

    def paint(self, chars: str) -> Iterator[tuple[str, list[DrawnGlyph]]]:
        """Each batch's characters and their glyphs, less any that came out blank or as noise."""
        size = self.hardware.batch_size
        return self.hardware.map(self._paint_batch, (chars[at : at + size] for at in range(0, len(chars), size)))

    def _paint_batch(self, chars: str) -> tuple[str, list[DrawnGlyph]]:
        glyphs = []
        for char, image in zip(chars, self.images(chars)):
            with suppress(TraceError):
                outline = trace(image)
                glyphs.append(DrawnGlyph(char, encode_png(Image.fromarray(image.astype(np.uint8))), outline))
        return chars, glyphs
