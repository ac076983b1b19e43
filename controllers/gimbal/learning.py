"""Learning by episodes, on any rig: act, store, refit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from lobula.controllers.gimbal.experience import Episode, Experience
from lobula.controllers.gimbal.pilots import Geometry, Pid, Pilot, Sighting
from lobula.controllers.gimbal.policy import FACT, Explorer, Facts, Policy, QPilot
from lobula.controllers.gimbal.recipe import ANGLES, OFFSET, Recipe
from lobula.controllers.networks.ops import Weights
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.gimbal_mechanics import EPISODE_STEPS, FOCAL_WIDTHS, Build, Gimbals

_LEAST_STEPS = 80
_REFITS = 4
_NEW_SHARE = 16  # a refit waits for this part of the episodes to be new, so time grows linearly
_LONGEST_DELAY = 10


class Rig(Protocol):
    @property
    def name(self) -> str: ...

    def explore(
        self, pilot: Explorer, rng: np.random.Generator, waiting: Callable[[], None]
    ) -> Episode:
        """One episode, which ends early if the target is lost. `waiting` may cancel it."""


@dataclass(frozen=True)
class QuickRig:
    """The simulated gimbal, with a tracker's noise in place of its pictures."""

    build: Build

    @property
    def name(self) -> str:
        return self.build.name

    def explore(
        self, pilot: Explorer, rng: np.random.Generator, waiting: Callable[[], None]
    ) -> Episode:
        gimbals, rates, rows, actions = Gimbals(self.build, 1, rng), np.zeros((1, 2)), [], []
        for _ in range(EPISODE_STEPS):
            now = Sighting(gimbals.offsets(), gimbals.angles_deg, rates)
            gimbals.step(rates := pilot(now))
            rows.append(np.hstack(now)[0])
            actions.append(pilot.action)
            if np.isnan(now.offsets).any():
                break
        return Episode(np.array(rows, np.float32), np.array(actions))


@dataclass(frozen=True)
class NoRig:
    """For fitting stored transitions again."""

    name: str

    def explore(
        self, pilot: Explorer, rng: np.random.Generator, waiting: Callable[[], None]
    ) -> Episode:
        raise LobulaError(f"{self.name} is not connected.")


@dataclass(frozen=True)
class Course:
    recipe: Recipe
    episodes: int
    seed: int
    transitions: Path
    """Learning goes on from this file, if it exists, and stores each episode in it."""


def measure(experience: Experience) -> Geometry:
    """How the picture follows the motors, and how late. It takes the lens to be a usual one."""
    windows, _, outcomes = experience.transitions(_LONGEST_DELAY + 2)
    windows = np.hstack([windows, outcomes[:, None]])[np.isfinite(outcomes[:, 0])]
    # Second differences, in which the target's own smooth motion hardly shows.
    jerks, shifts = (
        np.diff(windows[..., ANGLES], 2, axis=1),
        np.diff(windows[..., OFFSET], 2, axis=1)[:, -1],
    )
    fits = [np.linalg.lstsq(jerks[:, -1 - delay], shifts)[0] for delay in range(_LONGEST_DELAY + 1)]
    delay = int(
        np.argmin(
            [((jerks[:, -1 - each] @ fit - shifts) ** 2).sum() for each, fit in enumerate(fits)]
        )
    )
    return Geometry(-np.linalg.pinv(np.degrees(fits[delay].T / FOCAL_WIDTHS)), delay_steps=delay)


def _reflex(experience: Experience) -> Pilot:
    """Turns gently towards the target, by what the first steps have shown of the rig."""
    geometry = measure(experience)
    left, _, right = np.linalg.svd(geometry.to_motors)  # its directions are surer than its size
    return Pid(
        geometry._replace(to_motors=left @ right),
        np.array([12 / (geometry.delay_steps + 2), 0, 0, 0]),
    )


def refit(
    recipe: Recipe,
    experience: Experience,
    weights: Weights | None,
    seed: int,
    report: Report = unwatched,
) -> tuple[Weights, bytes]:
    """It imports JAX, so a window calls it in a worker."""
    from lobula.controllers.gimbal.fitting import fit
    from lobula.controllers.gimbal.networks import q_values
    from lobula.controllers.networks.export import to_onnx

    rng = np.random.default_rng([seed, len(experience.episodes)])
    for _ in range(1 if weights else _REFITS):
        report(Progress(note="Fitting"))
        weights = fit(recipe, experience, weights, rng)
    assert weights is not None
    geometry = measure(experience)
    facts = Facts(
        rig=experience.rig,
        recipe=recipe,
        episodes=len(experience.episodes),
        to_motors=geometry.to_motors.tolist(),
        delay_steps=geometry.delay_steps,
    )
    network = partial(q_values, recipe, weights)
    return weights, to_onnx(
        network,
        ("states", recipe.state_size),
        ("states", len(recipe.actions)),
        {FACT: facts.model_dump_json()},
    )


def _experience(rig: str, course: Course) -> Experience:
    recipe, path = course.recipe, course.transitions
    if not (path.exists() and path.stat().st_size):
        return Experience(rig, recipe.efforts, recipe.carries)
    stored = Experience.load(path)
    if stored.rig != rig:
        raise LobulaError(f"{path} was gathered on {stored.rig}, but this is {rig}.")
    if (stored.efforts, stored.carries) != (recipe.efforts, recipe.carries):
        raise LobulaError(f"{path} was gathered with other actions than this recipe's.")
    return stored


def learn(
    rig: Rig,
    course: Course,
    refit: Callable[..., tuple[Weights, bytes]] = refit,
    report: Report = unwatched,
) -> bytes:
    """The policy, as ONNX. Progress has each episode's error and whether it lost the target."""
    recipe, experience = course.recipe, _experience(rig.name, course)
    weights, onnx, fitted = None, b"", 0
    for number in range(course.episodes + 1):
        note = f"Episode {min(number + 1, course.episodes)} of {course.episodes}"
        progress = Progress(number, course.episodes, note, experience.curve)
        report(progress)
        steps = sum(int((each.actions >= 0).sum()) for each in experience.episodes)
        guide: Pilot | None = None
        if _LEAST_STEPS <= steps < recipe.reflex_steps and number < course.episodes:
            guide = _reflex(experience)
        elif steps >= _LEAST_STEPS:
            stored = len(experience.episodes)
            if number == course.episodes or stored - fitted >= stored // _NEW_SHARE:
                (weights, onnx), fitted = refit(recipe, experience, weights, course.seed), stored
            guide = QPilot(Policy(onnx))
        if number < course.episodes:
            rng = np.random.default_rng([course.seed, len(experience.episodes)])
            pilot = Explorer(recipe, guide, rng)
            episode = rig.explore(pilot, rng, partial(report, progress))
            if len(episode.log) > 1:
                experience = replace(experience, episodes=(*experience.episodes, episode))
                experience.save(course.transitions)
    if not onnx:
        raise LobulaError(
            "The target was in view for too few steps to learn from. Run more episodes."
        )
    return onnx
