"""The job that holds one command for a time."""

from controllers.loop import Finished, Job
from drivers.device import STOP, Actuator, Command, Description, Reading
from drivers.errors import LobulaError


class Steady(Job):
    """With no command it leaves the motors to others, and only keeps time by the readings."""

    rate_hz, steers_by_camera = 100.0, False

    def __init__(self, title: str, seconds: float, command: Command | None = None) -> None:
        self.title, self._command, self._left_s = title, command, seconds
        self._last_s: float | None = None

    def prepare(self, description: Description) -> frozenset[Actuator]:
        if self._command and Actuator.DRIVE not in description.actuators:
            raise LobulaError(f"{description.name} has no motors to drive.")
        return frozenset({Actuator.DRIVE} if self._command else ())

    def step(self, reading: Reading, description: Description) -> Command:
        if self._last_s is not None:
            self._left_s -= (gap_s := max(reading.time_s - self._last_s, 0))
            if self._left_s < gap_s / 2:
                raise Finished
        self._last_s = reading.time_s
        return self._command or STOP
