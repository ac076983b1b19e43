"""Two hobby servos on a Pololu Maestro, by its compact protocol."""

import struct

from lobula.drivers.address import Address
from lobula.drivers.device import Command, Description, Reading
from lobula.drivers.links.exchanges import BadReply
from lobula.drivers.links.link import Link
from lobula.drivers.robots.linked import LinkedRobot
from lobula.drivers.robots.servos import TOP_DEG_S, Goals, servo_numbers, servo_pair

_SET_TARGET, _GET_POSITION, _GET_ERRORS = 0x84, 0x90, 0xA1
# In quarters of a microsecond.
_MIDDLE, _HALF_TRAVEL, _LONGEST = 6000, 2000, 16383
_ERROR_BITS = 9
# Its pulses follow the goal whatever the servo does, so only its own settings can hold them back.
_AT_ITS_LIMIT = (
    "is at the limit of its Maestro channel. "
    "Widen that in Maestro Control Center, or set the gimbal's Limits inside it."
)


class Maestro(LinkedRobot):
    """It reports the pulses that it sends, so it cannot tell that a servo is stuck or unplugged."""

    def __init__(self, address: Address) -> None:
        self._channels = servo_numbers(address, 0, 23, "a channel")
        self._half_deg = (address.whole_number("span", 10, 360) or 90) / 2
        self._reach_deg = dict.fromkeys(self._channels, (-self._half_deg, self._half_deg))
        self._goals = Goals(self._reach_deg, TOP_DEG_S, _AT_ITS_LIMIT)
        super().__init__(
            Link.open(address, "pan", "tilt", "span", baud=115200),
            "Set the Maestro's serial mode to USB Dual Port, and use its Command Port.",
        )

    def _greet(self) -> Description:
        self.read()
        return servo_pair("Maestro gimbal", self._reach_deg)

    def write(self, command: Command) -> None:
        self._goals.advance(command)
        for name, angle_deg in self._goals.moved_deg.items():
            high, low = divmod(round(_MIDDLE + angle_deg / self._half_deg * _HALF_TRAVEL), 128)
            self._link.send(bytes([_SET_TARGET, self._channels[name], low, high]))

    def read(self) -> Reading:
        pulses = self._exchanges.run(self._ask)
        angles_deg = {}
        for name, pulse in zip(self._channels, pulses, strict=True):
            if pulse:
                angles_deg[name] = (pulse - _MIDDLE) / _HALF_TRAVEL * self._half_deg
            else:
                angles_deg[name] = self.centre_deg.get(name, 0.0)
                if name not in self._goals.moved_deg:
                    self._goals.forget(name)  # its centre may have changed
        self._goals.heard(angles_deg)
        return self._reading(None, angles_deg)

    def _ask(self) -> list[int]:
        """Replies have no frame, so the errors' empty top bits show whether we are in step."""
        pan, tilt = self._channels.values()
        try:
            self._link.send(bytes([_GET_POSITION, pan, _GET_POSITION, tilt, _GET_ERRORS]), 6)
            *pulses, errors = struct.unpack("<3H", self._link.read_exactly(6))
            if errors >> _ERROR_BITS or max(pulses) > _LONGEST:
                raise BadReply("sends garbled replies")
        except BadReply:
            self._link.discard()
            raise
        return pulses
