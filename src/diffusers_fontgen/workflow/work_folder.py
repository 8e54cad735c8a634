"""The folder beside an output in which a job keeps what it has drawn, so that it can resume."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from PIL import Image

from ..errors import FontgenError, InputError
from ..files import check_writable, replacing
from ..glyphs.outline import Outline

FORMAT_VERSION = 1
SUFFIX = ".fontgen"

_REPLACEMENTS = "replacements"
_SCHEMA = """CREATE TABLE IF NOT EXISTS glyphs (
    key TEXT NOT NULL, code_point INTEGER NOT NULL, verbs BLOB NOT NULL, points BLOB NOT NULL, png BLOB NOT NULL,
    PRIMARY KEY (key, code_point)
);
CREATE TABLE IF NOT EXISTS checks (
    key TEXT NOT NULL, code_point INTEGER NOT NULL, doubt REAL NOT NULL, attempts INTEGER NOT NULL,
    PRIMARY KEY (key, code_point)
)"""


@dataclass(frozen=True, eq=False)
class DrawnGlyph:
    char: str
    png: bytes
    outline: Outline


@dataclass(frozen=True)
class Check:
    """The checker's doubt of a character's best drawing, and how many drawings it has had."""

    doubt: float
    attempts: int


class WorkFolder:
    """Glyphs are filed under a job's key, so those of other references or settings are kept but never used."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self.replacements, self._database = path, path / _REPLACEMENTS, database

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["WorkFolder"]:
        """Hold the folder for one job."""
        check_writable(path / "format.json")
        path.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(path / "lock", timeout=0):
                _check_format(path / "format.json")
                with closing(sqlite3.connect(path / "glyphs.sqlite3")) as database:
                    database.executescript(_SCHEMA)
                    (path / _REPLACEMENTS).mkdir(exist_ok=True)
                    yield cls(path, database)
        except Timeout as error:
            raise InputError(f"another job is using {path}") from error
        except sqlite3.DatabaseError as error:
            raise FontgenError(f"cannot use {path / 'glyphs.sqlite3'}: {error}") from error

    def add(self, key: str, glyphs: Iterable[DrawnGlyph], checks: Mapping[str, Check]) -> None:
        """Store a batch, all of it or none."""
        rows = [
            (key, ord(g.char), g.outline.verbs.tobytes(), g.outline.points.astype("<i2").tobytes(), g.png)
            for g in glyphs
        ]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO glyphs VALUES (?, ?, ?, ?, ?)", rows)
            self._database.executemany(
                "INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?)",
                [(key, ord(char), check.doubt, check.attempts) for char, check in checks.items()],
            )

    def checks(self, key: str) -> dict[str, Check]:
        rows = self._database.execute("SELECT code_point, doubt, attempts FROM checks WHERE key = ?", (key,))
        return {chr(code): Check(doubt, attempts) for code, doubt, attempts in rows}

    def characters(self, key: str) -> set[str]:
        return {chr(code) for (code,) in self._database.execute("SELECT code_point FROM glyphs WHERE key = ?", (key,))}

    def outlines(self, key: str) -> dict[str, Outline]:
        rows = self._database.execute("SELECT code_point, verbs, points FROM glyphs WHERE key = ?", (key,))
        return {
            chr(code): Outline(np.frombuffer(verbs, np.uint8), np.frombuffer(xy, "<i2").astype("f4").reshape(-1, 2))
            for code, verbs, xy in rows
        }

    def png(self, key: str, char: str) -> bytes:
        query = "SELECT png FROM glyphs WHERE key = ? AND code_point = ?"
        return self._database.execute(query, (key, ord(char))).fetchone()[0]

    def save_picture(self, name: str, picture: Image.Image) -> Path:
        with replacing(self.path / name) as new:
            picture.save(new)
        return self.path / name

    def save_text(self, name: str, text: str) -> Path:
        with replacing(self.path / name) as new:
            new.write_text(text, "utf-8")
        return self.path / name


def _check_format(marker: Path) -> None:
    if not marker.exists():
        with replacing(marker) as new:
            new.write_text(json.dumps({"format": FORMAT_VERSION}) + "\n")
    try:
        version = json.loads(marker.read_bytes())["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{marker.parent} is not a work folder: its {marker.name} is not ours") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{marker.parent} is in work folder format {version}; upgrade diffusers-fontgen to open it")
