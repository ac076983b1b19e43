"""Comparing the controllers on the same paths."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lobula.controllers.gimbal.job.live_rig import LiveRig
from lobula.controllers.gimbal.job.rig_facts import geometry_of
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.recipe import OFFSET
from lobula.controllers.gimbal.method.steering import (
    CONTROLLERS,
    EPISODE_S,
    SETTLING_S,
    Trials,
)
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig, run_trials
from lobula.controllers.gimbal.service.steering import law_maker
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.sim.gimbal_mechanics import Gimbals

_AT_ONCE = 200  # trials, each of which takes a policy 45 kB


def compare(
    rig: LiveRig | SimulatedRig,
    policy: Policy,
    trials: int,
    seed: int,
    smoothness: int | None = None,
    report: Report = unwatched,
    compute: Callable[..., Any] = operator.call,
) -> dict[str, Trials]:
    """`smoothness` is as for `law_maker`, and `compute` as for `learn`."""
    policy.check(rig.name)
    if isinstance(rig, LiveRig):
        return _compare_live(rig, policy, trials, seed, smoothness, report)
    results: dict[str, Trials] = compute(
        _compare_simulated, rig, policy.onnx, trials, seed, smoothness, report=report
    )
    return results


def _compare_simulated(
    rig: SimulatedRig, onnx: bytes, trials: int, seed: int, smoothness: int | None, report: Report
) -> dict[str, Trials]:
    policy, results = Policy(onnx), {}
    for place, name in enumerate(CONTROLLERS):
        paths, parts = np.random.default_rng(seed), []
        for done in range(0, trials, _AT_ONCE):
            report(Progress(place * trials + done, len(CONTROLLERS) * trials, f"Trying {name}"))
            gimbals = Gimbals(rig.build, min(trials - done, _AT_ONCE), paths)
            law = law_maker(name, rig.geometry, policy, smoothness, rig.build)()
            parts.append(run_trials(law, gimbals))
        results[name] = Trials(np.vstack(parts), rig.motors.step_s)
    return results


def _compare_live(
    rig: LiveRig, policy: Policy, trials: int, seed: int, smoothness: int | None, report: Report
) -> dict[str, Trials]:
    """By the tracker, so a trial is cut short when its target is lost."""
    geometry, motors = geometry_of(rig.connection, policy), rig.motors
    results = {
        name: np.full((trials, motors.steps_in(EPISODE_S), 2), np.nan) for name in CONTROLLERS
    }
    for trial in range(trials):
        for place, name in enumerate(CONTROLLERS):
            progress = Progress(
                trial * len(CONTROLLERS) + place, trials * len(CONTROLLERS), f"Trying {name}"
            )
            report(progress)
            law = law_maker(name, geometry, policy, smoothness)()
            paths = np.random.default_rng([seed, trial])
            log, _ = rig.run_episode(law, paths, partial(report, progress))
            results[name][trial, : len(log)] = geometry.picture_deg(log[:, OFFSET].astype(float))
    settling = motors.steps_in(SETTLING_S)
    return {name: Trials(each[:, settling:], motors.step_s) for name, each in results.items()}
