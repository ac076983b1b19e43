"""The PiTanq, over its HTTP interface."""

import math
import time
from typing import Any

import httpx

from lobula.drivers.address import Address
from lobula.drivers.device import (
    LINK_QUALITY,
    RANGE,
    STOP,
    Actuator,
    Command,
    Description,
    Device,
    Reading,
)
from lobula.drivers.errors import DeviceError
from lobula.drivers.links.exchanges import SILENCE_S, BadReply, Exchanges

_RATE_HZ = 10.0
_LONGEST_STEP_S = 0.2
_CAMERA_STEPS_S = 5.0
_RANGE_REST_S = 5.0
_OWN_JOBS = ("walk", "follow", "nav")
_OWN_JOB_STEP_S = 5.0
# By a track's direction, two letters. Each pin latches by itself, so the opposite one goes first.
_PIN_LETTERS = {1: "hf", -1: "sr", 0: "sh"}


class _Pulser:
    """Turns a speed into spells of on and off that have the same mean."""

    def __init__(self) -> None:
        self._owed_s = self._speed = self._last_s = 0.0
        self.state = 0

    def next(self, speed: float) -> int:
        now_s = time.monotonic()
        self._owed_s += (self._speed - self.state) * min(now_s - self._last_s, _LONGEST_STEP_S)
        if speed * self._speed <= 0:
            self._owed_s = 0.0
        self._speed, self._last_s = speed, now_s
        direction = (speed > 0) - (speed < 0)
        is_due = (self._owed_s * _RATE_HZ + speed) * direction >= 0.5
        self.state = direction if is_due else 0
        return self.state


class PiTanq(Device):
    """Its tracks are only ever on or off, so lower speeds are pulsed."""

    def __init__(self, address: Address) -> None:
        address.allow("camera_port")
        host, port = address.host_and_port(5000)
        camera_port = address.whole_number("camera_port", 1, 2**16 - 1) or 8080
        self._exchanges = Exchanges(f"Check that it is on, and serves PiTanq at {host}:{port}.")
        self._tracks = _Pulser(), _Pulser()
        self._camera_step_s = self._range_due_s = 0.0
        # A proxy that is set for the internet must not stand between a robot and its stop.
        # It speaks plain HTTP, so no certificates need loading.
        self._client = httpx.Client(base_url=f"http://{host}:{port}", trust_env=False, verify=False)
        try:
            self.write(STOP)
            # They would start the tracks again. Each answers once it has finished its step.
            for own_job in _OWN_JOBS:
                self._ask("POST", f"/{own_job}/stop", optional=True, timeout_s=_OWN_JOB_STEP_S)
            self.write(STOP)
        except BaseException:
            self.close()
            raise
        self.description = Description(
            name="PiTanq",
            rate_hz=_RATE_HZ,
            actuators=frozenset({Actuator.DRIVE, Actuator.PAN_TILT}),
            sensors=(RANGE, LINK_QUALITY),
            speed_limit=0.5,
            camera_address=f"http://{host}:{camera_port}/?action=stream",
        )

    def write(self, command: Command) -> None:
        """Every pin is set every time, since others may switch them too.

        A request that timed out may still arrive, and its GPS navigation cannot be stopped.
        """
        speeds = (command.right, command.left)  # its order
        right, left = (track.next(speed) for track, speed in zip(self._tracks, speeds, strict=True))
        first, second = map("".join, zip(_PIN_LETTERS[right], _PIN_LETTERS[left], strict=True))
        try:
            self._switch(first)
        except DeviceError:
            if not (right or left):  # the other half of a stop may yet get through
                self._switch(second)
            raise
        self._switch(second)
        self._turn_camera(command)

    def _switch(self, letters: str) -> None:
        reply = self._ask("POST", f"/motor/{letters}")
        # Its firmware reports a left reverse pin under "r", so either flag will have to do.
        if not (reply.get("r") or reply.get("l")):
            raise DeviceError("The PiTanq could not switch its motors. See its log.")

    def _turn_camera(self, command: Command) -> None:
        rate = max(abs(command.pan), abs(command.tilt)) * _CAMERA_STEPS_S
        if (time.monotonic() - self._camera_step_s) * rate >= 1:
            self._camera_step_s = time.monotonic()
            if abs(command.pan) > abs(command.tilt):
                way = "right" if command.pan > 0 else "left"
            else:
                way = "up" if command.tilt > 0 else "down"
            self._ask("POST", f"/cam/{way}", optional=True)

    def read(self) -> Reading:
        self.attend()
        distance_cm = None
        if time.monotonic() >= self._range_due_s:
            try:
                distance_cm = self._request("GET", "/dist", optional=True).get("rs")
            except BadReply:  # a sensor that waits for an echo is no lost link
                self._range_due_s = time.monotonic() + _RANGE_REST_S
        if time.monotonic() < self._range_due_s:
            self._ask("GET", "/ping")
        sensors = {LINK_QUALITY.name: self._exchanges.quality_percent}
        if isinstance(distance_cm, int | float) and 0 <= distance_cm < math.inf:
            sensors[RANGE.name] = distance_cm / 100
        return Reading(None, sensors)

    def _ask(
        self, method: str, path: str, optional: bool = False, timeout_s: float = SILENCE_S
    ) -> dict[str, Any]:
        return self._exchanges.run(lambda: self._request(method, path, optional, timeout_s))

    def _request(
        self, method: str, path: str, optional: bool, timeout_s: float = SILENCE_S
    ) -> dict[str, Any]:
        """An `optional` request is for a part that some PiTanqs lack."""
        self.before_sending()
        try:
            response = self._client.request(method, path, timeout=timeout_s)
            reply = {} if optional and response.is_error else response.raise_for_status().json()
        except httpx.TransportError:
            raise BadReply("does not answer") from None
        except (httpx.HTTPError, ValueError):
            reply = None
        if not isinstance(reply, dict):
            raise BadReply("does not answer as a PiTanq does")
        return reply

    def close(self) -> None:
        self._client.close()
