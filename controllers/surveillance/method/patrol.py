"""What the camera does: find its pace, explore by learning progress, then sweep the scene."""

import itertools
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

import numpy as np

from lobula.controllers.surveillance.method.detection import Detection, Visibility
from lobula.controllers.surveillance.method.shuffled import COMMANDS, Vector
from lobula.controllers.surveillance.method.tuning import TUNING

TURN, RISE, ADVANCE = range(COMMANDS)

_PACES = np.array([0.05, 0.03, 0.01])
"""A step's motion, in picture widths for a turn or a rise and as a magnification for an advance."""
_FIRST_POWER, _RAISE = 0.08, 1.7
_OUT_STEPS = 3
_EXPLORING_STEPS, _RANDOM_SHARE, _WINDOW = 110, 0.3, 6
_ROAMING_WIDTHS = 0.5
_STALL_STEPS = 6
_LEAST_CIRCLE_WIDTHS, _LONGEST_SWEEP_WIDTHS = 2.5, 15.0
_SWEEPS_TO_LEARN = 3
_HOME_EVERY, _OFF_HOME = 5, 0.012


@dataclass(frozen=True)
class PatrolAction:
    """One move that a patrol can make."""

    axis: int
    effort: float
    """A share of the axis's usual power."""


_TURNS = {
    "Left": PatrolAction(TURN, -1),
    "Slowly left": PatrolAction(TURN, -0.5),
    "Still": PatrolAction(TURN, 0),
    "Slowly right": PatrolAction(TURN, 0.5),
    "Right": PatrolAction(TURN, 1),
}
_OTHERS = {
    RISE: {"Up": PatrolAction(RISE, 1), "Down": PatrolAction(RISE, -1)},
    ADVANCE: {"Forward": PatrolAction(ADVANCE, 1), "Back": PatrolAction(ADVANCE, -1)},
}

_Script = Generator[Vector, Detection, None]


def actions_with(second_axis: int) -> dict[str, PatrolAction]:
    return _TURNS | _OTHERS[second_axis]


class Curiosity:
    """Chooses the action whose predictions have improved the most of late."""

    def __init__(self, names: list[str], rng: np.random.Generator) -> None:
        self._rng = rng
        self._gains: dict[str, deque[float]] = {name: deque(maxlen=_WINDOW) for name in names}

    @property
    def progress(self) -> dict[str, float]:
        return {name: sum(gains) / max(len(gains), 1) for name, gains in self._gains.items()}

    def note(self, name: str, progress: float) -> None:
        self._gains[name].append(progress)

    def choose(self, allowed: list[str]) -> str:
        """One that has hardly been tried comes first, since its progress cannot be known yet."""
        if untried := [name for name in allowed if len(self._gains[name]) < 2]:
            return untried[self._rng.integers(len(untried))]
        if self._rng.random() < _RANDOM_SHARE:
            return allowed[self._rng.integers(len(allowed))]
        return max(allowed, key=self.progress.__getitem__)


@dataclass
class PatrolCalibration:
    """What a patrol has found out about its motors. It is kept with the learned scene."""

    powers: Vector = field(default_factory=lambda: np.zeros(COMMANDS))
    """0 for an axis whose pace has yet to be found."""
    advance_sign: float = 0.0
    """1 if driving forward magnifies the picture, and -1 for a camera that looks back."""
    has_learned: bool = False


def _speed(detection: Detection, axis: int) -> float:
    motion = detection.motion
    return float(abs(motion[0] + motion[4]) / 2 if axis == ADVANCE else np.hypot(*motion[[2, 5]]))


class Patrol:
    """It goes by the picture alone, so it needs no calibration and no sense of direction."""

    def __init__(
        self,
        second_axis: int,
        most_powers: Vector,
        calibration: PatrolCalibration,
        rng: np.random.Generator,
        lag_steps: int = 0,
    ) -> None:
        """`lag_steps` pass between a command and the first picture that shows it."""
        self._lag_steps = lag_steps
        self.actions = actions_with(second_axis)
        self.curiosity = Curiosity(list(self.actions), rng)
        self.calibration = calibration
        self.learned_share = 0.0
        self._second_axis, self._most_powers = second_axis, most_powers
        self._script: _Script | None = None
        self._last: Detection

    @property
    def pursuit_power(self) -> float:
        """The most with which to turn after an intruder."""
        return float(
            min(TUNING.pursuit_ratio * self.calibration.powers[TURN], self._most_powers[TURN])
        )

    def step(self, detection: Detection) -> Vector:
        if detection.visibility is Visibility.COVERED:
            return np.zeros(COMMANDS)
        if self._script is None:
            self._script, self._last = self._live(), detection
            return next(self._script)
        return self._script.send(detection)

    def _live(self) -> _Script:
        for axis in (TURN, self._second_axis):
            if not self.calibration.powers[axis]:
                yield from self._find_pace(axis)
        if not self.calibration.has_learned:
            yield from self._explore()
        for sweep in itertools.count(1):
            yield from self._sweep(way := 1 if sweep % 2 else -1)
            if self._second_axis == ADVANCE and self._last.visibility is Visibility.CLEAR:
                yield from self._perform("Forward" if way > 0 else "Back")
            self.calibration.has_learned |= sweep >= _SWEEPS_TO_LEARN

    def _move(self, axis: int, power: float, name: str = "") -> _Script:
        self._last = yield np.eye(COMMANDS)[axis] * power
        if name and self._last.progress is not None:
            self.curiosity.note(name, self._last.progress)

    def _name_of(self, axis: int, effort: float) -> str:
        return next(
            name for name, action in self.actions.items() if action == PatrolAction(axis, effort)
        )

    def _efforts(self, action: PatrolAction) -> Iterator[float]:
        """Any move but a turn comes straight back, so the robot stays where it was put."""
        if action.axis == TURN:
            return iter([action.effort])
        return iter([action.effort] * _OUT_STEPS + [-action.effort] * _OUT_STEPS)

    def _perform(self, name: str) -> _Script:
        axis = self.actions[name].axis
        for effort in self._efforts(self.actions[name]):
            yield from self._move(
                axis, effort * self.calibration.powers[axis], self._name_of(axis, effort)
            )

    def _find_pace(self, axis: int) -> _Script:
        """Wiggle ever harder, until the picture moves."""
        power, most = _FIRST_POWER, float(self._most_powers[axis])
        out_steps = _OUT_STEPS + self._lag_steps
        while True:
            power, speeds, zooms = min(power, most), [], 0.0
            for way in [1] * out_steps + [-1] * 2 * out_steps + [1] * out_steps:
                yield from self._move(axis, way * power)
                speeds.append(_speed(self._last, axis))
                zooms += way * (self._last.motion[0] + self._last.motion[4])
            speed = float(np.percentile(speeds, 70))
            if speed > _PACES[axis] / 6 or power == most:
                break
            power *= _RAISE
        self.calibration.powers[axis] = min(power * _PACES[axis] / (speed + 1e-9), most)
        if axis == ADVANCE and speed > _PACES[axis] / 6:
            self.calibration.advance_sign = float(np.sign(zooms))

    def _explore(self) -> _Script:
        turned, steps = 0.0, 0
        while steps < _EXPLORING_STEPS:
            allowed = [
                name
                for name, action in self.actions.items()
                if action.axis != TURN
                or action.effort * turned < _ROAMING_WIDTHS * abs(action.effort) + 1e-9
            ]
            action = self.actions[name := self.curiosity.choose(allowed)]
            yield from self._perform(name)
            steps += 1 if action.axis == TURN else 2 * _OUT_STEPS
            if action.axis == TURN:
                turned += action.effort * _PACES[TURN]
            self.learned_share = 0.25 * steps / _EXPLORING_STEPS

    def _sweep(self, way: int) -> _Script:
        """To an end stop, or once round. Turning back each time keeps a cable from winding up."""
        first_views, widths = {self._last.view}, 0.0
        speeds: deque[float] = deque(maxlen=_STALL_STEPS)
        for step in itertools.count(1):
            yield from self._move(
                TURN, way * self.calibration.powers[TURN], self._name_of(TURN, way)
            )
            if step <= 2 * self._lag_steps:
                continue  # the picture still shows the sweep before, or its end stop
            speeds.append(_speed(self._last, TURN))
            widths += speeds[-1] if self._last.visibility is Visibility.CLEAR else _PACES[TURN]
            self.learned_share += (1 - self.learned_share) / 200
            if len(speeds) == _STALL_STEPS and min(speeds) > 1.4 * _PACES[TURN]:
                self.calibration.powers[TURN] *= 0.95
            stalled = len(speeds) == _STALL_STEPS and sum(speeds) < _PACES[TURN] / 2
            if widths < _ROAMING_WIDTHS:
                first_views.add(self._last.view)
            round_again = widths > _LEAST_CIRCLE_WIDTHS and self._last.view in first_views
            if (
                (stalled and self._last.visibility is Visibility.CLEAR)
                or round_again
                or widths > _LONGEST_SWEEP_WIDTHS
            ):
                return
            if not step % _HOME_EVERY:
                yield from self._edge_home()

    def _edge_home(self) -> _Script:
        """Wheels slip, so over days a rover would wander from where it learned the scene."""
        zoom, calibration = self._last.zoom, self.calibration
        if calibration.advance_sign and _OFF_HOME < abs(zoom) < 10 * _OFF_HOME:
            yield from self._move(
                ADVANCE, -np.sign(zoom) * calibration.advance_sign * calibration.powers[ADVANCE] / 2
            )
