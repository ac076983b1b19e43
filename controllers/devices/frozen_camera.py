"""Tells a frozen camera from a still scene: a view must change when the motors move it."""

import math
from collections import deque

import numpy as np
import numpy.typing as npt

from lobula.controllers.camera_checks import is_line
from lobula.controllers.safety import COMMAND_LIFETIME_S
from lobula.drivers.device import Command, Image

_SAMPLED_SIDE = 120
_CLOCK_SHARE = 1 / 8  # of the height, at top and bottom, where recorders write the time
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # codecs keep it better than colour
_BLOCK_SIDE = 8
_LEAST_CHANGE_GREY = 8.0  # encoding one picture again and again moves a block by up to 6
_GRAIN_GREY, _GRAIN_SHARE = 0.7, 0.3  # noise moves more of the pixels than an encoder does
_GRAINY_PICTURES = 5  # in a row, since a key frame and the touching up after it pass for a few
_REMEMBERED_PICTURES = 8  # an encoder may go back and forth between a few qualities
_CREEPING = 0.05  # a command below this needs longer to show in the picture

_Grey = npt.NDArray[np.float32]


def _sampled(image: Image) -> _Grey:
    """Single pixels, since averaging would hide the sensor's noise."""
    step = max(min(image.shape[:2]) // _SAMPLED_SIDE, 1)
    margin = int(len(image) * _CLOCK_SHARE)
    pixels = image[margin : len(image) - margin : step, ::step].astype(np.float32)
    return np.asarray(np.einsum("yxc,c->yx", pixels, _LUMA)) if pixels.ndim == 3 else pixels


def _largest_change_grey(now: _Grey, before: _Grey) -> float:
    side = min(_BLOCK_SIDE, *now.shape)
    rows, columns = len(now) // side, now.shape[1] // side
    change = (now - before)[: rows * side, : columns * side].reshape(rows, side, columns, side)
    return float(abs(np.einsum("yaxb->yx", change)).max() / side**2)


class FreezeDetector:
    """The camera's thread shows it each picture, and a job's thread tells it of the motion.

    A camera is alive if its scene changes, or if each picture has noise of its own. It is frozen
    once the motors have run for a command's lifetime with neither, and until there is one again.
    """

    def __init__(self) -> None:
        self.frozen_since_s = math.inf
        self._alive_s, self._moved_s = -math.inf, 0.0
        self._scene: _Grey | None = None
        self._recent: deque[_Grey] = deque(maxlen=_REMEMBERED_PICTURES)
        self._grainy_pictures = 0

    @property
    def is_frozen(self) -> bool:
        return self.frozen_since_s < math.inf

    def see(self, image: Image, now_s: float) -> None:
        # A line camera is asked for each line, and before a plain wall it truly repeats itself.
        if is_line(image):
            self._scene = None
        elif self._shows_life(_sampled(image)):
            self.frozen_since_s, self._alive_s, self._moved_s = math.inf, now_s, 0.0

    def note_motion(self, command: Command, duration_s: float, now_s: float) -> None:
        """The motors have followed `command` for `duration_s`, up to now."""
        if self._scene is None:
            return
        speed = max(map(abs, (command.left, command.right, command.pan, command.tilt)))
        unseen_s = min(duration_s, max(now_s - self._alive_s, 0.0))
        self._moved_s += unseen_s * min(speed / _CREEPING, 1.0)
        if self._moved_s >= COMMAND_LIFETIME_S:
            self.frozen_since_s = min(self.frozen_since_s, now_s)

    def _shows_life(self, grey: _Grey) -> bool:
        if self._scene is None or self._scene.shape != grey.shape:
            self._recent.clear()
        elif _largest_change_grey(grey, self._scene) < _LEAST_CHANGE_GREY:
            return self._has_own_noise(grey)
        self._scene = grey
        self._recent.append(grey)
        return True

    def _has_own_noise(self, grey: _Grey) -> bool:
        least = _GRAIN_SHARE * grey.size
        is_new = all(
            np.count_nonzero(abs(grey - earlier) > _GRAIN_GREY) >= least for earlier in self._recent
        )
        self._grainy_pictures = self._grainy_pictures + 1 if is_new else 0
        self._recent.append(grey)
        return self._grainy_pictures >= _GRAINY_PICTURES
