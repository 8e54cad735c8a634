"""Score tuning against the untuned model on the unseen characters, by number of references or by strategy."""

import tempfile
import time
from pathlib import Path

import numpy as np
from common import SCORES, font_parser, held_out, print_header, print_row, score
from PIL import Image

from diffusers_fontgen import sample_glyphs, tune_adapter
from diffusers_fontgen.data.splits import character_split
from diffusers_fontgen.glyphs.face import Face
from diffusers_fontgen.glyphs.references import image_name
from diffusers_fontgen.glyphs.regions import region_of


def run(face: Face, region: str, shots: int, strategy: str | None, chars: str) -> list[float]:
    """The mean scores, and the seconds that loading and tuning took."""
    with tempfile.TemporaryDirectory() as scratch:
        (references := Path(scratch, "references")).mkdir()
        for char in list(filter(face.has, character_split("references") + character_split("seen")))[:shots]:
            Image.fromarray(face.cell(char)).save(references / image_name(char))
        options, start = {"region": region, "progress": False}, time.perf_counter()
        adapter = strategy and tune_adapter(references, Path(scratch, "adapter"), strategy=strategy, **options)
        seconds, given = time.perf_counter() - start, None if adapter else references
        files = sample_glyphs(given, Path(scratch, "out"), chars, adapter=adapter, tune=False, **options)
        scores = [score(char, np.asarray(Image.open(file)), face.cell(char)) for char, file in files.items()]
    return [*np.mean(scores, axis=0), seconds]


def main() -> None:
    parser = font_parser(__doc__)
    parser.add_argument("--shots", type=int, nargs="+", default=[8])
    parser.add_argument("--strategies", nargs="+", default=["style"])
    parser.add_argument("--characters", type=int, default=64)
    parser.add_argument("--fonts", nargs="+", help="score these files in place of the held-out fonts")
    args = parser.parse_args()
    fonts = [(Face.open(file), region) for _, region, file in ([] if args.fonts else held_out(args.folders))]
    fonts += [(face, region_of(face) or "sc") for face in map(Face.open, args.fonts or ())]
    unseen = character_split("unseen")[: args.characters]

    print_header("References", "Tuning", *SCORES, "Seconds", "L1 gain", "Least gain of a font")
    for shots in args.shots:
        for strategy in [None, *args.strategies]:
            rows = np.array(
                [run(face, region, shots, strategy, "".join(filter(face.has, unseen))) for face, region in fonts]
            )
            if strategy is None:
                untuned = rows[:, 0]
            gains = f"{1 - rows[:, 0].mean() / untuned.mean():.1%}", f"{(1 - rows[:, 0] / untuned).min():.1%}"
            print_row([shots, strategy or "none", *rows.mean(0), *gains])


if __name__ == "__main__":
    main()
