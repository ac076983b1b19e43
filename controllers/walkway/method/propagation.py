"""Carrying the objects of a labelled frame into the frames that follow it, in either direction."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.pretrained.sam import Encoding, Memory, VideoSam
from lobula.controllers.pretrained.sam.memory import MOST_POINTERS
from lobula.controllers.walkway.method.masks import Scores, coverage, in_colour
from lobula.controllers.walkway.method.objects import Objects, numbers_in
from lobula.drivers.device import Image

View = TypeVar("View")


@dataclass(frozen=True)
class CarryingSettings:
    """The tuned numbers of both ways to carry."""

    sam_size_px: int = 448
    """SAM's windows of attention fit it with no padding. 512 is slower, and little better."""
    recent_frames: int = 1
    """How many SAM recalls in full, besides the labelled one. More cost time, and gain little."""
    least_expected_iou: float = 0.88
    """Below it an object is unsure. SAM's estimate runs high, and this stands for about 0.8."""
    flow_size_px: tuple[int, int] = (360, 640)
    """Height and width. Frames are stretched to it, so that any size takes the same time."""
    most_round_trip_px: float = 2.0
    """Flow is trusted where going to the frame before and back ends this near to its start."""
    least_trusted_share: float = 0.8
    """Of an object's pixels, which were trusted at every step. Below it, the object is unsure."""


SETTINGS = CarryingSettings()


class Carried(NamedTuple):
    """One frame's objects, under the numbers that they had in the labelled frame."""

    objects: Objects
    unsure: tuple[int, ...] = ()
    lost: tuple[int, ...] = ()
    """Those that have no pixels. They may be hidden or out of view."""


class Carrier(Protocol[View]):
    """A way to carry objects from frame to frame."""

    def look(self, picture: Image) -> View:
        """What is needed of a frame. Another thread may work it out ahead."""

    def begin(self, view: View, objects: Objects) -> None:
        """Start afresh from a labelled frame."""

    def step(self, view: View) -> Carried:
        """Find the objects in the next frame."""


class _Recollection(NamedTuple):
    labelled: Memory
    recent: deque[Memory]


class SamCarrier:
    """SAM 2's own way (Ravi et al., 2024): each frame attends to memories of earlier ones."""

    def __init__(self, sam: VideoSam) -> None:
        self._sam = sam
        self._recollections: dict[int, _Recollection] = {}
        self._frame = 0

    def look(self, picture: Image) -> Encoding:
        return self._sam.encode(picture)

    def begin(self, view: Encoding, objects: Objects) -> None:
        self._frame = 0
        self._recollections = {
            number: _Recollection(
                self._sam.remember(view, objects == number, self._frame),
                deque(maxlen=MOST_POINTERS),
            )
            for number in numbers_in(objects)
        }

    def step(self, view: Encoding) -> Carried:
        self._frame += 1
        logits, unsure = {}, []
        for number, (labelled, recent) in self._recollections.items():
            found = self._sam.follow(view, self._frame, [labelled], recent, SETTINGS.recent_frames)
            recent.append(found.memory)
            logits[number] = found.logits
            if found.iou < SETTINGS.least_expected_iou:
                unsure.append(number)
        return _shared_out(logits, unsure, view.height, view.width)


class FlowView(NamedTuple):
    """A frame as optical flow takes it, and its own size."""

    grey: Image
    height: int
    width: int


class FlowCarrier:
    """Moves the masks along dense optical flow (Kroeger et al., 2016). It needs no model."""

    _grey: Image
    _trust: Scores
    """1 where every step since the labelled frame could be retraced."""

    def __init__(self, settings: CarryingSettings = SETTINGS) -> None:
        self._settings = settings
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        rows, columns = np.indices(settings.flow_size_px, np.float32)
        self._places = np.dstack([columns, rows])
        self._coverages: dict[int, Scores] = {}

    def look(self, picture: Image) -> FlowView:
        small = in_colour(picture, *self._settings.flow_size_px)
        grey = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.uint8)
        return FlowView(grey, *picture.shape[:2])

    def begin(self, view: FlowView, objects: Objects) -> None:
        self._grey, self._trust = view.grey, np.ones(view.grey.shape, np.float32)
        self._coverages = {
            number: coverage(objects == number, *view.grey.shape) for number in numbers_in(objects)
        }

    def step(self, view: FlowView) -> Carried:
        back, forth = self._between(view.grey, self._grey), self._between(self._grey, view.grey)
        origins = self._places + back
        round_trip_px = np.linalg.norm(back + _sampled(forth, origins), axis=2)
        self._grey, self._trust = view.grey, _sampled(self._trust, origins)
        self._trust[round_trip_px > self._settings.most_round_trip_px] = 0
        # Shares of a pixel are kept, since rounding at each step would lose all slow motion.
        self._coverages = {
            number: _sampled(covered, origins) for number, covered in self._coverages.items()
        }
        unsure = [
            number
            for number, covered in self._coverages.items()
            if (covered * self._trust).sum() < self._settings.least_trusted_share * covered.sum()
        ]
        scores = {number: covered - 0.5 for number, covered in self._coverages.items()}
        return _shared_out(scores, unsure, view.height, view.width)

    def _between(self, first: Image, second: Image) -> Scores:
        return np.asarray(self._flow.calc(first, second, None), np.float32)  # type: ignore[call-overload]


def _sampled(values: Scores, places: npt.NDArray[np.floating]) -> Scores:
    """What comes into view continues what was at the edge, as a path does."""
    x, y = places[..., 0], places[..., 1]
    found = cv2.remap(values, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(found, np.float32)


def _shared_out(
    scores: dict[int, Scores], unsure: Iterable[int], height: int, width: int
) -> Carried:
    """Each pixel goes to the object that scores highest there, if that is above 0."""
    objects = np.zeros((height, width), np.min_scalar_type(max(scores, default=0)))
    highest = np.zeros((height, width), np.float32)
    for number, small in scores.items():
        enlarged = cv2.resize(small, (width, height), interpolation=cv2.INTER_LINEAR)
        objects[enlarged > highest] = number
        np.maximum(highest, enlarged, out=highest)
    present = numbers_in(objects)
    return Carried(
        objects,
        unsure=tuple(number for number in unsure if number in present),
        lost=tuple(number for number in scores if number not in present),
    )
