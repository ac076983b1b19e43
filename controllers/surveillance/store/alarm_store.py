"""The thread that stores alarms, and that follows what other programs store."""

import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import Alarm, ClipBox
from lobula.controllers.surveillance.store.orders import OrderTable
from lobula.controllers.surveillance.store.settings import (
    EVERY_CAMERA,
    Changes,
    WatchSettings,
    read_settings,
    write_settings,
)
from lobula.controllers.surveillance.store.timeline import TimelineTable
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError, message_for

_POLL_S, _PRUNE_S = 0.3, 600.0
_MOST_UNSAVED = 2000
_log = logging.getLogger(__name__)


class Tables(NamedTuple):
    """Surveillance's part of the database, for one thread."""

    alarms: AlarmTable
    timeline: TimelineTable
    orders: OrderTable

    @classmethod
    def of(cls, workspace: Workspace, database: sqlite3.Connection) -> "Tables":
        return cls(AlarmTable(workspace, database), TimelineTable(database), OrderTable(database))


class AlarmStore:
    """Saves alarms and settings, and tries again what fails. Only `flush` and `close` block."""

    def __init__(
        self,
        workspace: Workspace,
        announce: Callable[[Alarm], None],
        on_change: Callable[["AlarmStore"], None] = lambda _: None,
    ) -> None:
        """`announce` tells the user of an alarm. `on_change` follows settings and errors."""
        self.workspace, self.announce, self._on_change = workspace, announce, on_change
        self.settings, self.error = WatchSettings(), ""
        self.ready = threading.Event()
        """Set once the settings have been read, or have failed to be."""
        self.unsaved: dict[str, Alarm] = {}
        self.readers: tuple[Callable[[Tables], None], ...] = ()
        """Called on the store's thread whenever anything may have changed."""
        self._orders: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._news: list[tuple[Alarm, Callable[[Alarm], None]]] = []
        self._edits: dict[Hashable, Callable[[Tables], object]] = {}
        self._changes: Changes = {}
        self._lock, self._pruned_to = threading.Lock(), (0.0, 0.0)
        self._closing, self._prune_at_s = False, 0.0
        self._thread = threading.Thread(target=self._run, name="alarm store", daemon=True)
        self._thread.start()

    def save(self, alarm: Alarm, then: Callable[[Alarm], None] | None = None) -> None:
        """`then` hears of it, in order, once it is on the disk or has failed to get there."""

        def save() -> None:
            self._hold(alarm)
            if then:
                self._news.append((alarm, then))

        self._orders.put(save)

    def note_clip(self, key: str, size: int, boxes: list[ClipBox]) -> None:
        self.edit(lambda tables: tables.alarms.note_clip(key, size, boxes), None if boxes else key)

    def edit(self, change: Callable[[Tables], object], subject: Hashable = None) -> None:
        """It takes the place of any that still waits with the same subject."""

        def edit() -> None:
            self._edits.pop(subject, None)
            self._edits[subject or object()] = change

        self._orders.put(edit)

    def read_again(self) -> None:
        """Have the readers called soon."""
        self._orders.put(lambda: None)

    def change(self, camera: str = EVERY_CAMERA, **changes: Any) -> None:
        """Fields of `WatchSettings`, or with a camera's address of its `CameraSettings`."""
        keyed = {(camera, name): value for name, value in changes.items()}
        with self._lock:
            self.settings = self.settings.changed(keyed)
            self._changes |= keyed
        self._on_change(self)
        self.read_again()

    def flush(self) -> None:
        """Wait until earlier settings are stored and alarms passed on, or have failed to be."""
        taken = threading.Event()
        self._orders.put(lambda: self._orders.put(taken.set) if self._is_behind else taken.set())
        taken.wait()

    def close(self) -> None:
        self._orders.put(lambda: setattr(self, "_closing", True))
        self._thread.join()

    @property
    def _is_behind(self) -> bool:
        return bool(self._news or (self._changes and not self.error))

    def _hold(self, alarm: Alarm) -> None:
        if alarm.key in self.unsaved or len(self.unsaved) < _MOST_UNSAVED:
            self.unsaved = self.unsaved | {alarm.key: alarm}

    def _take_orders(self) -> bool:
        try:
            self._orders.get(timeout=_POLL_S)()
        except queue.Empty:
            return False
        for _ in range(self._orders.qsize()):
            self._orders.get()()
        return True

    def _run(self) -> None:
        while True:
            try:
                with self.workspace.database() as database:
                    self._serve(database)
                    return
            except Exception as error:  # nothing may end this thread, or no alarm would be raised
                self._fail(error)
            self.ready.set()
            if self._closing:
                return
            self._take_orders()

    def _fail(self, error: Exception) -> None:
        if (message := f"Alarms cannot be saved. {message_for(error)}") != self.error:
            _log.warning("%s", message, exc_info=not isinstance(error, LobulaError))
        self.error = message
        self._on_change(self)
        self._spread_news()

    def _serve(self, database: sqlite3.Connection) -> None:
        tables, version, ordered = Tables.of(self.workspace, database), None, True
        while True:
            known, version = version, database.execute("PRAGMA data_version").fetchone()
            if ordered or version != known or time.monotonic() > self._prune_at_s:
                with self._lock:
                    changes = self._changes.copy()
                    if (settings := read_settings(database).changed(changes)) != self.settings:
                        self.settings = settings
                self.ready.set()
                self._prune(tables.alarms)  # first, since it may make room
                try:
                    self._store(database, tables, changes)
                    self.error = ""
                finally:  # a full disk can still be read
                    self._on_change(self)
                    for reader in self.readers:
                        reader(tables)
            if self._closing:
                return
            ordered = self._take_orders()

    def _store(self, database: sqlite3.Connection, tables: Tables, changes: Changes) -> None:
        for alarm in self.unsaved.values():
            tables.alarms.save(alarm)
        self.unsaved = {}
        self._spread_news()
        for subject, edit in list(self._edits.items()):
            edit(tables)
            del self._edits[subject]
        for (camera, name), value in changes.items():
            write_settings(database, camera, **{name: value})
        with self._lock:
            newer = self._changes.items()
            self._changes = {name: new for name, new in newer if changes.get(name) is not new}

    def _prune(self, table: AlarmTable) -> None:
        limits = self.settings.keep_days, self.settings.keep_gb * 1e9
        if limits != self._pruned_to or time.monotonic() > self._prune_at_s:
            self._pruned_to, self._prune_at_s = limits, time.monotonic() + _PRUNE_S
            table.prune(*limits)

    def _spread_news(self) -> None:
        news, self._news = self._news, []
        for alarm, then in news:
            then(alarm)
