"""What a pilot's network did, millisecond by millisecond, and its CSV file."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

from lobula.controllers.outputs import OutputKind, Outputs, first_line
from lobula.drivers.device import Command

_HEADINGS = re.compile(r"t_ms,left,right(,spike_\d+)+(,potential_\d+)+")
_ACTIVITY = OutputKind("table of spikes", lambda path: _HEADINGS.fullmatch(first_line(path)))


@dataclass(frozen=True)
class Cycle:
    """From one picture to the command that follows from it."""

    start_ms: int
    """By the network's own clock, which stands while it is paused."""
    spikes: npt.NDArray[np.bool_]
    """By millisecond, then neuron."""
    potentials: npt.NDArray[np.float32]
    command: Command


@contextmanager
def writing_activity(
    path: Path, neurons: int, outputs: Outputs
) -> Iterator[Callable[[Cycle], None]]:
    """Gives the function that writes a cycle, as one row for each millisecond."""
    names = (f"{name}_{each + 1}" for name in ("spike", "potential") for each in range(neurons))
    row = "%d,%.4g,%.4g" + ",%d" * neurons + ",%.6g" * neurons + "\n"

    def write(cycle: Cycle) -> None:
        times_ms = cycle.start_ms + np.arange(len(cycle.spikes))
        motors = np.tile((cycle.command.left, cycle.command.right), (len(times_ms), 1))
        cells = np.column_stack([times_ms, motors, cycle.spikes, cycle.potentials])
        file.write(row * len(cells) % tuple(cells.ravel().tolist()))

    with outputs.writing(path, _ACTIVITY) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(",".join(("t_ms", "left", "right", *names)) + "\n")
        yield write
