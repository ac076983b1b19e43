"""Carrying labels from the window, while the user goes on labelling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lobula.controllers.controller import Controller
from lobula.controllers.tasks import Task
from lobula.controllers.walkway.controller.autosaver import MOST_UNSAVED
from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.service import propagation
from lobula.controllers.walkway.service.propagation import MOST_EMPTY_FRAMES, CarryingSummary
from lobula.controllers.walkway.store.label import DRAFTS, Label, State
from lobula.controllers.walkway.store.label_store import Photo
from lobula.drivers.errors import LobulaError

DOUBTFUL = (State.UNSURE, State.LOST)


OnceSaved = Callable[[Task[None], int], Labeller]
"""Blocks until no more than so many labels wait to be saved, and gives the open labeller."""


@dataclass(frozen=True)
class _OpenLabels:
    """The window's labels. Changes wait for the disk, or they would pile up in memory."""

    labeller: Labeller
    once_saved: OnceSaved
    task: Task[None]

    def label_of(self, photo: Photo) -> Label | None:
        return self.labeller.label_of(photo)

    def swap(self, photo: Photo, seen: Label | None, label: Label | None) -> bool:
        self.once_saved(self.task, MOST_UNSAVED)
        return self.labeller.swap(photo, seen, label)


class CarryingActions:
    """What the video bar asks for. No method blocks."""

    def __init__(self, controller: Controller[Any], once_saved: OnceSaved) -> None:
        self._controller, self._once_saved = controller, once_saved
        self._carrying: Task[None] | None = None

    def carry(self, labeller: Labeller, direction: int) -> None:
        """From the open frame to the last, or with a direction of -1 to the first."""
        if (earlier := self._carrying) and earlier.active:
            wait = "Labels are being carried. Wait for that, or cancel it."
            self._controller.tell(wait, as_long_as=lambda: earlier.active)
            return
        if len(names := labeller.names[labeller.index :: direction]) < 2:
            end, place = "last" if direction > 0 else "first", labeller.index
            self._controller.tell(
                f"This is the {end} frame.", False, lambda: labeller.index == place
            )
            return

        def carry(labels: _OpenLabels) -> str:
            collection, report = labeller.collection, labels.task.report
            class_ids = labeller.palette.classes.ids
            return _told(propagation.carry(collection, labels, names, class_ids, report))

        self._carrying = self._enqueue(labeller, carry, "Carrying")

    def accept_drafts(self, labeller: Labeller, doubtful_too: bool) -> None:
        states = DRAFTS if doubtful_too else (State.CARRIED,)

        def accept(labels: _OpenLabels) -> str:
            accepted, left = propagation.accept_drafts(
                labeller.collection, labels, states, labels.task.report
            )
            return f"Drafts accepted: {accepted}. Left for you to check: {left}."

        self._enqueue(labeller, accept, "Accepting")

    def discard_drafts(self, labeller: Labeller) -> None:
        def discard(labels: _OpenLabels) -> str:
            count = propagation.discard_drafts(labeller.collection, labels, labels.task.report)
            return f"Drafts discarded: {count}."

        self._enqueue(labeller, discard, "Discarding")

    def go_to_doubtful(self, labeller: Labeller) -> None:
        """To the next draft that is unsure or has lost an object, and from the end to the start."""
        count = len(labeller.names)
        for step in range(1, count + 1):
            if labeller.state(labeller.names[place := (labeller.index + step) % count]) in DOUBTFUL:
                labeller.go_to(place)
                return

    def _enqueue(
        self, labeller: Labeller, work: Callable[[_OpenLabels], str], title: str
    ) -> Task[None]:
        def run(task: Task[None]) -> None:
            if self._once_saved(task, 0) is not labeller:
                raise LobulaError("Nothing was changed, since other photos have been opened.")
            self._controller.tell(work(_OpenLabels(labeller, self._once_saved, task)))

        return self._controller.enqueue(run, title)


def _told(summary: CarryingSummary) -> str:
    sentences = [f"Drafts made: {summary.frames}."]
    if summary.unsure:
        sentences.append(f"Unsure: {len(summary.unsure)}.")
    if summary.lost:
        sentences.append(f"With an object lost: {len(summary.lost)}.")
    if summary.gave_up:
        sentences.append(f"It stopped after finding nothing in {MOST_EMPTY_FRAMES} frames.")
    if summary.lacking:
        sentences.append(summary.lacking)
    return " ".join(sentences)
