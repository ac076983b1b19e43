"""One trial on a real robot: move to a new start, then let a pilot steer and score it."""

import math
from collections.abc import Callable, Generator

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method.real_robots import slowness
from lobula.controllers.evolution.method.scoring import count_step, new_tally, total
from lobula.controllers.loop import Finished, Job
from lobula.drivers.bodies import BODIES, PERIOD_S
from lobula.drivers.device import (
    AIRSPEED,
    LEFT_SPEED,
    LEFT_TRAVEL,
    RIGHT_SPEED,
    RIGHT_TRAVEL,
    STOP,
    Actuator,
    Command,
    Description,
    Reading,
)

GAP_IN_READINGS = "its readings come too seldom"

_TOUCHING = 0.9
_FULL_NEARNESS_GAP_M = 0.01
_CLEAR = 0.4
_LONGEST_GAP_S = 0.35
_MOVE_SPEED = 0.6
_MOST_TRIES = 6

_Script = Generator[Command, Reading, None]


def _nearness(reading: Reading, side: str = "") -> float:
    """From 0 to 1, by the infrared sensors and bumpers whose names hold `side`."""
    feelers = ("proximity", "bumper")
    levels = (v for name, v in reading.sensors.items() if name.startswith(feelers) and side in name)
    return max(levels, default=0.0)


class RobotTrial(Job):
    """It ends with `scores`, or else with the reason why it was spoiled."""

    title = "Evolution"
    rate_hz = 1 / PERIOD_S

    def __init__(self, pilot: Pilot, rng: np.random.Generator, trouble: Callable[[], str]) -> None:
        self.scores: npt.NDArray[np.float32] | None = None
        self.spoiled_because = ""
        self._pilot, self._rng, self._trouble = pilot, rng, trouble
        self._body = BODIES[pilot.genome.robot]
        self._script = self._run()
        next(self._script)
        self._reading: Reading | None = None

    def prepare(self, description: Description) -> frozenset[Actuator]:
        recipe, body = self._pilot.genome.recipe, self._body
        self._tally = new_tally(recipe.fitness, body, recipe.trials.seconds, body.room_length_m)
        return self._pilot.prepare(description)

    def step(self, reading: Reading, description: Description) -> Command:
        late = self._reading and reading.time_s - self._reading.time_s > _LONGEST_GAP_S
        self.spoiled_because = self._trouble() or (GAP_IN_READINGS if late else "")
        self._before, self._reading, self._description = self._reading, reading, description
        if self.spoiled_because:
            raise Finished
        try:
            return self._script.send(reading)
        except StopIteration:
            raise Finished from None

    def _run(self) -> _Script:
        reading = yield STOP
        for _ in range(_MOST_TRIES):
            way = self._rng.choice([-1, 1])
            reading = yield from self._move(reading, -1, -1, 1.0, "rear")
            reading = yield from self._move(reading, way, -way, self._rng.uniform(0.3, 2.0))
            reading = yield from self._move(reading, 1, 1, self._rng.uniform(0.5, 2.0), "front")
            if _nearness(reading) < _CLEAR:
                break
        reading = yield from self._move(reading, 0, 0, 0.3)
        if _nearness(reading) >= _TOUCHING:
            self.spoiled_because = "the robot is stuck"
            return

        tally, heading_rad = self._tally, 0.0
        for cycle in range(tally.cycles):
            reading = yield (command := self._pilot.step(reading, self._description))
            heading_rad = self._note(reading, command, heading_rad)
            count_step(tally, cycle)
            if tally.end_at_contact and tally.lanes["touched"][0]:
                break
        self.scores = total(tally)[0]

    def _move(
        self, reading: Reading, left: float, right: float, seconds: float, towards: str = ""
    ) -> Generator[Command, Reading, Reading]:
        """It ends early at a wall on the side `towards`."""
        for _ in range(round(seconds * slowness(self._pilot.genome.robot) / PERIOD_S)):
            if towards and _nearness(reading, towards) >= _CLEAR:
                break
            reading = yield Command(float(left) * _MOVE_SPEED, float(right) * _MOVE_SPEED)
        return reading

    def _note(self, reading: Reading, command: Command, heading_rad: float) -> float:
        """Fill in the tally from the robot's own sensors, with its place by dead reckoning."""
        assert self._before is not None
        sensors, before, nearness = reading.sensors, self._before.sensors, _nearness(reading)
        if self._body.flies:
            left = right = sensors.get(AIRSPEED.name, 0.0)
        elif self._body.has_steppers and nearness >= _TOUCHING:
            left = right = 0.0  # they count on against a wall, so nearness stands for a stall
        elif self._body.has_steppers:
            left, right = (
                (sensors.get(name, 0.0) - before.get(name, 0.0)) / PERIOD_S
                for name in (LEFT_TRAVEL.name, RIGHT_TRAVEL.name)
            )
        else:
            left, right = (sensors.get(each.name, 0.0) for each in (LEFT_SPEED, RIGHT_SPEED))
        facts, speed_m_s = self._tally.lanes, (left + right) / 2
        heading_rad += (right - left) / self._body.motor_spacing_m * PERIOD_S
        facts["x_m"] += speed_m_s * PERIOD_S * math.cos(heading_rad)
        facts["y_m"] += speed_m_s * PERIOD_S * math.sin(heading_rad)
        facts["forward_m_s"] = speed_m_s if min(left, right) > 0 else 0.0
        facts["turn"] = (command.right - command.left) / 2
        facts["contact"] = nearness >= _TOUCHING
        facts["gap_m"] = _FULL_NEARNESS_GAP_M / nearness if nearness else math.inf
        return heading_rad
