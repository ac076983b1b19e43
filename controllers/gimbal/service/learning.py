"""Learning by episodes, on any rig: act, store, refit."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lobula.controllers.gimbal.job.live_rig import LiveRig
from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.learning import refit, reflex
from lobula.controllers.gimbal.method.policy import Explorer, LearnedLaw, Policy
from lobula.controllers.gimbal.method.recipe import NfqRecipe
from lobula.controllers.gimbal.method.steering import ControlLaw
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig
from lobula.controllers.gimbal.store.transitions import read_transitions, write_transitions
from lobula.controllers.networks.ops import Weights
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.errors import LobulaError

_LEAST_STEPS = 80
_NEW_SHARE = 16  # a refit waits for this part of the episodes to be new, so time grows linearly


@dataclass(frozen=True)
class AbsentRig:
    """Only a name, for fitting stored transitions again."""

    name: str


Rig = LiveRig | SimulatedRig | AbsentRig


@dataclass(frozen=True)
class LearningPlan:
    """What to learn by, for how long, and where its episodes are kept."""

    recipe: NfqRecipe
    episodes: int
    seed: int
    transitions: Path
    """Learning goes on from this file, if it exists, and stores each episode in it."""


def _experience(rig: str, plan: LearningPlan) -> Experience:
    recipe, path = plan.recipe, plan.transitions
    if not (path.exists() and path.stat().st_size):
        return Experience(rig, recipe.efforts, recipe.carries)
    stored = read_transitions(path)
    if stored.rig != rig:
        raise LobulaError(f"{path} was gathered on {stored.rig}, but this is {rig}.")
    if (stored.efforts, stored.carries) != (recipe.efforts, recipe.carries):
        raise LobulaError(f"{path} was gathered with other actions than this recipe's.")
    return stored


def learn(
    rig: Rig,
    plan: LearningPlan,
    report: Report = unwatched,
    compute: Callable[..., Any] = operator.call,
) -> bytes:
    """The policy, as ONNX. Progress has each episode's error and whether it lost the target.

    `compute(work, *arguments, report=...)` does the heavy part, and may do it in a worker.
    """
    onnx: bytes
    if isinstance(rig, LiveRig):  # it cannot leave the process that has the device
        onnx = run_episodes(rig, plan, partial(compute, refit, report=unwatched), report)
    else:
        onnx = compute(run_episodes, rig, plan, report=report)
    return onnx


def run_episodes(
    rig: Rig,
    plan: LearningPlan,
    refit: Callable[..., tuple[Weights, bytes]] = refit,
    report: Report = unwatched,
) -> bytes:
    recipe, experience = plan.recipe, _experience(rig.name, plan)
    weights, onnx, fitted = None, b"", 0
    for number in range(plan.episodes + 1):
        note = f"Episode {min(number + 1, plan.episodes)} of {plan.episodes}"
        progress = Progress(number, plan.episodes, note, experience.curve)
        report(progress)
        steps = sum(int((each.actions >= 0).sum()) for each in experience.episodes)
        guide: ControlLaw | None = None
        if _LEAST_STEPS <= steps < recipe.reflex_steps and number < plan.episodes:
            guide = reflex(experience)
        elif steps >= _LEAST_STEPS:
            stored = len(experience.episodes)
            if number == plan.episodes or stored - fitted >= stored // _NEW_SHARE:
                (weights, onnx), fitted = refit(recipe, experience, weights, plan.seed), stored
            guide = LearnedLaw(Policy(onnx))
        if number < plan.episodes:
            if isinstance(rig, AbsentRig):
                raise LobulaError(f"{rig.name} is not connected.")
            rng = np.random.default_rng([plan.seed, len(experience.episodes)])
            law = Explorer(recipe, guide, rng)
            episode = rig.run_episode(law, rng, partial(report, progress))
            if len(episode.log) > 1:
                experience = replace(experience, episodes=(*experience.episodes, episode))
                write_transitions(plan.transitions, experience)
    if not onnx:
        raise LobulaError(
            "The target was in view for too few steps to learn from. Run more episodes."
        )
    return onnx
