"""Bring a work folder up to date with a job, drawing only what it lacks."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ..errors import FontgenError
from ..glyphs.cell import contact_sheet
from ..glyphs.charsets import list_some
from ..glyphs.face import FAMILY
from .job import Job
from .progress import Progress, stage
from .work_folder import WorkFolder

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tally:
    """The characters drawn now, those from an earlier run, those that gave no usable image, and the adapter."""

    drawn: str
    reused: str
    failed: str
    adapter: Path | None


def draw_missing(job: Job, chars: str, work: WorkFolder, progress: Progress) -> Tally:
    references = job.references
    origins = [f"{len(references.images):,} images ({len(references.named_images):,} named)"] * bool(references.images)
    origins += [f"the font {face.name(FAMILY)}" for face in references.faces]
    logger.info(f"Characters asked for: {len(job.chars + job.missing):,}. References: {', '.join(origins)}.")
    if job.missing:
        logger.warning(f"The source font lacks {list_some(job.missing)}. Left out; a source font can supply them.")
    work.save_picture("references.png", contact_sheet(references.style_cells))

    before = work.characters(job.key)
    todo = "".join(char for char in chars if char not in before)
    adapter = work.path / "adapters" / job.style_key[:12] if job.examples else None
    if todo:
        if job.untuned_because:
            logger.warning(f"Not tuning: {job.untuned_because}.")
        # Only now is torch imported, which takes seconds.
        from .painter import Painter

        painter = Painter(job, adapter, progress)
        with stage(progress, "drawing", len(chars), "glyph", len(chars) - len(todo)) as advance:
            for batch, glyphs in painter.paint(todo):
                work.add(job.key, glyphs)
                advance(len(batch))

    after = work.characters(job.key)
    failed = "".join(char for char in todo if char not in after)
    if failed and len(failed) == len(chars):
        raise FontgenError(
            f"the model drew only blanks or noise; check the references in {work.path / 'references.png'}"
        )
    if failed:
        logger.warning(f"The model drew a blank or noise for {list_some(failed)}. Left out; try another seed.")
    return Tally(
        "".join(filter(after.__contains__, todo)),
        "".join(filter(before.__contains__, chars)),
        failed,
        adapter if adapter and adapter.exists() else None,
    )
