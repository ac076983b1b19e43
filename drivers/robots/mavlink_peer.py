"""A station's side of a MAVLink conversation with one vehicle, through pymavlink."""

import math
import time
from collections.abc import Callable
from typing import Any

from lobula.drivers.errors import DeviceError, needing_extra
from lobula.drivers.links.link import Link

with needing_extra("mavlink"):
    from pymavlink.dialects.v20 import common as mav

__all__ = ["US", "Peer", "mav"]

# Not 255, which an autopilot would take for its pilot's station, and miss when we leave.
US = (253, mav.MAV_COMP_ID_MISSIONPLANNER)

_GREETING_S, _ASK_AGAIN_S = 2.5, 0.5
_REPEAT_S, _MOST_TRIES = 0.2, 4


class Peer:
    """It keeps the newest message of each kind, and repeats a command until it is acknowledged."""

    def __init__(self, link: Link) -> None:
        self.codec = mav.MAVLink(None, *US)
        self.codec.robust_parsing = True
        self.target, self.device_id = (0, 0), 0
        """The gimbal manager's system and component, and its gimbal. Zeros stand for any."""
        self.newest: dict[str, tuple[Any, float]] = {}
        """By kind, with the time at which it arrived."""
        self._link, self._beat_s = link, -math.inf
        self._autopilots: dict[tuple[int, int], int] = {}
        self._unacknowledged: dict[int, tuple[tuple[float, ...], int, float]] = {}

    @property
    def is_ardupilot(self) -> bool:
        return bool(self._autopilots.get(self.target) == mav.MAV_AUTOPILOT_ARDUPILOTMEGA)

    @property
    def knows_target(self) -> bool:
        """Whether its heartbeat has come, which tells what kind of autopilot it is."""
        return self.target in self._autopilots

    def send(self, message: Any) -> None:
        self._link.send(message.pack(self.codec))
        self.codec.seq = (self.codec.seq + 1) % 256

    def request(self, number: int, *values: float, confirmation: int = 0) -> None:
        """A command that is sent once."""
        padded = *values, *[0] * (7 - len(values))
        self.send(self.codec.command_long_encode(*self.target, number, confirmation, *padded))

    def command(self, number: int, *values: float, tries: int = 0) -> None:
        self._unacknowledged[number] = values, tries + 1, time.monotonic()
        self.request(number, *values, confirmation=tries)

    def withdraw(self, number: int) -> None:
        """Stop repeating a command."""
        self._unacknowledged.pop(number, None)

    def finish_commands(self) -> None:
        """Blocks for under a second."""
        while self._unacknowledged:
            self.listen()

    def listen(self) -> None:
        if (now_s := time.monotonic()) - self._beat_s > 1:
            self._beat_s = now_s
            self.send(
                self.codec.heartbeat_encode(mav.MAV_TYPE_GCS, mav.MAV_AUTOPILOT_INVALID, 0, 0, 0)
            )
        for message in self.codec.parse_buffer(self._link.read_waiting()) or ():
            self._note(message)
        for number, (values, tries, sent_s) in list(self._unacknowledged.items()):
            if now_s - sent_s > _REPEAT_S:
                self.withdraw(number)
                if tries < _MOST_TRIES:
                    self.command(number, *values, tries=tries)

    def wait_for(self, kind: str, otherwise: str, ask: Callable[[], None] = lambda: None) -> Any:
        """Raises `DeviceError`, which says `otherwise` of the vehicle."""
        started_s, asked_s = time.monotonic(), -math.inf
        while kind not in self.newest:
            if (now_s := time.monotonic()) - started_s > _GREETING_S:
                raise DeviceError(f"The vehicle {otherwise}.")
            if now_s - asked_s > _ASK_AGAIN_S:
                asked_s = now_s
                ask()
            self.listen()
        return self.newest[kind][0]

    def _note(self, message: Any) -> None:
        kind, sender = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        if self.target[0] not in (0, sender[0]):
            return
        if self.device_id and getattr(message, "gimbal_device_id", 0) not in (0, self.device_id):
            return
        if kind == "HEARTBEAT":
            if message.type == mav.MAV_TYPE_GCS:
                return
            self._autopilots[sender] = message.autopilot
        elif kind == "COMMAND_ACK" and message.target_system in (0, US[0]):
            self.withdraw(message.command)
        elif kind == "GIMBAL_MANAGER_INFORMATION" and kind in self.newest:
            return  # of several gimbals, the first is the one that mount commands go to
        self.newest[kind] = message, time.monotonic()
