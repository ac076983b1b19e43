"""A rover, a blimp or a servo gimbal on the Lobula protocol, with its watchdog."""

import json
import struct

from lobula.drivers.device import BATTERY, Actuator, Command
from lobula.drivers.emulators.wire import Firmware
from lobula.drivers.emulators.world import World
from lobula.drivers.robots.lobula_protocol import DESCRIBE, END, NO_VALUE, READ, SET, Frame, decode

_WATCHDOG_MS = 500
_SENSOR_SCALE = 0.001
_MOST_FRAME_BYTES = 256
_SERVOS = ({"name": "pan", "min": -90, "max": 90}, {"name": "tilt", "min": -45, "max": 45})


class HomeBuiltFirmware(Firmware):
    """Answers the Lobula protocol's frames, as the reference sketch does."""

    protocol, baud = "lobula", 115200

    def __init__(self, world: World, kind: str) -> None:
        """A gimbal has two servos, and takes nothing from the world."""
        super().__init__(world)
        self._kind, self._unframed = kind, b""
        body = world.body.description
        self._moves = kind != "gimbal"
        driven = (Actuator.DRIVE, Actuator.LIFT) if self._moves else ()
        self._motors = [motor for each in driven if each in body.actuators for motor in each.value]
        self._sensors = body.sensors if self._moves else ()
        self.servo_angles = [] if self._moves else [0, 0]

    def receive(self, data: bytes) -> bytes:
        *parts, self._unframed = (self._unframed[-_MOST_FRAME_BYTES:] + data).split(END)
        answers = ((frame, self._answer(frame)) for frame in map(decode, parts) if frame)
        return b"".join(frame.reply(each).encode() for frame, each in answers if each is not None)

    def _answer(self, frame: Frame) -> bytes | None:
        outputs = len(self._motors) + len(self.servo_angles)
        if frame.kind == SET and len(frame.payload) in (0, 2 * outputs):
            values = [value for (value,) in struct.iter_unpack("<h", frame.payload)]
            powers = (value / 1000 for value in values[: len(self._motors)])
            self.world.drive(Command(*powers), _WATCHDOG_MS / 1000)
            for servo, angle in enumerate(values[len(self._motors) :]):
                if angle != NO_VALUE:
                    self.servo_angles[servo] = angle
            return b""
        if frame.kind == READ:
            self.world.begin_cycle()
            reading = self.world.sense()
            values = [round(reading.sensors[each.name] / _SENSOR_SCALE) for each in self._sensors]
            values = [*self.servo_angles, *values, round(self.world.battery_percent)]
            return struct.pack(f"<{len(values)}h", *values) + self._pixels()
        return json.dumps(self._profile()).encode() if frame.kind == DESCRIBE else None

    def _pixels(self) -> bytes:
        image = self.world.sense().image
        return image.tobytes() if self._moves and image is not None else b""

    def _profile(self) -> dict[str, object]:
        gauges = [{"name": s.name, "unit": s.unit, "scale": _SENSOR_SCALE} for s in self._sensors]
        return {
            "version": 1,
            "name": f"Emulated {self._kind}",
            "watchdog_ms": _WATCHDOG_MS,
            "top_speed": self.world.top_speed_m_s if self._moves else None,
            "motors": self._motors,
            "servos": _SERVOS[: len(self.servo_angles)],
            "sensors": [*gauges, {"name": BATTERY.name, "unit": BATTERY.unit}],
            "pixels": len(self._pixels()),
        }
