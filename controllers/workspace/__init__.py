"""The folder that holds all that Lobula stores, and its database."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from lobula.controllers.workspace import choice, schema
from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import make_private

ENVIRONMENT_VARIABLE = "LOBULA_WORKSPACE"

_BUSY_TIMEOUT_S = 30.0
_NEXT_TO_NOTHING_BYTES = 2**16
_NO_ROOM_FOR_A_LOG = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY_DIRECTORY,
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMSIZE,
)


def _connect(path: Path) -> sqlite3.Connection:
    """Even a reader writes an index to the log. Where it cannot, it reads the bare file."""
    database = sqlite3.connect(path, _BUSY_TIMEOUT_S, isolation_level=None)
    try:
        database.execute("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        database.close()
        log = Path(f"{path}-wal")
        if error.sqlite_errorcode not in _NO_ROOM_FOR_A_LOG or (
            log.exists() and log.stat().st_size
        ):
            raise
        return sqlite3.connect(f"{path.as_uri()}?immutable=1", isolation_level=None, uri=True)
    return database


def _use_write_ahead_log(database: sqlite3.Connection) -> None:
    try:
        database.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # The first switch does not wait for others. It lasts, so a later connection will do it.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise


@dataclass(frozen=True)
class Workspace:
    """The folder of stored work. Any number of threads and processes may share it."""

    folder: Path

    @classmethod
    def find(cls, folder: Path | str | None = None) -> "Workspace":
        """The folder given, else the environment's, the one chosen in Settings, or the usual.

        It is made if need be, so that nothing is stored in it before it is private.
        """
        chosen = folder or os.environ.get(ENVIRONMENT_VARIABLE) or choice.chosen_folder()
        found = Path(chosen or platformdirs.user_data_path("lobula")).expanduser().absolute()
        with suppress(OSError):  # whatever first needs it says why it cannot be used
            make_private(found)
        return cls(found)

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        """A connection for this thread, in which each statement commits by itself.

        Raises `LobulaError` when the workspace cannot be read or written, in the block too.
        """
        try:
            make_private(self.folder)
        except OSError as error:
            raise self._unusable(error.strerror) from error
        try:
            with closing(_connect(self.folder / Place.DATABASE)) as database:
                self._upgrade(database)
                _use_write_ahead_log(database)
                # With WAL, a killed process loses no commit, and a power cut only the newest.
                database.execute("PRAGMA synchronous = NORMAL")
                database.execute("PRAGMA foreign_keys = ON")
                yield database
        except sqlite3.DatabaseError as error:
            raise self._unusable(self._cause(error)) from error

    def _cause(self, error: sqlite3.Error) -> object:
        """SQLite's own words for a full or read-only disk name neither."""
        if not os.access(self.folder, os.W_OK):
            return "it is read-only"
        is_full = shutil.disk_usage(self.folder).free < _NEXT_TO_NOTHING_BYTES
        return "its disk is full" if is_full else error

    def _unusable(self, reason: object) -> LobulaError:
        return LobulaError(
            f"The workspace {self.folder} cannot be used: {reason}. "
            "Put that right, or choose another with --workspace."
        )

    def _upgrade(self, database: sqlite3.Connection) -> None:
        if (version := schema.version_of(database)) > schema.VERSION:
            newer = f"it is from a newer Lobula (format {version}, not {schema.VERSION})"
            raise self._unusable(newer)
        if version < schema.VERSION:
            schema.upgrade(database, self.folder)
