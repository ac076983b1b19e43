"""The three controllers, and comparing them on the same paths."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lobula.controllers.gimbal.live_rig import LiveRig
from lobula.controllers.gimbal.pilots import NFQ, OPEN_LOOP, PID, Geometry, OpenLoop, Pid, Pilot
from lobula.controllers.gimbal.policy import Policy, QPilot
from lobula.controllers.gimbal.recipe import OFFSET
from lobula.controllers.gimbal.trials import SETTLING_STEPS, Errors, fly, tuned_gains
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.gimbal_mechanics import EPISODE_STEPS, FOCAL_WIDTHS, Build, Gimbals

CONTROLLERS = (NFQ, OPEN_LOOP, PID)


def pilots_for(
    name: str, geometry: Geometry, policy: Policy | None, build: Build | None = None
) -> Callable[[], Pilot]:
    """The PID is tuned in simulation, for the rig's delay, which blocks for a second."""
    if name == PID:
        gains = tuned_gains(build or Build(delay_steps=geometry.delay_steps))
        return lambda: Pid(geometry, gains)
    if name == OPEN_LOOP:
        return lambda: OpenLoop(geometry)
    if policy is None:
        raise LobulaError("There is no policy for this gimbal yet. Learn one, or choose the PID.")
    return lambda: QPilot(policy)


def compare_quickly(
    onnx: bytes | Policy, build: Build, trials: int, seed: int, report: Report = unwatched
) -> dict[str, Errors]:
    policy, results = Policy(onnx) if isinstance(onnx, bytes) else onnx, {}
    policy.check(build.name)
    for place, name in enumerate(CONTROLLERS):
        report(Progress(place, len(CONTROLLERS), f"Trying {name}"))
        pilot = pilots_for(name, Geometry.of(build), policy, build)()
        results[name], _ = fly(pilot, Gimbals(build, trials, np.random.default_rng(seed)))
    return results


def compare_live(
    rig: LiveRig, policy: Policy, trials: int, seed: int, report: Report
) -> dict[str, Errors]:
    """By the tracker, so an error is NaN from the moment that a target is lost."""
    policy.check(rig.name)
    geometry = rig.geometry(policy)
    makers = {name: pilots_for(name, geometry, policy) for name in CONTROLLERS}
    results = {name: np.full((trials, EPISODE_STEPS), np.nan) for name in CONTROLLERS}
    for trial in range(trials):
        for place, name in enumerate(CONTROLLERS):
            progress = Progress(trial * len(makers) + place, trials * len(makers), f"Trying {name}")
            paths = np.random.default_rng([seed, trial])
            log, _ = rig.fly(makers[name](), paths, partial(report, progress))
            angles_deg = np.degrees(np.arctan(np.hypot(*log[:, OFFSET].T) / FOCAL_WIDTHS))
            results[name][trial, : len(log)] = angles_deg
    return {name: errors[:, SETTLING_STEPS:] for name, errors in results.items()}
