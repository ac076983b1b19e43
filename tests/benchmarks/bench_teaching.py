"""The door over five seeds, with each way of choosing extractors; real driving; time and memory."""

import tracemalloc

import numpy as np

from lobula.controllers.progress import unwatched
from lobula.controllers.teaching import learning, trials
from lobula.controllers.teaching.decider import Decider, Selection
from lobula.controllers.teaching.demonstrations import read_folder
from lobula.controllers.teaching.evaluation import evaluate
from lobula.controllers.teaching.library import library
from lobula.controllers.teaching.tubs import import_tub
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from tests.benchmarks.timing import SCRATCH, percentiles_ms, seconds
from tests.support import SHARED_DATA

DOOR, LIBRARY = Address.parse("sim://door"), library(Workspace.find())


def demonstrated(episodes, seed):
    trials.demonstrate(DOOR, episodes, seed, folder := SCRATCH / f"{episodes}-{seed}", unwatched)
    return folder


def door(seed):
    skill = learning.learn_folder(demonstrated(3, seed), LIBRARY, unwatched)
    for selection in Selection:
        results = trials.run_trials(skill, DOOR, 50, seed + 1000, selection, unwatched)
        arrived, _, extractors = np.mean(results, axis=0)
        print(
            f"Seed {seed}, {selection}: {arrived:.0%} arrive on {extractors:.2f}",
            flush=True,
        )
    return skill


for each_seed in range(1, 6):
    learned = door(each_seed)
decider, first = Decider(learned), read_folder(SCRATCH / "3-1", unwatched)[0]
print(
    "A decision:",
    percentiles_ms([seconds(lambda each=each: decider.decide(each)) for each in first.thumbnails]),
)
for count in (3, 30):
    place = demonstrated(count, 9)
    taken_s = seconds(lambda place=place: learning.learn_folder(place, LIBRARY, unwatched))
    tracemalloc.start()
    learning.learn_folder(place, LIBRARY, unwatched)
    _, peak = tracemalloc.get_traced_memory()
    print(f"{count} demonstrations: {taken_s:.1f} s, {peak / 1e6:.0f} MB of arrays")
    tracemalloc.stop()
if (tub := SHARED_DATA / "donkey_tub" / "tub").exists():
    import_tub(tub, SCRATCH / "tub", unwatched)
    for generates in (False, True):
        print(
            f"Generated {generates}:",
            evaluate(read_folder(SCRATCH / "tub", unwatched), LIBRARY, generates, unwatched),
        )
