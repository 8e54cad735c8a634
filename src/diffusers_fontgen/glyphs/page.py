"""The handwriting in a photo of any paper, without the table, the shadows, the ruled lines and the dust."""

from collections.abc import Sequence

import cv2
import numpy as np

from .ink import FAINTEST_INK, clearest, ink_level, ink_maps, marks_of, only, solid_strokes, square, stroke_width
from .rulings import Ruling, erase, find_rulings, measured

_OVERVIEW_SIDE = 400


def page_strokes(pixels: np.ndarray, count: int) -> tuple[np.ndarray, bool]:
    """The strokes of about `count` glyphs, at 1 on paper at 0, and whether the paper was ruled."""
    height, width = pixels.shape[:2]
    largest_glyph = min((height * width / count) ** 0.5, max(height, width) if count == 1 else min(height, width))
    overview = _overview(pixels)
    if _is_light_on_dark(overview):
        pixels, overview = ~pixels, ~overview
    maps = ink_maps(pixels, largest_glyph / 3)
    paper = _paper(overview, largest_glyph / 3 * len(overview) / height, (width, height))
    maps = [ink * paper for ink in maps]
    if (level := ink_level(maps[-1])) < FAINTEST_INK:
        return np.zeros((height, width), np.float32), False
    # A fine pen allows a finer look, which tells even a finger's shadow from ink.
    window = max(10 * stroke_width(maps[-1] > level / 2), largest_glyph / 12)
    if window < largest_glyph / 5:
        maps = [ink * paper for ink in ink_maps(pixels, window)]

    rulings = _printed(find_rulings(maps[-1], 0.35 * min(largest_glyph, height, width)), maps, paper, largest_glyph)
    ink = clearest(maps, ~_covered(rulings, paper.shape)).copy()
    rulings = [measured(ink, line.upright, line.along, line.across, len(line.profile) // 2 + 1) for line in rulings]
    for ruling in rulings:
        erase(ink, ruling)
    if (level := ink_level(ink)) < FAINTEST_INK:
        return np.zeros_like(ink), bool(rulings)
    solid = solid_strokes(ink, level, float(np.median([ruling.level for ruling in rulings] or 0)))
    return _without_litter(solid, paper, _covered(rulings, paper.shape)), bool(rulings)


def _overview(pixels: np.ndarray) -> np.ndarray:
    zoom = min(_OVERVIEW_SIDE / max(pixels.shape[:2]), 1)
    size = max(round(pixels.shape[1] * zoom), 1), max(round(pixels.shape[0] * zoom), 1)
    return np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))


def _is_light_on_dark(overview: np.ndarray) -> bool:
    """Whether what is light is strokes, and not a sheet on a dark table or the lit part of a page."""
    grey = overview.mean(2).astype(np.uint8)
    light = (grey > (int(grey.min()) + int(grey.max())) / 2).astype(np.uint8)
    if not 0 < light.mean() < 0.45:
        return False
    # Ink is what differs from its surroundings.
    difference = grey.astype(np.float32) - cv2.medianBlur(grey, max(grey.shape) // 24 * 2 + 1)
    outlines = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
    inside = cv2.fillConvexPoly(np.zeros_like(light), hull, 1)
    is_sheet = light[inside > 0].mean() > 0.75 and min(cv2.minAreaRect(hull)[1]) > 0.15 * max(grey.shape)
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    # From -1 if all fine detail is dark to 1 if it is light. Heavy strokes are not fine, and leave it open.
    lean = np.sum(difference**3) / max(np.sum(np.abs(difference) ** 3), 1)
    return not is_sheet and bool(lean > (-0.5 if border.mean() < 0.03 else 0.3))


def _paper(overview: np.ndarray, window: float, size: tuple[int, int]) -> np.ndarray:
    """Where the sheet is: the largest part that is bright, plain and of one colour."""
    blank = np.atleast_3d(cv2.morphologyEx(overview, cv2.MORPH_CLOSE, square(window))).astype(np.float32) + 1
    brightness = blank.mean(2)
    tint, brightest = blank / brightness[..., None], brightness >= np.percentile(brightness, 90)
    alike = np.abs(tint - np.median(tint[brightest], axis=0)).max(2) < 0.16
    # Between strokes and lines, paper is as bright as it gets. A table's grain is not.
    dimming = np.clip(1000 * (1 - overview.mean(2) / brightness), 0, 255).astype(np.uint8)
    is_plain = cv2.blur((dimming < 35 + np.percentile(dimming[brightest], 25)).astype(np.float32), (15, 15)) > 0.3
    is_dim = brightness < 0.7 * brightness[brightest].min()
    sheet = alike & (brightness > 0.25 * brightness[brightest].min()) & (is_plain | ~is_dim)
    _, labels = cv2.connectedComponents(cv2.morphologyEx(sheet.astype(np.uint8), cv2.MORPH_OPEN, square(5)))
    weights = np.bincount(labels.ravel(), (brightness**2 * (labels > 0)).ravel())
    hull = cv2.convexHull(cv2.findNonZero((labels == weights.argmax()).astype(np.uint8)))
    mask = cv2.erode(cv2.fillConvexPoly(np.zeros(labels.shape, np.uint8), hull, 1), square(7))
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST) > 0


def _covered(rulings: Sequence[Ruling], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for ruling in rulings:
        ruling.mark(mask)
    return cv2.dilate(mask.astype(np.uint8), square(3)) > 0


def _printed(lines: list[Ruling], maps: list[np.ndarray], paper: np.ndarray, largest_glyph: float) -> list[Ruling]:
    """The lines that are not long strokes: too long for one, or unlike the writing and in a printed line's place."""
    if not lines:
        return []
    tolerance = max(4, 0.012 * max(paper.shape))
    at_edge = cv2.erode(paper.astype(np.uint8), square(2 * tolerance), borderValue=0) == 0
    ends = [tuple(np.clip(np.rint(line.ends[:, ::-1]), 0, np.array(paper.shape) - 1).astype(int).T) for line in lines]
    is_long = np.array([len(line.along) > 1.3 * largest_glyph for line in lines])
    spans = np.array([at_edge[own].all() for own in ends])
    elsewhere = ~_covered([line for line, own in zip(lines, is_long | spans) if own], paper.shape)
    levels = [ink_level(ink * elsewhere) for ink in (maps[0], maps[-1])]
    strokes = (maps[-1] > max(levels[-1] / 2, FAINTEST_INK)) & elsewhere
    pale = np.array([measured(maps[0], line.upright, line.along, line.across, 2).level for line in lines])
    looks = np.array([(line.level, line.width) for line in lines])
    is_lighter = (looks[:, 0] < 0.6 * levels[-1]) | ((pale < 0.4 * levels[0]) & (levels[0] > 0.25))
    is_finer = looks[:, 1] < 0.55 * stroke_width(strokes)
    # In a tight crop, the strokes of 十 run from edge to edge too.
    sides = (strokes[:2], strokes[-2:], strokes[:, :2], strokes[:, -2:])
    is_tight = sum(side.any() for side in sides) > 1 or not strokes.any()
    certain = is_long | spans & (is_lighter | (not is_tight) & (is_finer | (spans.sum() > 2)))
    is_alike = (np.abs(np.log(looks[:, None] / looks[certain])).max(2) < 0.3).any(1)
    # The sides of printed boxes end on each other.
    kept = certain | is_lighter | is_finer | is_alike
    while True:
        crossing = [[line for line, own in zip(lines, kept) if own and line.upright != way] for way in (False, True)]
        near = [cv2.dilate(_covered(own, paper.shape).astype(np.uint8), square(9)) > 0 for own in crossing]
        held = np.array(
            [(near[line.upright][own] | at_edge[own] & ~np.bool_(is_tight)).all() for line, own in zip(lines, ends)]
        )
        if not (kept & ~certain & ~held).any():
            return [line for line, own in zip(lines, kept) if own]
        kept &= certain | held


def _without_litter(solid: np.ndarray, paper: np.ndarray, ruled: np.ndarray) -> np.ndarray:
    """Drop dust, the remains of lines, the sheet's own edges, and what reaches in from outside the picture."""
    labels, boxes, areas = marks_of(solid)
    rim = cv2.erode(paper.astype(np.uint8), square(5)) == 0
    on_rim, on_lines = (np.bincount(labels[where & (labels > 0)], minlength=len(areas)) for where in (rim, ruled))
    kept = (areas > 0) & (on_rim == 0) & (on_lines < 0.9 * areas)
    kept &= areas >= max(0.7 * stroke_width(kept[labels]) ** 2, 3)
    cut_off = kept & ((boxes[:, :2] == 0) | (boxes[:, 2:] == solid.shape[::-1])).any(1)
    whole = kept & ~cut_off
    if areas[whole].sum() > areas[cut_off].sum():
        gaps = np.maximum(boxes[whole, :2].min(0) - boxes[:, 2:], boxes[:, :2] - boxes[whole, 2:].max(0)).max(1)
        kept &= ~(cut_off & (gaps > 0.05 * min(solid.shape)))
    return only(solid, labels, kept)
