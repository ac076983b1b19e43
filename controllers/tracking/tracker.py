"""Following one target, however it was named."""

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.camera_checks import check_picture
from lobula.controllers.progress import Report, unwatched
from lobula.controllers.tracking.blob_tracker import BlobTracker, vivid_box
from lobula.controllers.tracking.box_tracker import BoxTracker
from lobula.controllers.tracking.targets import (
    AnyOf,
    CameraMotion,
    Click,
    Track,
    TrackState,
    Wanted,
)
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

_LEAST_SIDE_PX = 4


def _in_colour(image: Image) -> Image:
    return (
        image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), np.uint8)
    )


class Tracker:
    """Finds one target in picture after picture. Open it, update it from one thread, close it."""

    def __init__(
        self,
        wanted: Wanted,
        image: Image | None = None,
        by_colour: bool = False,
        waits: bool = False,
    ) -> None:
        """`image` is what the target was named on, if that is not the first picture to come.

        It does not block, and raises `LobulaError` for a target that will not do on that image.
        If it `waits` for its pretrained models, every run gives the same answers.
        """
        self.note = ""
        """What it is waiting for or has to do without, as a sentence for the user."""
        self._wanted, self._by_colour, self._first_image = wanted, by_colour, image
        self._finder: BlobTracker | BoxTracker | None = None
        if image is not None:
            self._start(image)

    def open(self, report: Report = unwatched) -> None:
        """Blocks while it loads. In the window, have `KERNELS` compiled first."""

    def update(self, image: Image, motion: CameraMotion | None = None) -> Track:
        """Raises `LobulaError` if the target cannot be followed at all."""
        if self._finder is None:
            self._start(image)
        assert self._finder
        is_first = image is self._first_image
        box = self._first_box if is_first else self._finder.find(_in_colour(image))
        return Track(TrackState.SEEN if box else TrackState.LOST, box)

    def close(self) -> None:
        """Any thread may call it, and it does not block."""

    def _start(self, image: Image) -> None:
        check_picture(image, "The device")
        height, width = image.shape[:2]
        if isinstance(wanted := self._wanted, AnyOf):
            raise LobulaError("The detector cannot choose a target yet.")
        if isinstance(wanted, Click):
            wanted = Box(wanted.x - height / 12, wanted.y - height / 12, height / 6, height / 6)
        box = wanted or vivid_box(_in_colour(image))
        if min(box.size) < _LEAST_SIDE_PX:
            raise LobulaError(f"The box should be at least {_LEAST_SIDE_PX} pixels each way.")
        first, last = (
            np.clip(corner, 0, (width, height)) for corner in (box[:2], box[:2] + box.size)
        )
        if (last - first).prod() < box.size.prod() / 2:
            raise LobulaError(
                f"The box lies outside the picture, which is {width} × {height} pixels."
            )
        self._first_image = image
        self._first_box = Box(*first.tolist(), *(last - first).tolist())
        kind = BlobTracker if self._by_colour else BoxTracker
        self._finder = kind(_in_colour(image), self._first_box)
