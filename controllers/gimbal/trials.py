"""Trials on the simulated gimbal, without pictures: for learning, tuning and comparing."""

import math
from functools import cache

import numpy as np
import numpy.typing as npt

from lobula.controllers.gimbal.pilots import Geometry, Pid, Pilot, Sighting
from lobula.drivers.sim.gimbal_mechanics import EPISODE_STEPS, STEP_S, Build, Gimbals

SETTLING_STEPS = round(1 / STEP_S)

Errors = npt.NDArray[np.float64]
"""Trials × steps after the first second, in degrees."""

_TUNING_SEED, _TUNING_TRIALS, _CANDIDATES, _ELITE, _ROUNDS = 2**40, 24, 64, 8, 7


def fly(pilot: Pilot, gimbals: Gimbals) -> tuple[Errors, npt.NDArray[np.bool_]]:
    """The true errors, in view or not, and whether each trial ever lost its target."""
    rates, errors_deg = np.zeros_like(gimbals.angles_deg), []
    ever_lost = np.zeros(len(rates), bool)
    for _ in range(EPISODE_STEPS):
        lost = np.isnan(offsets := gimbals.offsets())
        rates = np.where(lost, 0, pilot(Sighting(offsets, gimbals.angles_deg, rates))).clip(-1, 1)
        gimbals.step(rates)
        errors_deg.append(gimbals.error_deg)
        ever_lost |= lost[:, 0]
    return np.array(errors_deg[SETTLING_STEPS:]).T, ever_lost


def rms(errors_deg: Errors) -> float:
    return (
        float(np.sqrt(np.mean(known**2)))
        if (known := errors_deg[np.isfinite(errors_deg)]).size
        else math.nan
    )


@cache
def tuned_gains(build: Build) -> npt.NDArray[np.float64]:
    """The PID's best for that rig, by the cross-entropy method, on paths of its own."""
    rng, (low, high) = np.random.default_rng(0), Pid.BOUNDS
    gains = rng.uniform(low, high, (_CANDIDATES, len(low)))
    for _ in range(_ROUNDS):
        pilot = Pid(Geometry.of(build), gains.repeat(_TUNING_TRIALS, axis=0))
        paths = np.random.default_rng(_TUNING_SEED)
        errors_deg, _ = fly(pilot, Gimbals(build, _TUNING_TRIALS, paths, _CANDIDATES))
        elite = gains[np.argsort((errors_deg**2).reshape(_CANDIDATES, -1).mean(axis=1))[:_ELITE]]
        others = rng.normal(elite.mean(axis=0), 1.3 * elite.std(axis=0), gains[_ELITE:].shape)
        gains = np.vstack([elite, others.clip(low, high)])
    return np.asarray(gains[0])
