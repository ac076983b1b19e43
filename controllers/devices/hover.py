"""Runs the altitude hold on any device that has a lift motor and a downward range sensor."""

import contextlib

from lobula.controllers.safety import COMMAND_LIFETIME_S, Arbiter, Lease
from lobula.drivers.altitude import hold_altitude
from lobula.drivers.device import ALTITUDE, Actuator, Command, Reading
from lobula.drivers.errors import LobulaError

OWNER = "Altitude hold"


class Hover:
    """It takes off with the first drive command, so that connecting alone starts no motor.

    Its commands pass the arbiter: the emergency stop ends it, and a dead sensor cuts the lift.
    """

    def __init__(self, arbiter: Arbiter) -> None:
        self._arbiter = arbiter
        self._lease: Lease | None = None
        self._was_driving = False
        self._smoothed_m = self._trim = self._last_s = 0.0

    @property
    def engaged(self) -> bool:
        return self._arbiter.owner(Actuator.LIFT) == OWNER

    def engage(self) -> None:
        """Does nothing while the emergency stop is latched, or a job holds the lift."""
        with contextlib.suppress(LobulaError):
            self._lease = self._arbiter.claim(OWNER, {Actuator.LIFT})

    def land(self) -> None:
        if self._lease:
            self._arbiter.release(self._lease)

    def step(self, reading: Reading) -> None:
        """For the link's thread, after each reading."""
        if (range_m := reading.sensors.get(ALTITUDE.name)) is None:
            return
        command = self._arbiter.command()
        driving = bool(command.left or command.right)
        if driving and not self._was_driving:
            self.engage()
        self._was_driving = driving
        period_s, self._last_s = reading.time_s - self._last_s, reading.time_s
        if self._lease and self.engaged and period_s < COMMAND_LIFETIME_S:
            lift, self._smoothed_m, self._trim = hold_altitude(
                range_m, self._smoothed_m, self._trim, period_s
            )
            self._arbiter.submit(self._lease, Command(lift=lift))
        else:
            self._smoothed_m, self._trim = range_m, 0.0
