"""Takes the secrets out of a workspace of database version 1 or 2.

Those kept all of an address but what looked like a password, and named a camera by its path.
"""

import contextlib
import functools
import json
import re
import sqlite3
from pathlib import Path

from lobula.controllers.workspace.addresses import AddressTable, camera_name
from lobula.controllers.workspace.places import Place
from lobula.controllers.workspace.secret_store import SecretStore
from lobula.drivers.address import HIDDEN, Address, without_secrets
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_text

_NAME_WITH_A_PATH = re.compile(r"(Camera at [^\s/]+)/\S*[^\s.,:]")
_MISTYPED_OUTLET = re.compile(r"'.*'(?= should look like)")


def clean_text(text: str) -> str:
    text = _MISTYPED_OUTLET.sub(HIDDEN, text)
    return without_secrets(_NAME_WITH_A_PATH.sub(r"\1", text))


def clean_files(folder: Path) -> None:
    """The logs and the recordings. One that cannot be read or replaced is left as it is."""
    for log in (folder / Place.LOG, folder / Place.OLD_LOG):
        with contextlib.suppress(OSError, LobulaError):
            write_text(log, clean_text(log.read_text("utf-8", errors="replace")))
    for recording in (
        *folder.glob(f"{Place.RECORDINGS}/*.mcap"),
        *folder.glob(f"{Place.TAUGHT_TASKS}/**/*.mcap"),
    ):
        from lobula.drivers.recordings.rewriting import rewrite_texts

        with contextlib.suppress(OSError, LobulaError):
            rewrite_texts(recording, clean_text)


class _Cleaner:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._table = database, AddressTable(database)
        self._secrets = SecretStore(folder)
        self._numbered = functools.cache(self._add)

    def connections(self) -> None:
        rows = self._database.execute("SELECT key, address, tuning FROM connections").fetchall()
        for key, old, tuning in rows:
            fields, new = json.loads(tuning), self._put_away(old)
            fields["name"] = self._name(fields.get("name", ""), old)
            fields["camera"] = self._put_away(fields.get("camera", ""))
            self._database.execute(
                "UPDATE connections SET key = ?, address = ?, tuning = ? WHERE key = ?",
                (new if key == old else key, new, json.dumps(fields), key),
            )

    def watch_settings(self) -> None:
        rows = self._database.execute("SELECT name, value FROM watch_settings").fetchall()
        for name, stored in rows:
            value = json.loads(stored)
            if name in ("mqtt", "webhook"):
                value = self._put_away(value)
            elif name == "watched":
                value = [self._put_away(camera) for camera in value]
            elif name == "sensitivities":
                value = {self._shown(camera): level for camera, level in value.items()}
            self._database.execute(
                "UPDATE watch_settings SET value = ? WHERE name = ?", (json.dumps(value), name)
            )

    def alarms(self) -> None:
        rows = self._database.execute("SELECT DISTINCT camera, camera_name FROM alarms").fetchall()
        for camera, name in rows:
            if self._numbered(camera):
                self._database.execute(
                    "UPDATE alarms SET camera = ?, camera_name = ? "
                    "WHERE camera = ? AND camera_name = ?",
                    (self._shown(camera), self._name(name, camera), camera, name),
                )

    def runs(self) -> None:
        for (device,) in self._database.execute("SELECT DISTINCT device FROM runs").fetchall():
            self._database.execute(
                "UPDATE runs SET device = ? WHERE device = ?", (self._put_away(device), device)
            )

    def _add(self, old: str) -> Address | None:
        address = Address.parse(old) if old else None
        if address is None or address.is_file or not address.has_secrets:
            return None
        return self._table.add(address, fingerprint=None)

    def _shown(self, old: str) -> str:
        return str(self._numbered(old) or old)

    def _put_away(self, old: str) -> str:
        """For an address that must open again. Its password stays in the keyring, under `old`."""
        if address := self._numbered(old):
            self._secrets.put(self._table.secret_name(str(address)), old)
        return self._shown(old)

    def _name(self, name: str, old: str) -> str:
        """A name of the user's own stays."""
        address = self._numbered(old)
        is_ours = name == old or (address and name.startswith(f"Camera at {address.place}"))
        return camera_name(address) if address and is_ours else clean_text(name)


def clean_database(database: sqlite3.Connection, folder: Path) -> None:
    """Give every address its short form, and move those in use to the store of secrets."""
    cleaner = _Cleaner(database, folder)
    cleaner.connections()
    cleaner.watch_settings()
    cleaner.alarms()
    cleaner.runs()
