"""The door over five seeds, with each way of choosing extractors; real driving; time and memory."""

import tracemalloc

import numpy as np

from lobula.controllers.progress import unwatched
from lobula.controllers.teaching import service
from lobula.controllers.teaching.method.action_selection import ActionSelector, ExtractorSelection
from lobula.controllers.teaching.store.demonstrations import read_folder
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from tests.benchmarks.timing import SCRATCH, percentiles_ms, seconds
from tests.support import SHARED_DATA

DOOR, WORKSPACE = Address.parse("sim://door"), Workspace.find()


def demonstrated(episodes, seed):
    service.demonstrate(
        DOOR, episodes, seed, folder := SCRATCH / f"{episodes}-{seed}", WORKSPACE, unwatched
    )
    return folder


def door(seed):
    skill = service.learn(demonstrated(3, seed), WORKSPACE, unwatched)
    for selection in ExtractorSelection:
        results = service.run_trials(skill, DOOR, 50, seed + 1000, selection, unwatched)
        arrived, _, extractors = np.mean(results, axis=0)
        print(
            f"Seed {seed}, {selection}: {arrived:.0%} arrive on {extractors:.2f}",
            flush=True,
        )
    return skill


for each_seed in range(1, 6):
    learned = door(each_seed)
selector, first = ActionSelector(learned), read_folder(SCRATCH / "3-1", unwatched)[0]
print(
    "A decision:",
    percentiles_ms([seconds(lambda each=each: selector.decide(each)) for each in first.thumbnails]),
)
for count in (3, 30):
    place = demonstrated(count, 9)
    taken_s = seconds(lambda place=place: service.learn(place, WORKSPACE, unwatched))
    tracemalloc.start()
    service.learn(place, WORKSPACE, unwatched)
    _, peak = tracemalloc.get_traced_memory()
    print(f"{count} demonstrations: {taken_s:.1f} s, {peak / 1e6:.0f} MB of arrays")
    tracemalloc.stop()
if (tub := SHARED_DATA / "donkey_tub" / "tub").exists():
    service.import_tub(tub, SCRATCH / "tub", WORKSPACE, unwatched)
    for generates in (False, True):
        print(
            f"Generated {generates}:",
            service.evaluate(SCRATCH / "tub", generates, WORKSPACE, unwatched),
        )
