"""The park rover behind the very program that runs on a Raspberry Pi, on loopback."""

import secrets
import threading

from lobula.drivers.address import Address
from lobula.drivers.cars import car_command
from lobula.drivers.device import Command
from lobula.drivers.emulators.wire import LOOPBACK, Emulator
from lobula.drivers.emulators.world import World
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from lobula.drivers.robots.lobula_conversation import KEY_BYTES
from lobula.resources.firmware import lobula_rover

_POLL_S = 0.02
_STEERING_LOCK = 0.5
"""A car's tightest curve, as a share of that of a rover with one wheel at rest."""


class RaspberryPiEmulator(Emulator):
    """A rover with two motors, or a car. Its address holds a new key each time."""

    def __init__(self, is_car: bool, port: int = 0, seed: int | None = None) -> None:
        park = "sim://park" if seed is None else f"sim://park?seed={seed}"
        self.world = World(open_device(Address.parse(park)))
        self._camera, key = lobula_rover.NewestPicture(), secrets.token_bytes(KEY_BYTES)
        name, motors = ("car", self._steer) if is_car else ("Raspberry Pi rover", self._drive)
        try:
            self._server = lobula_rover.RoverServer(
                key, motors, self._camera, f"Emulated {name}", not is_car, LOOPBACK, port
            )
        except lobula_rover.SetUpError as error:
            raise LobulaError(f"{error} Choose another.") from error
        self.address = f"lobula+tcp://{LOOPBACK}:{self._server.port}?key={key.hex()}"
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=work, name="emulator", daemon=True)
            for work in (self._server.serve, self._film)
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closing.set()
        self._server.close()
        for thread in self._threads:
            thread.join()

    def _drive(self, left: float, right: float) -> None:
        self.world.drive(Command(left, right))

    def _steer(self, left: float, right: float) -> None:
        steering, throttle = lobula_rover.steering_and_throttle(left, right)
        self.world.drive(car_command(steering * _STEERING_LOCK, throttle))

    def _film(self) -> None:
        while not self._closing.wait(_POLL_S):
            self._camera.offer(self.world.sense().image)
