"""Choosing who is told of alarms."""

import time

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.outlets import notifier_address, phone_services
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError


def set_notifier(store: AlarmStore, book: AddressBook, notifier: str, text: str) -> None:
    """An empty text turns it off."""
    earlier = getattr(store.settings, notifier)
    shown = str(book.keep(notifier_address(notifier, text))) if text.strip() else ""
    store.change(outlets_revision=time.time(), **{notifier: shown})
    store.flush()
    book.release(earlier)


def try_phone(book: AddressBook, address: Address) -> None:
    """Raises `LobulaError` unless each of its services takes a notice."""
    from lobula.controllers.surveillance.job.phone import send_notice

    for number, each in enumerate(phone_services(book.whole(address)), 1):
        if not send_notice(each, "Lobula", "Alarms will reach you here."):
            raise LobulaError(f"The phone's address number {number} takes no notice. Check it.")
