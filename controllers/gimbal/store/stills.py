"""Stills for structure from motion: sharp, centred, and each of a changed view."""

import csv
import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.colour import as_rgb
from lobula.controllers.outputs import Outputs, table
from lobula.controllers.tracking.features import cut_out, is_flat
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import timestamp, write_bytes

_CENTRED_WIDTHS = 0.08
_SHARP_SHARE, _SHARPNESS_FRAMES, _SHARPNESS_PX = 0.8, 20, 160
_CHANGED_DEG, _CHANGED_LIKENESS, _LIKENESS_PX = 5.0, 0.75, 24
_LEAST_GAP_S = 0.3
_HEADINGS = "image,saved,t,pan_deg,tilt_deg"
_HOME = f"{Place.STILLS}/*"


def new_stills_folder(workspace: Workspace) -> Path:
    return workspace.folder / Place.STILLS / timestamp()


def claim_stills(outputs: Outputs, folder: Path) -> None:
    """Stills cannot be taken again, so they replace no earlier ones."""
    outputs.new_folder(folder / "images", _HOME)
    outputs.file(folder / "stills.csv", replace(table(_HEADINGS), homes=(_HOME,)))


def _sharpness(image: Image, box: Box) -> float:
    """Of the picture's own pixels about the target, since shrinking would hide a blur."""
    around = Box.around(box.middle.round(), np.full(2, _SHARPNESS_PX))
    part = cut_out(image, around, _SHARPNESS_PX, _SHARPNESS_PX)
    smooth = cv2.GaussianBlur(part, (3, 3), 0)
    return float(cv2.Laplacian(smooth, cv2.CV_32F).std() / (smooth.std() + 1))


def _likeness(one: Image, in_one: Box, other: Image, in_other: Box) -> float:
    first, second = (
        cut_out(*each, _LIKENESS_PX, _LIKENESS_PX) for each in ((one, in_one), (other, in_other))
    )
    return float(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0])


class StillsWriter:
    """The pictures go into `images`, alone, as COLMAP wants them. Only `close` blocks."""

    def __init__(self, folder: Path, patient: bool = False) -> None:
        """Unless it is `patient`, it passes over pictures while one is being written."""
        self.folder, self.count, self._patient = folder, 0, patient
        self._sharpnesses: deque[float] = deque(maxlen=_SHARPNESS_FRAMES)
        self._last: tuple[Image, Box, tuple[float, ...], float] | None = None
        self._writer = ThreadPoolExecutor(1, "stills")
        self._writing: Future[None] | None = None

    def offer(
        self,
        image: Image,
        box: Box,
        time_s: float,
        angles_deg: tuple[float, ...],
        off_aim_widths: float,
    ) -> None:
        """Raises `LobulaError` if an earlier one could not be written."""
        image = as_rgb(image)
        self._sharpnesses.append(sharpness := _sharpness(image, box))
        if self._writing:
            if not (self._patient or self._writing.done()):
                return
            self._writing.result()
        centred = off_aim_widths < _CENTRED_WIDTHS
        known = len(self._sharpnesses) >= _SHARPNESS_FRAMES // 4
        sharp = known and sharpness >= _SHARP_SHARE * max(self._sharpnesses)
        if centred and sharp and self._has_changed(image, box, time_s, angles_deg):
            self._last, self.count = (image, box, angles_deg, time_s), self.count + 1
            self._writing = self._writer.submit(self._write, self.count, image, time_s, angles_deg)

    def close(self) -> None:
        self._writer.shutdown()
        if self._writing:
            self._writing.result()

    def _has_changed(
        self, image: Image, box: Box, time_s: float, angles_deg: tuple[float, ...]
    ) -> bool:
        """The camera has been carried past the target, or the target has turned."""
        if self._last is None:
            return True
        last, last_box, last_deg, last_s = self._last
        changed = math.dist(angles_deg, last_deg) >= _CHANGED_DEG or (
            not is_flat(last, last_box)
            and _likeness(last, last_box, image, box) < _CHANGED_LIKENESS
        )
        return changed and abs(time_s - last_s) >= _LEAST_GAP_S

    def _write(
        self, number: int, image: Image, time_s: float, angles_deg: tuple[float, ...]
    ) -> None:
        name = f"{number:06d}.jpg"
        now = datetime.now().astimezone().isoformat(timespec="milliseconds")
        jpeg = cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 97))[1]
        write_bytes(self.folder / "images" / name, jpeg.tobytes())
        try:
            with (self.folder / "stills.csv").open("a" if number > 1 else "w", newline="") as file:
                headings = [_HEADINGS.split(",")] if number == 1 else []
                angles = [f"{each:.2f}" for each in angles_deg] or ["", ""]
                csv.writer(file).writerows([*headings, (name, now, f"{time_s:.3f}", *angles)])
        except OSError as error:
            raise LobulaError(f"{self.folder} cannot be written: {error.strerror}.") from error
