"""The Settings dialog's work: the choice of a workspace, and the pretrained models."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.controller import Controller, ControllerState
from lobula.controllers.pretrained import cache
from lobula.controllers.pretrained.catalogue import MODELS, Pretrained
from lobula.controllers.progress import Report
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.workspace import Workspace, choice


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
            with Workspace.find(folder).database():  # now is the time to hear that it will not do
                choice.save(folder)

        stays = f"Your work so far stays in {self.station.workspace.folder}."
        self.run_beside(choose, when_done=f"The next start will use {folder}. {stays}")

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
