"""Rovers, cars, blimps and servo gimbals that speak the Lobula protocol, and say what they have."""

import struct
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lobula.drivers.address import Address
from lobula.drivers.cars import within_steering_lock
from lobula.drivers.device import LINK_QUALITY, Actuator, Command, Description, Reading, Sensor
from lobula.drivers.errors import DeviceError
from lobula.drivers.links.exchanges import BadReply
from lobula.drivers.links.link import Link
from lobula.drivers.robots.linked import LinkedRobot
from lobula.drivers.robots.lobula_conversation import Conversation, key_in
from lobula.drivers.robots.lobula_protocol import DESCRIBE, NO_VALUE, READ, SET
from lobula.drivers.robots.servos import Goals

VERSION = 2
FULL_POWER = 1000
SERVO_UNIT_DEG = 0.01

_SERVO_TOP_DEG_S = 60.0
_CAR_SPEED_LIMIT = 0.3  # a model car at full throttle outruns its driver
_BOOT_S = 3.0  # opening the port resets an Arduino
_MOST_PROFILE_BYTES = 2048


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _ServoRange(_Part):
    name: Literal["pan", "tilt"]
    min: float = Field(ge=-320, le=0)
    max: float = Field(ge=0, le=320)


class _Sensor(_Part):
    name: str = Field(pattern=r"^\w{1,40}$")
    unit: str = Field("", max_length=10)
    scale: float = 1.0


class Profile(_Part):
    """The reply to `DESCRIBE`."""

    version: int = Field(ge=1, le=VERSION)
    name: str = Field(min_length=1, max_length=60)
    watchdog_ms: int = Field(0, ge=0)
    rate_hz: float = Field(10, ge=5, le=100)
    top_speed: float | None = Field(None, gt=0)
    motors: list[Literal["left", "right", "lift"]] = Field([], max_length=3)
    servos: list[_ServoRange] = Field([], max_length=2)
    sensors: list[_Sensor] = Field([], max_length=64)
    pixels: int = Field(0, ge=0, le=1024)
    camera: bool = False
    turns_on_the_spot: bool = True


def parse_profile(text: bytes) -> Profile:
    try:
        return Profile.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its JSON"
        raise DeviceError(f"The robot describes itself wrongly. {place}: {first['msg']}.") from None


class HomeBuilt(LinkedRobot):
    """A robot whose description comes from its own firmware."""

    def __init__(self, address: Address) -> None:
        self._address, self._key = address, key_in(address)
        link = Link.open(address, "key", baud=115200)
        self._conversation = Conversation(link.send, link.read_until)
        remedy = f"Check that its sketch speaks the Lobula protocol at {link.baud} baud."
        if self._key:
            remedy = "Check that it runs the program from `lobula rover`, or leave out the key."
        super().__init__(link, remedy)

    def _greet(self) -> Description:
        if key := self._key:
            self._exchanges.run(lambda: self._conversation.use_key(key), _BOOT_S)
        # A `SET` with no values is a stop, whatever the robot has.
        self._exchanges.run(lambda: self._attempt(SET, b"", 0), _BOOT_S)
        text = self._exchanges.run(lambda: self._attempt(DESCRIBE, b"", None))
        self._profile = profile = parse_profile(text)
        self._values = struct.Struct(f"<{len(profile.servos) + len(profile.sensors)}h")
        self._gauges = [
            *(_Sensor(name=servo.name, unit="°", scale=SERVO_UNIT_DEG) for servo in profile.servos),
            *profile.sensors,
        ]
        reach_deg = {str(servo.name): (servo.min, servo.max) for servo in profile.servos}
        self._goals = Goals(reach_deg, _SERVO_TOP_DEG_S)
        outputs = {*profile.motors, *(servo.name for servo in profile.servos)}
        return Description(
            name=profile.name,
            rate_hz=profile.rate_hz,
            has_camera=profile.pixels > 0,
            actuators=frozenset(each for each in Actuator if outputs & set(each.value)),
            sensors=(*(Sensor(each.name, each.unit) for each in self._gauges), LINK_QUALITY),
            top_speed_m_s=profile.top_speed,
            has_watchdog=0 < profile.watchdog_ms <= 1000,
            speed_limit=None if profile.turns_on_the_spot else _CAR_SPEED_LIMIT,
            camera_address=self._camera_address(),
            turns_on_the_spot=profile.turns_on_the_spot,
            top_turn_deg_s=_SERVO_TOP_DEG_S,
            reach_deg=tuple(reach_deg.get(name, (0.0, 0.0)) for name in Actuator.PAN_TILT.value),
        )

    def write(self, command: Command) -> None:
        if not self._profile.turns_on_the_spot:
            command = within_steering_lock(command)
        self._goals.advance(command)
        values = [round(getattr(command, motor) * FULL_POWER) for motor in self._profile.motors]
        for servo in self._profile.servos:
            angle_deg = self._goals.moved_deg.get(servo.name)
            values.append(NO_VALUE if angle_deg is None else round(angle_deg / SERVO_UNIT_DEG))
        payload = struct.pack(f"<{len(values)}h", *values)
        self._exchanges.run(lambda: self._attempt(SET, payload, 0))

    def read(self) -> Reading:
        def attempt() -> bytes:
            self.attend()
            return self._attempt(READ, b"", self._values.size + self._profile.pixels)

        reply = self._exchanges.run(attempt)
        sensors = {
            gauge.name: value * gauge.scale
            for gauge, value in zip(self._gauges, self._values.unpack_from(reply), strict=True)
            if value != NO_VALUE
        }
        for servo in self._profile.servos:
            centre_deg = self.centre_deg.get(servo.name, 0.0)
            sensors.setdefault(servo.name, self._goals.moved_deg.get(servo.name, centre_deg))
        if not self._goals.moved_deg:
            self._goals.forget()
        self._goals.heard(sensors)
        pixels = np.frombuffer(reply[self._values.size :], np.uint8)
        return self._reading(pixels[None] if pixels.size else None, sensors)

    def _attempt(self, kind: int, payload: bytes, reply_bytes: int | None) -> bytes:
        most_bytes = _MOST_PROFILE_BYTES if reply_bytes is None else reply_bytes
        reply = self._conversation.ask(kind, payload, most_bytes)
        if reply_bytes not in (None, len(reply)):
            raise BadReply("sends other values than it has described")
        return reply

    def _camera_address(self) -> str:
        if not (self._profile.camera and self._address.link == "tcp"):
            return ""
        query = f"?key={self._key.hex()}" if self._key else ""
        return f"lobula-camera://{self._address.place}{query}"
