"""The frames of the Lobula protocol: kind, sequence number, payload and CRC, in SLIP."""

from binascii import crc_hqx
from typing import NamedTuple

END = b"\xc0"
DESCRIBE, SET, READ, HELLO, PICTURE, FIND, REFUSAL = b"DSRHPF!"
NO_VALUE = -32768

_ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb", b"\xdb\xdc", b"\xdb\xdd"
_CRC_START = 0xFFFF


class Frame(NamedTuple):
    """One request or reply."""

    kind: int
    sequence: int
    payload: bytes = b""

    def encode(self) -> bytes:
        body = bytes([self.kind, self.sequence]) + self.payload
        body += crc_hqx(body, _CRC_START).to_bytes(2, "big")
        return END + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END

    def reply(self, payload: bytes = b"") -> "Frame":
        """Its kind is in lower case, so that a link that echoes is not taken for a robot."""
        return Frame(self.kind | 0x20, self.sequence, payload)


def decode(between_ends: bytes) -> Frame | None:
    """None unless it is a whole frame."""
    body = between_ends.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    if len(body) < 4 or crc_hqx(body, _CRC_START):
        return None
    return Frame(body[0], body[1], body[2:-2])
