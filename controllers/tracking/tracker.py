"""Following one target, however it was named."""

from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.camera_checks import check_picture
from lobula.controllers.colour import as_rgb
from lobula.controllers.pretrained.cache import is_fetched
from lobula.controllers.pretrained.catalogue import SAM, ModelUnavailable
from lobula.controllers.progress import Report, unwatched
from lobula.controllers.tracking import KERNELS, first_box
from lobula.controllers.tracking.blob_tracker import BlobTracker, vivid_box
from lobula.controllers.tracking.checked_tracker import CheckedTracker
from lobula.controllers.tracking.errands import Errands
from lobula.controllers.tracking.targets import (
    AnyOf,
    CameraMotion,
    Click,
    Track,
    TrackState,
    Wanted,
)
from lobula.controllers.tracking.tuning import TUNING
from lobula.drivers.device import Image
from lobula.drivers.kernels.cache import load_kernels

_MOST_WAITING, _CATCHING_UP = 40, 5
"""Pictures that are kept while the target is being chosen, and how many one update then takes."""


class _Picture(NamedTuple):
    """With how the scene lies in it, so that the camera's motion from any other one follows."""

    image: Image
    scale: Pair
    shift_px: Pair
    number: int = 0

    @classmethod
    def first(cls, image: Image) -> "_Picture":
        check_picture(image, "The device")
        return cls(as_rgb(image), np.ones(2), np.zeros(2))

    def then(self, image: Image, motion: CameraMotion) -> "_Picture":
        """A picture of another size is taken to show the same view."""
        size = np.array(image.shape[1::-1])
        scale = size / self.image.shape[1::-1] * motion.zoom
        shift_px = motion[:2] + size / 2 * (1 - motion.zoom)
        return self.first(image)._replace(
            scale=self.scale * scale,
            shift_px=self.shift_px * scale + shift_px,
            number=self.number + 1,
        )


def _thin_out(pictures: list[_Picture]) -> None:
    """One too many goes from where they lie closest, so that no gap is too long to track over."""
    if len(pictures) > _MOST_WAITING:
        numbers = np.array([each.number for each in pictures])
        del pictures[1 + int((numbers[2:] - numbers[:-2]).argmin())]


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
        self._wanted, self._by_colour, self._errands = wanted, by_colour, Errands(waits)
        self._is_open, self._pictures_since_choice = False, 0
        self._follower: BlobTracker | CheckedTracker | None = None
        self._choice: Future[Box | None] | None = None
        self._since_choice: list[_Picture] = []
        """From the one that the target is being chosen on."""
        self._unfollowed: list[_Picture] = []
        """From the one that the follower saw last."""
        self._given = image
        self._newest = None if image is None else self._named_on(image)

    @property
    def note(self) -> str:
        """What it is waiting for or has to do without, as a sentence for the user."""
        follower = self._follower
        fault = follower.fault if isinstance(follower, CheckedTracker) else ""
        return self._errands.fetching or fault

    def open(self, report: Report = unwatched) -> None:
        """Blocks while it loads. In the window, have `KERNELS` compiled first."""
        if self._is_open:
            return
        self._is_open, errands = True, self._errands
        if not self._by_colour:
            load_kernels(KERNELS)
        if errands.waits:
            errands.report = report
            if isinstance(self._wanted, AnyOf):
                _ = errands.detector
            if isinstance(self._wanted, Click) or not self._by_colour:
                with suppress(ModelUnavailable):
                    _ = errands.following_sam
            errands.report = unwatched

    def update(self, image: Image, motion: CameraMotion | None = None) -> Track:
        """Raises `LobulaError` if the target cannot be followed at all."""
        if self._newest is None:
            self._given, self._newest = image, self._named_on(image)
        if self._given is not None:
            self._choose()
        if image is not self._given:
            self._newest = self._newest.then(image, motion or CameraMotion())
            self._unfollowed += [self._newest] if self._follower else []
            self._since_choice += [self._newest] if self._choice else []
            _thin_out(self._since_choice)
        self._given = None
        self._pictures_since_choice += 1
        if self._wants_another():
            self._choose()
        if self._choice and self._choice.done():
            self._begin(self._choice.result())
        return self._follow()

    def close(self) -> None:
        """Any thread may call it, and it does not block."""
        self._errands.close()

    def _named_on(self, image: Image) -> _Picture:
        picture, wanted = _Picture.first(image), self._wanted
        if isinstance(wanted, Click):
            if not Box(*wanted, 0, 0).is_on(image):
                raise first_box.outside("point", image)
        elif not isinstance(wanted, AnyOf):
            box = wanted or vivid_box(picture.image)
            self._wanted = first_box.checked(box, picture.image, not self._by_colour)
        return picture

    def _wants_another(self) -> bool:
        return (
            isinstance(self._wanted, AnyOf)
            and self._choice is None
            and self._pictures_since_choice > TUNING.detector_gap
            and not (self._follower and self._follower.track.box)
        )

    def _choose(self) -> None:
        assert self._newest
        self._since_choice, self._pictures_since_choice = [self._newest], 0
        if isinstance(self._wanted, Box):
            self._begin(self._wanted)
        else:
            self._choice = self._errands.run(partial(self._box_on, self._newest.image))

    def _box_on(self, image: Image) -> Box | None:
        wanted, errands = self._wanted, self._errands
        if isinstance(wanted, AnyOf):
            return first_box.most_prominent(errands.detector, image, wanted.kind)
        assert isinstance(wanted, Click)
        if is_fetched(SAM):  # the target would not wait for a download
            with suppress(ModelUnavailable):
                return first_box.outlined_by_sam(errands.clicked_sam, image, wanted)
        return first_box.outlined_by_colour(image, wanted)

    def _begin(self, box: Box | None) -> None:
        pictures, self._since_choice, self._choice = self._since_choice, [], None
        if box is None or (self._follower and self._follower.track.box):
            return
        image = pictures[0].image
        self._follower = (
            BlobTracker(image, box)
            if self._by_colour
            else CheckedTracker(image, box, self._errands)
        )
        self._unfollowed = pictures

    def _follow(self) -> Track:
        pictures, follower = self._unfollowed, self._follower
        if follower is None:
            return Track(TrackState.SEARCHING)
        for _ in range(min(len(pictures) - 1, _CATCHING_UP)):
            last, picture = pictures.pop(0), pictures[0]
            scale = picture.scale / last.scale
            follower.move(scale, picture.shift_px - last.shift_px * scale)
            follower.update(picture.image)
        if len(pictures) > 1:
            return Track(TrackState.SEARCHING)
        state, box = follower.track
        return Track(state, box and box.inside(pictures[0].image))
