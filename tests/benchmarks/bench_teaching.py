"""The time that choosing extractors saves, on the door and on real laps; and learning's time."""

import time
from collections import Counter

import numpy as np

from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.method.action_selection import ActionSelector, ExtractorSelection
from lobula.controllers.teaching.service import learning, simulated
from lobula.controllers.teaching.store import library
from lobula.controllers.teaching.store.demonstrations import read_folder
from lobula.controllers.teaching.store.tubs import import_tub
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from tests.benchmarks.timing import SCRATCH
from tests.support import SHARED_DATA

DOOR, WORKSPACE = Address.parse("sim://door"), Workspace.find()


def compare_selections(skill, thumbnails):
    models, _ = library.models(skill.layers)
    for selection in ExtractorSelection:
        selector, started_s = ActionSelector(skill, selection, models), time.process_time()
        computed = Counter(n for each in thumbnails for n in selector.decide(each).pictures)
        step_ms = 1000 * (time.process_time() - started_s) / len(thumbnails)
        shares = ", ".join(
            f"{sense.extractor.name} {computed[n] / len(thumbnails):.0%}"
            for n, sense in enumerate(skill.senses)
        )
        print(f"  {selection}: {step_ms:.1f} ms a step; {shares}", flush=True)


def door():
    for name, episodes, seed in (("taught", 3, 1), ("later", 1, 2)):
        simulated.demonstrate(DOOR, episodes, seed, SCRATCH / name, WORKSPACE, unwatched)
    for pretrained in (False, True):
        started_s = time.perf_counter()
        skill, _ = learning.learn(SCRATCH / "taught", pretrained, WORKSPACE, unwatched)
        print(
            f"The door, pretrained {pretrained}: learned in {time.perf_counter() - started_s:.0f} s"
        )
    compare_selections(skill, read_folder(SCRATCH / "later", unwatched)[0][0].thumbnails)
    for selection in (ExtractorSelection.SUBSETS, ExtractorSelection.NO_SUBSETS):
        trials = simulated.run_trials(skill, DOOR, 10, 1001, selection, unwatched)
        arrived, _, extractors = np.mean([each[:3] for each in trials], axis=0)
        print(f"  {selection}: {arrived:.0%} of 10 arrive on {extractors:.2f} extractors a step")


door()
if (tub := SHARED_DATA / "donkey_tub" / "tub").exists():
    import_tub(tub, SCRATCH / "tub", WORKSPACE, unwatched)
    print("A real tub:", learning.evaluate(SCRATCH / "tub", False, WORKSPACE, unwatched))
