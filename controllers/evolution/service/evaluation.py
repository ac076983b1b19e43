"""Testing one genome on new simulated trials."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import MAX_TRIAL_S
from lobula.controllers.evolution.method.trials import Arena
from lobula.controllers.evolution.service.trial_runner import TrialRunner
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.outputs import Outputs, table
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.address import SIM, Address
from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.catalogue import body_at
from lobula.drivers.sim.line_camera.floor_plan import plan_at

MAX_TRIALS = 1_000_000

_EVALUATION = 3  # a stream of seeds that evolution never uses
_TRACE_HEADINGS = "trial,t,x,y,heading,contact"


@dataclass(frozen=True)
class Evaluation:
    """Means over the trials."""

    trials: int
    seconds: float
    fitness: float
    fitness_error: float
    """The standard error of `fitness`."""
    speed_m_s: float
    clean_share: float
    """The share of trials that never touched a wall."""
    crossed_share: float
    """The share that, besides, spanned half the room, and a quarter in their last third."""

    def __str__(self) -> str:
        return (
            f"fitness {self.fitness:.3f} +/- {self.fitness_error:.3f}, forward speed "
            f"{self.speed_m_s * 1000:.0f} mm/s, {self.clean_share:.1%} without contact, "
            f"{self.crossed_share:.1%} also crossed the room."
        )


def _write_trace(file: TextIO, first_trial: int, trace: npt.NDArray[np.float32]) -> None:
    times = [f"{(cycle + 1) * PERIOD_S:.1f}" for cycle in range(trace.shape[1])]
    for trial, steps in enumerate(trace, first_trial):
        # One format for the whole trial is three times as quick as one for each row.
        rows = "".join(f"{trial},{time},%.5f,%.5f,%.4f,%d\n" for time in times)
        file.write(rows % tuple(steps.ravel().tolist()))


def evaluate(
    genome: Genome,
    uri: str | None = None,
    trials: int = 100,
    seconds: float | None = None,
    seed: int = 0,
    scramble_vision: bool = False,
    trace: Path | None = None,
    report: Report = unwatched,
    outputs: Outputs | None = None,
    estimate: bool = False,
) -> Evaluation:
    """Run trials in the standard room, or the URI's. Robot and length default to the genome's.

    One seed gives every genome the same rooms and starts. `trace` is a CSV file to write.
    A rover's pilot is shown pictures. To `estimate` is far quicker: it then gets the
    model of its eye that it was bred with.
    """
    address = Address.parse(uri or f"{SIM}://{genome.robot}")
    seconds = genome.recipe.trials.seconds if seconds is None else seconds
    if not 1 <= trials <= MAX_TRIALS:
        raise LobulaError(f"trials must be from 1 to {MAX_TRIALS:,}.")
    if not PERIOD_S <= seconds <= MAX_TRIAL_S:
        raise LobulaError(f"seconds must be from {PERIOD_S} to {MAX_TRIAL_S}.")
    arena = Arena(body_at(address), seconds, plan_at(address), scrambled=scramble_vision)
    on_pictures = bool(genome.recipe.looming) and (scramble_vision or not estimate)
    if trace is None:
        return evaluate_in(arena, genome, trials, seed, None, report, on_pictures)
    with (
        (outputs or Outputs(None)).writing(trace, table(_TRACE_HEADINGS)) as draft,
        draft.open("w", encoding="utf-8") as file,
    ):
        file.write(f"{_TRACE_HEADINGS}\n")
        return evaluate_in(arena, genome, trials, seed, file, report, on_pictures)


def evaluate_in(
    arena: Arena,
    genome: Genome,
    trials: int,
    seed: int = 0,
    trace: TextIO | None = None,
    report: Report = unwatched,
    on_pictures: bool = False,
) -> Evaluation:
    blocks, done = [], 0
    runner_kind: type[TrialRunner] = TrialRunner
    if on_pictures:  # only a rover needs the renderer, and OpenCV with it
        from lobula.controllers.evolution.service.picture_trials import PictureRunner

        runner_kind = PictureRunner
    with runner_kind(genome.recipe, replace(arena, traced=bool(trace))) as runner:
        for block in runner.run(genome.wiring, trials, (seed, _EVALUATION)):
            report(Progress(done, trials, f"Trial {done + 1} of {trials}"))
            if trace:
                _write_trace(trace, done, block.trace)
            blocks.append(block.scores)
            done += len(block.scores)
    fitness, speed_m_s, clean, crossed = np.concatenate(blocks).astype(float).T
    return Evaluation(
        trials=trials,
        seconds=arena.seconds,
        fitness=float(fitness.mean()),
        fitness_error=float(fitness.std() / np.sqrt(max(trials - 1, 1))),
        speed_m_s=float(speed_m_s.mean()),
        clean_share=float(clean.mean()),
        crossed_share=float(crossed.mean()),
    )
