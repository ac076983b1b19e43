"""A mask file for each frame of a video, in the values of the mask that the user gave."""

import io
import re
from pathlib import Path

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from lobula.controllers import outputs
from lobula.controllers.walkway.method.objects import Objects
from lobula.controllers.walkway.store.mask_files import read_values
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes

MOST_VALUES = 64
"""A file with more is likely a photo, and each would be followed as an object."""

_SOFTWARE = "Lobula, carried"
_CARRIED_MASK = outputs.picture("carried mask", _SOFTWARE)
_NAME = r"\d{6,}\.png"


class MaskSeries:
    """Every method blocks on the disk, and raises `LobulaError` with the file and the cause."""

    def __init__(self, first: Path, folder: Path, guard: outputs.Outputs) -> None:
        """Each value of the first mask but 0 is an object. One alone is written as 255."""
        self._first, self._folder = first, guard.series(folder, _CARRIED_MASK, _NAME)
        values = read_values(first)
        marks, examples = np.unique(values, return_index=True)
        marks, examples = marks[marks > 0], examples[marks > 0]
        if not marks.size:
            raise LobulaError(f"{first.name} is empty, so there is nothing to carry.")
        if marks.size > MOST_VALUES:
            raise LobulaError(
                f"{first.name} holds {marks.size} values. A mask has one for each object, "
                f"and up to {MOST_VALUES} are carried."
            )
        self.objects: Objects = np.searchsorted(marks, values, side="right").astype(np.uint8)
        self._pixels, self._palette = np.array([0, 255], np.uint8), None
        if marks.size > 1:
            with PIL.Image.open(first) as stored:
                pixels, self._palette = np.asarray(stored), stored.getpalette()
            own = pixels[np.unravel_index(examples, values.shape)]
            self._pixels = np.insert(own, 0, 0, axis=0)

    def check_size(self, height: int, width: int) -> None:
        own_height, own_width = self.objects.shape
        if (own_height, own_width) != (height, width):
            raise LobulaError(
                f"{self._first.name} has {own_width} × {own_height} pixels, "
                f"but the video has {width} × {height}."
            )

    def write(self, frame: int, objects: Objects) -> None:
        picture = PIL.Image.fromarray(self._pixels[objects])
        if self._palette:
            picture.putpalette(self._palette)
        (info := PngInfo()).add_text("Software", _SOFTWARE)
        picture.save(file := io.BytesIO(), "PNG", pnginfo=info, compress_level=3)
        write_bytes(self._folder / f"{frame:06d}.png", file.getvalue())

    def remove_from(self, frame: int) -> None:
        """What a longer video left in the folder would pass for frames of this one."""
        try:
            for path in self._folder.iterdir():
                is_beyond = re.fullmatch(_NAME, path.name) and int(path.stem) >= frame
                if is_beyond and _CARRIED_MASK.matches(path):
                    path.unlink()
        except OSError as error:
            raise LobulaError(f"{self._folder} cannot be written: {error.strerror}.") from error
