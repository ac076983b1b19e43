"""K-Team's Khepera I and II, with or without the K213 line camera."""

import re
import time

import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import (
    LEFT_SPEED,
    LINK_QUALITY,
    PROXIMITY,
    RIGHT_SPEED,
    Actuator,
    Command,
    Description,
    Reading,
)
from lobula.drivers.errors import DeviceError
from lobula.drivers.links.link import Link
from lobula.drivers.robots.linked import LinkedRobot, numbers_in

_SPEED_UNIT_M_S = 0.008
_TOP_SPEED_UNITS = 50
_FIRST_SPEED_UNITS = 10
_TICK_M = 0.00008
_MOVE_S = 0.5
_MOVE_TICKS_PER_UNIT = round(_MOVE_S * _SPEED_UNIT_M_S / _TICK_M)
_ACCELERATION = 255  # 0.8 m/s², four times the robot's default
_FRESH_S = 0.1
_FULL_PROXIMITY = 1023
_K213_VIEW_DEG = 36.0
_IMAGE_REQUESTS = {16: b"T,2,T", 32: b"T,2,S", 64: b"T,2,N"}
_SCAN_EVERY_50_MS = b"T,2,U,1"
_BYTES_PER_NUMBER = 5
_BANNER = b"ROM of minirobot"
_BANNER_BYTES = 100


class Khepera(LinkedRobot):
    """It drives by moves of half a second, so it comes to rest when they are not renewed."""

    def __init__(self, address: Address) -> None:
        self._pixels = int(address.choice("pixels", *map(str, _IMAGE_REQUESTS)))
        self._rebooted = False
        self._speeds, self._fresh_until_s = (0, 0), 0.0
        link = Link.open(address, "pixels", baud=38400, stop_bits=2)
        super().__init__(
            link, f"Check its power and cable, and that its mode is for {link.baud} baud (?baud=N)."
        )

    def _greet(self) -> Description:
        self._link.send(b"\r")  # ends any half line that an earlier program left
        self.write(Command())
        has_camera = self._set_up_camera()
        self._rebooted = False
        return Description(
            name="Khepera",
            rate_hz=10.0,
            has_camera=has_camera,
            actuators=frozenset({Actuator.DRIVE}),
            sensors=(LEFT_SPEED, RIGHT_SPEED, *PROXIMITY, LINK_QUALITY),
            wheel_base_m=0.052,
            top_speed_m_s=_TOP_SPEED_UNITS * _SPEED_UNIT_M_S,
            has_watchdog=True,
            speed_limit=_FIRST_SPEED_UNITS / _TOP_SPEED_UNITS,
            field_of_view_deg=_K213_VIEW_DEG if has_camera else None,
        )

    def _set_up_camera(self) -> bool:
        """Whether there is one. Makers' and emulators' replies differ, so any will do but `z`."""

        def attempt() -> bool:
            self._link.send(_SCAN_EVERY_50_MS + b"\r", _BANNER_BYTES)
            while not (found := re.match(rb"t,2,u|u\b|z", self._link.read_until(b"\n"))):
                pass
            return found[0] != b"z"

        try:
            return self._exchanges.run(attempt)
        except DeviceError:
            self.write(Command())  # if this is answered, only the turret is silent
            return False

    def write(self, command: Command) -> None:
        left, right = (round(speed * _TOP_SPEED_UNITS) for speed in (command.left, command.right))
        if (left, right) == (0, 0):
            self._fresh_until_s = 0.0
            self._exchanges.run(lambda: self._attempt(b"D,0,0", b"d", 0))
        elif (left, right) != self._speeds or time.monotonic() > self._fresh_until_s:
            # The same move twice between two readings would cost a slow link its 10 Hz.
            self._fresh_until_s = 0.0
            self._exchanges.run(lambda: self._move(left, right))
            self._speeds, self._fresh_until_s = (left, right), time.monotonic() + _FRESH_S

    def _move(self, left: int, right: int) -> None:
        """Each move counts from zero, so no lost digit, wrap or wall can make a long one."""
        top_left, top_right = (max(abs(speed), 1) for speed in (left, right))
        profile = top_left, _ACCELERATION, top_right, _ACCELERATION
        targets = left * _MOVE_TICKS_PER_UNIT, right * _MOVE_TICKS_PER_UNIT
        self._attempt(b"J,%d,%d,%d,%d" % profile, b"j", 0)
        self._attempt(b"G,0,0", b"g", 0)
        self._attempt(b"C,%d,%d" % targets, b"c", 0)

    def read(self) -> Reading:
        self._fresh_until_s = 0.0
        if self._rebooted:
            self._rebooted = False
            self._set_up_camera()
        left, right = self._ask(b"E", 2)
        sensors = {
            LEFT_SPEED.name: left * _SPEED_UNIT_M_S,
            RIGHT_SPEED.name: right * _SPEED_UNIT_M_S,
        }
        for sensor, level in zip(PROXIMITY, self._ask(b"N", len(PROXIMITY)), strict=True):
            sensors[sensor.name] = min(level / _FULL_PROXIMITY, 1.0)
        image = None
        if self.description.has_camera:  # last, so that it is the freshest
            levels = self._ask(_IMAGE_REQUESTS[self._pixels], self._pixels)
            image = np.clip([levels], 0, 255).astype(np.uint8)
        return self._reading(image, sensors)

    def _ask(self, request: bytes, count: int) -> list[int]:
        def attempt() -> list[int]:
            self.attend()
            return self._attempt(request, request.lower(), count)

        return self._exchanges.run(attempt)

    def _attempt(self, request: bytes, prefix: bytes, count: int) -> list[int]:
        self._link.send(request + b"\r", count * _BYTES_PER_NUMBER + _BANNER_BYTES)
        while True:
            line = self._link.read_until(b"\n")
            self._rebooted |= _BANNER in line
            if (numbers := numbers_in(line, prefix, count)) is not None:
                return numbers
