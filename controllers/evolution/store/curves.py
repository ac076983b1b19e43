"""The stored runs as they are shown: their curves, the curves' spread, and their files."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from lobula.controllers.outputs import OutputKind, Outputs, first_line, marked_png, picture
from lobula.drivers.device import Image

if TYPE_CHECKING:
    from lobula.controllers.evolution.method.runs import Generation, Run

CURVE = ("generation", "best", "mean", "diversity", "clean", "crossed")
"""The last two are shares of all the generation's trials, or NaN if they were not stored."""
_SOFTWARE = "Lobula, curves"
_PICTURE = picture("picture of curves", _SOFTWARE)

# Of one run, or of a study, which goes on with a column for each seed.
_HEADINGS = re.compile(
    "generation,(best,mean,diversity(,clean,crossed)?|best_q1,best_median,best_q3,best_seed_.*)"
)
_CURVES = OutputKind("table of curves", lambda path: _HEADINGS.fullmatch(first_line(path)))


@dataclass(frozen=True)
class RunsView:
    """All of it was read back from the workspace, so nothing is shown that is not stored."""

    runs: tuple["Run", ...] = ()
    shown: "Run | None" = None
    generation: "Generation | None" = None
    curves: Mapping[int, npt.NDArray[np.float64]] = field(default_factory=dict)
    """By run, for the shown one, the rest of its study, and the overlaid ones."""

    @property
    def study(self) -> list["Run"]:
        """The shown run and the rest of its study, oldest first."""
        return [run for run in reversed(self.runs) if self.shown and run.study == self.shown.study]

    @property
    def study_curves(self) -> dict[int, npt.NDArray[np.float64]]:
        """By seed."""
        return {run.seed: self.curves[run.id] for run in self.study}


def quartiles(curves: Sequence[npt.NDArray[np.float64]]) -> npt.NDArray[np.float64]:
    """The lower quartile, median and upper quartile of each row, over the curves that have it."""
    lengths = sorted({0, *map(len, curves)})
    stretches = [np.zeros((3, 0, curves[0].shape[1]))]
    for start, end in itertools.pairwise(lengths):
        reaching = [curve[start:end] for curve in curves if len(curve) >= end]
        stretches.append(np.percentile(reaching, (25, 50, 75), axis=0))
    return np.concatenate(stretches, axis=1)


def _cell(column: npt.NDArray[np.floating], row: int) -> str:
    return "" if row >= len(column) or np.isnan(column[row]) else f"{column[row]:.6g}"


def export_csv(curves: Mapping[int, npt.NDArray[np.float64]], path: Path, outputs: Outputs) -> None:
    """`curves` are by seed. One row for each generation; a run that is behind has empty cells."""
    length = max(map(len, curves.values()))
    columns: dict[str, npt.NDArray[np.floating]] = {CURVE[0]: np.arange(1.0, length + 1)}
    spread = quartiles(list(curves.values()))
    for place, measure in enumerate(CURVE[1:], 1):
        if len(curves) > 1:
            for name, values in zip(("q1", "median", "q3"), spread, strict=True):
                columns[f"{measure}_{name}"] = values[:, place]
        for seed, curve in curves.items():
            columns[f"{measure}_seed_{seed}" if len(curves) > 1 else measure] = curve[:, place]
    rows = ([_cell(column, row) for column in columns.values()] for row in range(length))
    outputs.write(path, _CURVES, "".join(",".join(cells) + "\n" for cells in (columns, *rows)))


def export_png(drawn: Image, path: Path, outputs: Outputs) -> None:
    import PIL.Image

    outputs.write(path, _PICTURE, marked_png(PIL.Image.fromarray(drawn), _SOFTWARE))
