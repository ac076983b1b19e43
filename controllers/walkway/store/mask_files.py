"""Masks as image files."""

import io
from pathlib import Path

import numpy as np
import numpy.typing as npt
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from lobula.controllers import outputs
from lobula.controllers.walkway.method.masks import Mask
from lobula.drivers.errors import LobulaError, UnreadableImage
from lobula.drivers.files import write_bytes

_COMPUTED = "Lobula, computed"
COMPUTED_MASK = outputs.picture("computed mask", _COMPUTED)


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
