"""Learning by episodes, on any rig: act, store, refit."""

import operator
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lobula.controllers.gimbal.job.live_rig import LiveRig
from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.exploring import explorer, reflex
from lobula.controllers.gimbal.method.learning import Fit, refit
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.recipe import NfqRecipe, Recipe
from lobula.controllers.gimbal.method.steering import ControlLaw
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig
from lobula.controllers.gimbal.store.transitions import read_transitions, write_transitions
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.errors import LobulaError

_LEAST_STEPS = 80
_NEW_SHARE = 16  # a refit waits for this part of the episodes to be new, so time grows linearly
_GROWTH = 10  # a model of the rig is slower to fit, and its first is already a good guide


@dataclass(frozen=True)
class AbsentRig:
    """Only a name, for fitting stored transitions again."""

    name: str


Rig = LiveRig | SimulatedRig | AbsentRig


@dataclass(frozen=True)
class LearningPlan:
    """What to learn by, for how long, and where its episodes are kept."""

    recipe: Recipe
    episodes: int
    seed: int
    transitions: Path
    """Learning goes on from this file, if it exists, and stores each episode in it."""


class Learned(NamedTuple):
    """A policy, and what it took."""

    onnx: bytes
    motion_s: float
    """Of all its episodes, the earlier ones included."""
    computing_s: float

    @property
    def effort(self) -> str:
        return (
            f"It took {self.motion_s / 60:.1f} min of the gimbal's motion, "
            f"and {self.computing_s:.0f} s of computing."
        )


def learn(
    rig: Rig,
    plan: LearningPlan,
    report: Report = unwatched,
    compute: Callable[..., Any] = operator.call,
) -> Learned:
    """Progress has each episode's error and whether it lost the target.

    `compute(work, *arguments, report=...)` does the heavy part, and may do it in a worker.
    """
    if isinstance(rig, LiveRig):  # it cannot leave the process that has the device
        return run_episodes(rig, plan, partial(compute, refit), report)
    learned: Learned = compute(run_episodes, rig, plan, report=report)
    return learned


def run_episodes(
    rig: Rig, plan: LearningPlan, refit: Callable[..., Fit] = refit, report: Report = unwatched
) -> Learned:
    recipe, experience = plan.recipe, _experience(rig, plan)
    fit, fitted, computing_s = None, 0, 0.0
    for number in range(plan.episodes + 1):
        note = f"Episode {min(number + 1, plan.episodes)} of {plan.episodes}"
        progress = Progress(number, plan.episodes, note, experience.curve)
        report(progress)
        steps, stored = _usable_steps(recipe, experience), len(experience.episodes)
        guide: ControlLaw | None = None
        if _LEAST_STEPS <= steps < recipe.reflex_steps and number < plan.episodes:
            guide = reflex(experience)
        elif steps >= _LEAST_STEPS:
            if not fit or number == plan.episodes or _is_due(recipe, stored, fitted):
                started_s, fitting = time.perf_counter(), partial(_with_note, report, progress)
                fit, fitted = refit(recipe, experience, fit, plan.seed, report=fitting), stored
                computing_s += time.perf_counter() - started_s
                policy = Policy(fit.onnx)
                policy.warm_up()
            guide = policy.new_law()
        if number < plan.episodes:
            if isinstance(rig, AbsentRig):
                raise LobulaError(f"{rig.name} is not connected.")
            rng = np.random.default_rng([plan.seed, stored])
            law = explorer(recipe, guide, experience.motors, rng)
            episode = rig.run_episode(law, rng, partial(report, progress))
            if len(episode.log) > 1:
                experience = replace(experience, episodes=(*experience.episodes, episode))
                write_transitions(plan.transitions, experience)
    if not fit:
        raise LobulaError(
            "The target was in view for too few steps to learn from. Run more episodes."
        )
    return Learned(fit.onnx, experience.motion_s, computing_s)


def _with_note(report: Report, progress: Progress, of_fit: Progress) -> None:
    report(replace(progress, note=of_fit.note))


def _is_due(recipe: Recipe, stored: int, fitted: int) -> bool:
    if isinstance(recipe, NfqRecipe):
        return stored - fitted >= stored // _NEW_SHARE
    return stored >= _GROWTH * fitted


def _usable_steps(recipe: Recipe, experience: Experience) -> int:
    if isinstance(recipe, NfqRecipe):
        return sum(int((each.actions >= 0).sum()) for each in experience.episodes)
    return sum(len(each.log) for each in experience.episodes)


def _experience(rig: Rig, plan: LearningPlan) -> Experience:
    recipe, path = plan.recipe, plan.transitions
    is_stored = path.exists() and path.stat().st_size
    experience = read_transitions(path) if is_stored else Experience(rig.name)
    if experience.rig != rig.name:
        raise LobulaError(f"{path} was gathered on {experience.rig}, but this is {rig.name}.")
    if not isinstance(rig, AbsentRig):
        experience = replace(experience, motors=rig.motors)
    if not isinstance(recipe, NfqRecipe):  # it can learn from any motion
        return experience
    if is_stored and (experience.efforts, experience.carries) != (recipe.efforts, recipe.carries):
        raise LobulaError(f"{path} was gathered with other actions than this recipe's.")
    return replace(experience, efforts=recipe.efforts, carries=recipe.carries)
