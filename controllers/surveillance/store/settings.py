"""What a user sets for surveillance. Every program on the workspace follows it."""

import json
import sqlite3
import time
from dataclasses import dataclass, field, fields
from urllib.parse import urlsplit

from lobula.controllers.surveillance.store.alarms import AlarmKind
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

SENSITIVITIES = range(1, 10)
USUAL_SENSITIVITY = 5
LONGEST_SNOOZE_S = 8 * 3600

SCHEMES = {"mqtt": ("mqtt", "mqtts"), "webhook": ("https", "http")}


@dataclass(frozen=True)
class WatchSettings:
    """The stored choices. Each field is a row of the database."""

    mqtt: str = ""
    """Like `webhook`, an address as it is shown, or else empty for off."""
    webhook: str = ""
    outlets_revision: float = 0
    """Changes when a password does, which the addresses do not show."""
    keep_days: float = 30
    keep_gb: float = 5
    sound: bool = True
    snoozed_until_s: float = 0
    sensitivities: dict[str, int] = field(default_factory=dict)
    """By camera address."""
    watched: list[str] = field(default_factory=list)
    """The cameras that the window takes up again when it opens."""

    @property
    def is_snoozed(self) -> bool:
        # A clock that was set back must not prolong it.
        return 0 < self.snoozed_until_s - time.time() <= LONGEST_SNOOZE_S

    def silences(self, kind: AlarmKind) -> bool:
        """A snooze is for comings and goings. A camera that is lost is always told of."""
        return kind is AlarmKind.LIGHT or (self.is_snoozed and kind is not AlarmKind.LOST)


def read_settings(database: sqlite3.Connection) -> WatchSettings:
    stored = dict(database.execute("SELECT name, value FROM watch_settings"))
    names = (each.name for each in fields(WatchSettings) if each.name in stored)
    return WatchSettings(**{name: json.loads(stored[name]) for name in names})


def write_settings(database: sqlite3.Connection, **changes: object) -> None:
    rows = [(name, json.dumps(value)) for name, value in changes.items()]
    database.executemany("INSERT OR REPLACE INTO watch_settings VALUES (?, ?)", rows)


def notifier_address(notifier: str, text: str) -> Address:
    """Raises `LobulaError` unless it is an address for that entry of `SCHEMES`."""
    address, schemes = Address.parse(text), SCHEMES[notifier]
    try:
        parts = urlsplit(address.with_password())
        host = (parts.hostname or "").encode("idna")
        if address.protocol in schemes and address.place and host and parts.port != 0:
            return address
    except ValueError:
        pass
    # The text is not quoted, since nobody can say which part of a mistyped one is secret.
    raise LobulaError(
        f"The {notifier} address should look like {schemes[0]}://HOST, with any NAME:PASSWORD@ "
        "before the host, and any port or path after it."
    )
