"""The Shuffled Linear Model: s' = Σ gᵢ(s, u) (Aᵢ s + Bᵢ u), learned online by ridge regression.

The state is a thumbnail and the picture's last motion. Each Aᵢ has a block for each. The
thumbnail's is banded: a pixel is a weighted sum of those near it, with one set of weights a patch.
"""

from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view

from lobula.controllers.surveillance.method.geometry import Plane
from lobula.drivers.device import Image

WIDTH, HEIGHT = 32, 24
COMMANDS, MOTIONS = 3, 8
"""The command is turn, rise and advance."""

Vector = npt.NDArray[np.float64]

_PATCH_PX, _REACH = 8, (2, 3)
_BAND = (2 * _REACH[0] + 1, 2 * _REACH[1] + 1)
_TAPS = _BAND[0] * _BAND[1]
_ROWS, _COLUMNS = HEIGHT // _PATCH_PX, WIDTH // _PATCH_PX
_PATCHES, _INPUTS = _ROWS * _COLUMNS, _TAPS + COMMANDS
_MOTION_INPUTS = MOTIONS + 2 * COMMANDS
_MOST_CENTRES = 40
_COMMAND_WIDTH, _SCENE_WIDTH = 0.12, 1.5
_NEW_CENTRE_BEYOND = 4.0
_LEAST_GATE = 0.1
_PIXEL_RIDGE, _MOTION_RIDGE = 0.3, 1e-3
_KEPT = 0.998
_AGEING = 0.2


def thumbnail(grey: Image) -> Plane:
    """About its own mean, so that the level of the light does not matter."""
    small = cv2.resize(grey, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(small / (small.mean() + 8) - 1, np.float32)


def _by_patch(planes: Plane) -> Plane:
    tiled = planes.reshape(_ROWS, _PATCH_PX, _COLUMNS, _PATCH_PX, -1)
    return tiled.transpose(0, 2, 1, 3, 4).reshape(_PATCHES, _PATCH_PX**2, -1)


class Situation(NamedTuple):
    """What a prediction starts from."""

    picture: Plane
    motion: Vector
    command: Vector
    """What is done now, then what was done a step before, since motors and cameras lag."""


class Regression:
    """One linear model for each centre and part, each drawn towards the weights it started with."""

    def __init__(self, parts: int, inputs: int, outputs: int, ridge: float) -> None:
        self._ridge = ridge * np.eye(inputs, dtype=np.float32)
        self.weights = np.zeros((_MOST_CENTRES, parts, inputs, outputs), np.float32)
        self.first, self.products = np.zeros_like(self.weights), np.zeros_like(self.weights)
        self.squares = np.zeros((_MOST_CENTRES, parts, inputs, inputs), np.float32)

    def blend(self, gates: Vector, weights: Plane | None = None) -> Plane:
        chosen = self.weights if weights is None else weights
        mixed = gates.astype(np.float32) @ chosen[: len(gates)].reshape(len(gates), -1)
        return np.asarray(mixed.reshape(chosen.shape[1:]))

    def learn(self, gates: Vector, inputs: Plane, targets: Plane) -> None:
        across = inputs.transpose(0, 2, 1)
        squares, products = across @ inputs, across @ targets
        for centre in np.flatnonzero(gates > min(_LEAST_GATE, gates.max() / 2)):
            for sums, new in ((self.squares, squares), (self.products, products)):
                sums[centre] = _KEPT * sums[centre] + np.float32(gates[centre]) * new
            self.weights[centre] = np.linalg.solve(
                self.squares[centre] + self._ridge,
                self.products[centre] + self._ridge @ self.first[centre],
            )


class ShuffledLinearModel:
    """Predicts the next picture and its motion."""

    def __init__(self) -> None:
        self.centres = np.zeros((0, _PATCHES + COMMANDS))
        self.pixels = Regression(_PATCHES, _INPUTS, 1, _PIXEL_RIDGE)
        self.motions = Regression(1, _MOTION_INPUTS, MOTIONS, _MOTION_RIDGE)
        self._older = np.zeros_like(self.pixels.weights)

    def predict_motion(self, now: Situation) -> Vector:
        if not len(self.centres):
            return np.zeros(MOTIONS)
        weights = self.motions.blend(self._gates(now))
        return np.asarray((self._motion_inputs(now) @ weights)[0, 0], float)

    def predict_picture(self, now: Situation) -> Plane:
        if not len(self.centres):
            return now.picture
        change = self._pixel_inputs(now) @ self.pixels.blend(self._gates(now))
        tiles = change.reshape(_ROWS, _COLUMNS, _PATCH_PX, _PATCH_PX).transpose(0, 2, 1, 3)
        return np.asarray(now.picture + tiles.reshape(HEIGHT, WIDTH))

    def learn(self, before: Situation, picture: Plane, motion: Vector) -> tuple[float, float]:
        """The squared error before learning, and how far that is below an older model's.

        Both models are judged on the same picture, so noise and flicker show no progress.
        """
        self._draw_centre(before)
        gates, inputs = self._gates(before), self._pixel_inputs(before)
        change = _by_patch(picture - before.picture)  # so that A starts as the identity
        error, older_error = (
            float(np.mean((inputs @ self.pixels.blend(gates, weights) - change) ** 2))
            for weights in (self.pixels.weights, self._older)
        )
        for centre in np.flatnonzero(gates > _LEAST_GATE):
            self._older[centre] += _AGEING * (self.pixels.weights[centre] - self._older[centre])
        self.pixels.learn(gates, inputs, change)
        self.motions.learn(
            gates, self._motion_inputs(before), motion[None, None].astype(np.float32)
        )
        return error, older_error - error

    def matrix(self, now: Situation) -> Plane:
        """Σ gᵢ Aᵢ from column to column of the thumbnail, summed over its rows."""
        result = np.eye(WIDTH, dtype=np.float32)
        if len(self.centres):
            taps = self.pixels.blend(self._gates(now))[:, :_TAPS]
            by_column = taps.reshape(_ROWS, _COLUMNS, *_BAND).sum(axis=2).mean(axis=0)
            columns = np.arange(WIDTH)[:, None]
            sources = (columns + np.arange(_BAND[1]) - _REACH[1]).clip(0, WIDTH - 1)
            np.add.at(result, (columns, sources), by_column.repeat(_PATCH_PX, axis=0))
        return result

    def _place(self, now: Situation) -> Vector:
        scene = cv2.resize(now.picture, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
        command = now.command[:COMMANDS]
        # By its root, so that slow commands are told apart as well as fast ones.
        effort = np.sign(command) * np.sqrt(abs(command))
        return np.concatenate([scene.ravel() / _SCENE_WIDTH, effort / _COMMAND_WIDTH])

    def _distances(self, now: Situation) -> Vector:
        return np.asarray(((self.centres - self._place(now)) ** 2).sum(axis=1))

    def _gates(self, now: Situation) -> Vector:
        """Normalised, since as printed they underflow on pictures."""
        distances = self._distances(now)
        gates = np.exp(np.maximum(distances.min() - distances, -30))
        return np.asarray(gates / gates.sum())

    def _draw_centre(self, now: Situation) -> None:
        """Centres are situations that were met, and never move."""
        count = len(self.centres)
        if count == _MOST_CENTRES or self._distances(now).min(initial=np.inf) < _NEW_CENTRE_BEYOND:
            return
        if count:
            self.motions.first[count] = self.motions.blend(self._gates(now))
            self.motions.weights[count] = self.motions.first[count]
        self.centres = np.vstack([self.centres, self._place(now)])

    @staticmethod
    def _pixel_inputs(now: Situation) -> Plane:
        down, across = _REACH
        padded = cv2.copyMakeBorder(now.picture, down, down, across, across, cv2.BORDER_REPLICATE)
        inputs = np.empty((HEIGHT, WIDTH, _INPUTS), np.float32)
        inputs[..., :_TAPS] = sliding_window_view(padded, _BAND).reshape(HEIGHT, WIDTH, _TAPS)
        inputs[..., _TAPS:] = now.command[:COMMANDS]
        return _by_patch(inputs)

    @staticmethod
    def _motion_inputs(now: Situation) -> Plane:
        return np.concatenate([now.motion, now.command]).astype(np.float32)[None, None]
