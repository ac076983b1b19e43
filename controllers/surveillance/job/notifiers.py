"""Who is told of one camera's alarms: the user, and the programs named in the settings."""

import logging
import threading
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.store.alarm_store import AlarmStore, Tables
from lobula.controllers.surveillance.store.alarms import Alarm
from lobula.controllers.surveillance.store.settings import CameraSettings
from lobula.drivers.address import Address
from lobula.drivers.errors import explain

TIMEOUT_S = 3.0

_log = logging.getLogger(__name__)


class News(NamedTuple):
    """An alarm that may be told of has begun, changed or ended."""

    alarm: Alarm
    begins: bool = False
    """Nobody has heard of it before. It may have ended all the same."""
    is_settled: bool = True
    """Its label has come, or is no longer waited for."""
    zones: frozenset[str] = frozenset()
    """Those that its intruder is in now."""


class Notifier(ABC):
    """Tells another program, on a thread of its own, so that a dead server delays nothing."""

    title: str

    def __init__(self, address: Address) -> None:
        self.address, self.error = address, ""
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, book: AddressBook, after: "Notifier | None" = None) -> None:
        """The one that it replaces has its last word first."""

        def run() -> None:
            try:
                if after:
                    after.wait()
                self._serve(book.whole(self.address))
            except Exception as error:
                self.error = f"Nothing is sent to {self.title}. {explain(error, _log)}"

        self._thread = threading.Thread(target=run, name=self.title, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()

    def wait(self, timeout_s: float | None = None) -> None:
        if self._thread:
            self._thread.join(timeout_s)

    def follow(self, settings: CameraSettings) -> None:  # noqa: B027  # few care for them
        """Never blocks."""

    @abstractmethod
    def tell(self, news: News) -> None:
        """Never blocks."""

    @abstractmethod
    def _serve(self, address: Address) -> None:
        """Until it is closed."""


class Notifiers:
    """One camera's notifiers. Only `close` blocks."""

    def __init__(
        self, store: AlarmStore, camera: str, camera_name: str, given: dict[str, Address | None]
    ) -> None:
        """An entry of `given` that is None follows the settings. One that is left out is off."""
        self._store, self._given = store, given
        self._camera, self._camera_name = camera, camera_name
        self._book = AddressBook(store.workspace)
        self._open: dict[str, Notifier] = {}
        self._revision = store.settings.outlets_revision

    @property
    def faults(self) -> list[str]:
        return [notifier.error for notifier in self._open.values() if notifier.error]

    def owing(self, alarm: Alarm) -> Alarm:
        """The alarm, marked as owed to each outlet that must not miss it."""
        outlets = self._open
        return replace(
            alarm, owed_to_webhook="webhook" in outlets, owed_to_phone="phone" in outlets
        )

    def tell(self, news: News) -> None:
        for notifier in self._open.values():
            notifier.tell(news)
        if news.alarm.open_at_s or news.begins:
            self._store.announce(news.alarm)

    def follow_settings(self) -> None:
        settings, notifiers = self._store.settings, dict(self._open)
        is_revised = settings.outlets_revision != self._revision
        self._revision = settings.outlets_revision
        for name, given in self._given.items():
            stored = getattr(settings, name)
            address = given or (Address.parse(stored) if stored else None)
            earlier = notifiers.get(name)
            if earlier and (earlier.address != address or (is_revised and not given)):
                notifiers.pop(name).close()
            if address and name not in notifiers:
                new = self._broker(address) if name == "mqtt" else self._outbox(name, address)
                new.follow(settings.of(self._camera))
                new.start(self._book, earlier)
                notifiers[name] = new
        for notifier in notifiers.values():
            notifier.follow(settings.of(self._camera))
        self._open = notifiers

    def close(self) -> None:
        """Each gets one more try at what it still owes."""
        for notifier in self._open.values():
            notifier.follow(self._store.settings.of(self._camera))
            notifier.close()
        for notifier in self._open.values():
            notifier.wait(2 * TIMEOUT_S)

    def _broker(self, address: Address) -> Notifier:
        from lobula.controllers.surveillance.job.home_assistant import HomeAssistant

        store, camera, key_of = self._store, self._camera, self._book.camera_key

        def removed() -> list[str]:
            return [key_of(each) for each, own in store.settings.cameras.items() if own.removed]

        def arm(armed: bool) -> None:
            store.change(camera, armed=armed)

        return HomeAssistant(address, key_of(camera), self._camera_name, arm, removed)

    def _outbox(self, name: str, address: Address) -> Notifier:
        store, camera = self._store, self._camera

        def note_delivered(key: str) -> None:
            store.edit(lambda tables: tables.alarms.note_delivered(name, key))

        def hand_over(tables: Tables) -> None:
            for alarm in tables.alarms.owed_to(name, camera):
                outbox.tell(News(alarm))

        outbox: Notifier
        if name == "phone":
            from lobula.controllers.surveillance.job.phone import Phone

            outbox = Phone(address, note_delivered)
        else:
            from lobula.controllers.surveillance.job.webhook import Webhook

            outbox = Webhook(address, note_delivered)
        store.edit(hand_over)
        return outbox
