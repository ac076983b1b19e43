"""`sim://gimbal`: a camera on a swaying base, and a red ball that wanders before it."""

import math

import cv2
import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import (
    PAN,
    STOP,
    TILT,
    ZOOM,
    Actuator,
    Command,
    Description,
    Image,
    Mount,
    Reading,
    Scene,
    Simulator,
)
from lobula.drivers.sim import scenery
from lobula.drivers.sim.catalogue import seed_at
from lobula.drivers.sim.gimbal_mechanics import (
    ASPECT,
    END_STOPS_DEG,
    STEP_S,
    TOP_DEG_S,
    VIEW_DEG,
    Build,
    Gimbals,
)
from lobula.drivers.sim.renderer import Camera, Surface

MOST_ZOOM, ZOOMING_S = 4.0, 3.0
_LOW_M, _HIGH_M = np.array([-3.0, -3.0, -1.3]), np.array([3.0, 3.0, 1.5])
_BALL_M, _NEAR_M, _FAR_M, _RECEDING_M_S = 0.2, 1.5, 3.0, 0.4
_HIDE, _RECEDE, _NEW = "Hide or show the ball", "Move it away or back", "Start again"


def magnified(image: Image, zoom: float) -> Image:
    """By cropping. `zoom` is from 0 to 1 of the lens's travel."""
    if not zoom:
        return image
    height, width = image.shape[:2]
    middle, times = ((width - 1) / 2, (height - 1) / 2), 1 + (MOST_ZOOM - 1) * zoom
    matrix = cv2.getRotationMatrix2D(middle, 0, times)
    return np.asarray(cv2.warpAffine(image, matrix, (width, height)), np.uint8)


def _ball() -> Image:
    x, y = np.mgrid[-1:1:64j, -1:1:64j]
    texture = np.full((64, 64, 4), (225, 30, 25, 0), np.uint8)
    for spot in ((20, 22), (44, 26), (28, 46)):
        cv2.circle(texture, spot, 6, (70, 8, 8, 0), cv2.FILLED)
    texture[..., :3] = texture[..., :3] * (1 - 0.25 * np.hypot(x + 0.4, y + 0.4))[..., None]
    texture[..., 3] = 255 * ((1 - np.hypot(x, y)) * 16).clip(0, 1)
    return texture


class SimulatedGimbal(Simulator):
    """The ball waits until the gimbal first moves, so that there is time to draw a box."""

    def __init__(self, address: Address) -> None:
        self._build = Build.at(address)
        grade = self._build.grade
        self.description = Description(
            name=self._build.name,
            rate_hz=1 / STEP_S,
            has_camera=True,
            actuators=frozenset({Actuator.PAN_TILT, Actuator.ZOOM}),
            sensors=(PAN, TILT, ZOOM),
            has_watchdog=True,
            top_turn_deg_s=TOP_DEG_S,
            reach_deg=(
                (-END_STOPS_DEG[0], END_STOPS_DEG[0]),
                (-END_STOPS_DEG[1], END_STOPS_DEG[1]),
            ),
            field_of_view_deg=VIEW_DEG,
            picture_delay_s=self._build.delay_steps * STEP_S,
            mount=Mount(tuple(map(tuple, self._build.to_motors.tolist())), ASPECT),
            most_zoom=MOST_ZOOM,
            cues=(_HIDE, _RECEDE, _NEW),
            command_rate_hz=1 / (grade.command_steps * STEP_S) if grade.command_steps > 1 else None,
            speed_steps=grade.speed_steps,
        )
        self._rng = np.random.default_rng(seed_at(address))
        self._camera, self._ball = Camera(480, 360, math.radians(VIEW_DEG), 2.0, self._rng), _ball()
        walls = scenery.decorated(scenery.box(_LOW_M, _HIGH_M), np.random.default_rng(1))
        # Paler than the ball, as a scene must be for a tracker that goes by colour.
        self._walls = [wall.painted(wall.texture // 2 + 70) for wall in walls]
        self._plan = scenery.from_above(walls[2:], 130)
        self.new_trial()

    def new_trial(self) -> None:
        self.gimbals = Gimbals(self._build, 1, self._rng)
        self.gimbals.roams = self._is_hidden = self._recedes = False
        self._command, self._steps, self._zoom, self._distance_m = STOP, 0, 0.0, _NEAR_M

    def cue(self, name: str) -> None:
        if name == _NEW:
            self.new_trial()
        elif name == _RECEDE:
            self._recedes = not self._recedes
        else:
            self._is_hidden = not self._is_hidden

    def write(self, command: Command) -> None:
        self._command = command

    def read(self) -> Reading:
        gimbals, self._steps = self.gimbals, self._steps + 1
        gimbals.roams |= self._command != STOP
        gimbals.step(np.array([[self._command.pan, self._command.tilt]]))
        self._zoom = min(max(self._zoom + self._command.zoom * STEP_S / ZOOMING_S, 0), 1)
        stride_m = _RECEDING_M_S * STEP_S * (1 if self._recedes else -1)
        self._distance_m = min(max(self._distance_m + stride_m, _NEAR_M), _FAR_M)
        right_rad, up_rad = np.radians(gimbals.pictured.aim_deg[0])
        self._camera.aim(np.zeros(3), -right_rad, up_rad, math.radians(self._build.turned_deg))
        picture = self._camera.draw(self._walls, ([] if self._is_hidden else [self._ball_panel()]))
        pan_deg, tilt_deg = gimbals.angles_deg[0].tolist()
        sensors = {PAN.name: pan_deg, TILT.name: tilt_deg, ZOOM.name: 100 * self._zoom}
        return Reading(self._camera.expose(magnified(picture, self._zoom)), sensors)

    def scene(self) -> Scene:
        return Scene(
            stripes=self._plan,
            things=scenery.from_above([self._ball_panel()], 0),
            outlines=(self._walls[0].corners[:, :2],),
            x_m=0.0,
            y_m=0.0,
            heading_rad=-math.radians(self.gimbals.pictured.aim_deg[0, 0]),
            length_m=0.25,
            width_m=0.25,
            view_rad=math.radians(VIEW_DEG),
            trail=np.zeros((0, 3), np.float32),
            elapsed_s=self._steps * STEP_S,
            touching_s=0.0,
        )

    def _ball_panel(self) -> Surface:
        right_rad, up_rad = np.radians(self.gimbals.pictured.target_deg[0])
        level = np.array([math.cos(right_rad), -math.sin(right_rad), 0])
        ahead = math.cos(up_rad) * level + (0, 0, math.sin(up_rad))
        across = np.array([level[1], -level[0], 0]) * _BALL_M
        down = np.cross(ahead, across)
        return Surface(ahead * self._distance_m - (across + down) / 2, across, down, self._ball)
