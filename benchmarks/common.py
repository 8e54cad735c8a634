"""What the benchmarks share: the held-out fonts, and printing tables."""

import argparse
from collections.abc import Iterable
from typing import Any

import numpy as np

from diffusers_fontgen.data.packages import locate
from diffusers_fontgen.data.splits import listed_faces
from diffusers_fontgen.glyphs.cell import CELL, EM_CENTRE, UNITS_PER_PX
from diffusers_fontgen.glyphs.face import Face


def held_out(description: str | None) -> list[tuple[str, str, str]]:
    """Each held-out face's name, region and file, by the command line's folders."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folders", nargs="*", help="look here for the fonts before fetching their packages")
    folders = parser.parse_args().folders
    return [(face.name, face.region, locate(face, folders)) for face in listed_faces("held-out")]


def as_traced(face: Face, char: str, size: int = CELL) -> np.ndarray:
    """A built font's glyph in the cell that it was traced from, with no centring that could flatter it."""
    scale = size / CELL / UNITS_PER_PX
    origin = (size / 2 - EM_CENTRE[0] * scale, size / 2 + EM_CENTRE[1] * scale)
    return face.render(face.set_text(char), scale, origin, (size, size))


def print_row(cells: Iterable[Any]) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*titles: str) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")
