"""From photoreceptors and the robot's own motion to a network's receptors."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import (
    BODY_CUES,
    LOOMING_SECTORS,
    SECTOR_CUES,
    Recipe,
)
from lobula.controllers.evolution.method.vision import laplace_contrast
from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.kernels.basics import Generators, clip, load, new_generators, store, uniform
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    full,
    load_row,
    maximum,
    store_row,
    where,
)

LEFT, RIGHT = 0, 1

_DIMMEST_WHITE = 60.0
_WHITE_DECAY = 0.995
# A difference counts from this share of white, which is above noise, and in full from twice it.
_FAINTEST_STEP = 0.2
# Cues are shifted and scaled to about -1..1, which evolution needs in order to weigh them alike.
_USUAL_EDGES, _USUAL_FLICKER, _SHARE_GAIN, _FLOW_GAIN = 0.35, 0.2, 5.0, 8.0
_USUAL_DRIVE, _BODY_GAIN, _BIAS = 0.4, 3.0, 2.0
USUAL_NEARNESS_PER_M = 1.0
_SECTOR_CUES, _BODY_CUES = len(SECTOR_CUES), len(BODY_CUES)

_contrast = kernel(laplace_contrast)


class Senses(NamedTuple):
    """The caller fills the first four. Speeds and commands are shares of top speed."""

    levels: npt.NDArray[np.float32]
    commands: npt.NDArray[np.float32]
    """What the left and right motors were last told."""
    wheel_errors: npt.NDArray[np.float32]
    """Commanded less measured speed."""
    speed: npt.NDArray[np.float32]
    random: Generators
    last_levels: npt.NDArray[np.float32]
    white: npt.NDArray[np.float32]
    """The brightest level of late, so that cues do not depend on the lighting. 0 at first."""
    cues: npt.NDArray[np.float32]
    """Empty where the recipe has no motion cues."""
    uptakes: npt.NDArray[np.float32]
    """For each span of memory, the share of a receptor that a new cue replaces."""
    levels_are_nearness: bool


def new_senses(recipe: Recipe, rng: np.random.Generator) -> Senses:
    def rows(count: int) -> npt.NDArray[np.float32]:
        return aligned_zeros((count, LANES), np.float32)

    spans_s = recipe.memory_s
    eyes = LOOMING_SECTORS if recipe.looming else recipe.receptors.photoreceptors
    return Senses(
        levels=rows(eyes),
        commands=rows(2),
        wheel_errors=rows(2),
        speed=rows(1),
        random=new_generators(rng),
        last_levels=rows(eyes),
        white=rows(1),
        cues=rows(len(recipe.cue_names)),
        uptakes=np.array([PERIOD_S / (PERIOD_S + span_s) for span_s in spans_s], np.float32),
        levels_are_nearness=bool(recipe.looming),
    )


@kernel
def _spike(senses: Senses, chance: Lanes) -> Lanes:
    return where(uniform(senses.random, 0.0, 1.0) < chance, 1.0, 0.0)


@kernel
def _fire_by_contrast(senses: Senses, receptors: npt.NDArray[np.float32]) -> int:
    levels, eyes = senses.levels, len(senses.levels)
    for eye in range(eyes):
        left, right = load_row(levels, max(eye - 1, 0)), load_row(levels, min(eye + 1, eyes - 1))
        store_row(receptors, eye, _spike(senses, _contrast(left, load_row(levels, eye), right)))
    return eyes


@kernel
def _is_a_step(difference: Lanes) -> Lanes:
    return clip(abs(difference) * (1 / _FAINTEST_STEP) - 1, 0.0, 1.0)


@kernel
def _measure_cues(senses: Senses) -> None:
    """A far wall shows more edges than a near one, and flickers more as the robot turns."""
    levels, eyes, cues = senses.levels, len(senses.levels), senses.cues
    sectors, had_a_view = len(cues) // _SECTOR_CUES - 1, load(senses.white) > 0
    white = maximum(load(senses.white) * _WHITE_DECAY, _DIMMEST_WHITE)
    for eye in range(eyes):
        white = maximum(white, load_row(levels, eye))
    store(senses.white, white)
    scale = 1 / white
    for sector in range(sectors):
        first, end = sector * eyes // sectors, (sector + 1) * eyes // sectors
        edges = flicker = flow = full(0, np.float32)
        for eye in range(first, end):
            level = load_row(levels, eye)
            # At either end, the one neighbour stands in for the other.
            left, right = (
                load_row(levels, abs(eye - 1)),
                load_row(levels, eyes - 1 - abs(eyes - 2 - eye)),
            )
            change = where(had_a_view, (level - load_row(senses.last_levels, eye)) * scale, 0.0)
            store_row(senses.last_levels, eye, level)
            edges += _is_a_step((level - left) * scale) + _is_a_step((level - right) * scale)
            flicker += _is_a_step(change)
            flow = fma(change, (left - right) * scale, flow)
        count = end - first
        store_row(cues, sector, (edges / (2 * count) - _USUAL_EDGES) * _SHARE_GAIN)
        store_row(cues, sectors + sector, (flicker / count - _USUAL_FLICKER) * _SHARE_GAIN)
        store_row(cues, 2 * sectors + sector, flow * (_FLOW_GAIN / count))


@kernel
def _measure_own_motion(senses: Senses) -> None:
    left, right = load_row(senses.commands, LEFT), load_row(senses.commands, RIGHT)
    cues, first = senses.cues, len(senses.cues) - _BODY_CUES
    store_row(cues, first, ((left + right) / 2 - _USUAL_DRIVE) * _BODY_GAIN)
    store_row(cues, first + 1, (right - left) * (_BODY_GAIN / 2))
    store_row(cues, first + 2, (load(senses.speed) - _USUAL_DRIVE) * _BODY_GAIN)


@kernel
def _remember_cues(senses: Senses, receptors: npt.NDArray[np.float32]) -> int:
    if senses.levels_are_nearness:
        for sector in range(len(senses.levels)):
            store_row(senses.cues, sector, load_row(senses.levels, sector) - USUAL_NEARNESS_PER_M)
    else:
        _measure_cues(senses)
    _measure_own_motion(senses)
    row = 0
    for uptake in senses.uptakes:
        for cue in range(len(senses.cues)):
            old = load_row(receptors, row)
            store_row(receptors, row, fma(load_row(senses.cues, cue) - old, uptake, old))
            row += 1
    store_row(receptors, row, _BIAS)
    return row + 1


@kernel
def encode(senses: Senses, receptors: npt.NDArray[np.float32]) -> None:
    if len(senses.cues):
        filled = _remember_cues(senses, receptors)
    else:
        filled = _fire_by_contrast(senses, receptors)
    for wheel in range(len(receptors) - filled):
        store_row(
            receptors, filled + wheel, _spike(senses, abs(load_row(senses.wheel_errors, wheel)))
        )
