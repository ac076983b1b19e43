"""A Khepera with the K213 turret. Like the real one, it has no watchdog."""

import re

import numpy as np

from drivers.device import LEFT_SPEED, PROXIMITY, RIGHT_SPEED
from drivers.emulators.wire import Firmware
from drivers.emulators.world import World

_SPEED_UNIT_M_S = 0.008
_MOST_LINE_BYTES = 256
_ERROR = "z,Protocol error"
_ACKNOWLEDGED = {"A": 3, "C": 2, "F": 3, "G": 2, "J": 4, "L": 2, "P": 2, "W": 2}
_FIXED = {"B": "b,5.02,5.01", "H": "h,0,0", "K": "k" + ",0" * 6, "O": "o" + ",500" * 8}
_PIXEL_STRIDES = {"N": 1, "S": 2, "T": 4}


def _listed(prefix: str, values: object) -> str:
    return ",".join([prefix, *map(str, np.rint(np.asarray(values)).astype(int))])


class KheperaFirmware(Firmware):
    protocol, baud, stop_bits = "khepera", 38400, 2
    banner = b"ROM of minirobot KHEPERA, version 5.02\r\nSerial Communication Protocol\r\n"

    def __init__(self, world: World, has_camera: bool = True) -> None:
        super().__init__(world)
        self._has_camera = has_camera
        self._line = b""

    def receive(self, data: bytes) -> bytes:
        *lines, self._line = re.split(rb"[\r\n]", self._line[-_MOST_LINE_BYTES:] + data)
        replies = (self._answer(line.decode("latin-1").split(",")) for line in lines if line)
        return "".join(f"{reply}\r\n" for reply in replies).encode()

    def _answer(self, words: list[str]) -> str:
        match words:
            case ["D", *speeds] if re.fullmatch(r"-?\d{1,3},-?\d{1,3}", ",".join(speeds), re.ASCII):
                self.world.drive_wheels(*(int(speed) * _SPEED_UNIT_M_S for speed in speeds))
                return "d"
            case ["E"]:
                self.world.begin_cycle()
                sensors = self.world.sense().sensors
                wheels = (LEFT_SPEED, RIGHT_SPEED)
                return _listed("e", [sensors[each.name] / _SPEED_UNIT_M_S for each in wheels])
            case ["N"]:
                sensors = self.world.sense().sensors
                return _listed("n", [sensors[each.name] * 1023 for each in PROXIMITY])
            case ["T", "2", *request] if self._has_camera:
                return self._camera(request)
            case [letter] if letter in _FIXED:
                return _FIXED[letter]
            case [letter, *values] if _ACKNOWLEDGED.get(letter) == len(values):
                return letter.lower()
        return _ERROR

    def _camera(self, request: list[str]) -> str:
        image = self.world.sense().image
        assert image is not None
        match request:
            case [letter] if letter in _PIXEL_STRIDES:
                return _listed(f"t,2,{letter.lower()}", image[0, :: _PIXEL_STRIDES[letter]])
            case ["O" | "P" as letter]:
                place = image.argmax() if letter == "O" else image.argmin()
                return _listed(f"t,2,{letter.lower()}", [place])
            case ["U", period] if period in tuple("01234567"):
                return "t,2,u"
            case ["B"]:
                return "t,2,b,1,0"
        return _ERROR
