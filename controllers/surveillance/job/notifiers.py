"""Who is told of one camera's alarms: the user, and the programs named in the settings."""

import logging
import threading
from abc import ABC, abstractmethod
from functools import partial

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmTable
from lobula.drivers.address import Address
from lobula.drivers.errors import explain

TIMEOUT_S = 3.0

_log = logging.getLogger(__name__)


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

    @abstractmethod
    def tell(self, alarm: Alarm, begins: bool) -> None:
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
    def has_webhook(self) -> bool:
        return "webhook" in self._open

    @property
    def faults(self) -> list[str]:
        return [notifier.error for notifier in self._open.values() if notifier.error]

    def begin(self, alarm: Alarm) -> None:
        for notifier in self._open.values():
            notifier.tell(alarm, begins=True)
        self._store.announce(alarm)

    def end(self, alarm: Alarm) -> None:
        for notifier in self._open.values():
            notifier.tell(alarm, begins=False)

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
                make = self._webhook if name == "webhook" else self._broker
                notifiers[name] = make(address)
                notifiers[name].start(self._book, earlier)
        self._open = notifiers

    def close(self) -> None:
        """Each gets one more try at what it still owes."""
        for notifier in self._open.values():
            notifier.close()
        for notifier in self._open.values():
            notifier.wait(2 * TIMEOUT_S)

    def _broker(self, address: Address) -> Notifier:
        from lobula.controllers.surveillance.job.home_assistant import HomeAssistant

        return HomeAssistant(address, self._book.camera_key(self._camera), self._camera_name)

    def _webhook(self, address: Address) -> Notifier:
        from lobula.controllers.surveillance.job.webhook import Webhook

        store, camera = self._store, self._camera
        webhook = Webhook(address, lambda key: store.edit(partial(AlarmTable.note_posted, key=key)))

        def hand_over(table: AlarmTable) -> None:
            for alarm in table.owed_to_webhook(camera):
                webhook.tell(alarm, begins=True)

        store.edit(hand_over)
        return webhook
