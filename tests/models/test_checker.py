import numpy as np
import pytest
import torch
import torch.nn.functional as F

from diffusers_fontgen import bundled
from diffusers_fontgen.glyphs.source import SourceFont
from diffusers_fontgen.models.checker import GlyphChecker, aligned
from diffusers_fontgen.pipelines.images import cells_to_tensor, resize

FOLDER = bundled("glyph-checker")


@pytest.fixture(scope="module")
def checker():
    return GlyphChecker.from_pretrained(FOLDER)


def sources(text):
    return cells_to_tensor(SourceFont().cells(text))


def restyled(text):
    """Bolder, smaller and slanted."""
    bold = SourceFont().faces[0].emboldened(20)
    ink = (1 - cells_to_tensor([bold.cell(char) for char in text])) / 2
    grid = F.affine_grid(torch.tensor([[1.15, 0.1, 0.03], [0.06, 1.1, 0]]).expand(len(ink), 2, 3), ink.shape, False)
    return 1 - 2 * F.grid_sample(ink, grid, align_corners=False)


def test_aligning_lays_the_source_on_the_glyph():
    source, glyph = ((1 - cells("永国鹰")) / 2 for cells in (sources, restyled))
    before, after = ((ink * glyph).sum((1, 2, 3)) / ink.sum((1, 2, 3)) for ink in (source, aligned(source, glyph)))
    assert after.min() > 0.8 and (after - before).min() > 0.2


@pytest.mark.parametrize("size", [128, 80])
def test_one_stroke_too_few_or_too_many_is_doubted(checker, size):
    text, others = "大王日木太玉目本", "太玉目本大王日木"
    glyphs = resize(resize(restyled(text), size), 128)
    assert checker.doubt(glyphs, sources(text)).max() < checker.config.threshold
    assert checker.doubt(glyphs, sources(others)).min() > checker.config.threshold


def test_sound_kana_and_hangul_pass(checker):
    text = "あぬをカネ한글봄"
    assert checker.doubt(restyled(text), sources(text)).max() < checker.config.threshold


def test_images_that_are_no_glyph_are_doubted(checker):
    blank, noise = torch.ones(1, 1, 128, 128), np.random.default_rng(0).uniform(-1, 1, (1, 1, 128, 128))
    spoilt = sources("永").index_fill(2, torch.tensor([5]), torch.nan)
    glyphs = torch.cat([blank, -blank, 0 * blank, torch.from_numpy(noise).float(), spoilt, blank * torch.inf])
    assert checker.doubt(glyphs, sources("永" * len(glyphs))).min() > checker.config.threshold


def test_a_glyphs_doubt_does_not_depend_on_its_batch(checker):
    glyphs, source = restyled("永大鹰"), sources("永太鹰")
    alone = torch.cat([checker.doubt(*pair) for pair in zip(glyphs.split(1), source.split(1))])
    assert torch.allclose(checker.doubt(glyphs, source), alone, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_the_same_doubts_in_float32(checker, dtype):
    glyphs, source = restyled("永大鹰晴"), sources("永太鹰睛")
    half = GlyphChecker.from_pretrained(FOLDER).to(dtype, memory_format=torch.channels_last)
    for inputs in (dtype, torch.float32):
        doubts = half.doubt(glyphs.to(inputs), source.to(inputs))
        assert doubts.dtype == torch.float32 and torch.allclose(doubts, checker.doubt(glyphs, source), atol=0.03)
