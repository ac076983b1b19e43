"""GCtronic's e-puck and e-puck2, in their "advanced sercom" protocol."""

import contextlib
import math
import re
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import (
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
from lobula.drivers.links.exchanges import BadReply
from lobula.drivers.links.link import Link
from lobula.drivers.robots.linked import LinkedRobot

_STEP_M = 0.000128
_TOP_STEPS_S = 1000
_FIRST_SPEED_LIMIT = 0.6
_FULL_PROXIMITY = 1500  # about a centimetre from white paper
_PROXIMITY_ORDER = (5, 6, 7, 0, 1, 2, 3, 4)  # the robot counts clockwise from its front
_MOST_OFFSET = 500  # an uncalibrated sensor that reads more has something before it
_CALIBRATION_S = 5.0
_BATTERY_INTERVAL_S = 5.0
_LINE_BYTES = 200
_SENSOR_WIDTH_PX, _SENSOR_VIEW_RAD = 640, 0.84
_GET_SPEED, _GET_STEPS, _GET_PROXIMITY, _GET_IMAGE = (
    bytes([256 - ord(letter)]) for letter in "EQNI"
)
_END = b"\0"
# Zeros finish any binary batch, and are otherwise ignored. If a text line was left open, `S` only
# ends it. A lone CR would not do, since it opens a line where none is open.
_END_ANY_REQUEST = _END * 20 + b"S\r"
_SPEEDS, _SENSORS = struct.Struct("<2h"), struct.Struct("<8h2H")


class _Window(NamedTuple):
    colour: int
    width: int
    height: int
    zoom: int

    @property
    def size_bytes(self) -> int:
        return self.width * self.height * (2 if self.colour else 1)

    @property
    def view_deg(self) -> float:
        """Along its longer side, which is the horizon."""
        share = max(self.width, self.height) * self.zoom / _SENSOR_WIDTH_PX
        return math.degrees(2 * math.atan(share * math.tan(_SENSOR_VIEW_RAD / 2)))


_WINDOW_AT_BOOT = _Window(1, 40, 40, 8)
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
    return np.asarray(levels.mean(axis=1 if width < height else 0, keepdims=True), np.uint8)


class EPuck(LinkedRobot):
    """Neither firmware has a watchdog or a bounded move, so a speed lasts until the next."""

    def __init__(self, address: Address) -> None:
        self._windows = _WINDOWS[address.choice("camera", *_WINDOWS)]
        self._speeds = (0, 0)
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
        self._is_second = self._exchanges.run(self._identify)
        if not self._is_second:
            self._exchanges.run(self._calibrate, patience_s=_CALIBRATION_S)
        self._exchanges.run(self._resynchronise)
        battery = (BATTERY,) if self._is_second else ()
        return Description(
            name="e-puck2" if self._is_second else "e-puck",
            rate_hz=3.0 if self._window.colour else 10.0,
            has_camera=True,
            actuators=frozenset({Actuator.DRIVE}),
            sensors=(LEFT_TRAVEL, RIGHT_TRAVEL, *PROXIMITY, *battery, LINK_QUALITY),
            wheel_base_m=0.053,
            top_speed_m_s=_TOP_STEPS_S * _STEP_M,
            speed_limit=_FIRST_SPEED_LIMIT,
            field_of_view_deg=self._window.view_deg,
        )

    @property
    def _window(self) -> _Window:
        first, second = self._windows
        return second if self._is_second else first

    def _stop_from_any_state(self) -> None:
        self._link.send(_END_ANY_REQUEST)
        self._link.discard()
        # A batch that was left unfinished may send its picture first.
        self._set_speeds(0, 0, _WINDOW_AT_BOOT.size_bytes)

    def _identify(self) -> bool:
        """Whether it is an e-puck2. The first e-puck's oldest firmware is Version 2.0.0 too."""
        self._stop_from_any_state()
        version, again = (self._line(b"V", rb"v,(.*)")[1] for _ in range(2))
        if version != again:
            raise BadReply("sends garbled replies")
        return bool(re.search(rb"Version 2\.\d+ ", version))

    def _calibrate(self) -> None:
        """The first e-puck's infrared has offsets until `K`, which takes all it sees for zero.

        So it is sent only to a robot whose camera is as it booted, and that has nothing near it.
        """
        self._stop_from_any_state()
        if self._ask_window() != _WINDOW_AT_BOOT:
            return
        levels = struct.unpack("<8h", self._batch(_GET_PROXIMITY, 2 * len(PROXIMITY)))
        if max(levels) > _MOST_OFFSET:
            return
        self._line(b"K", rb"k, ")
        deadline_s = time.monotonic() + _CALIBRATION_S
        while time.monotonic() < deadline_s:
            with contextlib.suppress(BadReply):
                self._line(b"Q", rb"q,")  # it answers nothing until it has finished
                return

    def _resynchronise(self) -> None:
        """Binary replies have no frame, so after any fault, start again from rest.

        The next `write` sets the speeds anew. The last one may have been withdrawn meanwhile.
        """
        self._stop_from_any_state()
        if self._ask_window() != self._window:
            self._steps = None  # it has booted, and its counters with it
            self._line(b"J,%d,%d,%d,%d" % self._window, rb"^j\r")
            # A window that the camera cannot give is answered all the same, and then not used.
            if self._ask_window() != self._window:
                raise BadReply("refuses the settings of its camera, so try ?camera=colour")
        self._in_step = True

    def _ask_window(self) -> _Window:
        found = self._line(b"I", rb"^i,(\d),(\d{1,3}),(\d{1,3}),(\d{1,3}),")
        return _Window(*map(int, found.groups()))

    def _set_speeds(self, left: int, right: int, other_bytes: int = 0) -> None:
        """In text, and read back at once. In a batch, a lost byte would make opcodes of them."""
        request = b"D,%d,%d\rE" % (left, right)
        found = self._line(request, rb"e,(-?\d{1,6}),(-?\d{1,6})\r", other_bytes)
        if (int(found[1]), int(found[2])) != (left, right):
            raise BadReply("sends garbled replies")
        self._speeds = left, right

    def _line(self, request: bytes, reply: bytes, other_bytes: int = 0) -> re.Match[bytes]:
        # Never CR LF: the LF would open a line.
        self._link.send(request + b"\r", _LINE_BYTES + other_bytes)
        while not (found := re.search(reply, self._link.read_until(b"\n"))):
            pass
        return found

    def _batch(self, requests: bytes, reply_bytes: int) -> bytes:
        """Every batch reads the speeds back last, as proof that it is in step."""
        self._link.send(requests + _GET_SPEED + _END, reply_bytes)
        reply = self._link.read_exactly(reply_bytes)
        if _SPEEDS.unpack(self._link.read_exactly(_SPEEDS.size)) != self._speeds:
            raise BadReply("sends garbled replies")
        return reply

    @contextlib.contextmanager
    def _out_of_step_on_fault(self) -> Iterator[None]:
        self._in_step = False
        yield
        self._in_step = True

    def write(self, command: Command) -> None:
        left, right = (round(speed * _TOP_STEPS_S) for speed in (command.left, command.right))

        def attempt() -> None:
            if self._in_step:
                with self._out_of_step_on_fault():
                    self._set_speeds(left, right)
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
        colour, width, height, _ = self._window
        image = decode_image(reply[_SENSORS.size + 3 :], height, width, bool(colour))
        return self._reading(image, sensors)

    def _get_ready(self) -> None:
        if not self._in_step:
            self._resynchronise()
        self.attend()

    def _ask_battery(self) -> float:
        """The higher of two answers, since a lost digit would look like a flat battery."""
        self._get_ready()
        with self._out_of_step_on_fault():
            replies = [self._line(b"b", rb"b,\d+ \((\d{1,3})(\.\d*)?%\)") for _ in range(2)]
        return max(float(reply[1]) for reply in replies)

    def _ask_all(self) -> bytes:
        self._get_ready()
        window = self._window
        requests = _GET_PROXIMITY + _GET_STEPS + _GET_IMAGE
        with self._out_of_step_on_fault():
            reply = self._batch(requests, _SENSORS.size + 3 + window.size_bytes)
            if tuple(reply[_SENSORS.size :][:3]) != window[:3]:
                raise BadReply("sends garbled replies")
        return reply
