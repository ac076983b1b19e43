"""Saved connections, and the secrets of the addresses that a workspace stores."""

import contextlib
import itertools
import json
import logging
from dataclasses import asdict, replace

from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.addresses import AddressTable, usual_key
from lobula.controllers.workspace.secret_store import SecretStore
from lobula.drivers.address import HIDDEN, Address
from lobula.drivers.errors import LobulaError

_FIRST_UNSTORED_NUMBER = 1001
_MOST_RECENT = 8
_log = logging.getLogger(__name__)


def _key(address: Address) -> str:
    """A robot on a port is the same robot at another baud rate."""
    return f"{address.scheme}://{address.place}" if address.link else str(address)


def _needs_a_number(address: Address) -> bool:
    return address.has_secrets and not (address.is_file or address.is_short_form or address.number)


def _tuning(text: str) -> Tuning:
    fields = json.loads(text)
    if "limits_deg" in fields:
        fields |= {
            "limits_deg": tuple(map(tuple, fields["limits_deg"])),
            "centre_deg": tuple(fields["centre_deg"]),
        }
    return Tuning(**fields | {"inverted": frozenset(fields["inverted"])})


def address_named(entries: dict[str, Tuning], text: str) -> str:
    """The address of the saved connection with that name, or else the text itself."""
    name = text.strip().casefold()
    matches = [address for address, tuning in entries.items() if tuning.name.casefold() == name]
    if name and len(matches) > 1:
        raise LobulaError(f"'{text}' is the name of {' and '.join(matches)}. Use the address.")
    return matches[0] if name and matches else text


class AddressBook:
    """What a workspace knows of devices. Every method blocks on the disk, or on the keyring."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._secrets = workspace, SecretStore(workspace.folder)
        self._unstored_numbers = itertools.count(_FIRST_UNSTORED_NUMBER)

    def entries(self) -> dict[str, Tuning]:
        """By address, as it is shown."""
        with self._workspace.database() as database:
            rows = database.execute("SELECT address, tuning FROM connections ORDER BY key")
            return {address: _tuning(tuning) for address, tuning in rows}

    def address_named(self, text: str) -> str:
        return text if "://" in text else address_named(self.entries(), text)

    def address_for(self, text: str) -> Address:
        """`text` is an address or a saved connection's name."""
        return Address.parse(self.address_named(text))

    def tuning(self, address: Address) -> Tuning:
        """A workspace that cannot be read does not keep a device from opening."""
        try:
            entries = self.entries()
        except LobulaError as error:
            _log.warning("%s", error)
            entries = {}
        by_key = {_key(Address.parse(text)): tuning for text, tuning in entries.items()}
        return by_key.get(_key(self._numbered(address)), Tuning())

    def save(self, address: Address, tuning: Tuning) -> None:
        address = self.keep(address)
        camera = str(self.keep(Address.parse(tuning.camera))) if tuning.camera else ""
        fields = asdict(tuning) | {"inverted": sorted(tuning.inverted), "camera": camera}
        earlier_camera = self.tuning(address).camera
        with self._workspace.database() as database:
            database.execute(
                "INSERT OR REPLACE INTO connections VALUES (?, ?, ?)",
                (_key(address), str(address), json.dumps(fields)),
            )
        if earlier_camera != camera:
            self.release(earlier_camera)

    def forget(self, address: Address) -> None:
        address = self._numbered(address)
        camera = self.tuning(address).camera
        with self._workspace.database() as database:
            database.execute("DELETE FROM connections WHERE key = ?", (_key(address),))
        self._drop_recent(str(address))
        self.release(camera)

    def recent(self) -> list[str]:
        """The addresses that the window has opened, as they are shown, the latest first."""
        with self._workspace.database() as database:
            rows = database.execute("SELECT address FROM recent_addresses ORDER BY rowid DESC")
            return [address for (address,) in rows]

    def note_recent(self, address: Address) -> None:
        """For one that has opened, so its secrets replace any that are stored."""
        if address.is_simulated or address.is_file:
            return
        with self._workspace.database() as database:
            shown = str(self.keep(address))
            database.execute("INSERT OR REPLACE INTO recent_addresses VALUES (?)", (shown,))
        for oldest in self.recent()[_MOST_RECENT:]:
            self._drop_recent(oldest)

    def _drop_recent(self, shown: str) -> None:
        with self._workspace.database() as database:
            database.execute("DELETE FROM recent_addresses WHERE address = ?", (shown,))
        self.release(shown)

    def whole(self, address: Address) -> Address:
        """Ready to be opened and shown: with its secrets, and with its number."""
        if address.is_file:
            return address
        if address.is_short_form:
            address = self._stored(address, self._secret_name(str(address)))
        if HIDDEN in address.with_password():
            # As database version 2 named it in the keyring, or else a password with asterisks.
            address = Address.parse(self._secrets.get(text := address.with_password()) or text)
            if f":{HIDDEN}@" in address.target:
                raise self._unknown(address)
        return self._numbered(address)

    def keep(self, address: Address) -> Address:
        """Store its secrets, so that it opens by the short form of the address that is returned."""
        if address.is_file or address.is_short_form or not address.has_secrets:
            return address
        with self._workspace.database() as database:
            address = (table := AddressTable(database)).numbered(address)
            name = table.secret_name(str(address))
        self._secrets.put(name, address.with_password())
        return address

    def release(self, shown: str) -> None:
        """Delete an address's secrets, unless something in the workspace still opens it."""
        with self._workspace.database() as database:
            uses = database.execute(
                "SELECT 1 FROM connections WHERE address = :plain OR instr(tuning, :quoted) "
                "UNION SELECT 1 FROM recent_addresses WHERE address = :plain "
                "UNION SELECT 1 FROM runs WHERE device = :plain UNION SELECT 1 "
                "FROM watch_settings WHERE name != 'sensitivities' AND instr(value, :quoted)",
                {"plain": shown, "quoted": json.dumps(shown)},
            ).fetchone()
        if not uses and (name := self._secret_name(shown)):
            self._secrets.delete(name)

    def camera_key(self, shown: str) -> str:
        """What names a camera's scene and its MQTT topics."""
        if HIDDEN in shown:
            with contextlib.suppress(LobulaError), self._workspace.database() as database:
                return AddressTable(database).key(shown)
        return usual_key(shown)

    def _numbered(self, address: Address) -> Address:
        if not _needs_a_number(address):
            return address
        try:
            with self._workspace.database() as database:
                return AddressTable(database).numbered(address)
        except LobulaError:  # a full disk must not keep a camera from being watched
            return replace(address, number=next(self._unstored_numbers))

    def _secret_name(self, shown: str) -> str:
        with self._workspace.database() as database:
            return AddressTable(database).secret_name(shown)

    def _stored(self, address: Address, name: str) -> Address:
        if not (whole := name and self._secrets.get(name)):
            raise self._unknown(address)
        return Address.parse(whole)

    @staticmethod
    def _unknown(address: Address) -> LobulaError:
        return address.error(
            "its secrets are not stored, or the keyring is locked. Type the whole address."
        )
