"""What a font is called, and what it says about its origin."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..files import fingerprint
from ..glyphs.charsets import is_square
from ..glyphs.face import COPYRIGHT, LICENCE, LICENCE_URL, Face

# Windows cuts a longer family name short, and then cannot find the font.
MAX_FAMILY_LENGTH = 31
STYLE = "Regular"
VERSION = "Version 1.000"
ENGLISH = 0x409
_LANGUAGES = {"sc": (0x804, 0x404), "tc": (0x404, 0x804), "jp": (0x411,), "kr": (0x412,)}


def checked_family(name: str) -> str:
    family = " ".join(unicodedata.normalize("NFC", name).split())
    if not family or any(unicodedata.category(char) in ("Cc", "Cs") for char in family):
        raise InputError(f"{name!r} cannot be a font's name: it is empty or holds control characters")
    if len(family.encode("utf-16-le")) // 2 > MAX_FAMILY_LENGTH:
        raise InputError(
            f"the font's name {family!r} is longer than {MAX_FAMILY_LENGTH} characters; give a shorter one"
        )
    return family


def postscript_name(family: str, style: str = STYLE) -> str:
    """Plain ASCII, and different for families whose names differ only outside it."""
    stem = re.sub("[^A-Za-z0-9]", "", family)
    if stem != family.replace(" ", ""):
        stem = f"{stem or 'Font'}{fingerprint([family.encode()])[:8].upper()}"
    return f"{stem}-{re.sub('[^A-Za-z0-9]', '', style)[:20] or STYLE}"


@dataclass(frozen=True)
class Credits:
    """The notices of the fonts whose outlines a new font holds."""

    copyright: str = ""
    licence: str = ""
    licence_url: str = ""
    embedding_bits: int = 0

    @classmethod
    def of(cls, faces: Sequence[Face]) -> "Credits":
        def notices(name_id: int) -> list[str]:
            return list(dict.fromkeys(filter(None, (face.name(name_id).strip() for face in faces))))

        # Of the usage bits only one may be set: the strictest, which is the lowest.
        usage = min((bit for face in faces for bit in (2, 4, 8) if face.embedding_bits & bit), default=0)
        flags = sum({bit for face in faces for bit in (0x100, 0x200) if face.embedding_bits & bit})
        urls = notices(LICENCE_URL)
        return cls(" ".join(notices(COPYRIGHT)), " ".join(notices(LICENCE)), urls[0] if urls else "", usage | flags)


def name_records(family: str, region: str, credits: Credits, style: str = STYLE) -> dict[tuple[int, int], str]:
    """The name table, by name id and Windows language id."""
    postscript = postscript_name(family, style)
    local = {1: family, 2: style, 4: f"{family} {style}"}
    english = {
        **local,
        COPYRIGHT: credits.copyright,
        3: f"{VERSION.split()[1]};{postscript}",
        5: VERSION,
        6: postscript,
        10: "Made with diffusers-fontgen.",
        LICENCE: credits.licence,
        LICENCE_URL: credits.licence_url,
    }
    records = {(name_id, ENGLISH): text for name_id, text in english.items() if text}
    if any(map(is_square, family)):
        records |= {(name_id, language): text for name_id, text in local.items() for language in _LANGUAGES[region]}
    return records
