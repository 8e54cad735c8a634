import numpy as np
import pytest
from fontTools import varLib
from fontTools.designspaceLib import DesignSpaceDocument
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._g_l_y_f import Glyph
from helpers import DATA, letterforms
from safetensors.numpy import load_file

from diffusers_fontgen import InputError
from diffusers_fontgen.glyphs.cell import box_centre, ink_box
from diffusers_fontgen.glyphs.face import FAMILY, Face
from diffusers_fontgen.glyphs.source import SourceFont
from diffusers_fontgen.pretrained import FONTS

COLLECTION = FONTS / "NotoSerifCJK-Regular.ttc"


def moved_font(dy):
    font = TTFont(letterforms("pen-regular"))
    for name in font.getGlyphOrder():
        if font["glyf"][name].numberOfContours > 0:
            font["glyf"][name].coordinates.translate((0, dy))
    return font


def test_the_source_cell_is_the_one_the_models_were_trained_on():
    trained_on = load_file(DATA / "parity.safetensors")["source"][0, 0]
    assert np.abs(SourceFont().cells("永")[0] / 127.5 - 1 - trained_on).mean() < 0.001


def test_each_region_has_its_own_forms():
    assert len({SourceFont(region).cells("遍")[0].tobytes() for region in ("sc", "tc", "jp", "kr")}) >= 3


def test_a_collection_gives_the_regions_face_or_the_one_asked_for():
    assert Face.open(COLLECTION, "tc").name(FAMILY) == "Noto Serif CJK TC"
    assert Face.open(f"{COLLECTION}#1").name(FAMILY) == "Noto Serif CJK KR"
    with pytest.raises(InputError, match="faces 0 to 4"):
        Face.open(f"{COLLECTION}#9")


@pytest.mark.parametrize("flavor", ["woff", "woff2"])
def test_a_web_font_gives_the_same_cells(tmp_path, flavor):
    font = TTFont(letterforms("pen-regular"))
    font.flavor = flavor
    font.save(tmp_path / f"web.{flavor}")
    assert np.array_equal(
        Face.open(tmp_path / f"web.{flavor}").cell("永"), Face.open(letterforms("pen-regular")).cell("永")
    )


def test_a_variable_font_is_read_at_regular_weight_or_where_asked(tmp_path):
    space = DesignSpaceDocument()
    space.addAxisDescriptor(tag="wght", name="Weight", minimum=100, default=100, maximum=700)
    for weight, dy in ((100, 0), (700, 200)):
        space.addSourceDescriptor(font=moved_font(dy), location={"Weight": weight})
    varLib.build(space)[0].save(tmp_path / "variable.ttf")
    tops = [Face.open(f"{tmp_path}/variable.ttf{at}").bounds("永")[3] for at in ("#wght=100", "", "#wght=700")]
    assert np.diff(tops) == pytest.approx([100, 100], abs=1)


def test_a_face_off_the_usual_em_box_is_centred(tmp_path):
    moved_font(-150).save(tmp_path / "low.ttf")
    assert box_centre(ink_box(Face.open(tmp_path / "low.ttf").cell("永"))) == pytest.approx((64, 64), abs=3)


def test_a_blank_glyph_is_a_gap_and_a_space_is_not(tmp_path):
    font = TTFont(letterforms("pen-regular"))
    font["glyf"][font.getBestCmap()[ord("永")]] = Glyph()
    font.save(tmp_path / "blank.ttf")
    assert list(map(Face.open(tmp_path / "blank.ttf").has, "永和 龘")) == [False, True, True, False]


@pytest.mark.parametrize("data", [b"", b"not a font", b"wOF2" + bytes(60), b"ttcf" + b"\xff" * 40])
def test_a_damaged_font_is_refused(tmp_path, data):
    (tmp_path / "bad.ttf").write_bytes(data)
    with pytest.raises(InputError, match=r"bad\.ttf"):
        Face.open(tmp_path / "bad.ttf")
