"""Fitting a box to the spread of the target's colours, which follows a change of shape."""

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.tracking.appearance import Pair, cut_out
from lobula.drivers.device import Image

_SIDE_PX, _TARGET_PX, _LEVELS = 64, 32, 16
_COLOUR_RATE, _FIT_RATE = 0.03, 0.4
_PULL, _SHIFT, _MOST_STRETCH = 1.1, 0.8, 0.5
_CLEAR = (0.25, 0.5)

_PLACES = (np.arange(_SIDE_PX) - (_SIDE_PX - 1) / 2) / _TARGET_PX
_REACH = np.maximum.outer(abs(_PLACES), abs(_PLACES))
_INSIDE, _AROUND = _REACH < 0.45, _REACH > 0.62
_NEAR = np.interp(_REACH, (0.65, 0.9), (1, 0))


def _colours(image: Image, box: Box) -> np.ndarray:
    part = cut_out(image, box.middle - box.size, _TARGET_PX / box.size, (_SIDE_PX,) * 2)
    return np.asarray((part // (256 // _LEVELS)) @ np.array([_LEVELS**2, _LEVELS, 1]))


def _histograms(colours: np.ndarray) -> np.ndarray:
    return np.array(
        [
            np.bincount(colours[part], minlength=_LEVELS**3) / part.sum()
            for part in (_INSIDE, _AROUND)
        ]
    )


class ColourOutline:
    """It only corrects what is reported, so that a poor fit cannot lead the tracker astray."""

    def __init__(self, image: Image, box: Box) -> None:
        colours = _colours(image, box)
        self._histograms = _histograms(colours)
        self._first, _ = self._moments(colours)
        self._correction = np.zeros(4)

    def fitted(self, image: Image, box: Box) -> Box:
        colours = _colours(image, box)
        moments, contrast = self._moments(colours)
        self._histograms += _COLOUR_RATE * (_histograms(colours) - self._histograms)
        wanted = (moments - self._first) * (_SHIFT, _SHIFT, _PULL, _PULL)
        wanted = wanted.clip(-_MOST_STRETCH, _MOST_STRETCH) * np.interp(contrast, _CLEAR, (0, 1))
        self._correction += _FIT_RATE * (wanted - self._correction)
        size: Pair = box.size * np.exp(self._correction[2:])
        return Box(
            *(box.middle + self._correction[:2] * box.size - size / 2).tolist(), *size.tolist()
        )

    def _moments(self, colours: np.ndarray) -> tuple[np.ndarray, float]:
        """The middle and logarithmic spread on each axis, and how well the colours stand out."""
        inside, around = self._histograms
        likely = ((inside + 1e-4) / (inside + around + 3e-4))[colours]
        weights = (cv2.blur(likely, (3, 3)) - 0.5).clip(0) * _NEAR + 1e-6
        profiles = np.array([weights.sum(axis=0), weights.sum(axis=1)]) / weights.sum()
        middle = profiles @ _PLACES
        spread = (profiles * abs(_PLACES - middle[:, None])).sum(axis=1)
        return np.append(middle, np.log(spread + 1e-3)), float(
            likely[_INSIDE].mean() - likely[_AROUND].mean()
        )
