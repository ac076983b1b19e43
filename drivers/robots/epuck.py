"""GCtronic's e-puck and e-puck2, in their "advanced sercom" protocol."""

import re
import struct
import time
from typing import NamedTuple

import numpy as np

from drivers.address import Address
from drivers.device import (
    BATTERY,
    LEFT_TRAVEL,
    LINK_QUALITY,
    PROXIMITY,
    RIGHT_TRAVEL,
    Actuator,
    Command,
    Description,
    Image,
    Reading,
)
from drivers.errors import DeviceError
from drivers.links.exchanges import BadReply
from drivers.links.link import Link
from drivers.robots.linked import LinkedRobot

_STEP_M = 0.000128
_TOP_STEPS_S = 1000
_FIRST_SPEED_LIMIT = 0.6
_FULL_PROXIMITY = 1500  # about a centimetre from white paper
_PROXIMITY_ORDER = (5, 6, 7, 0, 1, 2, 3, 4)  # the robot counts clockwise from its front
_BATTERY_INTERVAL_S = 5.0
_LINE_BYTES = 200
_SET_SPEED, _GET_SPEED, _GET_STEPS, _GET_PROXIMITY, _GET_IMAGE = (
    bytes([256 - ord(letter)]) for letter in "DEQNI"
)
_END = b"\0"
# Zeros finish any binary batch, and are otherwise ignored. A lone CR would open a text line.
_STOP_FROM_ANY_STATE = _END * 20 + b"S\r"
_SPEEDS, _SENSORS = struct.Struct("<2h"), struct.Struct("<8h2H")


class _Window(NamedTuple):
    colour: int
    width: int
    height: int
    zoom: int

    @property
    def size_bytes(self) -> int:
        return self.width * self.height * (1 + self.colour)


# For the first e-puck, then the e-puck2. A column is the horizon of a camera mounted on its side.
_WINDOWS = {
    "row": (_Window(0, 160, 1, 4), _Window(0, 160, 2, 4)),
    "column": (_Window(0, 2, 120, 4), _Window(0, 2, 120, 4)),
    "colour": (_Window(1, 40, 40, 8), _Window(1, 40, 40, 4)),
}


def decode_image(data: bytes, height: int, width: int, colour: bool) -> Image:
    """A line camera's two rows, or two columns, are averaged into one."""
    if colour:
        words = np.frombuffer(data, ">u2").reshape(height, width, 1)
        channels = (words >> np.array([11, 5, 0])) & np.array([31, 63, 31])
        return np.asarray(channels * 255 // np.array([31, 63, 31]), np.uint8)
    levels = np.frombuffer(data, np.uint8).reshape(height, width)
    return np.asarray(levels.mean(axis=int(width < height), keepdims=True), np.uint8)


class EPuck(LinkedRobot):
    def __init__(self, address: Address) -> None:
        self._windows = _WINDOWS[address.choice("camera", *_WINDOWS)]
        self._speeds = _SPEEDS.pack(0, 0)
        self._in_step = self._is_second = False
        self._steps: tuple[int, ...] | None = None
        self._travel_m = np.zeros(2)
        self._battery: dict[str, float] = {}
        self._battery_due_s = 0.0
        super().__init__(
            Link.open(address, "camera", baud=115200),
            "Check its battery, and that its selector is at 3 (Bluetooth) or 8 (an e-puck2's USB). "
            "Over Bluetooth, an e-puck2 needs ?channel=2.",
        )

    def _greet(self) -> Description:
        self._exchanges.run(self._resynchronise)
        battery = (BATTERY,) if self._is_second else ()
        return Description(
            name="e-puck2" if self._is_second else "e-puck",
            rate_hz=3.0 if self._window.colour else 10.0,
            has_camera=True,
            actuators=frozenset({Actuator.DRIVE}),
            sensors=(LEFT_TRAVEL, RIGHT_TRAVEL, *PROXIMITY, *battery, LINK_QUALITY),
            top_speed_m_s=_TOP_STEPS_S * _STEP_M,
            speed_limit=_FIRST_SPEED_LIMIT,
        )

    @property
    def _window(self) -> _Window:
        return self._windows[self._is_second]

    def _resynchronise(self) -> None:
        """Binary replies have no frame, so after any fault, start again from rest.

        The next `write` sets the speeds anew. The last one may have been withdrawn meanwhile.
        """
        self._link.send(_STOP_FROM_ANY_STATE)
        self._link.discard()
        self._is_second = self._line(b"V", rb"v,.*?Version (\d)")[1] == b"2"
        self._line(b"J,%d,%d,%d,%d" % self._window, rb"^j\r")
        # A window that the camera cannot give is answered all the same, and then not used.
        granted = self._line(b"I", rb"^i,(\d),(\d{1,3}),(\d{1,3}),").groups()
        if tuple(map(int, granted)) != self._window[:3]:
            raise DeviceError("The e-puck's camera refuses its settings. Try ?camera=colour.")
        self._in_step, self._steps, self._speeds = True, None, _SPEEDS.pack(0, 0)

    def _line(self, request: bytes, reply: bytes) -> re.Match[bytes]:
        self._link.send(request + b"\r", _LINE_BYTES)  # never CR LF: the LF would open a line
        while not (found := re.search(reply, self._link.read_until(b"\n"))):
            pass
        return found

    def _batch(self, requests: bytes, reply_bytes: int) -> bytes:
        """Every batch reads the speeds back last, as proof that it is in step."""
        self._in_step = False
        self._link.send(requests + _GET_SPEED + _END, reply_bytes)
        reply = self._link.read_exactly(reply_bytes)
        if self._link.read_exactly(_SPEEDS.size) != self._speeds:
            raise BadReply("sends garbled replies")
        self._in_step = True
        return reply

    def write(self, command: Command) -> None:
        def attempt() -> None:
            if self._in_step:
                speeds = (round(speed * _TOP_STEPS_S) for speed in (command.left, command.right))
                self._speeds = _SPEEDS.pack(*speeds)
                self._batch(_SET_SPEED + self._speeds, 0)
            else:
                self._resynchronise()

        self._exchanges.run(attempt)

    def read(self) -> Reading:
        if self._is_second and time.monotonic() >= self._battery_due_s:
            self._battery_due_s = time.monotonic() + _BATTERY_INTERVAL_S
            self._battery = {BATTERY.name: self._exchanges.run(self._ask_battery)}
        *proximity, left, right = _SENSORS.unpack_from(reply := self._exchanges.run(self._ask_all))
        if self._steps:
            moved = (np.subtract((left, right), self._steps) + 2**15) % 2**16 - 2**15
            self._travel_m += moved * _STEP_M
        self._steps = left, right
        left_m, right_m = self._travel_m.tolist()
        sensors = {LEFT_TRAVEL.name: left_m, RIGHT_TRAVEL.name: right_m, **self._battery}
        for sensor, place in zip(PROXIMITY, _PROXIMITY_ORDER, strict=True):
            sensors[sensor.name] = min(max(proximity[place] / _FULL_PROXIMITY, 0.0), 1.0)
        sensors[LINK_QUALITY.name] = self._exchanges.quality_percent
        colour, width, height, _ = self._window
        return Reading(
            decode_image(reply[_SENSORS.size + 3 :], height, width, bool(colour)), sensors
        )

    def _get_ready(self) -> None:
        if not self._in_step:
            self._resynchronise()
        self.attend()

    def _ask_battery(self) -> float:
        self._get_ready()
        self._in_step = False
        percent = float(self._line(b"b", rb"b,\d+ \((\d{1,3})(\.\d*)?%\)")[1])
        self._in_step = True
        return percent

    def _ask_all(self) -> bytes:
        self._get_ready()
        window = self._window
        requests = _GET_PROXIMITY + _GET_STEPS + _GET_IMAGE
        reply = self._batch(requests, _SENSORS.size + 3 + window.size_bytes)
        if tuple(reply[_SENSORS.size :][:3]) != window[:3]:
            self._in_step = False
            raise BadReply("sends garbled replies")
        return reply
