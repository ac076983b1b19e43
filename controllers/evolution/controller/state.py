"""What the Evolution and Genome panels show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lobula.controllers.controller import ControllerState
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.evolution.store.curves import RunsView
from lobula.controllers.tasks import Task

if TYPE_CHECKING:
    from lobula.controllers.evolution.service.evaluation import Evaluation
    from lobula.controllers.evolution.service.silencing import Ranking
    from lobula.controllers.evolution.store.genome import Genome


@dataclass(frozen=True)
class OpenGenome:
    """A genome in the editor."""

    genome: "Genome"
    reference: "Genome | None" = None
    """What it is compared with: a pinned genome, or else itself before the first edit."""
    pinned: bool = False
    is_edited: bool = False


@dataclass(frozen=True)
class EvolutionState(ControllerState):
    """The stored runs, the genome in the editor, and the pilot that runs it."""

    view: RunsView = field(default_factory=RunsView)
    overlaid: frozenset[int] = frozenset()
    evolving_study: int | None = None
    estimate: tuple[RunRequest, str] | None = None
    """How long the request would take on a real robot, or why it cannot be done."""
    undo_stack: tuple[OpenGenome, ...] = ()
    evaluations: Mapping["Genome", "Evaluation"] = field(default_factory=dict)
    ranking: "Ranking | None" = None
    ranking_task: Task[None] | None = None

    @property
    def opened(self) -> OpenGenome | None:
        return self.undo_stack[-1] if self.undo_stack else None

    @property
    def last_pilot(self) -> Pilot | None:
        """It may have ended."""
        return self.loop.job if self.loop and isinstance(self.loop.job, Pilot) else None

    @property
    def pilot(self) -> Pilot | None:
        """The one that is running."""
        return self.last_pilot if self.loop and self.loop.running else None
