"""For servos that take an angle: a rate becomes goals, so that silence stops them by itself."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from lobula.drivers.address import Address
from lobula.drivers.device import LINK_QUALITY, PAN, TILT, Actuator, Command, Description
from lobula.drivers.errors import DeviceError

TOP_DEG_S = 120.0

_RATE_HZ = 20.0
_LONGEST_STEP_S = 0.2
# Shorter than the time in which a limit is braked for, so that no goal lies past the limit.
_LEAD_S, _LEAST_LEAD_DEG, _FADING_S = 0.25, 1.5, 0.1
_STUCK_S, _STUCK_DEG_S = 1.5, 10.0


def servo_numbers(address: Address, first: int, most: int, noun: str) -> dict[str, int]:
    """By axis, from the options `pan` and `tilt`. By default they count up from `first`."""
    numbers = {}
    for usual, name in enumerate((PAN.name, TILT.name), first):
        given = address.whole_number(name, 0, most)
        numbers[name] = usual if given is None else given
    if len(set(numbers.values())) < 2:
        raise address.error(f"pan and tilt need {noun} each.")
    return numbers


def servo_pair(name: str, reach_deg: Mapping[str, tuple[float, float]]) -> Description:
    """Servos have no lens: the field of view and the delay are those of the camera on them."""
    return Description(
        name=name,
        rate_hz=_RATE_HZ,
        actuators=frozenset({Actuator.PAN_TILT}),
        sensors=(PAN, TILT, LINK_QUALITY),
        has_watchdog=True,
        top_turn_deg_s=TOP_DEG_S,
        reach_deg=(reach_deg[PAN.name], reach_deg[TILT.name]),
    )


@dataclass
class _Servo:
    goal_deg: float
    still_at_deg: float
    still_since_s: float
    speed_deg_s: float = 0.0
    """As commanded, fading after a stop."""
    has_moved: bool = False


class Goals:
    """A goal leads its servo only by a moment's travel, so a slow or blocked one stops on time."""

    def __init__(
        self,
        reach_deg: Mapping[str, tuple[float, float]],
        top_deg_s: float,
        when_stuck: str = "does not turn. Check that it is free and has power.",
    ) -> None:
        """The keys are `pan` and `tilt`."""
        self._reach_deg, self._top_deg_s, self._when_stuck = reach_deg, top_deg_s, when_stuck
        self._servos: dict[str, _Servo] = {}
        self._command, self._written_s = Command(), 0.0

    @property
    def angles_deg(self) -> dict[str, float]:
        """A servo has none until it has been heard from."""
        return {name: servo.goal_deg for name, servo in self._servos.items()}

    @property
    def moved_deg(self) -> dict[str, float]:
        """Those of the servos that have been told to move. The others are best left alone."""
        return {name: servo.goal_deg for name, servo in self._servos.items() if servo.has_moved}

    def forget(self, *names: str) -> None:
        """For while something else may turn them. With no names, all of them."""
        for name in names or self._reach_deg:
            self._servos.pop(name, None)

    def heard(self, angles_deg: Mapping[str, float]) -> None:
        """Raises `DeviceError` for a servo that does not turn when it is told to."""
        now_s = time.monotonic()
        for name in self._reach_deg.keys() & angles_deg.keys():
            angle_deg, (low, high) = angles_deg[name], self._reach_deg[name]
            servo = self._servos.setdefault(name, _Servo(angle_deg, angle_deg, now_s))
            if servo.speed_deg_s > 0.1:  # at rest, a goal must not follow a servo that sags
                lead_deg = _LEAST_LEAD_DEG + servo.speed_deg_s * _LEAD_S
                servo.goal_deg = min(
                    max(servo.goal_deg, angle_deg - lead_deg), angle_deg + lead_deg
                )
            pulled = servo.speed_deg_s > _STUCK_DEG_S and abs(servo.goal_deg - angle_deg) > 3
            if (
                not (pulled and low < servo.goal_deg < high)
                or abs(angle_deg - servo.still_at_deg) > 1
            ):
                servo.still_at_deg, servo.still_since_s = angle_deg, now_s
            elif now_s - servo.still_since_s > _STUCK_S:
                self.forget()
                raise DeviceError(f"The {name} servo {self._when_stuck}")

    def advance(self, command: Command) -> None:
        """By the command before this one, for as long as it stood."""
        now_s = time.monotonic()
        elapsed_s = min(now_s - self._written_s, _LONGEST_STEP_S)
        for name, servo in self._servos.items():
            (low, high), goal_deg = self._reach_deg[name], servo.goal_deg
            speed_deg_s = getattr(self._command, name) * self._top_deg_s
            # One that was found past its reach may come back, but is not made to jump there.
            moved_deg = goal_deg + speed_deg_s * elapsed_s
            servo.goal_deg = min(max(moved_deg, min(low, goal_deg)), max(high, goal_deg))
            faded_deg_s = servo.speed_deg_s * math.exp(-elapsed_s / _FADING_S)
            servo.speed_deg_s = max(abs(speed_deg_s), faded_deg_s)
            servo.has_moved |= bool(getattr(command, name))
        self._command, self._written_s = command, now_s
