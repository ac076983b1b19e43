"""The tracker by colour: the nearest blob of the target's colour."""

import cv2
import numpy as np

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.tracking.targets import Track, TrackState
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

_WORK_PX = 320
_HUE_REACH, _LEAST_SATURATION, _LEAST_VALUE = 12, 70, 40
_VIVID = 170
_LEAST_PIXELS, _MOST_GROWTH = 6, 6.0


def _hues(image: Image) -> tuple[Image, float]:
    scale = min(_WORK_PX / max(image.shape), 1.0)
    small = cv2.resize(image, None, fx=scale, fy=scale)
    return np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2HSV_FULL), np.uint8), scale


def _blobs(mask: np.ndarray, scale: float) -> list[tuple[Box, float]]:
    """Each is centred on its centroid, which is steadier than its outline. With its area."""
    _, _, stats, centroids = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [
        (
            Box(
                *((centroid + 0.5 - stat[2:4] / 2) / scale).tolist(), *(stat[2:4] / scale).tolist()
            ),
            stat[4] / scale**2,
        )
        for stat, centroid in zip(stats[1:], centroids[1:], strict=True)
        if stat[4] >= _LEAST_PIXELS
    ]


def vivid_box(image: Image) -> Box:
    """Around the largest brightly coloured thing, for when nobody has drawn a box."""
    hsv, scale = _hues(image)
    if not (blobs := _blobs((hsv[..., 1] > _VIVID) & (hsv[..., 2] > _VIVID / 2), scale)):
        raise LobulaError("Nothing brightly coloured is in view. Give a box around the target.")
    return max(blobs, key=lambda blob: blob[1])[0]


class BlobTracker:
    """Follows the blob of the first box's hue that lies nearest to the last."""

    def __init__(self, image: Image, box: Box) -> None:
        hsv, scale = _hues(image)
        left, top = (np.array(box[:2]).clip(0) * scale).astype(int)
        width, height = np.ceil(box.size * scale).astype(int)
        inside = hsv[top : top + height, left : left + width].reshape(-1, 3)
        coloured = inside[(inside[:, 1] > _LEAST_SATURATION) & (inside[:, 2] > _LEAST_VALUE)]
        if len(coloured) < max(len(inside) / 5, 1):
            raise LobulaError("There is too little colour in the box. Do not track it by colour.")
        hues = np.arange(256, dtype=np.uint8)
        near = abs((hues[:, None] - hues).view(np.int8).astype(int)) <= _HUE_REACH
        self._is_its_hue = near[(near @ np.bincount(coloured[:, 0], coloured[:, 1], 256)).argmax()]
        own = coloured[self._is_its_hue[coloured[:, 0]]]
        self._is_its_hue = near[
            round(np.angle(np.exp(own[:, 0] * (2j * np.pi / 256)).sum()) * 128 / np.pi)
        ]
        self._least_saturation = 0.7 * np.median(own[:, 1])
        self._box, self._area = box, len(own) / scale**2
        self.track = Track(TrackState.SEEN, box)

    def move(self, scale: Pair, shift_px: Pair) -> None:
        self._box, self._area = self._box.moved(scale, shift_px), self._area * scale.prod()

    def update(self, image: Image) -> None:
        hsv, scale = _hues(image)
        mask = (
            self._is_its_hue[hsv[..., 0]]
            & (hsv[..., 1] > self._least_saturation)
            & (hsv[..., 2] > _LEAST_VALUE)
        )
        blobs = [
            each
            for each in _blobs(mask, scale)
            if 1 / _MOST_GROWTH < each[1] / self._area < _MOST_GROWTH
        ]
        if not blobs:
            self.track = Track(TrackState.LOST)
            return
        self._box, area = min(
            blobs, key=lambda blob: np.hypot(*(blob[0].middle - self._box.middle))
        )
        self._area += (area - self._area) / 20
        self.track = Track(TrackState.SEEN, self._box)
