"""A watch's newest picture and state, which pass to other programs as a file in the workspace.

The file is written only while a window keeps asking for it.
"""

import contextlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.method.geometry import Plane
from lobula.controllers.surveillance.store.pictures import as_jpeg
from lobula.controllers.surveillance.store.zones import Anchor, Corners
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.arrays import reading_arrays, write_arrays
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

VERSION = 1

_FRESH_S = 4.0


@dataclass(frozen=True, eq=False)
class LiveFrame:
    """One picture, and what the watch made of it. Places are shares of the picture."""

    image: Image
    expected: Image
    evidence: Plane
    painted_zones: Image | None
    intruders: list[tuple[list[float], str]]
    """Each one's box and label."""
    zones: dict[str, Corners]
    """The named zones that are near the picture."""
    anchor: Anchor


@dataclass(frozen=True, eq=False)
class LiveStatus:
    """How a watch stands."""

    state: str
    is_armed: bool = False
    has_alarm: bool = False
    fault: str = ""
    frame: LiveFrame | None = None


def _age_s(path: Path) -> float:
    try:
        return abs(time.time() - path.stat().st_mtime)
    except OSError:
        return np.inf


class LiveFile:
    """One camera's. Every method blocks on the disk, and none fails with it."""

    def __init__(self, workspace: Workspace, camera: str) -> None:
        key = AddressBook(workspace).camera_key(camera)
        self._path = workspace.folder / Place.LIVE / f"{key}.npz"
        self._request = self._path.with_suffix(".wanted")
        self._read: tuple[int, LiveStatus] | None = None

    @property
    def is_wanted(self) -> bool:
        return _age_s(self._request) < _FRESH_S

    def write(self, status: LiveStatus) -> None:
        facts = {name: value for name, value in vars(status).items() if name != "frame"}
        arrays: dict[str, object] = {"status": json.dumps(facts)}
        if frame := status.frame:
            arrays |= {
                "jpeg": np.frombuffer(as_jpeg(frame.image), np.uint8),
                "expected": frame.expected,
                "evidence": frame.evidence.astype(np.float16),
                "places": json.dumps([frame.intruders, frame.zones, frame.anchor]),
            }
            if frame.painted_zones is not None:
                arrays["painted_zones"] = frame.painted_zones
        with contextlib.suppress(LobulaError):
            write_arrays(self._path, VERSION, arrays)

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

    def look(self) -> LiveStatus | None:
        """Ask for more, and return the newest. None while no other program answers."""
        with contextlib.suppress(OSError, LobulaError):
            if _age_s(self._request) > _FRESH_S / 4:
                self._request.parent.mkdir(parents=True, exist_ok=True)
                self._request.touch()
            if _age_s(self._path) < _FRESH_S:
                written_ns = self._path.stat().st_mtime_ns
                if not self._read or self._read[0] != written_ns:
                    self._read = written_ns, self._load()
                return self._read[1]
        return None

    def _load(self) -> LiveStatus:
        with reading_arrays(self._path, VERSION, "a live picture") as stored:
            frame = None
            if "jpeg" in stored:
                intruders, zones, anchor = json.loads(stored["places"].item())
                frame = LiveFrame(
                    np.asarray(cv2.imdecode(stored["jpeg"], cv2.IMREAD_COLOR))[..., ::-1].copy(),
                    stored["expected"],
                    stored["evidence"].astype(np.float32),
                    stored.get("painted_zones"),
                    intruders,
                    zones,
                    Anchor(*anchor),
                )
            return LiveStatus(**json.loads(stored["status"].item()), frame=frame)
