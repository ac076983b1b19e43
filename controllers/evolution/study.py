"""Studies: one recipe over several seeds, and their median and spread."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.evaluation import Evaluation, evaluate_in
from lobula.controllers.evolution.genome import Genome
from lobula.controllers.evolution.runs import Run
from lobula.controllers.evolution.search import best_of, continue_run
from lobula.controllers.evolution.spread import quartiles
from lobula.controllers.evolution.store import CURVE, RunStore
from lobula.controllers.evolution.trials import Arena
from lobula.controllers.outputs import OutputKind, Outputs, first_line
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.workspace import Workspace

TEST_TRIALS, TEST_SECONDS = 512, 60.0

# Of one run, or of a study, which goes on with a column for each seed.
_HEADINGS = re.compile(rf"{','.join(CURVE)}|generation,best_q1,best_median,best_q3,best_seed_.*")
_CURVES = OutputKind("table of curves", lambda path: _HEADINGS.fullmatch(first_line(path)))


def each_run(
    runs: Sequence[Run], complete: Callable[[Run, Report], object], report: Report
) -> None:
    """One after another, with one progress for all."""
    for place, run in enumerate(runs):

        def report_all(progress: Progress, place: int = place) -> None:
            note = f"Run {place + 1} of {len(runs)}. " * (len(runs) > 1) + progress.note
            done = place * progress.total + progress.done
            report(replace(progress, done=done, total=len(runs) * progress.total, note=note))

        complete(run, report_all)


def continue_study(
    workspace: Workspace, run_id: int, threads: int | None = None, report: Report = unwatched
) -> None:
    """Take the run, and every other of its study, to the end in simulation."""
    with RunStore.open(workspace) as store:
        runs = store.study(store.run(run_id))
    each_run(runs, lambda run, report: continue_run(workspace, run.id, threads, report), report)


def retest_winners(workspace: Workspace, run_id: int) -> list[tuple[Run, Genome, Evaluation]]:
    """Each run's winner on the same new trials, in the study's room."""
    with RunStore.open(workspace) as store:
        winners = [(run, best_of(store, run.id)) for run in store.study(store.run(run_id))]
    return [
        (run, genome, evaluate_in(Arena(run.robot, TEST_SECONDS, run.room), genome, TEST_TRIALS))
        for run, genome in winners
    ]


def export_csv(curves: Mapping[int, npt.NDArray[np.float64]], path: Path, outputs: Outputs) -> None:
    """`curves` are by seed. One row for each generation; a run that is behind has empty cells."""
    length = max(map(len, curves.values()))
    columns = {CURVE[0]: np.arange(1.0, length + 1)}
    spread = quartiles(list(curves.values()))
    for place, measure in enumerate(CURVE[1:], 1):
        if len(curves) > 1:
            for name, values in zip(("q1", "median", "q3"), spread, strict=True):
                columns[f"{measure}_{name}"] = values[:, place]
        for seed, curve in curves.items():
            columns[f"{measure}_seed_{seed}" if len(curves) > 1 else measure] = curve[:, place]
    rows = (
        [f"{column[row]:.6g}" if row < len(column) else "" for column in columns.values()]
        for row in range(length)
    )
    outputs.write(path, _CURVES, "".join(",".join(cells) + "\n" for cells in (columns, *rows)))
