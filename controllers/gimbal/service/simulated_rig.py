"""The simulated gimbal without its pictures: for learning, tuning and comparing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.job.rig_facts import set_up_changes
from lobula.controllers.gimbal.method.experience import Episode
from lobula.controllers.gimbal.method.exploring import action_of
from lobula.controllers.gimbal.method.steering import (
    EPISODE_S,
    SETTLING_S,
    ControlLaw,
    Floats,
    Geometry,
    MotorFacts,
    TargetSighting,
)
from lobula.drivers.address import Address
from lobula.drivers.sim.catalogue import GIMBAL, world_at
from lobula.drivers.sim.gimbal_mechanics import FOCAL_WIDTHS, STEP_S, TOP_DEG_S, Build, Gimbals

_EPISODE_STEPS, _SETTLING_STEPS = round(EPISODE_S / STEP_S), round(SETTLING_S / STEP_S)


@dataclass(frozen=True)
class SimulatedRig:
    """The simulated gimbal, with a tracker's noise in place of its pictures."""

    build: Build

    @classmethod
    def at(cls, address: Address, tuning: Tuning) -> "SimulatedRig | None":
        """None where pictures are needed: for any other device, or after a change of Set-up."""
        if world_at(address) is not GIMBAL or tuning.camera or set_up_changes(tuning, tuning):
            return None
        return cls(Build.at(address))

    @property
    def name(self) -> str:
        return self.build.name

    @property
    def motors(self) -> MotorFacts:
        """What the device's description tells."""
        grade = self.build.grade
        return MotorFacts(STEP_S, TOP_DEG_S, grade.command_steps, grade.speed_steps)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.build.to_motors, self.build.delay_steps, self.motors, FOCAL_WIDTHS)

    def run_episode(
        self, law: ControlLaw, rng: np.random.Generator, waiting: Callable[[], None]
    ) -> Episode:
        """It ends early if the target is lost."""
        gimbals, rates, rows, actions = Gimbals(self.build, 1, rng), np.zeros((1, 2)), [], []
        for _ in range(_EPISODE_STEPS):
            now = TargetSighting(gimbals.offsets(), gimbals.angles_deg, rates)
            gimbals.step(rates := law(now))
            rows.append(now.rows[0])
            actions.append(action_of(law))
            if np.isnan(now.offsets).any():
                break
        return Episode(np.array(rows), np.array(actions))


def run_trials(law: ControlLaw, gimbals: Gimbals) -> Floats:
    """The true offsets, in view or not, as `Trials` holds them."""
    rates, offsets_deg = np.zeros_like(gimbals.angles_deg), []
    for _ in range(_EPISODE_STEPS):
        now = TargetSighting(gimbals.offsets(), gimbals.angles_deg, rates)
        gimbals.step(rates := np.where(np.isnan(now.offsets), 0, law(now)).clip(-1, 1))
        offsets_deg.append(gimbals.present.offset_deg)
    return np.stack(offsets_deg[_SETTLING_STEPS:], axis=1)
