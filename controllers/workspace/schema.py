"""The database's tables, as the steps that take each released version to the next."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

from lobula.controllers.workspace import cleaning

_Step = Callable[[sqlite3.Connection, Path], None]

# Entry N takes a database from version N to N + 1. A released entry is never changed.
_MIGRATIONS: tuple[tuple[str | _Step, ...], ...] = (
    (
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            study INTEGER,
            started TEXT NOT NULL,
            robot TEXT NOT NULL,
            device TEXT NOT NULL,
            room TEXT,
            recipe_name TEXT NOT NULL,
            recipe TEXT NOT NULL,
            seed INTEGER NOT NULL)""",
        """CREATE TABLE generations (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            number INTEGER NOT NULL,
            is_final INTEGER NOT NULL,
            size INTEGER NOT NULL,
            best REAL NOT NULL,
            mean REAL NOT NULL,
            diversity REAL NOT NULL,
            scores BLOB NOT NULL,
            genes BLOB NOT NULL,
            search BLOB,
            search_age INTEGER,
            PRIMARY KEY (run, number, is_final))""",
        """CREATE TABLE robot_trials (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            scores BLOB NOT NULL,
            PRIMARY KEY (run, key))""",
        """CREATE TABLE connections (
            key TEXT PRIMARY KEY,
            address TEXT NOT NULL,
            tuning TEXT NOT NULL)""",
    ),
    (
        """CREATE TABLE alarms (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            key TEXT NOT NULL UNIQUE,
            camera TEXT NOT NULL,
            camera_name TEXT NOT NULL,
            kind TEXT NOT NULL,
            started_s REAL NOT NULL,
            seconds REAL NOT NULL,
            score REAL NOT NULL,
            clip_bytes INTEGER NOT NULL,
            open_at_s REAL,
            acknowledged INTEGER NOT NULL,
            kept INTEGER NOT NULL,
            is_false INTEGER NOT NULL,
            teaches INTEGER NOT NULL DEFAULT 0,
            place TEXT NOT NULL,
            thumbnail BLOB NOT NULL)""",
        # With these, no count or page reads the thumbnails of alarms that it does not show.
        "CREATE INDEX alarms_by_id ON alarms (id, kind, camera_name, acknowledged)",
        "CREATE INDEX alarms_by_camera ON alarms (camera_name, id, kind, acknowledged)",
        "CREATE INDEX alarms_by_age ON alarms (kept, started_s, seconds, clip_bytes, open_at_s)",
        "CREATE INDEX alarms_that_teach ON alarms (camera) WHERE teaches = 1",
        "CREATE TABLE watch_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
    (
        "CREATE TABLE recent_addresses (address TEXT PRIMARY KEY)",
        """CREATE TABLE addresses (
            short_form TEXT PRIMARY KEY,
            place TEXT NOT NULL,
            number INTEGER NOT NULL,
            fingerprint TEXT UNIQUE,
            key TEXT NOT NULL UNIQUE,
            secret_name TEXT NOT NULL)""",
        """CREATE TABLE retention_clock (
            counted_s REAL NOT NULL,
            wound_at_s REAL,
            watches_from_s REAL)""",
        "INSERT INTO retention_clock SELECT 0, NULL, max(started_s + seconds) FROM alarms",
        "ALTER TABLE alarms ADD COLUMN counted_s REAL NOT NULL DEFAULT 0",
        "ALTER TABLE alarms ADD COLUMN owed_to_webhook INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE alarms ADD COLUMN owed_to_phone INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE alarms ADD COLUMN label TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE alarms ADD COLUMN zones TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE alarms ADD COLUMN position_s REAL",
        # 0 while nobody has been told of it, and then its place in the order of telling.
        "ALTER TABLE alarms ADD COLUMN told INTEGER NOT NULL DEFAULT 1",
        "CREATE INDEX alarms_owed ON alarms (camera) WHERE owed_to_webhook OR owed_to_phone",
        "CREATE INDEX alarms_told ON alarms (told)",
        "CREATE INDEX alarms_in_zones ON alarms (zones)",
        "DROP INDEX alarms_by_id",
        "CREATE INDEX alarms_by_id ON alarms "
        "(id, kind, camera_name, acknowledged, label, zones, started_s)",
        "CREATE INDEX alarms_by_time ON alarms "
        "(started_s, seconds, kind, camera_name, acknowledged, label, zones, key)",
        """CREATE TABLE clip_boxes (
            alarm TEXT NOT NULL REFERENCES alarms (key) ON DELETE CASCADE,
            time_s REAL NOT NULL,
            shares TEXT NOT NULL,
            PRIMARY KEY (alarm, time_s)) WITHOUT ROWID""",
        """CREATE TABLE watches (
            camera TEXT NOT NULL,
            camera_name TEXT NOT NULL,
            from_s REAL NOT NULL,
            to_s REAL NOT NULL,
            counted_s REAL NOT NULL,
            PRIMARY KEY (camera, from_s))""",
        """CREATE TABLE camera_settings (
            camera TEXT NOT NULL,
            name TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (camera, name))""",
        """CREATE TABLE orders (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            camera TEXT NOT NULL,
            what TEXT NOT NULL,
            given_s REAL NOT NULL)""",
        cleaning.clean_database,
    ),
    (
        # The shares of a whole population's trials. Earlier generations have none.
        "ALTER TABLE generations ADD COLUMN clean REAL",
        "ALTER TABLE generations ADD COLUMN crossed REAL",
    ),
)
VERSION = len(_MIGRATIONS)

_LAST_WITH_SECRETS = 2


def version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def upgrade(database: sqlite3.Connection, folder: Path) -> None:
    """Bring an older or empty database, and the workspace in that folder, up to `VERSION`."""
    holds_secrets = 0 < version_of(database) <= _LAST_WITH_SECRETS
    if holds_secrets:
        cleaning.clean_files(folder)  # first, since it may take longer than others wait for a lock
        database.execute("PRAGMA secure_delete = ON")
    database.execute("BEGIN EXCLUSIVE")
    for migration in _MIGRATIONS[version_of(database) :]:  # another program may have come first
        for step in migration:
            if isinstance(step, str):
                database.execute(step)
            else:
                step(database, folder)
    database.execute(f"PRAGMA user_version = {VERSION}")
    database.execute("COMMIT")
    if holds_secrets:
        # Rows that were deleted long ago linger in free pages. A full disk must not stop us here.
        with contextlib.suppress(sqlite3.OperationalError):
            database.execute("VACUUM")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
