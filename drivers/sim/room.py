"""`sim://room`: a camera in a furnished room, with a flickering screen, a light and intruders."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.device import PAN, TILT, Actuator, Command, Image, Reading, Scene, Simulator
from lobula.drivers.sim import scenery
from lobula.drivers.sim.catalogue import seed_at
from lobula.drivers.sim.renderer import Camera, Surface
from lobula.drivers.sim.rover import MOTOR_NOISE, Rover, RoverModel

BRIGHT = ((235, 228, 205), (205, 210, 222), (226, 182, 150))
DARK = ((30, 30, 36), (24, 24, 28), (52, 42, 38))

_MOUNTS = {"rover": {Actuator.DRIVE}, "pan-tilt": {Actuator.PAN_TILT}, "fixed": set[Actuator]()}
_LOW_M, _HIGH_M = np.array([-3.4, -2.8, 0]), np.array([3.2, 3.0, 2.6])
_EYE_M = np.array([0, 0, 1.0])
_ROVER = RoverModel(top_speed_m_s=0.5, track_m=0.35, length_m=0.35, view_deg=60.0)
_SERVO_DEG_S, _END_STOPS_DEG = 60.0, np.array([90.0, 30.0])
_SENSOR_NOISE = 3.0
_SCREEN_BEARING_RAD = 0.35
_INTRUDER_AT_M = 2.3
_WALK_S = 6.0
_PANORAMA_PX = 2048


@dataclass(frozen=True)
class Intruder:
    """A cut-out figure that stands in the room, or walks around its middle."""

    texture: Image
    bearing_rad: float
    speed_rad_s: float = 0.0
    z_m: tuple[float, float] = (0.0, 1.7)
    stays_s: float = math.inf

    @property
    def panel(self) -> Surface:
        return scenery.facing(_EYE_M, self.bearing_rad, _INTRUDER_AT_M, self.z_m, self.texture)

    def one_step_on(self) -> "Intruder":
        bearing_rad = self.bearing_rad + self.speed_rad_s * PERIOD_S
        return replace(self, bearing_rad=bearing_rad, stays_s=self.stays_s - PERIOD_S)


def _dimmed(panel: Surface) -> Surface:
    """With the light off, a window in one corner still gives some."""
    coarse = panel.painted(np.zeros((16, 16, 3), np.uint8))
    distances_m = np.linalg.norm(coarse.points() - _HIGH_M, axis=-1).astype(np.float32)
    light = cv2.resize(0.22 + 0.5 * np.exp(-distances_m / 3), panel.texture.shape[1::-1])
    texture = panel.texture.copy()
    texture[..., :3] = texture[..., :3] * light[..., None] * np.array([0.92, 1, 1.1], np.float32)
    return panel.painted(texture)


class GuardedRoom(Simulator):
    """Its camera is on a rover, on a pan-tilt unit or fixed."""

    def __init__(self, address: Address) -> None:
        address.allow("seed", "mount", "photo")
        mount = address.choice("mount", *_MOUNTS)
        self._photo: Image | None = None
        if name := address.options.get("photo"):
            whole = read_photo(Path(name).expanduser(), _PANORAMA_PX // 2)
            if whole.ndim != 3 or not 1.8 < whole.shape[1] / len(whole) < 2.2:
                raise address.error("the photo should be a 360° colour one, twice as wide as high.")
            size = (width := min(whole.shape[1], _PANORAMA_PX), width // 2)
            self._photo = np.asarray(cv2.resize(whole, size, interpolation=cv2.INTER_AREA))
        self.description = replace(
            _ROVER.description("room" if mount == "rover" else f"room ({mount})"),
            actuators=frozenset(_MOUNTS[mount]),
            sensors=(PAN, TILT) if mount == "pan-tilt" else (),
            top_speed_m_s=_ROVER.top_speed_m_s if mount == "rover" else None,
            top_turn_deg_s=_SERVO_DEG_S,
            reach_deg=tuple((-stop, stop) for stop in _END_STOPS_DEG.tolist()),
            cues=tuple(self._cues),
        )
        # One room for each seed, and the same one without, so that a learned scene stays true.
        self._seed = seed_at(address)
        self._rng = np.random.default_rng(self._seed)
        self.camera = Camera(320, 240, _ROVER.view_rad, _SENSOR_NOISE, self._rng)
        self._furnish(np.random.default_rng(self._seed or 0))
        self.new_trial()

    def new_trial(self) -> None:
        self.rover = Rover(_ROVER)
        self.intruders: list[Intruder] = []
        self.light_on, self._covered = True, False
        self._angles_deg = np.zeros(2)

    @property
    def heading_rad(self) -> float:
        return self.rover.heading_rad - math.radians(self._angles_deg[0])

    @property
    def _cues(self) -> dict[str, Callable[[], None]]:
        return {
            "Bright intruder": lambda: self._send_in(BRIGHT, walks=True),
            "Dark intruder": lambda: self._send_in(DARK, walks=True),
            "Standing intruder": lambda: self._send_in(DARK, walks=False),
            "Everyone out": lambda: self.intruders.clear(),
            "Switch the light": lambda: setattr(self, "light_on", not self.light_on),
            "Cover the lens": lambda: setattr(self, "_covered", not self._covered),
            "Knock the camera": self._knock,
        }

    def cue(self, name: str) -> None:
        self._cues[name]()

    def write(self, command: Command) -> None:
        self.rover.command = command

    def read(self) -> Reading:
        self._move()
        self.intruders = [each.one_step_on() for each in self.intruders if each.stays_s > 0]
        place_m = _EYE_M + np.array([self.rover.x_m, self.rover.y_m, 0])
        self.camera.aim(place_m, self.heading_rad, math.radians(self._angles_deg[1]))
        figures = [each.panel if self.light_on else _dimmed(each.panel) for each in self.intruders]
        walls, furniture = self._lit if self.light_on else self._unlit
        screen = self._screen.painted(scenery.blotches(self._rng, 20, 12))
        picture = self.camera.draw(walls, [*furniture, screen, *figures])
        if self._covered:
            picture = np.asarray(cv2.blur(picture, (151, 151)) // 3, np.uint8)
        angles = zip(self.description.sensors, self._angles_deg.tolist(), strict=False)
        return Reading(self.camera.expose(picture), {axis.name: deg for axis, deg in angles})

    def scene(self) -> Scene:
        figures = scenery.from_above([each.panel for each in self.intruders], 0)
        scene = self.rover.scene(self._plan, self._lit[0][0].corners[:, :2])
        things = np.vstack([self._furniture, figures])
        return replace(scene, heading_rad=self.heading_rad, things=things)

    def _furnish(self, rng: np.random.Generator) -> None:
        walls, furniture = scenery.box(_LOW_M, _HIGH_M), []
        if self._photo is None:
            walls = scenery.decorated(walls, rng)
            furniture = [
                scenery.facing(_EYE_M, bearing_rad, 2.45, (0, 0.9), scenery.shelves(rng, 70, 94))
                for bearing_rad in (-0.9, 1.7, 3.6)
            ]
        else:
            walls = scenery.papered_with(walls, self._photo, _EYE_M)
        blank = np.zeros((12, 20, 3), np.uint8)
        self._screen = scenery.facing(_EYE_M, _SCREEN_BEARING_RAD, 2.9, (1.0, 1.42), blank)
        self._lit = walls, furniture
        self._unlit = list(map(_dimmed, walls)), list(map(_dimmed, furniture))
        self._plan = scenery.from_above(walls[2:], 130)
        self._furniture = scenery.from_above([*furniture, self._screen], 130)

    def _move(self) -> None:
        rover, command, actuators = self.rover, self.rover.command, self.description.actuators
        if Actuator.DRIVE in actuators:
            rover.roll(self._rng)
        elif actuators:
            noise = self._rng.uniform(1 - MOTOR_NOISE, 1 + MOTOR_NOISE, 2)
            self._angles_deg += noise * (command.pan, command.tilt) * _SERVO_DEG_S * PERIOD_S
            self._angles_deg = self._angles_deg.clip(-_END_STOPS_DEG, _END_STOPS_DEG)
        wanted = np.array([rover.x_m, rover.y_m])
        allowed = wanted.clip(_LOW_M[:2] + _ROVER.track_m, _HIGH_M[:2] - _ROVER.track_m)
        rover.x_m, rover.y_m = allowed.tolist()
        rover.end_step(touching=bool((wanted != allowed).any()))

    def _knock(self) -> None:
        self.rover.heading_rad += math.radians(100)

    def _send_in(self, colours: tuple[scenery.Colour, ...], walks: bool) -> None:
        way = float(self._rng.choice((-1, 1)))
        intruder = Intruder(scenery.figure(self._rng, *colours), self.heading_rad)
        if walks:
            start_rad = self.heading_rad - 0.25 * way
            intruder = Intruder(intruder.texture, start_rad, 0.2 * way, stays_s=_WALK_S)
        self.intruders.append(intruder)
