"""Score the untuned models on the held-out fonts and unseen characters, as images and as finished fonts."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import as_traced, held_out, print_header, print_row
from PIL import Image

from diffusers_fontgen import build_font, sample_glyphs
from diffusers_fontgen.data.splits import character_split
from diffusers_fontgen.glyphs.cell import resized
from diffusers_fontgen.glyphs.face import Face
from diffusers_fontgen.metrics import pixels
from diffusers_fontgen.metrics.reading import OCR

# The pipeline, the number of references and the number of characters.
RUNS = [("sld", 8, 32), ("attr", 4, 16), ("attr", 1, 16)]
SCORES = (pixels.l1, pixels.rmse, pixels.ssim, pixels.ink_ratio)


def main() -> None:
    rows = defaultdict(list)
    for _, region, file in held_out(__doc__):
        face = Face.open(file)
        for pipeline, shots, count in RUNS:
            references = [Image.fromarray(face.cell(char)) for char in character_split("references")[:shots]]
            chars = character_split("unseen")[:count]
            options = {"pipeline": pipeline, "tune": False, "region": region, "progress": False}
            with tempfile.TemporaryDirectory() as scratch:
                # The two share a work folder, so the font is traced from these very images.
                images = sample_glyphs(references, Path(scratch, "font"), chars, **options)
                font = Face.open(build_font(references, Path(scratch, "font.ttf"), chars, **options).path)
                for char, path in images.items():
                    image = np.asarray(Image.open(path))
                    traced, truth = (resized(cell, len(image)) for cell in (as_traced(font, char), face.cell(char)))
                    rows[f"{pipeline}, {shots}-shot, images"].append((image, truth, char))
                    rows[f"{pipeline}, {shots}-shot, TTF"].append((traced, truth, char))
    print_header("", "Glyphs", "L1", "RMSE", "SSIM", "Ink", "OCR")
    for name, row in rows.items():
        glyphs, truths, chars = zip(*row)
        scores = [pixels.mean_score(score, glyphs, truths) for score in SCORES]
        print_row([name, len(row), *scores, OCR()(glyphs, chars)["ocr_paddle"]])


if __name__ == "__main__":
    main()
