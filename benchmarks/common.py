"""What the benchmarks share: finding the held-out fonts, scoring glyphs, and printing tables."""

import argparse
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from diffusers_fontgen.data.splits import listed_faces
from diffusers_fontgen.glyphs.cell import CELL, EM_CENTRE, UNITS_PER_PX
from diffusers_fontgen.glyphs.face import Face

SCORES = ("L1", "RMSE", "SSIM", "OCR", "Ink")


def font_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folders", nargs="+", type=Path, help="folders with the held-out fonts somewhere under them")
    return parser


def held_out(folders: Sequence[Path]) -> list[tuple[str, str, str]]:
    """Each held-out face's name, region and file."""
    found = []
    for face in listed_faces("held-out"):
        file = next((file for folder in folders for file in folder.rglob(face.file)), None)
        if file is None:
            raise SystemExit(f"{face.file} is not under those folders; docs/benchmarks.md says where to get it")
        found.append((face.name, face.region, f"{file}#{face.index}"))
    return found


def as_traced(face: Face, char: str, size: int = CELL) -> np.ndarray:
    """A built font's glyph in the cell that it was traced from, with no centring that could flatter it."""
    scale = size / CELL / UNITS_PER_PX
    origin = (size / 2 - EM_CENTRE[0] * scale, size / 2 + EM_CENTRE[1] * scale)
    return face.render(face.set_text(char), scale, origin, (size, size))


def resized(image: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((size, size), Image.Resampling.BILINEAR))


@cache
def _recogniser() -> Any:
    from rapidocr import RapidOCR

    reader = RapidOCR(params={"Global.log_level": "error", "Rec.rec_img_shape": [3, 48, 48]})
    return lambda image: reader(image, use_det=False, use_cls=False).txts[0]


def score(char: str, image: np.ndarray, truth: np.ndarray) -> tuple[float, ...]:
    """The `SCORES` of one 8-bit glyph, with the truth resized to it."""
    from skimage.metrics import structural_similarity

    truth = resized(truth, len(image))
    read = _recogniser()(np.asarray(Image.fromarray(image).convert("RGB").resize((48, 48), Image.Resampling.BILINEAR)))
    a, b = image / 255, truth / 255
    ssim = structural_similarity(a, b, data_range=1, gaussian_weights=True, use_sample_covariance=False)
    return np.abs(a - b).mean(), np.sqrt(np.square(a - b).mean()), ssim, read == char, (1 - a).sum() / (1 - b).sum()


def print_row(cells: Iterable[Any]) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*titles: str) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")
