"""An e-puck or e-puck2: no echo, checksum, parser time-out, watchdog or bounded move."""

import re
import struct
import time
from collections import deque
from collections.abc import Generator, Sequence

import numpy as np
import numpy.typing as npt

from lobula.drivers.device import LEFT_TRAVEL, PROXIMITY, RIGHT_TRAVEL, STOP
from lobula.drivers.emulators.wire import Firmware
from lobula.drivers.emulators.world import World

_STEP_M = 0.000128
_SENSOR_WIDTH = 640
_DEFAULT_WINDOW = (1, 40, 40, 8)
_MOST_LINE_BYTES = 256
_CLOCKWISE_FROM_FRONT = (3, 4, 5, 6, 7, 0, 1, 2)
_FULL_PROXIMITY = 1500
_FAINTEST_ECHO = 225  # of a wall at 5 cm. A real sensor sees no farther, so `K` ignores the rest.
_UNCALIBRATED = (60, 140, 35, 180, 95, 20, 120, 75)
_CALIBRATE_FLAG, _STEPS_FLAG = 1, 4
# By opcode. Those that `_obey` does not know have no effect here, and answer with zeros.
_ARGUMENT_BYTES = {0xBC: 4, 0xB0: 4, 0xB4: 2}
_IDLE_REPLY_BYTES = {0xB1: 16, 0x9F: 6, 0x99: 6, 0x9E: 2, 0xBF: 12}
_SET_ALL, _SET_ALL_BYTES = 0xF7, 19

_Parser = Generator[None, int, None]


def _scanned(line: str, before: Sequence[int]) -> tuple[int, ...]:
    """As C's `sscanf` does, it reads up to the first fault, and leaves the other values alone."""
    numbers: list[int] = []
    place = 1
    while found := re.match(r",(-?[0-9]+)", line[place:]):
        numbers.append((int(found[1]) + 2**15) % 2**16 - 2**15)
        place += found.end()
    return (*numbers, *before[len(numbers) :])[: len(before)]


class EPuckFirmware(Firmware):
    """Answers both text lines and binary batches."""

    protocol, baud = "epuck", 115200
    banner = b'\x0c\x07WELCOME to the SerCom protocol on e-Puck\r\ntype "H" for help\r\n'

    def __init__(self, world: World, second: bool = False) -> None:
        super().__init__(world)
        self._second = second
        self.version = "2.0 January 2018 GCtronic" if second else "1.2.2 August 2008 GCtronic"
        self.calibration_s = 0.5
        self.reset()

    def reset(self) -> None:
        self._window: tuple[int, ...] = _DEFAULT_WINDOW
        self._set_speeds(0, 0)
        self._step_offsets = [0, 0]
        self._proximity_offsets = np.array(_UNCALIBRATED)
        if self._second:
            self._proximity_offsets[:] = 0  # it calibrates as it boots
        self._calibrated_at_s: float | None = None
        self._unparsed: deque[int] = deque()
        self._replies = bytearray()
        self._parser = self._parse()
        next(self._parser)

    def receive(self, data: bytes) -> bytes:
        self._unparsed.extend(data)
        while not self._is_calibrating() and self._unparsed:
            self._parser.send(self._unparsed.popleft())
        replies, self._replies = self._replies, bytearray()
        return bytes(replies)

    def unasked(self) -> bytes:
        return self.receive(b"")

    def _is_calibrating(self) -> bool:
        if self._calibrated_at_s is not None and time.monotonic() >= self._calibrated_at_s:
            self._calibrated_at_s = None
            self._calibrate()
            self._replies += b"k, Calibration finished\r\n"
        return self._calibrated_at_s is not None

    def _calibrate(self) -> None:
        echoes = self._echoes()
        self._proximity_offsets = -np.where(echoes >= _FAINTEST_ECHO, echoes, 0)

    def _parse(self) -> _Parser:
        while True:
            if (first := (yield)) >= 128:
                yield from self._batch(first)
            elif first:
                while first in b"\r\n":  # these open a line too, whatever byte comes next
                    first = yield
                line = bytearray([first])
                while (byte := (yield)) not in b"\r\n":
                    line[_MOST_LINE_BYTES:] = [byte]
                self._replies += f"{self._answer(line.decode('latin-1'))}\r\n".encode()

    def _batch(self, opcode: int) -> _Parser:
        replies = bytearray()
        while opcode:
            arguments, argument_bytes = bytearray(), _ARGUMENT_BYTES.get(opcode, 0)
            if opcode == _SET_ALL and self._second:
                argument_bytes = _SET_ALL_BYTES
            while len(arguments) < argument_bytes:
                arguments.append((yield))
            replies += self._obey(opcode, bytes(arguments))
            opcode = yield
        self._replies += replies

    def _obey(self, opcode: int, arguments: bytes) -> bytes:
        if opcode == 0xBC:
            self._set_speeds(*struct.unpack("<2h", arguments))
        elif opcode == 0xB0:
            self._set_steps(*struct.unpack("<2h", arguments))
        elif opcode == _SET_ALL and self._second:
            flags, *values = struct.unpack_from("<B2h", arguments)
            if flags & _CALIBRATE_FLAG:
                self._calibrate()
            if flags & _STEPS_FLAG:  # new values for the counters, and no target to go to
                self._set_steps(*values)
            else:
                self._set_speeds(*values)
        elif opcode == 0xBB:
            return struct.pack("<2h", *self._speeds)
        elif opcode == 0xAF:
            return struct.pack("<2H", *(steps % 2**16 for steps in self._steps()))
        elif opcode == 0xB2:
            self.world.begin_cycle()
            return struct.pack("<8h", *self._proximity())
        elif opcode == 0xB7:
            return bytes(size % 256 for size in self._window[:3]) + self._image()
        return bytes(_IDLE_REPLY_BYTES.get(opcode, 0))

    def _answer(self, line: str) -> str:
        match letter := line[0] if line[0] in "bg" else line[0].upper():
            case "V":
                return f"v,Version {self.version}\r\nHW version: FFFF"
            case "D":
                self._set_speeds(*_scanned(line, self._speeds))
            case "S":
                self.world.drive(STOP)  # `E` goes on giving the old speeds
            case "P":
                self._set_steps(*_scanned(line, (0, 0)))
            case "K":
                self._calibrated_at_s = time.monotonic() + self.calibration_s
                return "k, Starting calibration - Remove any object in sensors range"
            case "J":
                mode, width, height, zoom = window = _scanned(line, self._window)
                size_bytes, room_bytes = width * height * (1 + mode), 4136 if self._second else 3456
                fits = mode in (0, 1) and min(width, height, zoom) > 0 and size_bytes <= room_bytes
                self._window = window if fits else _DEFAULT_WINDOW
            case "I":
                return ",".join(map(str, ("i", *self._window, len(self._image()))))
            case "E" | "Q" | "N":
                values = {"E": self._speeds, "Q": self._steps(), "N": self._proximity()}[letter]
                return ",".join(map(str, (letter.lower(), *values)))
            case "b" if self._second:
                percent = self.world.battery_percent
                return f"b,{round(2100 + 5 * percent)} ({percent:.0f}%)"
            case _ if letter not in "LBFT":
                return "z,Command not found"
        return letter.lower()

    def _set_speeds(self, *speeds: int) -> None:
        top = 1100 if self._second else 1000
        self._speeds = speeds
        speeds_m_s = (max(-top, min(speed, top)) * _STEP_M for speed in speeds)
        self.world.drive(self.world.wheel_command(*speeds_m_s))

    def _set_steps(self, *steps: int) -> None:
        self._step_offsets = (np.add(self._step_offsets, steps) - self._steps()).tolist()

    def _steps(self) -> list[int]:
        sensors = self.world.sense().sensors
        wheels = zip((LEFT_TRAVEL, RIGHT_TRAVEL), self._step_offsets, strict=True)
        return [round(sensors[wheel.name] / _STEP_M) + offset for wheel, offset in wheels]

    def _echoes(self) -> npt.NDArray[np.int64]:
        sensors = self.world.sense().sensors
        levels = [sensors[PROXIMITY[place].name] for place in _CLOCKWISE_FROM_FRONT]
        return np.array([round(level * _FULL_PROXIMITY) for level in levels])

    def _proximity(self) -> list[int]:
        levels = self._echoes() + self._proximity_offsets
        return [max(int(level), 0) if self._second else int(level) for level in levels]

    def _image(self) -> bytes:
        """The walls' stripes are upright, so every row is the same."""
        colour, width, height, zoom = self._window
        zoom = 4 if self._second and zoom not in (1, 2) else zoom
        horizon = self.world.sense().image
        assert horizon is not None
        places = 0.5 + (np.arange(width) + 0.5 - width / 2) * zoom / _SENSOR_WIDTH
        row = horizon[0].take((places * horizon.shape[1]).astype(int), mode="clip")
        if colour:
            wide = row.astype(int)
            row = (wide >> 3 << 11 | wide >> 2 << 5 | wide >> 3).astype(">u2")
        return bytes(row.tobytes() * height)
