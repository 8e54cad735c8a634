"""Bring a work folder up to date with a job, drawing only what it lacks."""

import logging
from dataclasses import dataclass

from tqdm.auto import tqdm

from ..errors import FontgenError
from ..glyphs.cell import contact_sheet
from ..glyphs.charsets import list_some
from .job import Job
from .work_folder import WorkFolder

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tally:
    """Which characters were drawn now, were there from an earlier run, and gave no usable image."""

    drawn: str
    reused: str
    failed: str


def draw_missing(job: Job, chars: str, work: WorkFolder, progress: bool) -> Tally:
    references = job.references
    fonts = f" and {len(references.faces)} fonts" if references.faces else ""
    named = len(references.named_images)
    logger.info(
        f"Read {len(job.chars + job.missing):,} characters, {len(references.images):,} images ({named:,} named){fonts}."
    )
    if job.missing:
        logger.warning(f"The source font lacks {list_some(job.missing)}. Left out; a source font can supply them.")
    work.save_picture("references.png", contact_sheet(references.style_cells))

    before = work.characters(job.key)
    todo = "".join(char for char in chars if char not in before)
    if todo:
        # Only now is torch imported, which takes seconds.
        from .painter import Painter

        painter = Painter(job)
        with tqdm(
            total=len(chars), initial=len(chars) - len(todo), unit="glyph", smoothing=0.02, disable=not progress
        ) as bar:
            for batch, glyphs in painter.paint(todo):
                work.add(job.key, glyphs)
                bar.update(len(batch))

    after = work.characters(job.key)
    failed = "".join(char for char in todo if char not in after)
    if failed and len(failed) == len(chars):
        raise FontgenError(
            f"the model drew only blanks or noise; check the references in {work.path / 'references.png'}"
        )
    if failed:
        logger.warning(f"The model drew a blank or noise for {list_some(failed)}. Left out; try another seed.")
    return Tally("".join(filter(after.__contains__, todo)), "".join(filter(before.__contains__, chars)), failed)
