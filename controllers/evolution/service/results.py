"""What runs have come to: read back, retested and exported."""

import statistics
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from lobula.controllers.evolution.method.runs import Run
from lobula.controllers.evolution.method.trials import Arena
from lobula.controllers.evolution.service.evaluation import Evaluation, evaluate_in
from lobula.controllers.evolution.store.curves import RunsView, export_csv, export_png
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.evolution.store.run_store import RunStore
from lobula.controllers.outputs import Outputs
from lobula.controllers.workspace import Workspace
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

TEST_TRIALS, TEST_SECONDS = 512, 60.0


def retest_winners(workspace: Workspace, run_id: int) -> list[tuple[Run, Genome, Evaluation]]:
    """Each run's winner on the same new trials, in the study's room."""
    with RunStore.open(workspace) as store:
        winners = [(run, store.winner(run.id)) for run in store.study(run_id)]
    return [
        (run, genome, evaluate_in(Arena(run.robot, TEST_SECONDS, run.room), genome, TEST_TRIALS))
        for run, genome in winners
    ]


def outcome(workspace: Workspace, run_id: int) -> tuple[Genome, dict[str, object], str]:
    """A study's best genome, and its results as fields and as text."""
    with RunStore.open(workspace) as store:
        run = store.run(run_id)
        if run.device:  # the robot's own scores count, and not a simulator's
            run = max(store.study(run.id), key=lambda each: each.best or 0)
        if run.device or len(store.study(run.id)) == 1:
            stage = "the finals" if run.has_finals else f"generation {run.generations_done}"
            text = f"Run {run.id}, seed {run.seed}: best fitness {run.best:.3f} in {stage}."
            return store.winner(run.id), run.summary(), text
    winners = retest_winners(workspace, run_id)
    lines = [f"Each winner on {TEST_TRIALS} new simulated trials of {TEST_SECONDS:g} s:"]
    lines += [f"Run {run.id}, seed {run.seed}: {result}" for run, _, result in winners]
    crossed = [result.crossed_share for _, _, result in winners]
    lines.append(
        f"Crossed the room without contact: median {statistics.median(crossed):.1%}, "
        f"from {min(crossed):.1%} to {max(crossed):.1%}."
    )
    runs = [run.summary() | {"retest": asdict(result)} for run, _, result in winners]
    return max(winners, key=lambda each: each[2].fitness)[1], {"runs": runs}, "\n".join(lines)


def export_run(
    workspace: Workspace, run_id: int, out: Path, draw: Callable[[RunsView], Image]
) -> None:
    """Its best genome so far, or its study's curves, as the file's suffix says."""
    with RunStore.open(workspace) as store:
        winner, view = store.winner(run_id), store.view(RunsView(), run_id)
    outputs = Outputs(workspace)
    if out.suffix.lower() == ".json":
        winner.save(out, outputs)
    elif out.suffix.lower() == ".csv":
        export_csv(view.study_curves, out, outputs)
    elif out.suffix.lower() == ".png":
        export_png(draw(view), out, outputs)
    else:
        raise LobulaError(f"{out} should end in .json, .csv or .png.")
