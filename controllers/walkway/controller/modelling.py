"""Training and scoring models from the window, on any labelled folders."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lobula.controllers.controller import Controller
from lobula.controllers.tasks import Task
from lobula.controllers.walkway.service import scoring, training
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import Examples, from_collection, from_folder
from lobula.controllers.walkway.store.migration import title_of
from lobula.controllers.walkway.store.models import save_model
from lobula.controllers.walkway.store.results import ModelResults, last_results, save_results
from lobula.drivers.errors import LobulaError

TRAINING, SCORING = "Training", "Scoring"


class ModelActions:
    """What the Train tab asks for. No method blocks."""

    def __init__(
        self,
        controller: Controller[Any],
        wait_for_saves: Callable[[Task[None]], None],
        on_new_model: Callable[[], None],
    ) -> None:
        self._controller, self._station = controller, controller.station
        self._wait_for_saves, self._on_new_model = wait_for_saves, on_new_model

    def train(self, kind: str, folders: Sequence[Path], all_classes: bool = False) -> None:
        def train(task: Task[None]) -> None:
            examples = self._examples(folders, all_classes, task)
            made = self._station.tasks.in_worker(task, training.train, examples, kind, all_classes)
            path = save_model(self._station.workspace, _titles(folders), kind, made)
            self._on_new_model()
            summary = f"{made.summary} Saved as {path.stem}."
            self._show(
                ModelResults(summary, made.held_out, tuple(folders), made.curve, made.failed)
            )

        self._controller.enqueue(train, TRAINING)

    def score(self, model: str | Path, folders: Sequence[Path]) -> None:
        def score(task: Task[None]) -> None:
            examples = self._examples(folders, False, task)
            found = self._station.tasks.in_worker(task, scoring.score, model, examples)
            summary = f"{Path(model).stem}, on {_titles(folders)}: {found.summary}"
            self._show(ModelResults(summary, found, tuple(folders)))

        self._controller.enqueue(score, SCORING)

    def recall_results(self) -> None:
        """Those of the last time. If they cannot be read, that is only logged."""
        workspace, update = self._station.workspace, self._controller.update
        self._station.tasks.start("", lambda _: update(results=last_results(workspace)))

    def _show(self, results: ModelResults) -> None:
        self._controller.update(results=results)
        save_results(self._station.workspace, results)

    def _examples(self, folders: Sequence[Path], all_classes: bool, task: Task[None]) -> Examples:
        """The user's labels of a folder come before any masks that it holds."""
        if not folders:
            raise LobulaError("Tick a labelled folder first. Add one, or open one under Label.")
        self._controller.update(results=None)
        self._wait_for_saves(task)
        workspace, parts = self._station.workspace, []
        for folder in folders:
            own = from_collection(Collection(workspace, folder), task.report)
            parts.append(own if own.labelled else from_folder(workspace, folder, (), all_classes))
        return Examples.joined(parts)


def _titles(folders: Sequence[Path]) -> str:
    return ", ".join(map(title_of, folders))
