"""The Settings dialog's work: the choice of a workspace, and the pretrained models."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.controller import Controller, ControllerState
from lobula.controllers.pretrained import cache
from lobula.controllers.pretrained.catalogue import MODELS, Pretrained
from lobula.controllers.progress import Report
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.workspace import ENVIRONMENT_VARIABLE, Workspace, choice
from lobula.controllers.workspace.places import Place


@dataclass(frozen=True)
class PreferencesState(ControllerState):
    """What the dialog shows."""

    fetched: frozenset[Pretrained] = frozenset()
    removable: frozenset[Pretrained] = frozenset()
    """Those of which Lobula has a copy of its own."""


class PreferencesController(Controller[PreferencesState]):
    """Behind the Settings dialog."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, PreferencesState())

    def look(self) -> None:
        self.run_beside(lambda _: self._list_models())

    def fetch(self, model: Pretrained) -> None:
        self._change(cache.fetch, model, f"Downloading {model.title}")

    def remove(self, model: Pretrained) -> None:
        self._change(cache.remove, model, f"Removing {model.title}")

    def choose_workspace(self, folder: Path) -> None:
        def choose(_task: Task[None]) -> None:
            # A workspace is closed to other users, which a folder of other things must not be.
            is_taken = any(folder.iterdir()) and not (folder / Place.DATABASE).exists()
            chosen = folder / "Lobula" if is_taken else folder
            with Workspace.find(chosen).database():  # now is the time to hear that it will not do
                choice.save(chosen)
            unless = f", if you unset {ENVIRONMENT_VARIABLE}" * (ENVIRONMENT_VARIABLE in os.environ)
            stays = f"Your work so far stays in {self.station.workspace.folder}."
            self.tell(f"The next start will use {chosen}{unless}. {stays}")

        self.run_beside(choose)

    def _change(
        self, change: Callable[[Pretrained, Report], object], model: Pretrained, title: str
    ) -> None:
        def work(task: Task[None]) -> None:
            try:
                change(model, task.report)
            finally:
                self._list_models()

        self.enqueue(work, title)

    def _list_models(self) -> None:
        self.update(
            fetched=frozenset(filter(cache.is_fetched, MODELS)),
            removable=frozenset(filter(cache.bytes_on_disk, MODELS)),
        )
