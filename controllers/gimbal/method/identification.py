"""Finding out from a gimbal's episodes how its motors and its picture answer."""

import itertools
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.recipe import ANGLES, OFFSET, RATES, Log
from lobula.controllers.gimbal.method.rig_model import (
    LONGEST_DELAY_STEPS,
    RigModel,
    Sight,
    smearing,
)
from lobula.controllers.gimbal.method.steering import (
    USUAL_VIEW_DEG,
    Floats,
    MotorFacts,
    focal_widths_at,
)
from lobula.controllers.progress import Progress, Report
from lobula.drivers.device import nearest_speeds

_LONGEST_DELAY_S = 1.5
_SPAN_S = 0.3
_SMEARS_STEPS = (0.3, 1.5, 3.0)
_GUESSES = 32  # fewer than in tracking, since the episodes are gone through a hundred times
_MOST_SURPRISE = 3.0  # or a few wild steps would decide
_LEAST_SIZE, _MOST_SIZE = 0.02, 40.0
_LEAST_WANDER_STEPS = 0.5  # a busy computer makes any picture a frame late now and then
_STRIDES = [0.8, 0.5, 0.3]
_LARGE_CHANGES = {
    "pan": 0.25,
    "tilt": 0.25,
    "delay_steps": 1.0,
    "smear_steps": 0.4,
    "backlash_deg": 0.7,
    "wander_steps": 0.7,
    "noise_deg": 0.5,
    "roll": 0.06,
    "highest_sway_hz": 0.25,
    "target_deg_s": 0.7,
    "target_deg_s2": 0.7,
    "sway_deg": 0.7,
    "sway_drift_deg": 0.7,
}
"""What is fitted, in this order. Sizes change by their logarithm, and the roll is in radians."""


def measure(experience: Experience) -> Sight:
    """Roughly how the picture follows the motors, and how late, by linear regression."""
    motors, logs = experience.motors, experience.logs()
    span = max(motors.steps_in(_SPAN_S), 1)
    longest = min(motors.steps_in(_LONGEST_DELAY_S), LONGEST_DELAY_STEPS)
    # Second differences, in which the target's own smooth motion hardly shows.
    bends = logs[: -2 * span] - 2 * logs[span:-span] + logs[2 * span :]
    is_seen = np.isfinite(bends[..., OFFSET]).all(axis=-1)
    shifts_deg = np.degrees(bends[..., OFFSET][is_seen] / focal_widths_at(USUAL_VIEW_DEG))
    turns = np.pad(bends[..., ANGLES], [(longest, 0), (0, 0), (0, 0)])
    fits = []
    for smear_steps in _SMEARS_STEPS:
        smeared = np.tensordot(smearing(len(turns), smear_steps), turns, 1)
        for delay in range(int(2 * smear_steps), longest + 1):
            causes = smeared[longest - delay :][: len(bends)][is_seen]
            effects = np.linalg.lstsq(causes, shifts_deg)[0]
            fits.append((((causes @ effects - shifts_deg) ** 2).sum(), delay, smear_steps, effects))
    _, delay, smear_steps, effects = min(fits, key=lambda fit: fit[0])
    # A camera's axes are square to each other and alike in scale, unless a motor is missing.
    left, sizes, right = np.linalg.svd(-effects.T)
    is_there = sizes > sizes[0] * 1e-6
    to_picture = left * is_there * sizes.sum() / max(is_there.sum(), 1) @ right
    return Sight(to_picture=to_picture.tolist(), delay_steps=delay, smear_steps=smear_steps)


def identify(experience: Experience, earlier: RigModel | None, report: Report) -> RigModel:
    """The model under which the episodes are likeliest."""
    from lobula.controllers.gimbal.method.forecast import Forecaster

    logs, motors = experience.logs(), experience.motors
    first_deg = logs[0, :, ANGLES].astype(float)

    @cache
    def surprise(sight: Sight) -> float:
        forecaster = Forecaster(sight, motors.step_s, first_deg, guesses=_GUESSES)
        steps = np.array([forecaster.update(row[:, OFFSET], row[:, ANGLES]) for row in logs])
        return float(np.fmin(steps, _MOST_SURPRISE).sum())

    sight, strides = measure(experience), _STRIDES
    if earlier and surprise(earlier.sight) < surprise(sight):
        sight, strides = earlier.sight, _STRIDES[1:]
    for stride, name in itertools.product(strides, _LARGE_CHANGES):
        report(Progress(note="Fitting a model of the gimbal"))
        sight = _improved(surprise, sight, name, stride * _LARGE_CHANGES[name])
    response, slip_deg = _response(experience)
    return RigModel(motors=motors, response=response, slip_deg=slip_deg, sight=sight)


def _response(experience: Experience) -> tuple[tuple[float, float, float], float]:
    causes, turns = [], []
    for log, _ in experience.episodes:
        turns_deg = np.diff(log[:, ANGLES], axis=0)
        taken = _taken(log[1:, RATES].astype(float), turns_deg, experience.motors)
        causes.append(np.stack([turns_deg[:-1], taken[1:], taken[:-1]], axis=-1).reshape(-1, 3))
        turns.append(turns_deg[1:].ravel())
    known, wanted = np.vstack(causes), np.concatenate(turns)
    kept, at_once, later = np.linalg.lstsq(known, wanted, rcond=1e-4)[0].tolist()
    return (kept, at_once, later), float(np.std(known @ (kept, at_once, later) - wanted))


def _taken(rates: Floats, turns_deg: Log, motors: MotorFacts) -> Floats:
    """The commands that were obeyed. Which of them the rig took shows in how it turned."""
    steps, every = np.arange(len(rates)), motors.command_steps
    speeds = nearest_speeds(rates, motors.speed_steps)
    options = [speeds[(steps - (steps - phase) % every).clip(0)] for phase in range(every)]
    changes = np.diff(turns_deg, axis=0)
    return np.asarray(max(options, key=lambda taken: (np.diff(taken, axis=0) * changes).sum()))


def _varied(sight: Sight, name: str, by: float) -> Sight:
    if name == "delay_steps":
        return sight.model_copy(
            update={name: min(max(sight.delay_steps + by, 0), LONGEST_DELAY_STEPS)}
        )
    if name in Sight.model_fields:
        size = getattr(sight, name) * math.exp(by)
        least = _LEAST_WANDER_STEPS if name == "wander_steps" else _LEAST_SIZE
        return sight.model_copy(update={name: min(max(size, least), _MOST_SIZE)})
    cos, sin, factor = math.cos(by), math.sin(by), math.exp(by)
    changes = {
        "pan": np.diag([factor, 1]),
        "tilt": np.diag([1, factor]),
        "roll": [[cos, -sin], [sin, cos]],
    }
    matrix = np.array(sight.to_picture) @ changes[name]
    return sight.model_copy(update={"to_picture": tuple(map(tuple, matrix.tolist()))})


def _improved(surprise: Callable[[Sight], float], sight: Sight, name: str, stride: float) -> Sight:
    """In that one respect, by a parabola. Slopes would mislead, since the likelihood is rough."""
    tried = [_varied(sight, name, -stride), sight, _varied(sight, name, stride)]
    less, same, more = map(surprise, tried)
    reach = (less - more) / max(2 * (less + more - 2 * same), abs(less - more) / 2, 1e-9)
    return min([sight, *tried, _varied(sight, name, reach * stride)], key=surprise)
