"""Add glyphs to an existing font. They go last, so that every old glyph, lookup and instruction stays as it was."""

import io
from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np
from fontTools.misc.transform import Transform
from fontTools.ttLib import TTFont

from ..errors import InputError, first_line
from ..glyphs.cell import UNITS_PER_EM
from ..glyphs.face import COPYRIGHT, LICENCE, Face
from ..glyphs.outline import Glyph
from ..glyphs.regions import code_page_bits
from .design import MAX_GLYPHS, FontDesign, glyph_name
from .names import STYLE, name_records, postscript_name
from .packing import MOST_NAMED_GLYPHS, character_maps, pack_cff, pack_truetype, union_box

# A signature no longer holds, and the others have an entry for each glyph.
_STALE_TABLES = ("DSIG", "hdmx", "LTSH")
# Every name that holds the family's, and the style names that only make sense beside those.
_FAMILY_NAME_IDS = (1, 3, 4, 6, 16, 17, 18, 20, 21, 22, 25)


def open_for_extending(face: Face, new_glyphs: int, label: str) -> TTFont:
    """The face as a static font of its own, if it has outlines and room."""
    try:
        font = TTFont(io.BytesIO(face.data), fontNumber=face.index, recalcBBoxes=False)
        if (total := font["maxp"].numGlyphs + new_glyphs) > MAX_GLYPHS:
            raise InputError(f"{label} has no room: it would need {total:,} glyphs, and a font holds {MAX_GLYPHS:,}")
        if "fvar" in font:
            from fontTools.varLib.instancer import instantiateVariableFont

            location = {
                axis.axisTag: min(max(face.location.get(axis.axisTag, axis.defaultValue), axis.minValue), axis.maxValue)
                for axis in font["fvar"].axes
            }
            font.recalcBBoxes = True
            instantiateVariableFont(font, location, inplace=True, downgradeCFF2="CFF2" in font).save(
                data := io.BytesIO()
            )
            font = TTFont(data, recalcBBoxes=False)
        if "glyf" not in font and "CFF " not in font:
            raise InputError(f"{label} has no TrueType or CFF outlines to add to")
        for table in ("cmap", "hmtx", "vmtx", "glyf", "CFF ", "post", "name"):
            # Read now, while the glyph count is still the stored one.
            font.get(table)
    except InputError:
        raise
    except Exception as error:  # fontTools lets whatever a damaged table causes escape.
        raise InputError(f"{label} is damaged: {first_line(error)}") from error
    return font


def extend(font: TTFont, face: Face, design: FontDesign) -> None:
    """Add the design's characters to the font from `open_for_extending`, and give it the design's name."""
    scale = font["head"].unitsPerEm / UNITS_PER_EM
    glyphs = {char: _scaled(design.characters[char], scale) for char in sorted(design.characters)}
    mapping, order = dict(font.getBestCmap()), font.getGlyphOrder()
    # New glyphs follow an old square one in all that is not their shape.
    model_char = face.square_characters[len(face.square_characters) // 2]
    model, (*_, model_top) = mapping[ord(model_char)], face.glyph(model_char).outline.bounds()
    names = dict(zip(glyphs, _new_names(font, list(glyphs))))
    named = {names[char]: glyph for char, glyph in glyphs.items()}
    boxes = _add_truetype(font, named) if "glyf" in font else _add_cff(font, named, model)
    font.setGlyphOrder([*(name for name in order if name not in named), *named])
    _add_metrics(font, named, boxes, model, model_top * scale)

    mapping |= {ord(char): name for char, name in names.items()}
    others = [table for table in font["cmap"].tables if table.format == 14 or not table.isUnicode()]
    font["cmap"].tables = others + character_maps(mapping, font.getGlyphOrder())
    if "OS/2" in font:
        font["OS/2"].recalcUnicodeRanges(font)
        if font["OS/2"].version >= 1:
            font["OS/2"].ulCodePageRange1 |= sum(
                1 << bit for bit in code_page_bits(design.region, set(map(chr, mapping)))
            )
    for table in filter(font.__contains__, _STALE_TABLES):
        del font[table]
    _rename(font, face, design)


def _scaled(glyph: Glyph, scale: float) -> Glyph:
    return Glyph(glyph.outline.transformed(Transform().scale(scale)), round(glyph.advance * scale))


def _new_names(font: TTFont, chars: list[str]) -> Iterator[str]:
    taken = set(font.getGlyphOrder())
    if "CFF " in font and hasattr(font["CFF "].cff.topDictIndex[0], "ROS"):
        # The highest free CIDs, since the low ones stand for other characters in the font's collection.
        free = [name for cid in range(1, MAX_GLYPHS) if (name := f"cid{cid:05d}") not in taken]
        yield from free[-len(chars) :]
        return
    for char in chars:
        candidates = (glyph_name(char) + (f".{number}" if number else "") for number in count())
        yield next(name for name in candidates if name not in taken)


def _add_truetype(font: TTFont, glyphs: Mapping[str, Glyph]) -> np.ndarray:
    packed, boxes, (points, contours) = pack_truetype(glyphs)
    font["glyf"].glyphs.update(packed)
    font["maxp"].maxPoints = max(font["maxp"].maxPoints, points)
    font["maxp"].maxContours = max(font["maxp"].maxContours, contours)
    if font["maxp"].numGlyphs + len(glyphs) >= MOST_NAMED_GLYPHS:
        font["post"].formatType = 3.0
    return boxes


def _add_cff(font: TTFont, glyphs: Mapping[str, Glyph], model: str) -> np.ndarray:
    top = font["CFF "].cff.topDictIndex[0]
    strings = top.CharStrings
    example, subfont = strings.getItemAndSelector(model)
    packed, boxes = pack_cff(glyphs, example.private.defaultWidthX, example.private.nominalWidthX)
    for name, string in packed.items():
        string.private, string.globalSubrs = example.private, example.globalSubrs
        strings.charStrings[name] = len(strings.charStringsIndex)
        strings.charStringsIndex.append(string)
        top.charset.append(name)
        if hasattr(top, "ROS"):
            top.FDSelect.append(subfont)
            top.CIDCount = max(top.CIDCount, int(name[3:]) + 1)
    top.FontBBox = list(union_box(np.vstack([boxes, top.FontBBox])))
    return boxes


def _add_metrics(font: TTFont, glyphs: Mapping[str, Glyph], boxes: np.ndarray, model: str, model_top: float) -> None:
    head, hhea = font["head"], font["hhea"]
    head.xMin, head.yMin, head.xMax, head.yMax = union_box(
        np.vstack([boxes, (head.xMin, head.yMin, head.xMax, head.yMax)])
    )
    for (name, glyph), (left, _, right, top) in zip(glyphs.items(), boxes.tolist()):
        font["hmtx"][name] = (glyph.advance, left)
        hhea.advanceWidthMax, hhea.xMaxExtent = max(hhea.advanceWidthMax, glyph.advance), max(hhea.xMaxExtent, right)
        hhea.minLeftSideBearing = min(hhea.minLeftSideBearing, left)
        hhea.minRightSideBearing = min(hhea.minRightSideBearing, glyph.advance - right)
        if "vmtx" in font:
            font["vmtx"][name] = (font["vmtx"][model][0], round(font["vmtx"][model][1] + model_top - top))


def _rename(font: TTFont, face: Face, design: FontDesign) -> None:
    table, style = font["name"], font["name"].getDebugName(2) or STYLE
    for name_id in _FAMILY_NAME_IDS:
        table.removeNames(nameID=name_id)
    for (name_id, language), text in name_records(design.family, design.region, design.credits, style).items():
        # The notices only change if outlines were taken from another font too.
        grew = name_id in (COPYRIGHT, LICENCE) and text != face.name(name_id).strip()
        if name_id in _FAMILY_NAME_IDS or grew or (name_id == 2 and not table.getName(2, 3, 1, language)):
            table.setName(text, name_id, 3, 1, language)
    if "CFF " in font:
        cff = font["CFF "].cff
        cff.fontNames[0] = postscript = postscript_name(design.family, style)
        top = cff.topDictIndex[0]
        top.FullName = top.FamilyName = postscript
        for number, subfont in enumerate(getattr(top, "FDArray", ())):
            subfont.FontName = f"{postscript}-{number}"
        # These would tell a printer that it has the old font cached.
        for key in ("UniqueID", "XUID", "UIDBase"):
            top.rawDict.pop(key, None)
