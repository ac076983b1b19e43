"""A Khepera with the K213 turret. A speed lasts for ever, and a move ends at its target."""

import math
import re
from collections.abc import Sequence

import numpy as np

from lobula.drivers.device import LEFT_SPEED, PROXIMITY, RIGHT_SPEED, Command
from lobula.drivers.emulators.position_control import CYCLE_S, TICK_M, Wheel
from lobula.drivers.emulators.wire import Firmware
from lobula.drivers.emulators.world import World

_SPEED_UNIT_M_S = TICK_M / CYCLE_S
_MOST_SPEED, _MOST_TARGET = 127, 2**23 - 2
_MOST_LINE_BYTES = 256
_ERROR = "z,Protocol error"
_ACKNOWLEDGED = {"A": 3, "F": 3, "L": 2, "P": 2, "W": 2}
_FIXED = {"B": "b,5.02,5.01", "K": "k" + ",0" * 6, "O": "o" + ",500" * 8}
_PIXEL_STRIDES = {"N": 1, "S": 2, "T": 4}


def _listed(prefix: str, values: object) -> str:
    return ",".join([prefix, *map(str, np.rint(np.asarray(values)).astype(int))])


class KheperaFirmware(Firmware):
    """Answers K-Team's text protocol, one line for each request."""

    protocol, baud, stop_bits = "khepera", 38400, 2
    banner = b"ROM of minirobot KHEPERA, version 5.02\r\nSerial Communication Protocol\r\n"

    def __init__(self, world: World, has_camera: bool = True) -> None:
        super().__init__(world)
        self._has_camera = has_camera
        self._line = b""
        self._wheels = Wheel(), Wheel()

    def receive(self, data: bytes) -> bytes:
        *lines, self._line = re.split(rb"[\r\n]", self._line[-_MOST_LINE_BYTES:] + data)
        replies = (self._answer(line.decode("latin-1").split(",")) for line in lines if line)
        return "".join(f"{reply}\r\n" for reply in replies).encode()

    def _answer(self, words: list[str]) -> str:
        match words:
            case ["C" | "D" | "G" | "J" as letter, *values]:
                if all(re.fullmatch(r"-?[0-9]{1,10}", value) for value in values):
                    return self._motors(letter, [int(value) for value in values])
            case ["H"]:
                return _listed("h", self._counters())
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

    def _motors(self, letter: str, values: list[int]) -> str:
        left, right = wheels = self._wheels
        rolled_m = self.world.rolled_m  # the world catches up before anything changes
        match letter, values:
            case "D", [_, _] if max(map(abs, values)) <= _MOST_SPEED:
                left.speed, right.speed = values
                self.world.drive(self._command(values))
            case "G", [_, _]:
                for wheel, ticks, wheel_rolled_m in zip(wheels, values, rolled_m, strict=True):
                    wheel.set_counter(ticks, wheel_rolled_m)
            case "J", [_, _, _, _] if min(values) > 0:
                left.top_speed, left.acceleration, right.top_speed, right.acceleration = values
            case "C", [_, _] if max(map(abs, values)) <= _MOST_TARGET:
                left.target, right.target = values
                cruise = [
                    wheel.top_speed * float(np.sign(round(wheel.target - counter)))
                    for wheel, counter in zip(wheels, self._counters(), strict=True)
                ]
                self.world.drive(self._command(cruise), math.inf, self._approach)
            case _:
                return _ERROR
        return letter.lower()

    def _counters(self) -> list[float]:
        return list(map(Wheel.counter, self._wheels, self.world.rolled_m))

    def _approach(self, rolled_m: Sequence[float]) -> Command:
        return self._command(list(map(Wheel.approach, self._wheels, rolled_m)))

    def _command(self, speeds: Sequence[float]) -> Command:
        return self.world.wheel_command(*(speed * _SPEED_UNIT_M_S for speed in speeds))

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
