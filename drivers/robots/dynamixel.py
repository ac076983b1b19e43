"""Two Dynamixel X-series servos on Protocol 2.0, through Robotis's SDK."""

import contextlib
import time

from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Command, Description, Reading
from lobula.drivers.errors import DeviceError, needing_extra
from lobula.drivers.links.exchanges import BadReply
from lobula.drivers.links.link import Link
from lobula.drivers.robots.linked import LinkedRobot
from lobula.drivers.robots.servos import TOP_DEG_S, Goals, servo_numbers, servo_pair

with needing_extra("dynamixel"):
    from dynamixel_sdk import COMM_SUCCESS, PacketHandler

# Each register is an address and a size in bytes.
_MODE, _MOST, _LEAST = (11, 1), (48, 4), (52, 4)
_TORQUE, _WATCHDOG, _TOP_VELOCITY, _GOAL, _POSITION = (64, 1), (98, 1), (112, 4), (116, 4), (132, 4)
_POSITION_MODE, _ALERT = 3, 0x80
_MIDDLE, _TICK_DEG, _VELOCITY_UNIT_DEG_S = 2048, 360 / 4096, 0.229 * 6
_WATCHDOG_S, _WATCHDOG_UNIT_S = 0.5, 0.02
_TRIPPED = -1
_CHECK_EVERY = 20


class _SdkPort:
    """What the SDK needs of a port. Its own would spin, and could not go over TCP."""

    def __init__(self, link: Link) -> None:
        self._link, self.is_using = link, False

    def writePort(self, packet: list[int]) -> int:
        self._link.send(bytes(packet), 32)
        return len(packet)

    def readPort(self, length: int) -> bytes:
        return self._link.read_exactly(max(length, 0))

    def isPacketTimeout(self) -> bool:
        return False  # the link raises

    def clearPort(self) -> None: ...

    def setPacketTimeout(self, _length: int) -> None: ...


def _degrees(ticks: int) -> float:
    """With its torque off, a servo counts whole turns too."""
    return (ticks % 4096 - _MIDDLE) * _TICK_DEG


class Dynamixel(LinkedRobot):
    """A pan and a tilt servo, whose torque comes on with the first movement."""

    def __init__(self, address: Address) -> None:
        self._ids = servo_numbers(address, 1, 252, "an ID")
        link = Link.open(address, "pan", "tilt", baud=57600)
        self._port, self._packets = _SdkPort(link), PacketHandler(2.0)
        self._read_s, self._is_powered, self._readings = 0.0, False, 0
        super().__init__(
            link, f"Check its power and cable, its ID, and that it is at {link.baud} baud."
        )

    def _greet(self) -> Description:
        self._reach_deg = reach_deg = dict[str, tuple[float, float]]()
        for name, servo in self._ids.items():
            if self._get(servo, _MODE) != _POSITION_MODE:
                raise DeviceError(
                    f"Servo {servo} is not in position mode. Set that with Dynamixel Wizard."
                )
            reach_deg[name] = _degrees(self._get(servo, _LEAST)), _degrees(self._get(servo, _MOST))
        self._goals = Goals(reach_deg, TOP_DEG_S)
        self.read()
        return servo_pair("Dynamixel gimbal", reach_deg)

    def write(self, command: Command) -> None:
        self._goals.advance(command)
        if not self._is_powered and command != STOP:
            self._power_up()
        if self._is_powered:
            goals = [
                byte
                for name, servo in self._ids.items()
                for byte in (servo, *self._goal(name).to_bytes(4, "little", signed=True))
            ]
            self._packets.syncWriteTxOnly(self._port, *_GOAL, goals, len(goals))

    def read(self) -> Reading:
        last_read_s, self._read_s = self._read_s, time.monotonic()
        angles_deg = {
            name: _degrees(self._get(servo, _POSITION)) for name, servo in self._ids.items()
        }
        self._readings += 1
        was_silent = time.monotonic() - last_read_s > 0.8 * _WATCHDOG_S
        if self._is_powered and (was_silent or not self._readings % _CHECK_EVERY):
            self._check_servos()
        if not self._is_powered:
            self._goals.forget()  # a hand may have turned it
        self._goals.heard(angles_deg)
        return self._reading(None, angles_deg)

    def close(self) -> None:
        """The next program's goals would be refused, once the watchdog had tripped."""
        for servo in self._ids.values():
            with contextlib.suppress(DeviceError):
                self._exchange(servo, _WATCHDOG, 0)
        super().close()

    def _check_servos(self) -> None:
        for servo in self._ids.values():
            if not self._get(servo, _TORQUE):
                raise DeviceError(f"Servo {servo} has lost its torque. Check its power supply.")
            if self._get(servo, _WATCHDOG) == _TRIPPED:
                self._is_powered = False  # it refuses goals until the next movement clears it

    def _goal(self, name: str) -> int:
        """A servo refuses one past its limits, even if it has sagged there."""
        low, high = self._reach_deg[name]
        return round(_MIDDLE + min(max(self._goals.angles_deg[name], low), high) / _TICK_DEG)

    def _power_up(self) -> None:
        """The torque stays on when we leave, or the camera would drop."""
        for name, servo in self._ids.items():
            for register, value in (
                (_WATCHDOG, 0),
                (_TOP_VELOCITY, round(1.5 * TOP_DEG_S / _VELOCITY_UNIT_DEG_S)),
                (_GOAL, self._goal(name)),
                (_TORQUE, 1),
                (_WATCHDOG, round(_WATCHDOG_S / _WATCHDOG_UNIT_S)),
            ):
                self._exchange(servo, register, value)
        self._is_powered = True

    def _get(self, servo: int, register: tuple[int, int]) -> int:
        return self._exchange(servo, register, None)

    def _exchange(self, servo: int, register: tuple[int, int], value: int | None) -> int:
        """Write the value, or with None, read."""
        _, size = register

        def attempt() -> int:
            self._port.is_using, data = False, []
            try:
                if value is None:
                    data, result, error = self._packets.readTxRx(self._port, servo, *register)
                else:
                    written = list(value.to_bytes(size, "little", signed=True))
                    result, error = self._packets.writeTxRx(self._port, servo, *register, written)
                if result != COMM_SUCCESS or (value is None and not error and len(data) != size):
                    raise BadReply("sends garbled replies")
            except BadReply as problem:
                self._link.discard()
                raise BadReply(f"has a servo, ID {servo}, that {problem}") from None
            if error & _ALERT:
                raise DeviceError(
                    f"Servo {servo} reports overload or heat. Free it, and cycle its power."
                )
            if error:
                raise DeviceError(
                    f"Servo {servo} refuses a request: {self._packets.getRxPacketError(error)}"
                )
            return int.from_bytes(bytes(data), "little", signed=True)

        return self._exchanges.run(attempt)
