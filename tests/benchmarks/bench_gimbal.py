"""Learned tracking against its baselines: over seeds, on odd rigs, and by recipe."""

import time

import numpy as np

from lobula.controllers.gimbal.comparison import compare_quickly
from lobula.controllers.gimbal.learning import Course, QuickRig, learn, refit
from lobula.controllers.gimbal.pilots import Sighting
from lobula.controllers.gimbal.policy import Policy, QPilot
from lobula.controllers.gimbal.recipe import NAMES, Recipe
from lobula.controllers.gimbal.trials import fly, rms
from lobula.drivers.sim.gimbal_mechanics import Build, Gimbals
from lobula.resources import GIMBAL_POLICY
from tests.benchmarks.timing import SCRATCH, seconds

DEFAULT = Recipe.load("history")


def course(recipe, seed):
    return Course(recipe, 30, seed, SCRATCH / f"{time.time_ns()}.npz")


def errors(title, build, seed, recipe=DEFAULT):
    started_s = time.perf_counter()
    onnx = learn(QuickRig(build), course(recipe, seed))
    taken_s, results = (
        time.perf_counter() - started_s,
        compare_quickly(onnx, build, 20, seed + 1000),
    )
    figures = ", ".join(f"{name} {rms(each):.2f}°" for name, each in results.items())
    print(f"{title}: {figures}; learned in {taken_s:.0f} s", flush=True)


def episodes_until_never_lost(recipe, seed):
    """The first fit after which 20 new trials all keep their target."""
    found = []

    def tested(recipe, experience, weights, seed):
        weights, onnx = refit(recipe, experience, weights, seed)
        _, lost = fly(QPilot(Policy(onnx)), Gimbals(Build(), 20, np.random.default_rng(99)))
        found.append((len(experience.episodes), lost.mean()))
        if not lost.any():
            raise StopIteration
        return weights, onnx

    try:
        learn(QuickRig(Build()), course(recipe, seed), tested)
    except StopIteration:
        return str(found[-1][0])
    return f"over 30 (at best {min(share for _, share in found):.0%} lost)"


for each_seed in range(1, 11):
    errors(f"Seed {each_seed}", Build(), each_seed)
for odd in (Build("pan"), Build(turned_deg=90), Build(delay_steps=4), Build(jumpy=True)):
    errors(odd.name, odd, 1)
errors("Not denoised", Build(), 1, DEFAULT.model_copy(update={"denoises": False}))
for name in NAMES:
    print(f"{name}: {[episodes_until_never_lost(Recipe.load(name), seed) for seed in (1, 2, 3)]}")
pilot, sighting = QPilot(Policy(GIMBAL_POLICY)), Sighting(*np.zeros((3, 1, 2)))
print(f"A decision: {seconds(lambda: [pilot(sighting) for _ in range(1000)]):.3f} ms")
