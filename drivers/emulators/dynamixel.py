"""Two XL430 servos on one bus, with Protocol 2.0's stuffing, locks and bus watchdog."""

import time

from lobula.drivers.emulators.wire import Firmware
from lobula.drivers.emulators.world import World

_HEADER, _BROADCAST, _STATUS, _ALERT = b"\xff\xff\xfd\x00", 0xFE, 0x55, 0x80
_MARK, _STUFFED = b"\xff\xff\xfd", b"\xff\xff\xfd\xfd"
_PING, _READ, _WRITE, _SYNC_WRITE = 0x01, 0x02, 0x03, 0x83
_INSTRUCTION_ERROR, _RANGE_ERROR, _LIMIT_ERROR, _ACCESS_ERROR = 2, 4, 6, 7
_MODE, _MOST, _LEAST, _TORQUE, _HARDWARE_ERROR = 11, 48, 52, 64, 70
WATCHDOG, GOAL, POSITION, TRIPPED = 98, 116, 132, 255
_GOALS = (100, 104, GOAL)  # of PWM, velocity and position
_TICKS_S = 4096.0


def _crc(data: bytes) -> bytes:
    crc = 0
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ 0x8005 if crc & 0x8000 else crc << 1) & 0xFFFF
    return crc.to_bytes(2, "little")


def packet(servo: int, body: bytes) -> bytes:
    body = body.replace(_MARK, _STUFFED)
    whole = _HEADER + bytes([servo]) + (len(body) + 2).to_bytes(2, "little") + body
    return whole + _crc(whole)


class Servo:
    """One servo's control table, and the horn that follows its goal."""

    def __init__(self) -> None:
        self.table, self._heard_s = bytearray(148), time.monotonic()
        self.table[_MODE] = 3
        for address, value in ((_MOST, 4095), (GOAL, 2048), (POSITION, 2048)):
            self[address] = value

    def __getitem__(self, address: int) -> int:
        return int.from_bytes(self.table[address : address + 4], "little", signed=True)

    def __setitem__(self, address: int, value: int) -> None:
        self.table[address : address + 4] = value.to_bytes(4, "little", signed=True)

    def catch_up(self) -> None:
        """Any packet on the bus feeds the watchdog."""
        now_s, table = time.monotonic(), self.table
        silent_s, self._heard_s = now_s - self._heard_s, now_s
        if table[_TORQUE] and table[WATCHDOG] != TRIPPED:
            if 0 < (patience_s := table[WATCHDOG] * 0.02) < silent_s:
                table[WATCHDOG], silent_s = TRIPPED, patience_s
            reach = round(_TICKS_S * silent_s) + 1
            self[POSITION] += min(max(self[GOAL] - self[POSITION], -reach), reach)

    def write(self, address: int, data: bytes) -> int:
        if address < _TORQUE and self.table[_TORQUE]:
            return _ACCESS_ERROR
        is_barred = address in _GOALS or (address == WATCHDOG and any(data))  # only 0 clears it
        if self.table[WATCHDOG] == TRIPPED and is_barred:
            return _RANGE_ERROR
        if address == GOAL and not self[_LEAST] <= int.from_bytes(data, "little") <= self[_MOST]:
            return _LIMIT_ERROR
        self.table[address : address + len(data)] = data
        return 0


class DynamixelFirmware(Firmware):
    """The bus, which passes each whole packet to the servo that it names."""

    protocol, baud = "dynamixel", 57600

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.servos = {1: Servo(), 2: Servo()}
        self._unread = b""

    def receive(self, data: bytes) -> bytes:
        replies, self._unread = b"", (self._unread + data)[-1024:]
        while (start := self._unread.find(_HEADER)) >= 0:
            rest = self._unread[start:]
            if len(rest) < (end := 7 + int.from_bytes(rest[5:7], "little")):
                break
            self._unread = rest[end:]
            if end >= 10 and _crc(rest[: end - 2]) == rest[end - 2 : end]:
                number, instruction, stuffed = rest[4], rest[7], rest[8 : end - 2]
                replies += self._answer(number, instruction, stuffed.replace(_STUFFED, _MARK))
        return replies

    def _answer(self, number: int, instruction: int, given: bytes) -> bytes:
        for each in self.servos.values():
            each.catch_up()
        address, size = (int.from_bytes(given[at : at + 2], "little") for at in (0, 2))
        if number == _BROADCAST and instruction == _SYNC_WRITE:
            for at in range(4, len(given), size + 1):
                if given[at] in self.servos:
                    self.servos[given[at]].write(address, given[at + 1 : at + 1 + size])
        if (servo := self.servos.get(number)) is None:
            return b""
        error, data = _INSTRUCTION_ERROR, b""
        if instruction == _PING:
            error, data = 0, b"\x24\x04\x2d"
        elif instruction == _READ:
            error, data = 0, bytes(servo.table[address : address + size])
        elif instruction == _WRITE:
            error = servo.write(address, given[2:])
        if servo.table[_HARDWARE_ERROR]:
            error |= _ALERT
        return packet(number, bytes([_STATUS, error]) + data)
