"""Masks as image files."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import numpy.typing as npt
import PIL.Image
import PIL.ImageOps

from lobula.controllers import outputs
from lobula.controllers.walkway.method.masks import Mask
from lobula.drivers.cameras.photos import IMAGE_ERRORS, deep_samples, has_deep_colour, open_image
from lobula.drivers.errors import LobulaError, UnreadableImage
from lobula.drivers.files import write_bytes

WHITE = 255
GREY = 0x010101
"""A level times this is its colour."""
MOST_VALUES = 1000

_COMPUTED = "Lobula, computed"
COMPUTED_MASK = outputs.picture("computed mask", _COMPUTED)

_MANY_VALUES = 16
_MOST_CHANGING_SHARE = 0.25  # of neighbouring pixels. A photo has more, and a mask far fewer
_LOSSY_ERROR = 24  # in levels, away from the edges
_EDGE = np.ones((7, 7), np.uint8)  # what is thinner may be the blur of an edge

Values = npt.NDArray[np.int32]


class MaskImage(NamedTuple):
    """A mask file's pixels."""

    values: Values
    """Grey levels, palette indices, or colours as 0xRRGGBB."""
    in_colour: bool = False
    palette: tuple[int, ...] = ()
    is_label: bool = False
    """Lobula stored it, so its values are the numbers of objects."""

    def colours(self) -> dict[int, int]:
        """What each of its values looks like, as 0xRRGGBB."""
        found = _distinct(self.values).tolist()
        if self.palette:
            return {value: self.palette[value] for value in found}
        return {value: value if self.in_colour else value * GREY for value in found}


def read_mask_image(path: Path) -> MaskImage:
    """Upright. Raises `UnreadableImage`, also for a photo and for a mask with two readings."""
    try:
        with path.open("rb") as file:
            is_lossy_webp = b"VP8 " in (start := file.read(2**16)) and start[8:12] == b"WEBP"
            with open_image(file) as stored:
                if stored.format == "TIFF" and getattr(stored, "n_frames", 1) > 1:
                    raise ValueError("it has several pages.")
                if "lobula" in stored.info:
                    return MaskImage(np.asarray(stored).astype(np.int32), is_label=True)
                if has_deep_colour(stored):
                    return _checked(_of_channels(deep_samples(file)))
                is_lossy = is_lossy_webp or stored.format in ("JPEG", "MPO", "AVIF", "HEIF")
                is_lossy |= stored.info.get("compression") == "jpeg"
                return _checked(_decoded(PIL.ImageOps.exif_transpose(stored), is_lossy))
    except IMAGE_ERRORS as error:
        raise UnreadableImage(f"{path.name} cannot be read as a mask: {error}") from error


def read_values(path: Path) -> Values:
    return read_mask_image(path).values


def read_mask(path: Path) -> Mask:
    """For a file of walkway and background alone, in whatever two values."""
    values = read_values(path)
    marked = values[values > 0]
    if marked.size and marked.min() != marked.max():
        raise LobulaError(f"{path.name} holds several classes. Import it, and choose one.")
    return values > 0


def _decoded(stored: PIL.Image.Image, is_lossy: bool) -> MaskImage:
    if stored.mode == "P":
        return _of_palette(stored)
    if stored.mode == "F":
        if not ((levels := np.asarray(stored)) == levels.round()).all():
            raise ValueError("it holds fractions, and no classes.")
        return MaskImage(levels.clip(0, 2**24).astype(np.int32))
    if not is_lossy and (stored.mode in ("1", "L") or stored.mode.startswith("I")):
        return MaskImage(np.asarray(stored).astype(np.int32).clip(min=0))
    channels = np.asarray(stored.convert("RGBA"))
    if is_lossy and channels[..., 3].min() == WHITE:
        channels = _restored(channels[..., :3])
    return _of_channels(channels)


def _of_palette(stored: PIL.Image.Image) -> MaskImage:
    indices, entries = np.asarray(stored).astype(np.int32), stored.getpalette() or []
    palette = _packed(np.array(entries + [0] * (768 - len(entries))).reshape(-1, 3))
    colours = palette[used := _distinct(indices)]
    # A program that shrinks PNG files orders the palette as it likes, so 0 need not be the ground.
    if len(used) == 2 and used[0] == 0:
        channels = np.asarray(stored.convert("RGBA"))
        is_second_clear = not channels[..., 3][indices > 0].any()
        if is_second_clear or (colours[0] and not colours[1]):
            return _of_channels(channels)
    return MaskImage(indices, palette=tuple(palette.tolist()))


def _of_channels(channels: npt.NDArray[Any]) -> MaskImage:
    colours = channels[..., :3]
    if (colours == colours[..., :1]).all():
        image = MaskImage(colours[..., 0].astype(np.int32))
    else:
        image = MaskImage(_packed(colours >> 8 if colours.max() > WHITE else colours), True)
    if channels.shape[2] == 3 or (alpha := channels[..., 3]).min() > alpha.max() // 2:
        return image
    if not (is_seen := alpha > alpha.max() // 2).any():
        if image.values.min() < image.values.max() and not _is_photo(image.values):
            raise ValueError("it is wholly transparent, but has shapes in its colours.")
        return MaskImage(np.zeros_like(image.values))
    seen = image.values[is_seen]
    if not seen.any() or _is_photo(seen):  # black ink, or a photo that is cut out
        return MaskImage(is_seen.astype(np.int32) * WHITE)
    return image._replace(values=np.where(is_seen, image.values, 0))


def _restored(colours: npt.NDArray[np.uint8]) -> npt.NDArray[np.uint8]:
    """One colour on black, without the noise of compression. It is rounded to a plain one."""
    if (peak := (brightest := colours.max(axis=2)).max()) <= 2 * _LOSSY_ERROR:
        if peak:
            raise ValueError("its compression has blurred its values. Save it as PNG.")
        return colours
    ink = np.median(colours[brightest > peak // 2], axis=0).astype(np.float32)
    is_marked = colours @ ink > ink @ ink / 2
    clean = np.where(is_marked[..., None], ink.astype(np.uint8), np.uint8(0))
    is_stray = cv2.absdiff(np.ascontiguousarray(colours), clean).max(axis=2) > _LOSSY_ERROR
    is_near_edge = cv2.morphologyEx(
        is_marked.view(np.uint8), cv2.MORPH_GRADIENT, _EDGE, iterations=2
    )
    if _is_thick(is_stray & (is_near_edge == 0)):
        raise ValueError("it is a photo, or its compression has mixed several classes.")
    plain = (ink / ink.max() * 2).round() * 128
    return np.where(is_marked[..., None], plain.clip(max=WHITE).astype(np.uint8), np.uint8(0))


def _checked(image: MaskImage) -> MaskImage:
    """A black and white mask that was smoothed gets sharp again."""
    if _is_photo(image.values):
        raise ValueError("it has many colours all over, so it is a photo.")
    if not (image.in_colour or image.palette) and _is_smoothed(image.values):
        return MaskImage((image.values > WHITE // 2).astype(np.int32) * WHITE)
    return image


def _is_smoothed(levels: Values) -> bool:
    """Whether its greys are only the edge between black and white."""
    found = _distinct(levels)
    if len(found) <= 3 or (found[0], found[-1]) != (0, WHITE) or found[-2] <= WHITE // 2:
        return False
    counts = np.bincount(levels.ravel())
    is_blurred = len(found) >= _MANY_VALUES and counts[1:WHITE].max() < counts[WHITE] / 10
    return is_blurred or not _is_thick((levels > 0) & (levels < WHITE))


def _is_photo(values: Values) -> bool:
    flat, count = values.ravel(), len(_distinct(values))
    is_grainy = count >= _MANY_VALUES and (flat[1:] != flat[:-1]).mean() > _MOST_CHANGING_SHARE
    return bool(count > MOST_VALUES or is_grainy)


def _is_thick(mask: Mask) -> bool:
    return bool(cv2.erode(mask.view(np.uint8), _EDGE, borderValue=0).any())


def _distinct(values: Values) -> Values:
    flat = values.ravel()
    return np.union1d(flat[:1], flat[1:][flat[1:] != flat[:-1]])


def _packed(colours: npt.NDArray[Any]) -> Values:
    red, green, blue = np.moveaxis(colours.astype(np.int32), -1, 0)
    return np.asarray(red << 16 | green << 8 | blue)


def png_of(mask: Mask, maker: str = "") -> bytes:
    """0 or 255."""
    return png_of_indices(mask.view(np.uint8) * np.uint8(WHITE), maker=maker)


def png_of_indices(indices: npt.NDArray[Any], palette: bytes = b"", maker: str = "") -> bytes:
    """In grey, unless it has a palette of red, green and blue for each."""
    picture = PIL.Image.fromarray(indices)
    if palette:
        picture.putpalette(palette)
    return outputs.marked_png(picture, maker)


def write_found(path: Path, found: Mask | npt.NDArray[np.uint8]) -> None:
    """Claim the path for a `COMPUTED_MASK` first, so that it is no photo or label."""
    values = found * np.uint8(WHITE) if found.dtype == bool else found
    write_bytes(path, png_of_indices(values, maker=_COMPUTED))
