"""The states, actions and costs of a `ForecastRecipe`. Each motor is a problem of its own."""

import math

import numpy as np
import numpy.typing as npt

from lobula.controllers.gimbal.method.recipe import ForecastRecipe
from lobula.controllers.gimbal.method.rig_model import Joints, RigModel
from lobula.controllers.gimbal.method.steering import Floats, shake_price_s2

_FINEST_CHANGE_DEG_S, _CHANGES_EACH_WAY, _MOST_CHANGE_DEG_S = 0.5, 15, 60.0


class Choices:
    """An action is one of the rig's speeds if it has but a few, and else a change of its speed.

    A path is the target's bearing at the last step, at the present one, and at those to come.
    """

    def __init__(self, recipe: ForecastRecipe, model: RigModel) -> None:
        self._model, motors = model, model.motors
        self.steps_ahead = max(motors.steps_in(recipe.horizon_s), 2 * motors.command_steps)
        self.discount = math.exp(-motors.command_steps * motors.step_s / recipe.horizon_s)
        self.state_size = self.steps_ahead + 6
        if motors.speed_steps:
            sizes = np.array(motors.speed_steps)
        else:
            spread = np.linspace(0, 1, _CHANGES_EACH_WAY + 1)[1:]
            finest = _FINEST_CHANGE_DEG_S * _CHANGES_EACH_WAY * spread
            sizes = (finest + (_MOST_CHANGE_DEG_S - finest[-1]) * spread**4) / motors.top_deg_s
        self.actions = np.concatenate([-sizes[::-1], [0], sizes])
        """In shares of the top speed."""

    def rates(self, joints: Joints, actions: npt.NDArray[np.int64]) -> Floats:
        carried = 0 if self._model.motors.speed_steps else joints.rate
        return np.asarray(carried + self.actions[actions]).clip(-1, 1)

    def states(
        self, paths_deg: Floats, joints: Joints, smoothness: float | Floats
    ) -> npt.NDArray[np.float32]:
        states = np.empty((*joints.angle_deg.shape, self.state_size), np.float32)
        states[..., :-5] = paths_deg[..., 1 : self.steps_ahead + 2] - joints.camera_deg[..., None]
        slack_deg = joints.angle_deg - joints.camera_deg
        rest = joints.turn_deg, joints.camera_turn_deg, joints.rate, slack_deg, smoothness
        for place, part in enumerate(rest, -len(rest)):
            states[..., place] = part
        return states

    def outcomes(
        self, paths_deg: Floats, joints: Joints, smoothness: Floats, rates: Floats
    ) -> tuple[Floats, Joints]:
        """The mean cost of each step until the next command is taken, and the joints by then."""
        motors, bends_deg = self._model.motors, np.diff(paths_deg, 2)
        errors = shakes = np.zeros(())
        for step in range(motors.command_steps):
            before, joints = joints, self._model.driven(joints, rates)
            errors = errors + (paths_deg[..., step + 2] - joints.camera_deg) ** 2
            jolt_deg = joints.camera_turn_deg - before.camera_turn_deg - bends_deg[..., step]
            shakes = shakes + (jolt_deg / motors.step_s) ** 2
        price_s2 = shake_price_s2(smoothness, motors.latency_s(self._model.sight.delay_steps))
        return (errors + price_s2 * shakes) / motors.command_steps, joints
