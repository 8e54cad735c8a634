"""References: the glyph images and fonts whose style a new font takes."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image

from ..errors import InputError
from ..files import StrPath
from .cell import Cell
from .charsets import code_point, unique
from .face import FONT_SUFFIXES, Face, split_selector, spread
from .fitting import ImageReference, fit_references
from .images import IMAGE_SUFFIXES, Drawing, clean_drawing, read_drawing

ReferenceInput = StrPath | Image.Image

# Between them these have most kinds of stroke.
STYLE_CHARACTERS = "永和春感道南酬我"
MAX_IMAGES = 10_000
MAX_STYLE_IMAGES = 64

_CODE_POINT_NAME = re.compile(r"(?:u\+|uni|u|0x)([0-9a-f]{4,6})", re.IGNORECASE)
_COPY_SUFFIX = re.compile(r"(?:\s*[(（]\d+[)）]|[\s_-]+\d+|[\s_-]+(?:copy|副本|コピー)(?:\s*\d+)?)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class References:
    images: Sequence[ImageReference]
    faces: Sequence[Face]

    @cached_property
    def named_images(self) -> dict[str, ImageReference]:
        """For each character drawn, the first image of it."""
        return {image.char: image for image in reversed(self.images) if image.char}

    def face_for(self, char: str) -> Face | None:
        return next((face for face in self.faces if face.has(char)), None)

    def has(self, char: str) -> bool:
        return char in self.named_images or self.face_for(char) is not None

    @cached_property
    def square_cells(self) -> list[Cell]:
        """A bounded choice of the Han, kana, Hangul and unnamed glyphs."""
        cells = [image.cell() for image in spread([i for i in self.images if i.shows_style], MAX_STYLE_IMAGES)]
        for face in self.faces:
            chars = "".join(filter(face.has, STYLE_CHARACTERS)) + "".join(spread(face.square_characters, 8))
            cells += [face.cell(char) for char in unique(chars)[: len(STYLE_CHARACTERS)]]
        return spread(cells, MAX_STYLE_IMAGES)

    @cached_property
    def style_cells(self) -> list[Cell]:
        """What the model is shown: the square glyphs, or letters where there is nothing else."""
        if self.square_cells:
            return self.square_cells
        cells = [image.cell() for image in self.images]
        for face in self.faces:
            cells += [face.cell(char) for char in spread([c for c in face.mapped if c.isalnum() and face.has(c)], 8)]
        return spread(cells, MAX_STYLE_IMAGES)


def read_references(inputs: ReferenceInput | Sequence[ReferenceInput], region: str = "sc") -> References:
    """Read glyph images, folders of them and font files, and fit them into the cell."""
    items = list(_expand_folders([inputs] if isinstance(inputs, str | os.PathLike | Image.Image) else inputs))
    fonts = [item for item in items if isinstance(item, Path) and _is_font(item)]
    images = [item for item in items if not (isinstance(item, Path) and _is_font(item))]
    if len(images) > MAX_IMAGES:
        raise InputError(f"{len(images):,} reference images are over the limit of {MAX_IMAGES:,}")
    drawings = [
        read_drawing(image) if isinstance(image, Path) else clean_drawing(image, f"reference image {number}")
        for number, image in enumerate(images, 1)
    ]
    chars = _names(
        [character_of(image.stem) if isinstance(image, Path) else None for image in images], images, drawings
    )
    references = References(fit_references(drawings, chars) if images else [], [Face.open(f, region) for f in fonts])
    if not references.style_cells:
        raise InputError(f"{fonts[0]} has no glyphs to take a style from" if fonts else "no references were given")
    return references


def character_of(stem: str) -> str | None:
    """The character that a file's name gives: `永`, `uni6C38`, `U+6C38`, also with a copy's number after it."""
    stem = _COPY_SUFFIX.sub("", stem).strip()
    if match := _CODE_POINT_NAME.fullmatch(stem):
        stem = chr(int(match[1], 16)) if int(match[1], 16) <= 0x10FFFF else ""
    elif len(stem) > 1:
        # macOS stores が and 한 decomposed.
        stem = unicodedata.normalize("NFC", stem)
    return stem if len(stem) == 1 and unicodedata.category(stem) not in ("Cc", "Cf", "Cs", "Zs") else None


def _names(
    chars: list[str | None], images: Sequence[Path | Image.Image], drawings: Sequence[Drawing]
) -> list[str | None]:
    """Unname `1.png` and `a.png` where they are a numbering: among unnamed images, or as wide as a Han glyph."""
    bare = [
        isinstance(image, Path) and image.stem[:1] == char and image.stem.isascii()
        for image, char in zip(images, chars)
    ]
    others_are_named = any(char and not is_bare for char, is_bare in zip(chars, bare))
    names = []
    for char, is_bare, (left, top, right, bottom) in zip(chars, bare, (drawing.ink for drawing in drawings)):
        is_wide_digit = str(char).isdigit() and right - left > 0.85 * (bottom - top)
        names.append(None if is_bare and (is_wide_digit or not others_are_named) else char)
    return names


def image_name(char: str) -> str:
    return f"{code_point(char)}.png"


def _is_font(path: Path) -> bool:
    return split_selector(path)[0].suffix.lower() in FONT_SUFFIXES


def _expand_folders(inputs: Sequence[ReferenceInput]) -> Iterator[Path | Image.Image]:
    for item in inputs:
        if isinstance(item, Image.Image):
            yield item
        elif (path := Path(item).expanduser()).is_dir():
            # Hidden files are skipped for macOS's `._永.png`, which is no image.
            files = [f for f in path.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and not f.name.startswith(".")]
            if not files:
                raise InputError(f"the folder {path} holds no images ({', '.join(IMAGE_SUFFIXES)})")
            yield from sorted(files, key=lambda file: (character_of(file.stem) or "", len(file.stem), file.name))
        elif split_selector(path)[0].is_file():
            yield path
        else:
            raise InputError(f"the reference {path} does not exist")
