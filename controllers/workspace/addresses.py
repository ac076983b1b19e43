"""The table that numbers addresses with secrets, so that all else can use their short forms."""

import hashlib
import re
import secrets
import sqlite3
from dataclasses import replace

from lobula.drivers.address import HIDDEN, Address

_PASSWORD = re.compile(r"(://[^/:]*:)[^/]*@")
_PASSWORD_FIELD = re.compile(
    r"([?&/_;][a-z]*(?:pas|pwd|token|secret|key|auth)\w*=)(?:(?!_channel=)[^&\s])*", re.IGNORECASE
)
_HASH_ROUNDS = 50_000


def usual_key(text: str) -> str:
    """What names a camera's scene and MQTT topics, unless another address has it already.

    Users' files and automations hold these, so the way that one is made never changes.
    """
    text = re.sub(r"(:/+[^/:\s]*:).*@", rf"\1{HIDDEN}@", text)
    text = _PASSWORD_FIELD.sub(rf"\1{HIDDEN}", text)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _fingerprint(address: Address) -> str:
    """The same after a change of the password before the host. Slow to guess from."""
    text = _PASSWORD.sub(r"\1@", address.with_password(), count=1).encode(errors="replace")
    return hashlib.pbkdf2_hmac("sha256", text, b"Lobula address", _HASH_ROUNDS).hex()


def camera_name(address: Address) -> str:
    """For a network camera with a numbered address, until the user names it."""
    return f"Camera {address.number} at {address.place}"


class AddressTable:
    """It holds no secret. Every method blocks on the disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def numbered(self, address: Address) -> Address:
        """A whole address with its number, which a new one is given."""
        fingerprint = _fingerprint(address)
        if not (number := self._number_of(fingerprint)):
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                self._database.execute(
                    "UPDATE OR IGNORE addresses SET fingerprint = ? "
                    "WHERE key = ? AND fingerprint IS NULL",
                    (fingerprint, usual_key(address.with_password())),
                )
                number = self._number_of(fingerprint) or self.add(address, fingerprint).number
        return replace(address, number=number)

    def add(self, address: Address, fingerprint: str | None) -> Address:
        """With no fingerprint, the row goes to the first whole address that has its usual key."""
        key = usual_key(address.with_password())
        if self._value("SELECT 1 FROM addresses WHERE key = ?", key):
            key = secrets.token_hex(len(key) // 2)
        last = self._value("SELECT max(number) FROM addresses WHERE place = ?", address.place)
        address = replace(address, number=int(last or 0) + 1)
        self._database.execute(
            "INSERT INTO addresses VALUES (?, ?, ?, ?, ?, ?)",
            (str(address), address.place, address.number, fingerprint, key, secrets.token_hex(8)),
        )
        return address

    def key(self, shown: str) -> str:
        """Safe in a file name and an MQTT topic, whatever the address holds."""
        stored = self._value("SELECT key FROM addresses WHERE short_form = ?", shown)
        return stored or usual_key(shown)

    def secret_name(self, short_form: str) -> str:
        """Its name in the store of secrets, which all workspaces may share. Empty if unknown."""
        name = self._value("SELECT secret_name FROM addresses WHERE short_form = ?", short_form)
        return name and f"{short_form} {name}"

    def _number_of(self, fingerprint: str) -> int:
        query = "SELECT number FROM addresses WHERE fingerprint = ?"
        return int(self._value(query, fingerprint) or 0)

    def _value(self, query: str, wanted: str) -> str:
        (value,) = self._database.execute(query, (wanted,)).fetchone() or (None,)
        return "" if value is None else str(value)
