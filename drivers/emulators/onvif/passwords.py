"""How the emulated camera checks its one user: by WS-Security, or by HTTP digest."""

import base64
import hashlib
import secrets
from datetime import datetime
from urllib.request import parse_http_list, parse_keqv_list
from xml.etree.ElementTree import Element

from lobula.drivers.address import Login
from lobula.drivers.onvif.messages import password_digest, text_at

USER = Login("admin", "lobula")

_REALM = "Emulated dome"
_CLOCK_TOLERANCE_S = 5


def _md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class PasswordCheck:
    """A test may give it another user."""

    def __init__(self) -> None:
        self.user = USER
        self._nonce = secrets.token_hex(16)

    @property
    def challenge(self) -> str:
        return f'Digest realm="{_REALM}", qop="auth", nonce="{self._nonce}"'

    def takes_token(self, message: Element, time_s: float) -> bool:
        name, digest, nonce, created = (
            text_at(message, f"Header/Security/UsernameToken/{part}")
            for part in ("Username", "Password", "Nonce", "Created")
        )
        try:
            age_s = time_s - datetime.fromisoformat(created).timestamp()
            expected = password_digest(base64.b64decode(nonce), created, self.user.password)
        except ValueError:
            return False
        return (name, digest) == (self.user.name, expected) and abs(age_s) < _CLOCK_TOLERANCE_S

    def takes_digest(self, method: str, path: str, authorization: str) -> bool:
        try:
            given = parse_keqv_list(parse_http_list(authorization.removeprefix("Digest ")))
            secret = _md5(self.user.name, _REALM, self.user.password)
            salt = self._nonce, given["nc"], given["cnonce"], "auth"
            return given["response"] == _md5(secret, *salt, _md5(method, path))
        except (ValueError, KeyError, IndexError):
            return False
