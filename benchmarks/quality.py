"""Score the bundled models on the held-out fonts and unseen characters, as images and as finished fonts."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import SCORES, as_traced, font_parser, held_out, print_header, print_row, resized, score
from PIL import Image

from diffusers_fontgen import build_font, sample_glyphs
from diffusers_fontgen.data.splits import character_split
from diffusers_fontgen.glyphs.face import Face
from diffusers_fontgen.glyphs.source import SourceFont

# The pipeline, the number of references and the number of characters.
RUNS = [("sld", 8, 32), ("attr", 4, 16), ("attr", 1, 16)]


def main() -> None:
    rows = defaultdict(list)
    for _, region, file in held_out(font_parser(__doc__).parse_args().folders):
        face, chars = Face.open(file), character_split("unseen")[:32]
        for char, source in zip(chars, SourceFont(region).cells(chars)):
            rows["the true glyph"].append(score(char, face.cell(char), face.cell(char)))
            rows["the source glyph"].append(score(char, source, face.cell(char)))
        for pipeline, shots, count in RUNS:
            references = [Image.fromarray(face.cell(char)) for char in character_split("references")[:shots]]
            options = {"chars": chars[:count], "tune": False, "pipeline": pipeline, "region": region, "progress": False}
            with tempfile.TemporaryDirectory() as scratch:
                # The two share a work folder, so the font is traced from these very images.
                images = sample_glyphs(references, Path(scratch, "font"), **options)
                font = Face.open(build_font(references, Path(scratch, "font.ttf"), **options).path)
                for char, path in images.items():
                    image = np.asarray(Image.open(path))
                    for kind, glyph in (("images", image), ("TTF", resized(as_traced(font, char), len(image)))):
                        rows[f"{pipeline}, {shots} references, {kind}"].append(score(char, glyph, face.cell(char)))
    print_header("", "Glyphs", *SCORES)
    for name, scores in rows.items():
        print_row([name, len(scores), *np.mean(scores, axis=0)])


if __name__ == "__main__":
    main()
