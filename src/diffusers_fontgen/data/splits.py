"""Which faces and characters are for training, and which only for measuring."""

import csv
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class ListedFace:
    region: str
    name: str
    registry: str
    package: str
    file: str
    index: int
    glyphs: int
    weight: float


@cache
def listed_faces(role: str) -> list[ListedFace]:
    """The "train", "held-out" or "source" faces."""
    rows = csv.reader((_FOLDER / "fonts.tsv").read_text("utf-8").splitlines(), delimiter="\t")
    return [
        ListedFace(region, name, registry, package, file, int(index), int(glyphs), float(weight or 1))
        for own_role, region, name, registry, package, file, index, glyphs, weight in rows
        if own_role == role
    ]


@cache
def character_split(name: str) -> str:
    """The "references", "seen" or "unseen" characters."""
    return json.loads((_FOLDER / "splits.json").read_bytes())[name]


def family_of(name: str) -> str:
    """A face's name without its weight, in one spelling."""
    weights = r"\b((extra|semi|demi|ultra) ?)?(thin|light|regular|medium|bold|black|heavy|italic|oblique)\b"
    return re.sub(r"\W", "", re.sub(weights, "", name.casefold())) or name


def is_held_out(name: str) -> bool:
    return family_of(name).startswith(tuple(family_of(face.name) for face in listed_faces("held-out")))
