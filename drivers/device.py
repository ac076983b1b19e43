"""The contract that every device obeys, simulated or real."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

if TYPE_CHECKING:
    from lobula.drivers.cameras.packets import Footage

Image = npt.NDArray[np.uint8]
"""Rows × columns of grey, or rows × columns × 3 of RGB. A line camera has one row."""


class Actuator(Enum):
    """What a job can own. The value names its fields in a `Command`."""

    DRIVE = ("left", "right")
    LIFT = ("lift",)
    PAN_TILT = ("pan", "tilt")
    ZOOM = ("zoom",)


@dataclass(frozen=True)
class Command:
    """Each motor's speed or thrust, from -1 to 1 of the most it gives. The default is a stop."""

    left: float = 0.0
    right: float = 0.0
    lift: float = 0.0
    pan: float = 0.0
    tilt: float = 0.0
    zoom: float = 0.0
    """Above 0 it magnifies."""
    preset: str = ""
    """One of the description's `presets`, to move to in place of `pan`, `tilt` and `zoom`.

    It belongs to `Actuator.PAN_TILT`. Like a speed, it holds only while it is commanded.
    """

    def at_speeds(self, speeds: Mapping[str, float]) -> "Command":
        """A copy with these speeds, by motor."""
        return replace(self, **speeds, preset=self.preset)


STOP = Command()


@dataclass(frozen=True)
class Sensor:
    """A value that a device reports, by name."""

    name: str
    unit: str = ""

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


# Jobs look for these by name. A driver may add sensors of its own.
LEFT_SPEED = Sensor("left_speed", "m/s")
RIGHT_SPEED = Sensor("right_speed", "m/s")
SPEED = Sensor("speed", "m/s")
AIRSPEED = Sensor("airspeed", "m/s")
ALTITUDE = Sensor("altitude", "m")
RANGE = Sensor("range", "m")
LEFT_TRAVEL = Sensor("left_travel", "m")
RIGHT_TRAVEL = Sensor("right_travel", "m")
PAN, TILT = Sensor("pan", "°"), Sensor("tilt", "°")
ZOOM = Sensor("zoom", "%")
"""Of the lens's travel, from its widest."""
AT_PRESET = Sensor("at_preset")
"""1 once the preset that is being commanded has been reached, and else 0."""
BATTERY = Sensor("battery", "%")
LINK_QUALITY = Sensor("link_quality", "%")
"""The share of recent requests that were answered well."""
PROXIMITY = tuple(
    Sensor(f"proximity_{place}")
    for place in (
        *("left", "diagonal_left", "front_left", "front_right", "diagonal_right", "right"),
        *("rear_right", "rear_left"),
    )
)
"""A ring of infrared sensors, each from 0 in the open to 1 within a centimetre of a wall."""

LOW_BATTERY_PERCENT = 15
_UNGUARDED_SPEED_LIMIT = 0.3


@dataclass(frozen=True)
class Mount:
    """How a camera sits on a pan-tilt unit's motors."""

    to_motors: tuple[tuple[float, ...], ...]
    """The matrix from angles right and down in the picture to angles of pan and tilt."""
    picture_aspect: float
    """The picture's width over its height."""


@dataclass(frozen=True)
class Description:
    """What a device offers. Jobs go by this, and never by the device's type."""

    name: str
    rate_hz: float | None
    """How often to read it, or None where `read` itself waits for the next frame."""
    has_camera: bool = False
    actuators: frozenset[Actuator] = frozenset()
    sensors: tuple[Sensor, ...] = ()
    top_speed_m_s: float | None = None
    """The speed at a drive command of 1, where it is known."""
    has_watchdog: bool = False
    """Whether its motors stop by themselves when commands stop coming."""
    speed_limit: float | None = None
    """The share of top speed to start with. By default it is low without a watchdog.

    A job, and a recording, are told the one in force.
    """
    camera_address: str = ""
    """Of a camera on the robot that has a link of its own."""
    top_turn_deg_s: float | None = None
    """A pan-tilt unit's speed at a command of 1."""
    reach_deg: tuple[tuple[float, float], ...] = ((-360.0, 360.0),) * 2
    """Its lowest and highest pan, then tilt."""
    field_of_view_deg: float | None = None
    """Across the picture with no zoom, where it is known."""
    picture_delay_s: float | None = None
    """From the scene to its picture's arrival, where it is known."""
    mount: Mount | None = None
    """For a pan-tilt unit with a camera of its own, where it is known."""
    most_zoom: float = 1.0
    """How many times its lens can magnify."""
    presets: tuple[str, ...] = ()
    """The names of the views that a pan-tilt unit has stored."""
    streams: tuple[str, ...] = ()
    """The titles of those that the address's option `stream` chooses from, counting from 1."""
    stream_number: int = 0
    """Of the one in use."""
    wheel_base_m: float | None = None
    """From its left wheel to its right, where it is known. With it, a trail can be drawn."""
    turns_on_the_spot: bool = True
    """A car does not: it turns only while it drives."""
    is_playback: bool = False
    """Stored pictures, which no command can change."""
    cues: tuple[str, ...] = ()
    """What a user can make happen in a simulator, each as the text of its button."""
    command_rate_hz: float | None = None
    """How often a pan-tilt unit takes a new command, if that is less often than it is read."""
    speed_steps: tuple[float, ...] = ()
    """The shares of its top speed, rising, if it has only a few. It takes the nearest, or stops."""

    @property
    def motors(self) -> list[str]:
        """The fields of a `Command` that it obeys."""
        return [motor for each in Actuator if each in self.actuators for motor in each.value]

    @property
    def first_speed_limit(self) -> float:
        return self.speed_limit or (1.0 if self.has_watchdog else _UNGUARDED_SPEED_LIMIT)


def nearest_speeds(
    rates: npt.NDArray[np.float64], speed_steps: tuple[float, ...]
) -> npt.NDArray[np.float64]:
    """What a pan-tilt unit with those `speed_steps` makes of these commands."""
    if not speed_steps:
        return rates.clip(-1, 1)
    speeds = np.array([0, *speed_steps])
    places = np.searchsorted((speeds[1:] + speeds[:-1]) / 2, abs(rates))
    return np.asarray(np.sign(rates) * speeds[places])


@dataclass(frozen=True)
class Reading:
    """All that the device senses at one moment. The driver must not reuse the image's memory.

    The station fills in `command` and `time_s`, except for a `Playback`, which knows its own.
    """

    image: Image | None = None
    sensors: Mapping[str, float] = field(default_factory=dict)
    command: Command = STOP
    """What the motors were doing up to this reading. A user may have overridden the job."""
    time_s: float = 0.0
    footage: "Footage | None" = None
    """From a camera or a file whose pictures come compressed."""


class Device(ABC):
    """An open device. One thread makes it, uses it and closes it.

    The constructor takes an `Address`, may block, and raises `DeviceError` with what to try.
    """

    description: Description
    attend: Callable[[], None] = staticmethod(lambda: None)
    """A slow `read` calls this between its steps. From there, the station may `write` a new
    command, so that a stop does not wait, or raise in order to close the device."""
    before_sending: Callable[[], None] = staticmethod(lambda: None)
    """Called before each request goes out. The station raises from there if it has just woken
    from a suspension, so that the rest of an old command is never sent."""
    centre_deg: Mapping[str, float] = MappingProxyType({})
    """The user's, by axis, which the station sets. A servo of unknown angle starts from there."""

    @abstractmethod
    def read(self) -> Reading:
        """Block until there is a new reading. Raises `DeviceError` when the link is lost."""

    def write(self, command: Command) -> None:  # noqa: B027  # a camera has nothing to write
        """Set the motors. Blocks and raises as `read` does."""

    @property
    def is_stopping(self) -> bool:
        """For a driver whose `write` does not wait: whether the device has yet to take a stop."""
        return False

    def confirm_stop(self) -> None:  # noqa: B027
        """For such a driver: block until it has. Raises `DeviceError` if it does not."""

    def close(self) -> None:  # noqa: B027
        """Let go of the link. The motors have been sent a stop already."""


class Playback(Device):
    """Stored frames, timed from 0. After the last one, `read` raises `EOFError`."""

    duration_s: float
    """0 where it is not known."""

    @abstractmethod
    def seek(self, time_s: float) -> None:
        """Make the next `read` give the first frame at or after that time."""


@dataclass(frozen=True)
class Scene:
    """A simulator's true state, seen from above, in metres. For display: no job may steer by it."""

    stripes: npt.NDArray[np.float32]
    """One row each: x and y of both ends, and the grey level."""
    outlines: tuple[npt.NDArray[np.float64], ...]
    """The corners of the room, then of each obstacle."""
    x_m: float
    y_m: float
    heading_rad: float
    length_m: float
    width_m: float
    view_rad: float
    trail: npt.NDArray[np.float32]
    """One row for each recent step: x, y, and 1 if the robot touched a wall."""
    elapsed_s: float
    touching_s: float
    """For how long the robot has been against a wall."""
    things: npt.NDArray[np.float32] | None = None
    """Like `stripes`, for what is within the room. Intruders and targets are black."""
    marks: tuple[tuple[str, float, float, float], ...] = ()
    """Places for the user to know, which no camera sees: a word, x, y and a radius."""


class Simulator(Device):
    """A device whose world moves on by one period with each `read`, however fast it is called."""

    @abstractmethod
    def scene(self) -> Scene:
        """The world as the last `read` left it."""

    @abstractmethod
    def new_trial(self) -> None:
        """Draw a new world, and put the robot in it at rest."""

    def cue(self, name: str) -> None:
        """Make one of the description's `cues` happen."""
