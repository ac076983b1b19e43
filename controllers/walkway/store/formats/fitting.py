"""Whether a label fits a photo, and which way up."""

from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import numpy.typing as npt
import PIL.ExifTags

from lobula.controllers.walkway.method.masks import above, coverage, in_colour
from lobula.controllers.walkway.method.objects import resampled
from lobula.controllers.walkway.store.formats.annotations import Size
from lobula.controllers.walkway.store.identity import SIDEWAYS, turned
from lobula.drivers.cameras.photos import IMAGE_ERRORS, decode_photo, open_image, read_photo
from lobula.drivers.errors import LobulaError, UnreadableImage

_MOST_STRETCH = 0.02
_THUMBNAIL_PX = 24
_LEAST_LIKENESS = 0.97
_FLAT_LEVELS = 3


class PhotoFrame(NamedTuple):
    """The room that a photo's label has to fill."""

    name: str
    size: Size
    """When upright."""
    orientation: int
    """As in EXIF."""

    @staticmethod
    def of(photo: Path) -> "PhotoFrame":
        try:
            with photo.open("rb") as file, open_image(file) as stored:
                orientation = stored.getexif().get(PIL.ExifTags.Base.Orientation, 1)
                is_sideways = orientation in SIDEWAYS and stored.format != "TIFF"  # Pillow turns it
                width, height = stored.size[::-1] if is_sideways else stored.size
        except IMAGE_ERRORS as error:
            raise UnreadableImage(f"{photo.name} cannot be read as an image: {error}") from error
        return PhotoFrame(photo.name, (height, width), orientation)

    def fitted(self, pixels: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """A mask or numbers, at the upright size. One drawn on the stored pixels is turned."""
        is_sideways = self.orientation in SIDEWAYS and self._fits(pixels.shape[::-1])
        if is_sideways and not self._fits(pixels.shape):
            pixels = np.ascontiguousarray(turned(pixels, self.orientation))
        if not self._fits(pixels.shape):
            raise LobulaError(
                f"The mask of {self.name} is {pixels.shape[1]} × {pixels.shape[0]}, "
                f"and the photo {self.size[1]} × {self.size[0]}."
            )
        if pixels.shape == self.size or pixels.max() > 1:
            return resampled(pixels, *self.size)
        return above(coverage(pixels > 0, *pixels.shape), 0.5, *self.size).astype(pixels.dtype)

    def _fits(self, shape: tuple[int, ...]) -> bool:
        return abs(shape[0] * self.size[1] / (shape[1] * self.size[0]) - 1) < _MOST_STRETCH


def look_alike(one: Path | BinaryIO, other: Path) -> bool:
    """Whether they show the same, even at another size or brightness, or encoded anew."""
    enough_px = 8 * _THUMBNAIL_PX
    photos = (
        read_photo(one, enough_px) if isinstance(one, Path) else decode_photo(one, enough_px),
        read_photo(other, enough_px),
    )
    first, second = (
        in_colour(photo, _THUMBNAIL_PX, _THUMBNAIL_PX).mean(axis=2).ravel() for photo in photos
    )
    if min(first.std(), second.std()) < _FLAT_LEVELS:
        return bool(np.abs(first - second).max() < 2 * _FLAT_LEVELS)
    return bool(np.corrcoef(first, second)[0, 1] > _LEAST_LIKENESS)
