"""A learned scene on disk."""

import contextlib
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.geometry import Size
from lobula.controllers.surveillance.method.patrol import PatrolCalibration
from lobula.controllers.surveillance.method.view import View
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.arrays import Damaged, reading_arrays, write_arrays
from lobula.drivers.errors import LobulaError

VERSION = 2
"""Version 1 had no `detail`, `tours` or poses of rest."""

_SUMS = ("weights", "first", "products", "squares")
_VIEW_PARTS = ("memory", "light", "zones")
_SAVE_EVERY_S = 1800.0
_log = logging.getLogger(__name__)


class SceneStore:
    """One camera's saved scene. Saving does not block."""

    def __init__(self, workspace: Workspace, camera: str) -> None:
        self.error = ""
        self.due_s = time.monotonic() + _SAVE_EVERY_S
        key = AddressBook(workspace).camera_key(camera)
        self._path = workspace.folder / Place.SCENES / f"{key}.npz"
        self._lock = filelock.FileLock(self._path.with_suffix(".lock"), thread_local=False)
        self._writer = ThreadPoolExecutor(1, "scene")

    def claim(self, camera_name: str) -> None:
        """Two watchers would raise each alarm twice, and overwrite each other's scene."""
        with contextlib.suppress(OSError):  # a disk that takes nothing must not silence alarms
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=0)
            except filelock.Timeout:
                raise LobulaError(
                    f"{camera_name} is being watched by another Lobula on this workspace, "
                    "whose alarms are listed here too."
                ) from None

    def load(self) -> tuple[ChangeDetector, PatrolCalibration] | None:
        try:
            return read(self._path) if self._path.exists() else None
        except Damaged as error:
            _log.warning("%s It is learned anew.", error)
            self.error = f"{error} It is learned anew. Check that its zones are in place."
            return None

    def save(self, detector: ChangeDetector, calibration: PatrolCalibration) -> None:
        self.due_s = time.monotonic() + _SAVE_EVERY_S
        if detector.armed:
            self._writer.submit(self._write, copy_of(detector, calibration))

    def close(self) -> None:
        self._writer.shutdown()
        self._lock.release()

    def _write(self, arrays: dict[str, Any]) -> None:
        try:
            write(self._path, arrays)
            self.error = ""
        except LobulaError as error:
            self.error = f"The learned scene is not saved. {error}"


def copy_of(detector: ChangeDetector, calibration: PatrolCalibration) -> dict[str, Any]:
    """Quick, so that the job can go on while another thread writes it."""
    atlas, model = detector.atlas, detector.model
    arrays: dict[str, Any] = {
        "size": detector.size,
        "detail": atlas.detail,
        "tours": detector.bearings.tours,
        "views": list(atlas.views),
        "pose": atlas.pose,
        "powers": calibration.powers,
        "advance_sign": calibration.advance_sign,
        "has_learned": calibration.has_learned,
        "centres": model.centres,
    }
    for name, regression in (("pixels", model.pixels), ("motions", model.motions)):
        arrays |= {f"{name}.{part}": getattr(regression, part) for part in _SUMS}
    for number, view in atlas.views.items():
        links = [(other, *link.ravel()) for other, link in view.links.items()]
        arrays |= {f"{number}.{part}": getattr(view, part) for part in _VIEW_PARTS}
        arrays[f"{number}.links"] = np.reshape(links, (-1, 10))
        arrays[f"{number}.rest"] = view.rest
    return {name: np.array(value) for name, value in arrays.items()}


def write(path: Path, arrays: dict[str, Any]) -> None:
    write_arrays(path, VERSION, arrays)


def read(path: Path) -> tuple[ChangeDetector, PatrolCalibration]:
    """The detector is armed."""
    with reading_arrays(path, VERSION, "a learned scene") as stored:
        detector = ChangeDetector(Size(*stored["size"].tolist()))
        model, atlas, is_first = detector.model, detector.atlas, stored["version"] == 1
        detector.armed = True
        if not is_first:
            atlas.detail, detector.bearings.tours = int(stored["detail"]), bool(stored["tours"])
        model.centres = stored["centres"]
        for name, regression in (("pixels", model.pixels), ("motions", model.motions)):
            for part in _SUMS:
                getattr(regression, part)[:] = stored[f"{name}.{part}"]
        atlas.views.clear()
        for number in stored["views"].tolist():
            view = View(number, detector.size, atlas.detail)
            for part in _VIEW_PARTS:
                getattr(view, part)[:] = stored[f"{number}.{part}"]
            view.links = {int(row[0]): row[1:].reshape(3, 3) for row in stored[f"{number}.links"]}
            view.rest = view.home if is_first else stored[f"{number}.rest"]
            atlas.enter(view, stored["pose"])
        return detector, PatrolCalibration(
            stored["powers"], float(stored["advance_sign"]), bool(stored["has_learned"])
        )
