"""A Pololu Maestro with its factory limits. Pulses are in quarters of a microsecond."""

from lobula.drivers.emulators.wire import Firmware
from lobula.drivers.emulators.world import World

_CHANNELS = 6
_LEAST, _MOST = 992 * 4, 2000 * 4
_DATA_BYTES = {0x84: 3, 0x87: 3, 0x89: 3, 0x90: 1, 0x93: 0, 0xA1: 0, 0xA2: 0}
_PROTOCOL_ERROR = 1 << 4


class MaestroFirmware(Firmware):
    """Answers the compact protocol, for six channels."""

    protocol, baud = "maestro", 115200

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.pulses, self.errors = [0] * _CHANNELS, 0
        self._request: list[int] = []

    def receive(self, data: bytes) -> bytes:
        replies = b""
        for byte in data:
            if byte & 0x80:  # only a command has its top bit set
                if self._request or byte not in _DATA_BYTES:
                    self.errors |= _PROTOCOL_ERROR
                self._request = [byte] if byte in _DATA_BYTES else []
            elif self._request:
                self._request.append(byte)
            if self._request and len(self._request) > _DATA_BYTES[self._request[0]]:
                replies += self._answer(*self._request)
                self._request = []
        return replies

    def _answer(self, command: int, channel: int = 0, low: int = 0, high: int = 0) -> bytes:
        if channel >= _CHANNELS:
            self.errors |= _PROTOCOL_ERROR
        elif command == 0x84:
            target = low + 128 * high
            self.pulses[channel] = min(max(target, _LEAST), _MOST) if target else 0
        elif command == 0x90:
            return self.pulses[channel].to_bytes(2, "little")
        elif command == 0xA1:
            errors, self.errors = self.errors, 0
            return errors.to_bytes(2, "little")
        elif command == 0xA2:
            self.pulses = [0] * _CHANNELS
        return b"\x00" if command == 0x93 else b""
