"""The simulated gimbal without its pictures: for learning, tuning and comparing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import numpy.typing as npt

from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.job.rig_facts import set_up_changes
from lobula.controllers.gimbal.method.experience import Episode
from lobula.controllers.gimbal.method.policy import Explorer
from lobula.controllers.gimbal.method.steering import (
    EPISODE_S,
    SETTLING_S,
    ControlLaw,
    Errors,
    Geometry,
    Pid,
    TargetSighting,
)
from lobula.drivers.address import Address
from lobula.drivers.sim.catalogue import GIMBAL, world_at
from lobula.drivers.sim.gimbal_mechanics import FOCAL_WIDTHS, STEP_S, TOP_DEG_S, Build, Gimbals

_EPISODE_STEPS, _SETTLING_STEPS = round(EPISODE_S / STEP_S), round(SETTLING_S / STEP_S)
_TUNING_SEED, _TUNING_TRIALS, _CANDIDATES, _ELITE, _ROUNDS = 2**40, 24, 64, 8, 7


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
    def geometry(self) -> Geometry:
        build = self.build
        return Geometry(build.to_motors, build.delay_steps, TOP_DEG_S, STEP_S, FOCAL_WIDTHS)

    def run_episode(
        self, law: Explorer, rng: np.random.Generator, waiting: Callable[[], None]
    ) -> Episode:
        """It ends early if the target is lost."""
        gimbals, rates, rows, actions = Gimbals(self.build, 1, rng), np.zeros((1, 2)), [], []
        for _ in range(_EPISODE_STEPS):
            now = TargetSighting(gimbals.offsets(), gimbals.angles_deg, rates)
            gimbals.step(rates := law(now))
            rows.append(np.hstack(now)[0])
            actions.append(law.action)
            if np.isnan(now.offsets).any():
                break
        return Episode(np.array(rows, np.float32), np.array(actions))


def build_like(geometry: Geometry) -> Build:
    """The standard simulator, made as late to answer as that rig, whose step may be longer."""
    return Build(delay_steps=round((geometry.delay_steps + 1) * geometry.step_s / STEP_S) - 1)


def run_trials(law: ControlLaw, gimbals: Gimbals) -> tuple[Errors, npt.NDArray[np.bool_]]:
    """The true errors, in view or not, and whether each trial ever lost its target."""
    rates, errors_deg = np.zeros_like(gimbals.angles_deg), []
    ever_lost = np.zeros(len(rates), bool)
    for _ in range(_EPISODE_STEPS):
        lost = np.isnan(offsets := gimbals.offsets())
        rates = np.where(lost, 0, law(TargetSighting(offsets, gimbals.angles_deg, rates))).clip(
            -1, 1
        )
        gimbals.step(rates)
        errors_deg.append(gimbals.error_deg)
        ever_lost |= lost[:, 0]
    return np.array(errors_deg[_SETTLING_STEPS:]).T, ever_lost


@cache
def tuned_gains(build: Build) -> npt.NDArray[np.float64]:
    """The PID's best for that rig, by the cross-entropy method, on paths of its own."""
    rng, (low, high) = np.random.default_rng(0), Pid.BOUNDS
    gains = rng.uniform(low, high, (_CANDIDATES, len(low)))
    for _ in range(_ROUNDS):
        law = Pid(SimulatedRig(build).geometry, gains.repeat(_TUNING_TRIALS, axis=0))
        paths = np.random.default_rng(_TUNING_SEED)
        errors_deg, _ = run_trials(law, Gimbals(build, _TUNING_TRIALS, paths, _CANDIDATES))
        elite = gains[np.argsort((errors_deg**2).reshape(_CANDIDATES, -1).mean(axis=1))[:_ELITE]]
        others = rng.normal(elite.mean(axis=0), 1.3 * elite.std(axis=0), gains[_ELITE:].shape)
        gains = np.vstack([elite, others.clip(low, high)])
    return np.asarray(gains[0])
