"""Pack the package that is running as a wheel. It needs no build tools, and works as well installed as in a clone."""

import base64
import hashlib
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from .. import __version__
from ..errors import FontgenError

_PACKAGE = Path(__file__).parent.parent
_WHEEL = "Wheel-Version: 1.0\nGenerator: diffusers-fontgen\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def requirements(extra: str) -> list[str]:
    """What the package needs with that extra."""
    lines = [re.sub(rf";\s*extra == ['\"]{extra}['\"]$", "", line) for line in _distribution().requires or []]
    return [line for line in lines if "extra ==" not in line]


def write_wheel(folder: Path) -> Path:
    stem = f"{_PACKAGE.name}-{__version__}"
    path, info, record = folder / f"{stem}-py3-none-any.whl", f"{stem}.dist-info", []
    with ZipFile(path, "w") as wheel:

        def add(name: str, data: bytes) -> None:
            # With no date, an unchanged package gives the same bytes and is not uploaded again.
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, ZIP_DEFLATED)

        for name, data in _contents(info):
            add(name, data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record.append(f"{name},sha256={digest},{len(data)}\n")
        add(f"{info}/RECORD", "".join([*record, f"{info}/RECORD,,\n"]).encode())
    return path


def _distribution() -> metadata.Distribution:
    try:
        return metadata.distribution(_PACKAGE.name)
    except metadata.PackageNotFoundError as error:
        raise FontgenError("diffusers-fontgen must be installed with pip before it can publish itself") from error


def _contents(info: str) -> Iterator[tuple[str, bytes]]:
    for file in sorted(_PACKAGE.rglob("*")):
        name = file.relative_to(_PACKAGE.parent)
        if file.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in name.parts):
            yield name.as_posix(), file.read_bytes()
    distribution = _distribution()
    # In a clone, setuptools' own record may be found first. It has PKG-INFO, and leaves the licences where they are.
    description = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    yield f"{info}/METADATA", re.sub("(?m)^Version: .*", f"Version: {__version__}", description, count=1).encode()
    yield f"{info}/WHEEL", _WHEEL.encode()
    yield f"{info}/entry_points.txt", (distribution.read_text("entry_points.txt") or "").encode()
    for licence in distribution.metadata.get_all("License-File") or []:
        text = distribution.read_text(f"licenses/{licence}") or (_PACKAGE.parents[1] / licence).read_text("utf-8")
        yield f"{info}/licenses/{licence}", text.encode()
