"""Which faces and characters are for training, and which only for measuring."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class ListedFace:
    role: str
    region: str
    name: str
    file: str
    index: int


def listed_faces(role: str) -> list[ListedFace]:
    """The "train", "held-out" or "source" faces."""
    rows = csv.DictReader((_FOLDER / "fonts.tsv").read_text("utf-8").splitlines(), delimiter="\t")
    return [ListedFace(r["role"], r["region"], r["name"], r["file"], int(r["face"])) for r in rows if r["role"] == role]


def character_split(name: str) -> str:
    """The "references", "seen" or "unseen" characters."""
    return json.loads((_FOLDER / "splits.json").read_bytes())[name]
