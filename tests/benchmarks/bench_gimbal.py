"""Learned tracking against the classical controllers. Each case takes about a minute.

Usage: bench_gimbal.py [OPTIONS[:SEED[:RECIPE]] ...], as in `rig=coarse:3` or `turn=90:1:denoised`.
With none, it learns the coarse rig, and tries the starter policy on other targets and settings.
"""

import sys
import time

import numpy as np

from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.steering import TargetSighting
from lobula.controllers.gimbal.service.comparison import compare
from lobula.controllers.gimbal.service.learning import LearningPlan, learn
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig
from lobula.controllers.gimbal.store.policies import read_policy, read_recipe
from lobula.drivers.address import Address
from lobula.drivers.sim.gimbal_mechanics import Build
from lobula.resources import GIMBAL_POLICY
from tests.benchmarks.timing import SCRATCH, seconds


def rig_at(options):
    return SimulatedRig(Build.at(Address.parse(f"sim://gimbal?{options}")))


def show(title, rig, policy, seed=1, smoothness=None):
    results = compare(rig, policy, 20, seed + 1000, smoothness)
    figures = ", ".join(
        f"{name} {each.rms_error_deg:.2f}° ({each.shake_deg_s:.1f}°/s)"
        for name, each in results.items()
    )
    print(f"{title}: {figures}", flush=True)


def learn_and_show(options, seed=1, recipe="history"):
    rig, path = rig_at(options), SCRATCH / f"{time.time_ns()}.npz"
    learned = learn(rig, LearningPlan(read_recipe(recipe), 30, int(seed), path))
    print(learned.effort)
    show(f"{rig.name}, seed {seed}, {recipe}", rig, Policy(learned.onnx), int(seed))


for case in sys.argv[1:] or ["rig=coarse"]:
    learn_and_show(*case.split(":"))
if not sys.argv[1:]:
    starter = read_policy(GIMBAL_POLICY)
    show("The starter", rig_at(""), starter)
    show("With a jumpy target", rig_at("target=jumpy"), starter)
    for notch in (0, 10):
        show(f"All at smoothness {notch}", rig_at(""), starter, smoothness=notch)
    law, sighting = starter.new_law(), TargetSighting(*np.zeros((3, 1, 2)))
    print(f"A decision: {seconds(lambda: [law(sighting) for _ in range(1000)]):.3f} ms")
