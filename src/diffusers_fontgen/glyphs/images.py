"""From an image as people save it to black ink on white paper."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from ..errors import InputError, first_line
from .cell import PAPER, Box, Cell, ink_box

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif")
MAX_PIXELS = 80_000_000

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")
_WORKING_SIZE = 2048
_KEPT_SIZE = 320
_LEAST_CONTRAST = 0.15
_SPECK_SHARE = 0.002

Plane = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Drawing:
    """The ink of one image. Boxes and sizes are in the pixels of the image as it was given."""

    pixels: Cell
    pixels_box: Box
    ink: Box
    size: tuple[int, int]

    def resample(self, centre: tuple[float, float], side: float, size: int) -> Cell:
        """The square of `side` pixels around `centre`, as an image `size` across."""
        left, top, right, _ = self.pixels_box
        zoom = self.pixels.shape[1] / (right - left)
        x, y, side = (centre[0] - side / 2 - left) * zoom, (centre[1] - side / 2 - top) * zoom, side * zoom
        pad = int(max(0, -x, -y, x + side - self.pixels.shape[1], y + side - self.pixels.shape[0])) + 8
        padded = Image.fromarray(np.pad(self.pixels, pad, constant_values=PAPER))
        box = (x + pad, y + pad, x + pad + side, y + pad + side)
        return np.asarray(padded.resize((size, size), Image.Resampling.LANCZOS, box=box))


def read_drawing(path: Path) -> Drawing:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            return clean_drawing(image, str(path))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} cannot be read as an image: {first_line(error)}") from error


def clean_drawing(image: Image.Image, label: str) -> Drawing:
    """Find the ink, whatever the colours, light and orientation. A clean image keeps its exact greys."""
    if image.width * image.height > MAX_PIXELS:
        raise InputError(f"{label} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    image = ImageOps.exif_transpose(image)
    reduction = -(-max(image.size) // _WORKING_SIZE)
    grey = _without_specks(_ink_on_paper(_colour_planes(image, reduction)))
    box = ink_box(grey)
    if box is None:
        raise InputError(f"{label} is blank")
    left, top = max(box[0] - 3, 0), max(box[1] - 3, 0)
    kept = Image.fromarray(grey[top : box[3] + 3, left : box[2] + 3])
    kept_box = _scaled((left, top, left + kept.width, top + kept.height), reduction)
    kept.thumbnail((_KEPT_SIZE, _KEPT_SIZE), Image.Resampling.LANCZOS)
    return Drawing(np.asarray(kept), kept_box, _scaled(box, reduction), image.size)


def _scaled(box: Box, factor: int) -> Box:
    return box[0] * factor, box[1] * factor, box[2] * factor, box[3] * factor


def _colour_planes(image: Image.Image, reduction: int) -> list[Plane]:
    """One plane for a grey image; for a coloured one, each pixel's lightest and darkest channel."""
    if image.mode.startswith(("I", "F")):
        # Converting these to 8 bits would clip them.
        plane = np.asarray(image.convert("F").reduce(reduction))
        return [plane / np.maximum(plane.max(), 1e-6)]
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer)
        if np.asarray(image.convert("L")).min() > PAPER * (1 - _LEAST_CONTRAST):
            image = Image.alpha_composite(Image.new("RGBA", layer.size, "black"), layer)
    if image.mode in ("1", "L"):
        return [np.asarray(image.convert("L").reduce(reduction)).astype(np.float32) / np.float32(PAPER)]
    channels = [np.asarray(band, np.float32) / PAPER for band in image.convert("RGB").reduce(reduction).split()]
    return [pick.reduce(channels) for pick in (np.maximum, np.minimum)]


def _ink_on_paper(planes: list[Plane]) -> Cell:
    if _is_light_on_dark(sum(planes[1:], planes[0])):
        planes = [1 - plane for plane in reversed(planes)]
    inks = [1 - plane / _paper(plane) for plane in planes]
    # The lightest channel hides a coloured grid, but coloured ink too.
    ink = inks[0] if inks[0].max() > 0.7 * inks[-1].max() else inks[-1]
    if np.ptp(ink) < _LEAST_CONTRAST:
        return np.full(ink.shape, PAPER, np.uint8)
    strokes = ink > ink.max() / 2
    full = np.percentile(ink[strokes], 90)
    paper = ink[~ndimage.maximum_filter(strokes, 5)]
    grain = min(np.percentile(paper, 90), full / 2) if paper.size else 0
    return np.rint(PAPER * np.clip((full - ink) / (full - grain), 0, 1)).astype(np.uint8)


def _is_light_on_dark(plane: Plane) -> bool:
    dark = plane < (plane.min() + plane.max()) / 2
    border = np.concatenate([dark[0], dark[-1], dark[:, 0], dark[:, -1]])
    # The border alone would misjudge a tightly cropped 口, and the whole alone a heavy 国.
    return bool(border.mean() > 0.97 and dark.mean() > 0.5)


def _paper(plane: Plane) -> Plane:
    """The brightness of the paper under each pixel: shadows are wider than strokes, and never as dark as ink."""
    window = max(plane.shape) // 3 | 1
    return np.maximum(ndimage.grey_closing(plane, window), max(0.3 * float(plane.max()), 1e-3))


def _without_specks(grey: Cell) -> Cell:
    labels, _ = ndimage.label(grey < 128, np.ones((3, 3)))
    areas = np.bincount(labels.ravel())
    is_speck = areas < _SPECK_SHARE * areas[1:].sum()
    is_speck[0] = False
    if not is_speck.any():
        return grey
    near_strokes = ndimage.maximum_filter((labels > 0) & ~is_speck[labels], 5)
    return np.where(ndimage.maximum_filter(is_speck[labels], 5) & ~near_strokes, PAPER, grey).astype(np.uint8)
