"""Between the method's turn, rise and advance, and a device's motors."""

from collections import deque

import numpy as np

from lobula.controllers.surveillance.method.patrol import ADVANCE, RISE, Patrol, PatrolCalibration
from lobula.controllers.surveillance.method.shuffled import Vector
from lobula.drivers.device import PAN, TILT, Actuator, Command, Description, Reading

_MOST_ROVER_TURN, _MOST_ROVER_ADVANCE, _MOST_ADVANCE_M_S = 0.6, 0.5, 0.25
_STEP_S = 0.1


class PatrolMotors:
    """A robot with both wheels and a pan-tilt unit keeps its wheels still. A blimp is not flown."""

    def __init__(self, description: Description) -> None:
        offered = description.actuators
        # The patrol turns on the spot, so a car stays parked.
        can_patrol = description.turns_on_the_spot and Actuator.LIFT not in offered
        usable = [Actuator.DRIVE] if can_patrol else []
        self.actuator = next(
            (each for each in (Actuator.PAN_TILT, *usable) if each in offered), None
        )
        self._top_speed_m_s = description.top_speed_m_s
        self._angles: deque[list[float | None]] = deque(maxlen=2)
        self.lag_steps = int((description.picture_delay_s or 0.0) / _STEP_S)
        # A late unit also smears each command over some steps, on both sides of its delay.
        smear_steps = self.lag_steps // 3
        self._shown_steps = 2 * smear_steps + 1
        kept = self.lag_steps + smear_steps + 1
        self._orders = deque([np.zeros(3)] * kept, maxlen=kept)

    def patrol(self, calibration: PatrolCalibration, rng: np.random.Generator) -> Patrol | None:
        if self.actuator is Actuator.PAN_TILT:
            return Patrol(RISE, np.array([1.0, 1.0, 0.0]), calibration, rng, self.lag_steps)
        if self.actuator is None:
            return None
        advance = min(_MOST_ROVER_ADVANCE, _MOST_ADVANCE_M_S / (self._top_speed_m_s or 1e-9))
        return Patrol(ADVANCE, np.array([_MOST_ROVER_TURN, 0.0, advance]), calibration, rng)

    def command(self, wanted: Vector) -> Command:
        turn, rise, advance = wanted.tolist()
        if self.actuator is Actuator.PAN_TILT:
            return Command(pan=turn, tilt=rise)
        return Command(left=advance + turn, right=advance - turn)

    def done(self, reading: Reading) -> Vector:
        """What the motors did, on whoever's order, at the time that the picture shows."""
        self._orders.append(self._ordered(reading))
        return np.asarray(np.mean(list(self._orders)[: self._shown_steps], axis=0))

    def _ordered(self, reading: Reading) -> Vector:
        """A servo whose angle stood still did nothing."""
        command = reading.command
        self._angles.append([reading.sensors.get(each.name) for each in (PAN, TILT)])
        pan, tilt = (
            rate if old is None or old != new else 0.0
            for rate, old, new in zip(
                (command.pan, command.tilt), self._angles[0], self._angles[-1], strict=True
            )
        )
        return np.array(
            [pan + (command.left - command.right) / 2, tilt, (command.left + command.right) / 2]
        )
