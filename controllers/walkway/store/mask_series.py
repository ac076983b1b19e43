"""A mask file for each frame of a video, in the values of the mask that the user gave."""

import re
from pathlib import Path

import numpy as np
import numpy.typing as npt

from lobula.controllers import outputs
from lobula.controllers.walkway.method.objects import Objects
from lobula.controllers.walkway.store.mask_files import (
    WHITE,
    Values,
    png_of_indices,
    read_mask_image,
)
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes

MOST_CARRIED = 64
"""Each object takes its own time, and a mask with more values is likely a mistake."""

_SOFTWARE = "Lobula, carried"
_CARRIED_MASK = outputs.picture("carried mask", _SOFTWARE)
_NAME = r"\d{6,}\.png"


class MaskSeries:
    """Every method blocks on the disk, and raises `LobulaError` with the file and the cause."""

    def __init__(self, first: Path, folder: Path, guard: outputs.Outputs) -> None:
        """Each value of the first mask but 0 is an object. One alone is written as 255."""
        self._first, self._folder = first, guard.series(folder, _CARRIED_MASK, _NAME)
        image = read_mask_image(first)
        marks = np.unique(image.values[image.values > 0])
        if not marks.size:
            raise LobulaError(f"{first.name} is empty, so there is nothing to carry.")
        if marks.size > MOST_CARRIED:
            raise LobulaError(
                f"{first.name} holds {marks.size} values. A mask has one for each object, "
                f"and up to {MOST_CARRIED} are carried."
            )
        self.objects: Objects = np.searchsorted(marks, image.values, "right").astype(np.uint8)
        self._pixels, self._palette = np.array([0, WHITE], np.uint8), b""
        if marks.size > 1:
            marks = np.insert(marks, 0, 0)
            if image.in_colour:
                self._pixels = _unpacked(marks)
            else:
                self._pixels = marks.astype(np.min_scalar_type(marks.max()))
                self._palette = _unpacked(np.array(image.palette, np.int32)).tobytes()

    def check_size(self, height: int, width: int) -> None:
        own_height, own_width = self.objects.shape
        if (own_height, own_width) != (height, width):
            raise LobulaError(
                f"{self._first.name} has {own_width} × {own_height} pixels, "
                f"but the video has {width} × {height}."
            )

    def write(self, frame: int, objects: Objects) -> None:
        content = png_of_indices(self._pixels[objects], self._palette, _SOFTWARE)
        write_bytes(self._folder / f"{frame:06d}.png", content)

    def remove_from(self, frame: int) -> None:
        """What a longer video left in the folder would pass for frames of this one."""
        try:
            for path in self._folder.iterdir():
                is_beyond = re.fullmatch(_NAME, path.name) and int(path.stem) >= frame
                if is_beyond and _CARRIED_MASK.matches(path):
                    path.unlink()
        except OSError as error:
            raise LobulaError(f"{self._folder} cannot be written: {error.strerror}.") from error


def _unpacked(colours: Values) -> npt.NDArray[np.uint8]:
    """From 0xRRGGBB to a row of red, green and blue for each."""
    return np.asarray(colours[:, None] >> (16, 8, 0) & 0xFF, np.uint8)
