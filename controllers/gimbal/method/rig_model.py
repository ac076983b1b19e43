"""What learning finds out about a rig, and about how things move before its camera."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from lobula.controllers.gimbal.method.steering import Floats, Geometry, MotorFacts
from lobula.drivers.documents import Section

LONGEST_DELAY_STEPS = 40

_Positive = Annotated[float, Field(gt=0)]


class Sight(Section):
    """How the picture answers the motors and the world. The defaults are where a fit starts.

    Its degrees, but for the backlash, are in the picture, as a usual lens would have them.
    """

    to_picture: tuple[tuple[float, float], tuple[float, float]]
    """From a turn of the motors to the turn of the view, right and down."""
    delay_steps: float = Field(ge=0, le=LONGEST_DELAY_STEPS)
    wander_steps: float = Field(default=0.5, gt=0, le=LONGEST_DELAY_STEPS)
    """The standard deviation of the delay."""
    smear_steps: _Positive = 0.3
    """Over how long a quick turn is spread, as by a camera that takes the mean of its commands."""
    backlash_deg: _Positive = 0.7
    noise_deg: _Positive = 0.2
    """Of the tracker."""
    target_deg_s: _Positive = 10.0
    target_deg_s2: _Positive = 10.0
    sway_deg: _Positive = 0.7
    """Of each of two tones, such as a mast or a mooring has."""
    sway_drift_deg: _Positive = 0.3
    """How far a tone strays from a pure one in a second."""
    highest_sway_hz: _Positive = 1.2

    @property
    def geometry(self) -> Geometry:
        to_motors = np.linalg.pinv(np.array(self.to_picture, float), rcond=1e-6)
        return Geometry(to_motors, round(self.delay_steps))


class Joints(NamedTuple):
    """Motors, each with a camera on the far side of its backlash."""

    angle_deg: Floats
    turn_deg: Floats
    """In the last step."""
    rate: Floats
    """The command that it obeyed in that step."""
    camera_deg: Floats
    camera_turn_deg: Floats


class RigModel(Section):
    """All that is needed to foresee a target, and to imagine what a command would do."""

    motors: MotorFacts
    response: tuple[float, float, float]
    """A step's turn, from the turn before, the command, and the command before."""
    slip_deg: float = Field(ge=0)
    """By how much a step's turn usually differs from that."""
    sight: Sight

    def moved(self, joints: Joints, angle_deg: Floats, rate: Floats) -> Joints:
        """A step later, given where the motors have got to."""
        camera_deg = behind_backlash(joints.camera_deg, angle_deg, self.sight.backlash_deg)
        turn_deg, camera_turn_deg = angle_deg - joints.angle_deg, camera_deg - joints.camera_deg
        return Joints(angle_deg, turn_deg, rate, camera_deg, camera_turn_deg)

    def driven(self, joints: Joints, rate: Floats) -> Joints:
        """A step later, under that command."""
        kept, at_once, later = self.response
        turn_deg = kept * joints.turn_deg + at_once * rate + later * joints.rate
        return self.moved(joints, joints.angle_deg + turn_deg, rate)


def smearing(steps: int, smear_steps: float) -> Floats:
    """The matrix that spreads each of so many steps over its neighbours."""
    ages = np.arange(steps)
    shares = np.exp(-(((ages - ages[:, None]) / smear_steps) ** 2) / 2).round(6)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def at_rest(angle_deg: Floats) -> Joints:
    nothing = np.zeros_like(angle_deg)
    return Joints(angle_deg, nothing, nothing, angle_deg, nothing)


def behind_backlash(camera_deg: Floats, angle_deg: Floats, backlash_deg: float) -> Floats:
    return np.clip(camera_deg, angle_deg - backlash_deg / 2, angle_deg + backlash_deg / 2)
