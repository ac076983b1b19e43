"""Masks: their size, their regions, and their files."""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from lobula.controllers import outputs
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError, UnreadableImage
from lobula.drivers.files import write_bytes

Mask = npt.NDArray[np.bool_]
Scores = npt.NDArray[np.float32]

ACTIONS = ("left", "right", "straight")

_COMPUTED = "Lobula, computed"
COMPUTED_MASK = outputs.picture("computed mask", _COMPUTED)
_SAMPLES_A_CELL = 8  # along each side. More would only slow a large photo down
_OVERLAY = np.array([43, 143, 208])


def resized(picture: npt.NDArray[Any], height: int, width: int) -> npt.NDArray[Any]:
    shrinking = width < picture.shape[1] and height < picture.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=method)


def in_colour(image: Image, height: int, width: int) -> Image:
    small = np.asarray(resized(image, height, width), np.uint8)
    return small if small.ndim == 3 else np.dstack([small] * 3)


def within(image: Image, long_side_px: int) -> Image:
    scale = min(long_side_px / max(image.shape[:2]), 1.0)
    return in_colour(image, *(max(round(side * scale), 1) for side in image.shape[:2]))


def coverage(mask: Mask, height: int, width: int) -> Scores:
    """The share of each cell of a grid that the mask covers."""
    stride = max(min(len(mask) // height, mask.shape[1] // width) // _SAMPLES_A_CELL, 1)
    levels = mask[::stride, ::stride].view(np.uint8) * np.uint8(255)
    return np.asarray(resized(levels, height, width) / 255, np.float32)


def above(scores: Scores, level: float, height: int, width: int) -> Mask:
    """Where the scores, smoothly enlarged, exceed the level. Bytes keep large photos quick."""
    levels = ((scores - level) * 255 + 127.5).round().clip(0, 255).astype(np.uint8)
    return np.asarray(resized(levels, height, width), np.uint8) > 127


def overlap(a: Mask, b: Mask) -> float:
    """Intersection over union. Two empty masks agree."""
    return float((a & b).sum() / union) if (union := (a | b).sum()) else 1.0


def main_region(mask: Mask) -> Mask:
    """Without specks, the connected part that weighs most, with near rows counting more."""
    size = max(round(mask.shape[1] / 13), 1) | 1
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((size, size), np.uint8))
    count, parts = cv2.connectedComponents(opened)
    nearness = np.broadcast_to(np.arange(1, len(mask) + 1)[:, None] ** 2, mask.shape)
    weights = np.bincount(parts.ravel(), nearness.ravel())
    return np.asarray(parts == 1 + weights[1:].argmax() if count > 1 else opened > 0)


def tinted(image: Image, mask: Mask) -> Image:
    inside = coverage(mask, *image.shape[:2])[..., None] * 0.55
    return np.asarray(image * (1 - inside) + _OVERLAY * inside, np.uint8)


def _has_palette(path: Path) -> bool:
    with PIL.Image.open(path) as stored:
        return stored.mode == "P"


def read_values(path: Path) -> npt.NDArray[np.int32]:
    """Like `_stored_values`, but a black and white mask that was smoothed gets sharp again."""
    values = _stored_values(path)
    if values.max() == 255 and values.min() == 0 and not _has_palette(path):
        counts = np.bincount(values.ravel())
        if np.count_nonzero(counts) >= 16 and counts[1:255].max() < counts[255] / 10:
            return np.asarray((values > 127) * 255, np.int32)
    return values


def _stored_values(path: Path) -> npt.NDArray[np.int32]:
    """A mask file's grey levels or palette indices, or its colours as 0xRRGGBB."""
    try:
        with PIL.Image.open(path) as stored:
            is_lossy = stored.format == "JPEG"
            if is_lossy or stored.mode in ("1", "L", "P") or stored.mode.startswith("I"):
                values = np.asarray(stored.convert("L") if is_lossy else stored).astype(np.int32)
                return np.asarray((values > 127) * 255, np.int32) if is_lossy else values
            rgba = np.asarray(stored.convert("RGBA")).astype(np.int32)
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise UnreadableImage(f"{path.name} cannot be read as a mask: {error}") from error
    red, green, blue, alpha = np.moveaxis(rgba, 2, 0)
    is_grey = (red == green).all() and (green == blue).all()
    return np.asarray((red if is_grey else red << 16 | green << 8 | blue) * (alpha > 0), np.int32)


def read_mask(path: Path) -> Mask:
    """For a file of walkway and background alone, in whatever two values."""
    values = read_values(path)
    marked = values[values > 0]
    if marked.size and marked.min() != marked.max():
        raise LobulaError(f"{path.name} holds several classes. Import it, and choose one.")
    return values > 0


def png_of(mask: Mask, maker: str = "") -> bytes:
    """0 or 255."""
    info, picture = PngInfo(), PIL.Image.fromarray(mask.view(np.uint8) * np.uint8(255))
    if maker:
        info.add_text("Software", maker)
    picture.save(file := io.BytesIO(), "PNG", pnginfo=info)
    return file.getvalue()


def write_found(path: Path, mask: Mask) -> None:
    """Claim the path for a `COMPUTED_MASK` first, so that it is no photo or label."""
    write_bytes(path, png_of(mask, _COMPUTED))
