"""A whole driver, for a rover that answers `M 50 -50` with `ok`, and `?` with its range in mm."""

from lobula import (
    Actuator,
    Address,
    BadReply,
    Command,
    Description,
    Device,
    Exchanges,
    Link,
    Reading,
    Sensor,
)


class TextRover(Device):
    description = Description(
        name="Text rover",
        rate_hz=10,
        actuators=frozenset({Actuator.DRIVE}),
        sensors=(Sensor("range", "m"),),
    )

    def __init__(self, address: Address) -> None:
        self._link = Link.open(address, baud=9600)  # +serial, +tcp or +bluetooth
        self._exchanges = Exchanges(remedy="Check that it is switched on.")

    def write(self, command: Command) -> None:
        def attempt() -> None:
            if self._ask(f"M {command.left * 100:.0f} {command.right * 100:.0f}") != b"ok":
                raise BadReply("does not confirm its speeds")

        self._exchanges.run(attempt)  # tries again, and in the end raises DeviceError

    def read(self) -> Reading:
        def attempt() -> int:
            if not (reply := self._ask("?")).isdigit():
                raise BadReply("sends no range")
            return int(reply)

        return Reading(sensors={"range": self._exchanges.run(attempt) / 1000})

    def close(self) -> None:
        self._link.close()

    def _ask(self, request: str) -> bytes:
        self._link.send(f"{request}\n".encode(), reply_bytes=8)
        return self._link.read_until(b"\n").strip()
