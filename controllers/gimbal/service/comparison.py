"""Comparing the three controllers on the same paths."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lobula.controllers.gimbal.job.live_rig import LiveRig
from lobula.controllers.gimbal.job.rig_facts import geometry_of
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.recipe import OFFSET
from lobula.controllers.gimbal.method.steering import CONTROLLERS, EPISODE_S, SETTLING_S, Errors
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig, run_trials
from lobula.controllers.gimbal.service.tracking import law_maker
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.sim.gimbal_mechanics import Gimbals


class ControllerComparison(NamedTuple):
    """Each controller's errors, and the time between two of them."""

    errors_deg: dict[str, Errors]
    step_s: float


def compare(
    rig: LiveRig | SimulatedRig,
    policy: Policy,
    trials: int,
    seed: int,
    report: Report = unwatched,
    compute: Callable[..., Any] = operator.call,
) -> ControllerComparison:
    """`compute` is as for `learn`."""
    policy.check(rig.name)
    if isinstance(rig, LiveRig):
        return _compare_live(rig, policy, trials, seed, report)
    errors_deg = compute(_true_errors, rig, policy.onnx, trials, seed, report=report)
    return ControllerComparison(errors_deg, rig.geometry.step_s)


def _true_errors(
    rig: SimulatedRig, onnx: bytes, trials: int, seed: int, report: Report
) -> dict[str, Errors]:
    policy, results = Policy(onnx), {}
    for place, name in enumerate(CONTROLLERS):
        report(Progress(place, len(CONTROLLERS), f"Trying {name}"))
        law = law_maker(name, rig.geometry, policy, rig.build)()
        results[name], _ = run_trials(law, Gimbals(rig.build, trials, np.random.default_rng(seed)))
    return results


def _compare_live(
    rig: LiveRig, policy: Policy, trials: int, seed: int, report: Report
) -> ControllerComparison:
    """By the tracker, so an error is NaN from the moment that a target is lost."""
    geometry = geometry_of(rig.connection, policy)
    makers = {name: law_maker(name, geometry, policy) for name in CONTROLLERS}
    results = {name: np.full((trials, geometry.steps_in(EPISODE_S)), np.nan) for name in makers}
    for trial in range(trials):
        for place, name in enumerate(CONTROLLERS):
            progress = Progress(trial * len(makers) + place, trials * len(makers), f"Trying {name}")
            paths = np.random.default_rng([seed, trial])
            log, _ = rig.run_episode(makers[name](), paths, partial(report, progress))
            tangents = np.hypot(*log[:, OFFSET].T) / geometry.focal_widths
            results[name][trial, : len(log)] = np.degrees(np.arctan(tangents))
    settled = {name: each[:, geometry.steps_in(SETTLING_S) :] for name, each in results.items()}
    return ControllerComparison(settled, geometry.step_s)
