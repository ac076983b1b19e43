"""The thread that stores alarms, and that follows what other programs store."""

import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lobula.controllers.surveillance.store.alarms import Alarm, AlarmTable
from lobula.controllers.surveillance.store.settings import (
    WatchSettings,
    read_settings,
    write_settings,
)
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError, message_for

_POLL_S, _PRUNE_S = 0.3, 600.0
_MOST_UNSAVED = 2000
_log = logging.getLogger(__name__)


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
        self.readers: tuple[Callable[[AlarmTable], None], ...] = ()
        """Called on the store's thread whenever anything may have changed."""
        self._orders: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._news: list[tuple[Alarm, Callable[[Alarm], None]]] = []
        self._edits: list[Callable[[AlarmTable], object]] = []
        self._clip_sizes: dict[str, int] = {}
        self._changes: dict[str, Any] = {}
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

    def note_clip(self, key: str, size: int) -> None:
        self._orders.put(lambda: self._clip_sizes.update({key: size}))

    def edit(self, change: Callable[[AlarmTable], object] = lambda _: None) -> None:
        self._orders.put(lambda: self._edits.append(change))

    def change(self, **changes: Any) -> None:
        with self._lock:
            self.settings = replace(self.settings, **changes)
            self._changes |= changes
        self._on_change(self)
        self.edit()

    def flush(self) -> None:
        """Wait until all that came before has been stored and passed on, or has failed to be."""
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
        table, version, ordered = AlarmTable(self.workspace, database), None, True
        while True:
            known, version = version, database.execute("PRAGMA data_version").fetchone()
            if ordered or version != known or time.monotonic() > self._prune_at_s:
                with self._lock:
                    changes = self._changes.copy()
                    if (settings := replace(read_settings(database), **changes)) != self.settings:
                        self.settings = settings
                self.ready.set()
                self._prune(table)  # first, since it may make room
                try:
                    self._store(database, table, changes)
                    self.error = ""
                finally:  # a full disk can still be read
                    self._on_change(self)
                    for reader in self.readers:
                        reader(table)
            if self._closing:
                return
            ordered = self._take_orders()

    def _store(
        self, database: sqlite3.Connection, table: AlarmTable, changes: dict[str, Any]
    ) -> None:
        for alarm in self.unsaved.values():
            table.save(alarm)
        self.unsaved = {}
        self._spread_news()
        for key, size in self._clip_sizes.items():
            table.note_clip(key, size)
        self._clip_sizes = {}
        while self._edits:
            self._edits[0](table)
            del self._edits[0]
        write_settings(database, **changes)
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
