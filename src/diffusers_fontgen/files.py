"""Writing outputs so that a failure leaves the old ones whole, and fingerprinting inputs."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

StrPath = str | os.PathLike[str]


def check_writable(path: Path) -> None:
    """Refuse now an output that could not be written at the end of a long job."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {folder}: {error.strerror}") from error
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fontgen-") as scratch:
        new, old = Path(scratch, f"new{path.suffix}"), Path(scratch, "old")
        yield new
        try:
            if new.is_dir() and path.is_dir():
                path.rename(old)
            os.replace(new, path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Each whole or not at all, as with `replacing`, whose scratch folder costs more than a small file does."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".fontgen-") as scratch:
        for name, data in files:
            (new := Path(scratch, name)).write_bytes(data)
            new.replace(folder / name)


def fingerprint(parts: Iterable[bytes]) -> str:
    """A short hash of some byte strings, in which their boundaries count."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.hexdigest()[:32]


def derived_seed(*parts: str) -> int:
    """A seed for torch that depends on these texts alone."""
    return int(fingerprint(part.encode() for part in parts)[:15], 16)
