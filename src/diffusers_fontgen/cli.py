"""The `fontgen` command: arguments in, messages out. Each subcommand imports only what it needs."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import __version__
from .errors import FontgenError, InputError
from .glyphs.charsets import REGIONS, SET_NAMES
from .pretrained import MODELS

_QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "DIFFUSERS_VERBOSITY": "error",
}
logger = logging.getLogger(__package__)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fontgen: {message} (see {self.prog} --help)\n")


def _build(**options: Any) -> None:
    from .workflow.build import build_font

    result = build_font(**options)
    counts = {"drawn": result.drawn, "reused from the work folder": result.reused, "from the references": result.kept}
    origins = ", ".join(f"{len(chars):,} {origin}" for origin, chars in counts.items() if chars)
    print(f"Wrote {result.path} with {len(result.characters):,} characters" + (f": {origins}." if origins else "."))
    if left_out := len(result.missing + result.failed):
        print(f"Left out, as listed above: {left_out:,}.")
    print(f"See {result.specimen}")


def _sample(**options: Any) -> None:
    from .workflow.sample import sample_glyphs

    print(f"Wrote {len(sample_glyphs(**options)):,} images to {options['output']}")


def _publish(**options: Any) -> None:
    from .workflow.publish import publish_model

    print(f"Published {publish_model(**options)}")


def _add_drawing_options(
    parser: argparse.ArgumentParser, output: str, output_help: str, chars_default: str | None
) -> None:
    add = parser.add_argument
    add("references", nargs="+", metavar="REFERENCE", help="a glyph image, a folder of them, or a font file")
    add("-o", "--output", required=True, metavar=output, help=output_help)
    chars_help = f"{', '.join(SET_NAMES)}, literal text, U+4E00-9FA5 ranges or a text file; may be repeated"
    chars_help += f" (default: {chars_default})" if chars_default else ""
    add(
        "--chars",
        action="append",
        required=not chars_default,
        default=argparse.SUPPRESS,
        metavar="SPEC",
        help=chars_help,
    )
    add("--pipeline", choices=("sld", "attr"), help="SLD-Font or the attribute-guided model (default: sld)")
    add("--model", metavar="ID", help="a saved pipeline's folder or Hub repo id (default: the bundled one)")
    add("--seed", type=int, default=0, metavar="N", help="gives other drawings of the same style (default: 0)")
    add("--steps", type=int, metavar="N", help="denoising steps (default: the model's own)")
    add("--device", metavar="D", help="cpu, cuda, cuda:N or mps (default: a GPU if there is one)")
    add("--region", choices=REGIONS, help="whose character forms to draw (default: the set's, else sc)")
    add("--source-font", metavar="FILE", help="gives the structure of characters, such as those the bundled font lacks")
    add("-q", "--quiet", dest="progress", action="store_false", help="show no progress")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="fontgen", description="A few sample glyphs in, an installable font out.")
    parser.add_argument("--version", action="version", version=f"fontgen {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        subparser.set_defaults(run=run)
        return subparser

    build = command("build", _build, "make a font in the style of the references")
    _add_drawing_options(build, "FONT", "ends in .ttf, .otf, .woff2 or .ufo", "gb2312")
    build.add_argument("--name", help="the family name (default: the output's)")

    sample = command("sample", _sample, "write one PNG a character")
    _add_drawing_options(sample, "FOLDER", "gets U+6C38.png and so on", None)

    publish = command("publish", _publish, "put a bundled model on the Hub")
    publish.add_argument("name", choices=MODELS)
    publish.add_argument("repo_id", metavar="REPO", help="such as you/sld-font")
    publish.add_argument("--private", action="store_true", help="make a new repo private")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(make_parser().parse_args(argv))
    for variable, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(variable, value)
    handler, level = logging.StreamHandler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if options.get("progress", True) else logging.WARNING)
    try:
        options.pop("run")(**options)
    except (FontgenError, OSError) as error:
        print(f"fontgen: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("fontgen: stopped; the same command resumes", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0
