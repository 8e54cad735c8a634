"""A loaded pipeline with one job's style, drawing and tracing batches on every core."""

import copy
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ..adapters.file import WEIGHT_NAME
from ..adapters.recipes import Recipe
from ..errors import TraceError
from ..files import derived_seed
from ..fontfile.trace import trace, warm_up
from ..glyphs.cell import PAPER, encode_png
from ..pipelines.images import cells_to_tensor
from .hardware import Hardware
from .job import Job
from .loading import load_pipeline, tune_with_progress
from .progress import Progress
from .work_folder import DrawnGlyph


def glyph_generator(seed: int, char: str) -> torch.Generator:
    """A glyph's own noise. It is drawn on the CPU, so it is the same on every device."""
    return torch.Generator().manual_seed(derived_seed(str(seed), char))


class Painter:
    def __init__(self, job: Job, adapter_folder: Path | None, progress: Progress) -> None:
        """If the job tunes, its adapter is taken from `adapter_folder`, or else tuned and saved there."""
        self.job, self.hardware = job, Hardware.choose(job.settings.device)
        with ThreadPoolExecutor(1) as background:
            background.submit(warm_up)
            self.pipeline = load_pipeline(job.model.pipeline_class, job.model.name).to(self.hardware.device)
        if job.examples and adapter_folder and not (adapter_folder / WEIGHT_NAME).exists():
            # Always with one seed, so that the user's seed redraws without tuning again.
            tune_with_progress(self.pipeline, job.examples, Recipe(), 0, self.hardware, progress).save(adapter_folder)
        if adapter := job.adapter or adapter_folder:
            self.pipeline.load_lora_weights(adapter)
            self.pipeline.fuse_lora()
        # In a fixed order, since the order of a sum changes its rounding.
        cells = cells_to_tensor(sorted(job.references.style_cells, key=np.ndarray.tobytes))
        self.style = self.pipeline.encode_style(cells) if job.style_from_references else self.pipeline.default_style
        for component in self.pipeline.components.values():
            if isinstance(component, torch.nn.Module):
                torch.nn.Module.to(component, dtype=self.hardware.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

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
