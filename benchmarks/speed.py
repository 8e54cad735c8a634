"""Time each stage of a build, and whole jobs through Python and the command line, beside a stock diffusers loop."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import print_header, print_row

from diffusers_fontgen.fontfile.assemble import assemble
from diffusers_fontgen.fontfile.output import FORMATS, save_font
from diffusers_fontgen.fontfile.trace import trace
from diffusers_fontgen.glyphs.charsets import BASE, named_set
from diffusers_fontgen.glyphs.face import spread
from diffusers_fontgen.workflow.build import build_font
from diffusers_fontgen.workflow.job import Settings, plan_job

REFERENCES = Path(__file__).parent.parent / "examples" / "references"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def stock_loop(chars: str, device: str) -> float:
    """Seconds a glyph for the same weights as diffusers runs them: float32, channels-last, batches of 16."""
    import torch

    from diffusers_fontgen.pretrained import bundled
    from diffusers_fontgen.workflow.loading import load_pipeline

    pipe = load_pipeline("SLDFontPipeline", bundled("sld-font")).to(device)
    pipe.bnr = None
    for model in (pipe.unet, pipe.vae):
        torch.nn.Module.to(model, memory_format=torch.channels_last)
    style = pipe.encode_style(REFERENCES)
    pipe(chars[:16], style=style)
    return timed(lambda: pipe(chars, style=style, batch_size=16))[0] / len(chars)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--glyphs", type=int, default=256)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    chars, scratch = "".join(spread(named_set("gb2312"), args.glyphs)), tempfile.TemporaryDirectory()
    folder, settings = Path(scratch.name), Settings(tune=False, device=args.device)

    once = {}
    once["read the references and plan"], job = timed(lambda: plan_job(REFERENCES, chars, settings))
    once["import torch and diffusers"], _ = timed(lambda: __import__("diffusers_fontgen.workflow.painter"))
    from diffusers_fontgen.workflow.painter import Painter

    once["load the model and the tracer"], painter = timed(lambda: Painter(job, None, False))
    tuned = plan_job(REFERENCES, chars, Settings(device=args.device))
    once["load, and tune on 8 references"], _ = timed(lambda: Painter(tuned, folder / "adapter", False))
    once["match the letterforms"], _ = timed(lambda: assemble("Speed", "sc", BASE, {}, job.references, job.source))

    stock, each = stock_loop(chars[:64], args.device), {}
    each["render the source"], _ = timed(lambda: job.source.cells(chars))
    each["draw and trace, on all cores"], batches = timed(lambda: list(painter.paint(chars)))
    images = painter.images(chars[:32])
    each["of which tracing, on one core"] = timed(lambda: list(map(trace, images)))[0] / len(images) * len(chars)
    drawn = {glyph.char: glyph.outline for _, glyphs in batches for glyph in glyphs}
    design = assemble("Speed", "sc", chars, drawn, job.references, job.source)
    for suffix in FORMATS:
        each[f"write {suffix}"], _ = timed(lambda suffix=suffix: save_font(design, folder / f"font{suffix}"))
    attr = Painter(plan_job(REFERENCES, chars, Settings("attr", device=args.device)), None, False)
    each["draw and trace with the attribute-guided model"], _ = timed(lambda: list(attr.paint(chars)))

    few, command = chars[:10], [sys.executable, "-m", "diffusers_fontgen"]
    run = lambda *words: subprocess.run([*command, *map(str, words)], capture_output=True, check=False)  # noqa: E731
    build = ["build", REFERENCES, "--chars", few, "--device", args.device, "-o"]
    once["`fontgen --help`"], _ = timed(lambda: run("--help"))
    once["`fontgen build`, refusing a mistyped set"], _ = timed(lambda: run(*build, "x.ttf", "--chars", "gb2321"))
    once["`fontgen build`, 10 glyphs"], _ = timed(lambda: run(*build, folder / "cli.ttf"))
    once["the same again, to OTF"], _ = timed(lambda: run(*build, folder / "cli.otf"))
    options = {"device": args.device, "progress": False}
    once["`build_font`, 10 glyphs, once imported"], _ = timed(
        lambda: build_font(REFERENCES, folder / "py.ttf", few, **options)
    )

    print_header("Once a job", "Seconds")
    for name, seconds in once.items():
        print_row([name, f"{seconds:.2f}"])
    print()
    print_header("Each glyph", "ms", "Against the stock loop")
    for name, seconds in {"the stock loop, bitmaps only": stock * len(chars), **each}.items():
        print_row([name, f"{seconds / len(chars) * 1000:.2f}", seconds / len(chars) / stock])


if __name__ == "__main__":
    main()
