"""What the drivers on a byte stream share."""

import re
from abc import abstractmethod

from lobula.drivers.device import LINK_QUALITY, Description, Device, Image, Reading
from lobula.drivers.links.exchanges import BadReply, Exchanges
from lobula.drivers.links.link import Link


class LinkedRobot(Device):
    """A robot that owns a link, and closes it if the greeting fails."""

    def __init__(self, link: Link, remedy: str) -> None:
        self._link, self._exchanges = link, Exchanges(remedy)
        link.before_sending = lambda: self.before_sending()
        try:
            self.description = self._greet()
        except BaseException:
            link.close()
            raise

    @abstractmethod
    def _greet(self) -> Description:
        """Stop the motors first, so that even a robot whose replies are lost comes to rest."""

    def _reading(self, image: Image | None, sensors: dict[str, float]) -> Reading:
        return Reading(image, sensors | {LINK_QUALITY.name: self._exchanges.quality_percent})

    def close(self) -> None:
        self._link.close()


def numbers_in(line: bytes, prefix: bytes, count: int) -> list[int] | None:
    """The numbers of a K-Team style reply, such as `e,10,-3`. None for any other line.

    Garbage may come before the reply. Raises `BadReply` for a refusal, or a reply cut short.
    """
    line = line.rstrip(b"\r")
    start = rb"(?<![A-Za-z, ])" + re.escape(prefix)
    if found := re.search(start + rb"((?:, ?-?\d{1,10}){%d})\Z" % count, line):
        return [int(number) for number in found[1].split(b",")[1:]]
    if line.startswith(b"z"):
        raise BadReply("refuses a request")
    if line.startswith(prefix + b","):
        raise BadReply("sends garbled replies")
    return None
