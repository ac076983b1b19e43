"""An e-puck or e-puck2: no echo, checksum, parser time-out or watchdog."""

import re
import struct
from collections.abc import Generator

import numpy as np

from drivers.device import LEFT_TRAVEL, PROXIMITY, RIGHT_TRAVEL
from drivers.emulators.wire import Firmware
from drivers.emulators.world import World

_STEP_M = 0.000128
_SENSOR_WIDTH = 640
_DEFAULT_WINDOW = (1, 40, 40, 8)
_MOST_LINE_BYTES = 256
_CLOCKWISE_FROM_FRONT = (3, 4, 5, 6, 7, 0, 1, 2)
# By opcode: the bytes of its arguments, and of its reply. These have no effect here.
_IDLE_OPCODES = {
    0xB0: (4, 0),
    0xB1: (0, 16),
    0xB4: (2, 0),
    0x9F: (0, 6),
    0x99: (0, 6),
    0x9E: (0, 2),
    0xBF: (0, 12),
}

_Parser = Generator[None, int, None]


class EPuckFirmware(Firmware):
    protocol, baud = "epuck", 115200
    banner = b'\x0c\x07WELCOME to the SerCom protocol on e-Puck\r\ntype "H" for help\r\n'

    def __init__(self, world: World, second: bool = False) -> None:
        super().__init__(world)
        self._second = second
        self.reset()

    def reset(self) -> None:
        self._window: tuple[int, ...] = _DEFAULT_WINDOW
        self._set_speeds(0, 0)
        self._replies = bytearray()
        self._parser = self._parse()
        next(self._parser)

    def receive(self, data: bytes) -> bytes:
        for byte in data:
            self._parser.send(byte)
        replies, self._replies = self._replies, bytearray()
        return bytes(replies)

    def _parse(self) -> _Parser:
        while True:
            if (first := (yield)) >= 128:
                yield from self._batch(first)
            elif first:  # even a CR or LF opens a line
                line = bytearray([first])
                while (byte := (yield)) not in b"\r\n":
                    line[_MOST_LINE_BYTES:] = [byte]
                self._replies += f"{self._answer(line.decode('latin-1'))}\r\n".encode()

    def _batch(self, opcode: int) -> _Parser:
        replies = bytearray()
        while opcode:
            arguments = bytearray()
            argument_bytes, reply_bytes = _IDLE_OPCODES.get(opcode, (4 * (opcode == 0xBC), 0))
            while len(arguments) < argument_bytes:
                arguments.append((yield))
            if opcode == 0xBC:
                self._set_speeds(*struct.unpack("<2h", arguments))
            elif opcode == 0xBB:
                replies += struct.pack("<2h", *self._speeds)
            elif opcode == 0xAF:
                replies += struct.pack("<2H", *(steps % 2**16 for steps in self._steps()))
            elif opcode == 0xB2:
                self.world.begin_cycle()
                replies += struct.pack("<8h", *self._proximity())
            elif opcode == 0xB7:
                replies += bytes(size % 256 for size in self._window[:3]) + self._image()
            replies += bytes(reply_bytes)
            opcode = yield
        self._replies += replies

    def _answer(self, line: str) -> str:
        letter = line[0] if line[0] in "bg" else line[0].upper()
        match letter, [int(number) for number in re.findall(r"-?[0-9]{1,6}", line)]:
            case "V", _:
                version = "2.0 January 2018" if self._second else "1.2.2 August 2008"
                return f"v,Version {version} GCtronic\r\nHW version: FFFF"
            case "D", [left, right]:
                self._set_speeds(left, right)
            case "S", _:
                self._set_speeds(0, 0)
            case "J", [mode, width, height, zoom, *_]:
                size_bytes, room_bytes = width * height * (1 + mode), 4136 if self._second else 3456
                fits = mode in (0, 1) and min(width, height, zoom) > 0 and size_bytes <= room_bytes
                self._window = (mode, width, height, zoom) if fits else _DEFAULT_WINDOW
            case "I", _:
                return ",".join(map(str, ("i", *self._window, len(self._image()))))
            case (("E" | "Q" | "N"), _):
                values = {"E": self._speeds, "Q": self._steps(), "N": self._proximity()}[letter]
                return ",".join(map(str, (letter.lower(), *values)))
            case "b", _ if self._second:
                percent = self.world.battery_percent
                return f"b,{round(2100 + 5 * percent)} ({percent:.0f}%)"
            case _ if letter not in "LBFTP":
                return "z,Command not found"
        return letter.lower()

    def _set_speeds(self, *speeds: int) -> None:
        top = 1100 if self._second else 1000
        self._speeds = [max(-top, min(speed, top)) for speed in speeds]
        self.world.drive_wheels(*(speed * _STEP_M for speed in self._speeds))

    def _steps(self) -> list[int]:
        sensors = self.world.sense().sensors
        return [round(sensors[wheel.name] / _STEP_M) for wheel in (LEFT_TRAVEL, RIGHT_TRAVEL)]

    def _proximity(self) -> list[int]:
        sensors = self.world.sense().sensors
        return [round(sensors[PROXIMITY[place].name] * 1500) for place in _CLOCKWISE_FROM_FRONT]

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
