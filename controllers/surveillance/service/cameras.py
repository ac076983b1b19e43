"""The saved cameras, and what a user sets or orders for each."""

import time
from contextlib import closing

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.orders import ORDER_LIFETIME_S, Order, OrderTable
from lobula.controllers.surveillance.store.schedule import periods_in
from lobula.controllers.surveillance.store.settings import WatchSettings
from lobula.controllers.surveillance.store.zones import NamedZone
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

_POLL_S = 0.1


def camera_named(settings: WatchSettings, book: AddressBook, text: str) -> str:
    """The address, as it is shown, of the camera with that name or address."""
    known = {*settings.watched, *settings.cameras}
    named = [each for each in known if settings.name_of(each).casefold() == text.casefold()]
    named = [each for each in named if not settings.of(each).removed] or named
    if len(named) > 1:
        raise LobulaError(f"'{text}' is the name of {' and '.join(named)}. Use the address.")
    if named or text in known:
        return named[0] if named else text
    address = book.address_for(text)
    if address.is_file and not address.path.exists():
        raise LobulaError("No camera has that name. The command `lobula cameras` lists them.")
    return str(book.whole(address))


def save_camera(store: AlarmStore, book: AddressBook, address: Address, name: str = "") -> str:
    """With its secrets, so that it is taken up after a restart. Returns its shown address."""
    if address.is_file:
        raise LobulaError("Only a live camera can be saved, such as rtsp://HOST or camera://0.")
    camera = str(book.keep(book.whole(address)))
    store.change(camera, removed=False)
    if name:
        store.change(camera, name=name)
    if camera not in store.settings.watched:
        store.change(watched=[*store.settings.watched, camera])
    return camera


def remove_camera(store: AlarmStore, camera: str) -> None:
    """Whichever program holds it lets go. Its alarms, scene and settings stay. Does not block."""
    store.change(watched=[each for each in store.settings.watched if each != camera])
    store.change(camera, removed=True)


def drop_secrets(store: AlarmStore, book: AddressBook, camera: str) -> None:
    """Those of a removed camera, unless something else in the workspace opens it."""
    store.flush()
    book.release(camera)


def withdraw_from_broker(book: AddressBook, broker: Address, camera: str) -> None:
    """Make Home Assistant forget a removed camera."""
    from lobula.controllers.surveillance.job.broker import Sweeper

    (sweeper := Sweeper(broker, [book.camera_key(camera)])).start(book)
    sweeper.close()
    sweeper.wait()
    if not sweeper.is_done:
        raise LobulaError(
            f"The camera is removed, but the MQTT broker at {broker.place} does not answer. "
            "Home Assistant forgets the camera when a watch next reaches the broker."
        )


def is_held(workspace: Workspace, camera: str) -> bool:
    """Whether any program is watching it."""
    from lobula.controllers.surveillance.store.scenes import SceneStore

    with closing(SceneStore(workspace, camera)) as scene:
        try:
            scene.claim(camera)
        except LobulaError:
            return True
    return False


def set_schedule(store: AlarmStore, camera: str, schedule: str) -> None:
    """Does not block."""
    periods_in(schedule)
    store.change(camera, schedule=schedule.strip())


def set_zone(store: AlarmStore, camera: str, zone: NamedZone) -> None:
    """It takes the place of any of the same name. Does not block."""
    zone.check()
    store.change(camera, zones=[*_zones_but(store, camera, zone.name), zone])


def remove_zone(store: AlarmStore, camera: str, name: str) -> None:
    """Does not block."""
    if (others := _zones_but(store, camera, name)) == store.settings.of(camera).zones:
        raise LobulaError(f"{store.settings.name_of(camera)} has no zone called '{name}'.")
    store.change(camera, zones=others)


def give_order(workspace: Workspace, camera: str, order: Order) -> None:
    """Raises `LobulaError` unless some program's watch takes it soon."""
    with workspace.database() as database:
        orders, end_s = OrderTable(database), time.monotonic() + ORDER_LIFETIME_S
        number = orders.give(camera, order)
        while orders.is_waiting(number):
            if time.monotonic() > end_s - 2 * _POLL_S:
                orders.withdraw(number)
                raise LobulaError("Nothing is watching that camera.")
            time.sleep(_POLL_S)


def _zones_but(store: AlarmStore, camera: str, name: str) -> list[NamedZone]:
    return [each for each in store.settings.of(camera).zones if each.name.lower() != name.lower()]
