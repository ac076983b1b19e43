"""Learned tracking against its baselines: over seeds, on odd rigs, and by recipe."""

import time

import numpy as np

from lobula.controllers.gimbal.method.learning import refit
from lobula.controllers.gimbal.method.policy import LearnedLaw, Policy
from lobula.controllers.gimbal.method.steering import TargetSighting, rms
from lobula.controllers.gimbal.service.comparison import compare
from lobula.controllers.gimbal.service.learning import LearningPlan, learn, run_episodes
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig, run_trials
from lobula.controllers.gimbal.store.policies import RECIPE_NAMES, read_policy, read_recipe
from lobula.drivers.sim.gimbal_mechanics import Build, Gimbals
from lobula.resources import GIMBAL_POLICY
from tests.benchmarks.timing import SCRATCH, seconds

DEFAULT = read_recipe("history")


def plan(recipe, seed):
    return LearningPlan(recipe, 30, seed, SCRATCH / f"{time.time_ns()}.npz")


def errors(title, build, seed, recipe=DEFAULT):
    started_s = time.perf_counter()
    onnx = learn(SimulatedRig(build), plan(recipe, seed))
    taken_s = time.perf_counter() - started_s
    results = compare(SimulatedRig(build), Policy(onnx), 20, seed + 1000).errors_deg
    figures = ", ".join(f"{name} {rms(each):.2f}°" for name, each in results.items())
    print(f"{title}: {figures}; learned in {taken_s:.0f} s", flush=True)


def episodes_until_never_lost(recipe, seed):
    """The first fit after which 20 new trials all keep their target."""
    found = []

    def tested(recipe, experience, weights, seed):
        weights, onnx = refit(recipe, experience, weights, seed)
        _, lost = run_trials(
            LearnedLaw(Policy(onnx)), Gimbals(Build(), 20, np.random.default_rng(99))
        )
        found.append((len(experience.episodes), lost.mean()))
        if not lost.any():
            raise StopIteration
        return weights, onnx

    try:
        run_episodes(SimulatedRig(Build()), plan(recipe, seed), tested)
    except StopIteration:
        return str(found[-1][0])
    return f"over 30 (at best {min(share for _, share in found):.0%} lost)"


for each_seed in range(1, 11):
    errors(f"Seed {each_seed}", Build(), each_seed)
for odd in (Build("pan"), Build(turned_deg=90), Build(delay_steps=4), Build(jumpy=True)):
    errors(odd.name, odd, 1)
errors("Not denoised", Build(), 1, DEFAULT.model_copy(update={"denoises": False}))
for name in RECIPE_NAMES:
    print(f"{name}: {[episodes_until_never_lost(read_recipe(name), seed) for seed in (1, 2, 3)]}")
law, sighting = LearnedLaw(read_policy(GIMBAL_POLICY)), TargetSighting(*np.zeros((3, 1, 2)))
print(f"A decision: {seconds(lambda: [law(sighting) for _ in range(1000)]):.3f} ms")
