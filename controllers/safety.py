"""The arbiter that every motor command passes, and the emergency stop."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from lobula.controllers.pacing import Moment, now
from lobula.drivers.device import Actuator, Command
from lobula.drivers.errors import LobulaError

COMMAND_LIFETIME_S = 0.5
ENDED_BY_STOP = "The emergency stop ended the job."
STOP_IS_LATCHED = "The emergency stop is on. Release it first."

_log = logging.getLogger(__name__)


class EmergencyStop:
    """One latch for all the devices of a station."""

    def __init__(self) -> None:
        self._latched = False
        self._pressed_at = Moment(0)
        self._arbiters: set[Arbiter] = set()

    @property
    def latched(self) -> bool:
        return self._latched

    def pressed_since(self, moment: Moment) -> bool:
        """Even if it has been released again."""
        return self._pressed_at > moment

    def press(self) -> None:
        """Never blocks for more than a moment."""
        self._latched = True
        self._pressed_at = now()
        for arbiter in self._arbiters.copy():
            arbiter.revoke(ENDED_BY_STOP)
        _log.warning("Emergency stop.")

    def release(self) -> None:
        """Nothing moves until it is commanded anew."""
        self._latched = False

    def guard(self, arbiter: "Arbiter") -> None:
        self._arbiters.add(arbiter)

    def forget(self, arbiter: "Arbiter") -> None:
        self._arbiters.discard(arbiter)


@dataclass(eq=False)
class Lease:
    """A job's right to command some actuators."""

    owner: str
    actuators: frozenset[Actuator]
    revoked_because: str = ""


@dataclass(frozen=True)
class _Order:
    command: Command
    expires_s: float


def _bounded(value: float) -> float:
    return 0.0 if math.isnan(value) else max(-1.0, min(float(value), 1.0))


class Arbiter:
    """Decides what one device's motors do. No method blocks for more than a moment.

    The emergency stop comes first, then manual input, then the job that holds the actuator.
    """

    def __init__(
        self,
        stop: EmergencyStop,
        on_change: Callable[[], None] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._stop, self._on_change, self._clock = stop, on_change, clock
        self._lock = threading.Lock()
        self._leases: list[Lease] = []
        self._job_orders: dict[Actuator, _Order] = {}
        self._manual_orders: dict[Actuator, _Order] = {}
        self._revoked_at, self._last_reason = Moment(0), ENDED_BY_STOP
        stop.guard(self)

    def revoked_since(self, moment: Moment | None) -> bool:
        """Whether the motors have been taken from everyone, by a stop or a lost link."""
        if moment is None:
            return False
        return self._revoked_at > moment or self._stop.pressed_since(moment)

    def claim(
        self, owner: str, actuators: Collection[Actuator], asked_at: Moment | None = None
    ) -> Lease:
        """Raises `LobulaError` if the stop is latched, or another job holds one of them.

        A job that is slow to get ready passes the moment at which the user asked for it, so that
        a stop pressed and released meanwhile still ends it.
        """
        lease = Lease(owner, frozenset(actuators))
        with self._lock:
            if self._stop.latched and actuators:
                raise LobulaError(STOP_IS_LATCHED)
            if self.revoked_since(asked_at) and actuators:
                raise LobulaError(self._last_reason)
            for other in self._leases:
                if other.actuators & lease.actuators:
                    raise LobulaError(f"{other.owner} is in control of this device. Stop it first.")
            self._leases.append(lease)
        return lease

    def release(self, lease: Lease) -> None:
        with self._lock:
            if lease in self._leases:
                self._leases.remove(lease)
                for actuator in lease.actuators:
                    self._job_orders.pop(actuator, None)
        self._on_change()

    def submit(self, lease: Lease, command: Command, age_s: float = 0.0) -> None:
        """Only the fields of the leased actuators count, and only while the lease stands.

        `age_s` is that of the reading or picture that it was computed on, and shortens its life.
        """
        with self._lock:
            if lease in self._leases:
                self._job_orders |= dict.fromkeys(lease.actuators, self._order(command, age_s))
        self._on_change()

    def manual(
        self, actuator: Actuator, command: Command | None, asked_at: Moment | None = None
    ) -> None:
        """The user's input, to be repeated while it is held. None hands control back.

        With the moment at which it was pressed, input that was held through a stop is ignored.
        """
        with self._lock:
            if command is None:
                self._manual_orders.pop(actuator, None)
            elif not self._stop.latched and not self.revoked_since(asked_at):
                self._manual_orders[actuator] = self._order(command)
        self._on_change()

    def revoke(self, reason: str) -> None:
        """Drop every order, and end every lease on an actuator."""
        with self._lock:
            self._revoked_at, self._last_reason = now(), reason
            for lease in self._leases:
                if lease.actuators:
                    lease.revoked_because = reason
            self._leases.clear()
            self._job_orders.clear()
            self._manual_orders.clear()
        self._on_change()

    def owner(self, actuator: Actuator) -> str:
        """Who holds the actuator, or an empty string."""
        with self._lock:
            return next((lease.owner for lease in self._leases if actuator in lease.actuators), "")

    def is_manual(self, actuator: Actuator) -> bool:
        order = self._manual_orders.get(actuator)
        return order is not None and order.expires_s > self._clock()

    @property
    def under_command(self) -> bool:
        with self._lock:
            return any(lease.actuators for lease in self._leases) or bool(self._live_orders())

    def command(self) -> Command:
        """What the motors should do now."""
        with self._lock:
            orders = {} if self._stop.latched else self._live_orders()
        speeds = {
            field: _bounded(getattr(order.command, field))
            for actuator, order in orders.items()
            for field in actuator.value
        }
        aim = orders.get(Actuator.PAN_TILT)
        # A preset moves the lens too, so it gives way to whoever zooms.
        preset = aim.command.preset if aim and not speeds.get("zoom") else ""
        return Command(**speeds, preset=preset)

    def _order(self, command: Command, age_s: float = 0.0) -> _Order:
        return _Order(command, self._clock() + COMMAND_LIFETIME_S - age_s)

    def _live_orders(self) -> dict[Actuator, _Order]:
        now_s = self._clock()
        by_rank = (*self._job_orders.items(), *self._manual_orders.items())
        return {actuator: order for actuator, order in by_rank if order.expires_s > now_s}
