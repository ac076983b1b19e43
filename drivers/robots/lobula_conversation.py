"""The station's side of the Lobula protocol: requests, replies, and the proof of a robot's key."""

import hmac
import os
import re
from collections.abc import Callable

from lobula.drivers.address import Address
from lobula.drivers.errors import DeviceError, Refused
from lobula.drivers.robots.lobula_protocol import END, HELLO, REFUSAL, Frame, decode

KEY_BYTES = 16

_NONCE_BYTES, _COUNT_BYTES, _TAG_BYTES = 16, 8, 16
_WANTS_THE_KEY = b"\x01"
_OTHER_REFUSALS = {
    b"\x02": "A command reached the robot too late, so it stands still. Check the network.",
    b"\x03": "Another station with the key has stopped the robot. Disconnect one of the two.",
    b"\x04": "The car's own loop has stalled, so it was stopped. See what it prints.",
}
_WHERE_THE_KEY_IS = "The key is in lobula_rover.key, beside the robot's program."


def key_in(address: Address) -> bytes | None:
    if (text := address.options.get("key")) is None:
        return None
    if not re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", text):
        raise address.error(
            f"option 'key' must be {2 * KEY_BYTES} hexadecimal digits. {_WHERE_THE_KEY_IS}"
        )
    return bytes.fromhex(text)


class Conversation:
    """One connection's requests. After `use_key`, every request and reply is signed."""

    def __init__(
        self, send: Callable[[bytes, int], None], read_until: Callable[[bytes], bytes]
    ) -> None:
        """They are as a `Link`'s, and what they raise is passed on."""
        self._send, self._read_until = send, read_until
        self._count, self._session_key = 0, b""

    def use_key(self, key: bytes) -> None:
        """Both ends make a key for this connection alone, so nothing overheard can be replayed."""
        nonce = os.urandom(_NONCE_BYTES)
        challenge = self.ask(HELLO, nonce, _NONCE_BYTES)
        self._session_key = hmac.digest(key, challenge + nonce, "sha256")

    def ask(self, kind: int, payload: bytes = b"", most_reply_bytes: int = 0) -> bytes:
        """The reply's payload. Raises `DeviceError` if the robot refuses."""
        self._count += 1
        request = Frame(kind, self._count % 256, payload)
        self._send(self._signed(request).encode(), 2 * most_reply_bytes)  # each may be escaped
        while True:
            reply = decode(self._read_until(END))
            if reply and reply.kind == REFUSAL:
                raise self._refusal(reply.payload)
            if reply and reply == request.reply(reply.payload):
                return self._checked_payload(reply)

    def _signed(self, frame: Frame) -> Frame:
        if not self._session_key:
            return frame
        counted = frame.payload + self._count.to_bytes(_COUNT_BYTES, "big")
        body = bytes([frame.kind, frame.sequence]) + counted
        tag = hmac.digest(self._session_key, body, "sha256")[:_TAG_BYTES]
        return frame._replace(payload=counted + tag)

    def _checked_payload(self, reply: Frame) -> bytes:
        if not self._session_key:
            return reply.payload
        plain = reply._replace(payload=reply.payload[: -_COUNT_BYTES - _TAG_BYTES])
        if not hmac.compare_digest(self._signed(plain).payload, reply.payload):
            raise DeviceError("A reply is not signed with the robot's key. Check the address.")
        return plain.payload

    def _refusal(self, reason: bytes) -> DeviceError:
        if reason != _WANTS_THE_KEY:
            return DeviceError(_OTHER_REFUSALS.get(reason, "The robot refuses a request."))
        if self._session_key:
            return Refused(f"The robot does not take this key. {_WHERE_THE_KEY_IS}")
        return Refused(
            "The robot obeys only a station that has its key. "
            f"Add ?key=KEY to its address. {_WHERE_THE_KEY_IS}"
        )
