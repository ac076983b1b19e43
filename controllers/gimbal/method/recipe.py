"""How a policy is learned, and what its states and actions are."""

import itertools
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import numpy.typing as npt
from pydantic import Field

from lobula.drivers.documents import ANY_CASE, Document

LEVELS = 5

Log = npt.NDArray[np.float32]
"""One row a step: the offset, the angles and the rates of a `TargetSighting`."""

OFFSET, ANGLES, RATES = slice(0, 2), slice(2, 4), slice(4, 6)

_Effort = Annotated[float, Field(gt=0, le=1)]


class ForecastRecipe(Document):
    """Fitted Q on a forecast of the target, with steps imagined by a model of the rig."""

    newest_version: ClassVar[int] = 2

    version: Literal[2]
    hidden: int = Field(ge=1, le=256)
    reflex_steps: int = Field(ge=0)
    """Until there are this many steps, a rough reflex keeps the target in view."""
    straying_deg_s: float = Field(gt=0, le=100)
    """The usual size of the random speed that exploring adds."""
    horizon_s: float = Field(ge=0.1, le=2)
    """How far the state looks ahead, and the time in which the discount falls to a third."""
    sweeps: int = Field(ge=1, le=1000)
    """How often the targets are worked out anew in each fit."""
    steps: int = Field(ge=1, le=10_000)
    """Of Adam, in each sweep."""


class NfqRecipe(Document):
    """Fitted Q on the stored steps as they were sensed, with 25 actions."""

    version: Literal[1]
    network: Annotated[Literal["squares", "tanh", "linear"], ANY_CASE]
    hidden: int = Field(1, ge=1, le=256)
    history: int = Field(ge=1, le=32)
    efforts: tuple[_Effort, _Effort]
    carries: int = Field(ge=0, le=32)
    """An action adds to the mean of this many past rates."""
    denoises: bool
    reflex_steps: int = Field(ge=0)
    """Until there are this many steps, a rough reflex keeps the target in view."""
    discount: float = Field(gt=0, lt=1)
    exploration: float = Field(ge=0, le=1)
    sweeps: int = Field(ge=1, le=1000)
    """How often the targets are worked out anew after each episode."""
    steps: int = Field(ge=1, le=10_000)
    """Of Rprop, in each sweep."""

    @property
    def actions(self) -> npt.NDArray[np.float64]:
        """25 pairs. Pan changes fastest, and tilt runs from up to down, as on a map."""
        levels = np.array([-self.efforts[1], -self.efforts[0], 0, *self.efforts])
        return np.array([(pan, tilt) for tilt, pan in itertools.product(levels[::-1], levels)])

    @property
    def state_size(self) -> int:
        return self.states(np.zeros((1, self.history, RATES.stop), np.float32)).size

    def states(self, windows: Log) -> npt.NDArray[np.float32]:
        """From `history` rows of a log each, the oldest first."""
        parts = [windows[:, -1, ANGLES], windows[..., OFFSET].reshape(len(windows), -1)]
        if self.history > 1 or self.carries:
            parts.append(windows[..., RATES].reshape(len(windows), -1))
        return np.hstack(parts, dtype=np.float32)

    def rates(self, windows: Log, actions: npt.NDArray[np.int64]) -> npt.NDArray[np.float64]:
        carried = windows[:, -self.carries :, RATES].mean(axis=1) if self.carries else 0.0
        return np.asarray(carried + self.actions[actions]).clip(-1, 1)


Recipe = ForecastRecipe | NfqRecipe


class RecipeFile(Document):
    """Reads either kind, which the version tells apart."""

    @classmethod
    def checked(cls, fields: Any, source: object) -> Any:
        is_first = any(name.strip().lower() == "version" and fields[name] == 1 for name in fields)
        return (NfqRecipe if is_first else ForecastRecipe).checked(fields, source)
