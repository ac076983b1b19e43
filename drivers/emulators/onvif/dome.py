"""The emulated camera's moving parts: a simulator's pan-tilt unit, and a zoom by cropping."""

import threading
import time

import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import PAN, TILT, Command, Image
from lobula.drivers.emulators.catalogue import OnvifScene
from lobula.drivers.sim.gimbal_device import ZOOMING_S, SimulatedGimbal, magnified
from lobula.drivers.sim.room import GuardedRoom

Triple = tuple[float, float, float]
"""Pan and tilt from -1 to 1, and zoom from 0 to 1. Or their speeds, from -1 to 1."""

_ARRIVED = 0.004
_PRESET_BRAKING_S = 0.2


class Dome:
    """It moves and takes pictures on a thread of its own, until it is closed."""

    def __init__(self, scene: OnvifScene, seed: int | None) -> None:
        options = {} if seed is None else {"seed": str(seed)}
        self.body: GuardedRoom | SimulatedGimbal
        if scene is OnvifScene.ROOM:
            self.body = GuardedRoom(Address("sim", scene, options=options | {"mount": "pan-tilt"}))
        else:
            self.body = SimulatedGimbal(Address("sim", scene, options=options | {"target": "slow"}))
        description = self.body.description
        assert description.rate_hz is not None
        assert description.top_turn_deg_s is not None
        self.rate_hz, self.top_deg_s = description.rate_hz, description.top_turn_deg_s
        self.reach_deg = np.array([high for _, high in description.reach_deg])
        self._tops = np.array([*(self.top_deg_s / self.reach_deg), 1 / ZOOMING_S])
        self.position = np.zeros(3)
        self._speeds, self._expires_s = np.zeros(3), 0.0
        self._owed, self._counted_s = np.zeros(3), time.monotonic()
        self._goal: Triple | None = None
        self._news, self._closing = threading.Condition(), threading.Event()
        self._step()
        self._thread = threading.Thread(target=self._run, name="emulator", daemon=True)
        self._thread.start()

    @property
    def is_moving(self) -> bool:
        return bool(self._goal or (self._speeds.any() and time.monotonic() < self._expires_s))

    def move(self, speeds: Triple, timeout_s: float) -> None:
        with self._news:
            self._count_travel()
            self._speeds, self._goal = np.clip(speeds, -1, 1), None
            self._expires_s = time.monotonic() + timeout_s

    def go_to(self, goal: Triple) -> None:
        with self._news:
            self.move((0, 0, 0), 0)
            self._goal = goal

    def next_picture(self) -> Image:
        with self._news:
            self._news.wait(2 / self.rate_hz)
            return self.picture

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _count_travel(self) -> None:
        """A move may begin and end between two of the simulator's steps."""
        now_s = time.monotonic()
        self._owed += self._speeds * max(min(now_s, self._expires_s) - self._counted_s, 0)
        self._counted_s = now_s

    def _run(self) -> None:
        period_s = 1 / self.rate_hz
        while not self._closing.wait(period_s - time.monotonic() % period_s):
            self._step()

    def _step(self) -> None:
        with self._news:
            self._count_travel()
            speeds = (self._owed * self.rate_hz).clip(-1, 1)
            self._owed = np.zeros(3)
            if self._goal:
                left = self._goal - self.position
                speeds = (left / self._tops / _PRESET_BRAKING_S).clip(-1, 1)
                if abs(left).max() < _ARRIVED:
                    self._goal, speeds = None, np.zeros(3)
        self.body.write(Command(pan=speeds[0], tilt=speeds[1]))
        reading = self.body.read()
        assert reading.image is not None
        angles_deg = np.array([reading.sensors[PAN.name], reading.sensors[TILT.name]])
        zoom = np.clip(self.position[2] + speeds[2] * self._tops[2] / self.rate_hz, 0, 1)
        with self._news:
            self.position = np.array([*(angles_deg / self.reach_deg), zoom])
            self.picture = magnified(reading.image, float(zoom))
            self._news.notify_all()
