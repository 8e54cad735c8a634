"""Everything that a job is given, read and checked before any model is loaded."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..checkpoints import fetch, read_index
from ..errors import InputError
from ..files import StrPath, fingerprint
from ..fontfile.design import MAX_GLYPHS, SPARE_GLYPHS
from ..glyphs.charsets import BASE, Spec, default_region, list_some, parse_characters, unique
from ..glyphs.face import split_selector
from ..glyphs.references import ReferenceInput, References, read_references
from ..glyphs.source import SourceFont
from ..pretrained import MODELS, bundled

ReferenceInputs = ReferenceInput | Sequence[ReferenceInput]

PIPELINES = {"sld": ("SLDFontPipeline", "sld-font"), "attr": ("AttrGuidedFontPipeline", "attr-guided-font")}
MAX_STEPS = 1000

# Raise this when the same inputs come to give other glyphs, so that older ones are not reused.
_DRAWING_VERSION = 1


@dataclass(frozen=True)
class Settings:
    pipeline: str | None = None
    model: StrPath | None = None
    seed: int = 0
    steps: int | None = None
    device: str | None = None
    region: str | None = None
    source_font: StrPath | None = None

    def __post_init__(self) -> None:
        if self.pipeline is not None and self.pipeline not in PIPELINES:
            raise InputError(f"{self.pipeline!r} is not a pipeline; the pipelines are {' and '.join(PIPELINES)}")
        if self.steps is not None and not 1 <= self.steps <= MAX_STEPS:
            raise InputError(f"the steps must be from 1 to {MAX_STEPS}, not {self.steps}")
        if self.device is not None and not re.fullmatch(r"cpu|mps|cuda(:\d+)?", str(self.device)):
            raise InputError(f"{self.device!r} is not a device; give cpu, cuda, cuda:N or mps")


@dataclass(frozen=True, eq=False)
class Job:
    settings: Settings
    region: str
    references: References
    source: SourceFont
    sample_text: str
    chars: str
    missing: str
    model_folder: Path
    pipeline_class: str

    @cached_property
    def key(self) -> str:
        """Changes with everything that a drawn glyph depends on, but for its character."""
        files = sorted(path for path in self.model_folder.rglob("*") if path.suffix in (".json", ".safetensors"))
        weights = fingerprint(path.read_bytes() for path in files)
        style = fingerprint(sorted(cell.tobytes() for cell in self.references.style_cells))
        settings = (_DRAWING_VERSION, weights, style, self.source.identity, self.settings.seed, self.settings.steps)
        return fingerprint([repr(settings).encode()])


def plan_job(references: ReferenceInputs, chars: Spec, settings: Settings) -> Job:
    region = settings.region or default_region(chars)
    source = SourceFont(region, settings.source_font)
    text = parse_characters(chars, region)
    wanted = unique(text)
    if len(set(wanted + BASE)) > MAX_GLYPHS - SPARE_GLYPHS:
        raise InputError(f"{len(wanted):,} characters are too many: a font holds {MAX_GLYPHS:,} glyphs in all")
    read = read_references(references, region)
    found = {char: bool(source.face_for(char)) or read.has(char) for char in wanted}
    if not any(found.values()):
        raise InputError(f"the source font has none of {list_some(wanted)}; give a source font that does")
    available, missing = ("".join(char for char in wanted if found[char] == state) for state in (True, False))
    return Job(settings, region, read, source, text[:200], available, missing, *_find_model(settings))


def input_paths(references: ReferenceInputs, settings: Settings) -> list[Path]:
    """The files and folders that a job reads, and so must not write."""
    items = [*(references if isinstance(references, list | tuple) else [references]), settings.source_font]
    return [split_selector(item)[0].resolve() for item in items if isinstance(item, str | os.PathLike)]


def _find_model(settings: Settings) -> tuple[Path, str]:
    name = settings.model or PIPELINES[settings.pipeline or "sld"][1]
    folder = fetch(bundled(str(name)) if name in MODELS and not (settings.model and Path(name).is_dir()) else name)
    found = read_index(folder)["_class_name"]
    wanted = [class_name for key, (class_name, _) in PIPELINES.items() if settings.pipeline in (None, key)]
    if found not in wanted:
        raise InputError(f"the model {name} is a {found}, not a {' or '.join(wanted)}")
    return folder, found
