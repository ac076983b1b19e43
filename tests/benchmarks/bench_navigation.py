"""`robust` beside `paper` over 10 seeds, an e-puck in Enki, and the rover. It takes 15 minutes."""

import importlib.machinery

import numpy as np

from lobula.controllers.evolution.service.evaluation import evaluate
from lobula.controllers.evolution.service.results import retest_winners
from lobula.controllers.evolution.service.search import continue_study, start_run
from lobula.controllers.workspace import Workspace
from tests.benchmarks.timing import seconds
from tests.outside.enki import ENKI_FOLDER, crosses_in_enki

SEEDS, ENKI_TRIALS = 10, 100


def study(robot, recipe, runs):
    first = start_run(Workspace.find(), f"sim://{robot}", recipe, 1, runs=runs)
    run_s = seconds(lambda: continue_study(Workspace.find(), first.id)) / runs
    _, winners, results = zip(*retest_winners(Workspace.find(), first.id), strict=True)
    figures = []
    for name, scale in (("crossed_share", 100), ("clean_share", 100), ("speed_m_s", 1000)):
        low, median, high = np.percentile(
            [getattr(each, name) * scale for each in results], (0, 50, 100)
        )
        figures.append(f"{name} × {scale}: {median:.1f} ({low:.1f}–{high:.1f})")
    print(f"{robot}, {recipe}: {run_s:.1f} s a run; {'; '.join(figures)}", flush=True)
    return winners


if __name__ == "__main__":
    for robot in ("khepera", "blimp"):
        for recipe in ("paper", "robust"):
            study(robot, recipe, SEEDS)
    (winner,) = study("rover", "rover", 1)
    print(f"the rover, on pictures: {evaluate(winner)}", flush=True)
    if importlib.machinery.PathFinder.find_spec("pyenki", [ENKI_FOLDER]):
        (winner,) = study("epuck", "robust", 1)
        crossed = sum(
            crosses_in_enki(winner, Workspace.find(), seed) for seed in range(ENKI_TRIALS)
        )
        print(f"in Enki: {crossed} of {ENKI_TRIALS}")
