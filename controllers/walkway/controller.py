"""The walkway job as the window uses it: one open collection, its models, and following."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lobula.controllers.controller import Controller, ControllerState, Notice
from lobula.controllers.devices.connection import Connection
from lobula.controllers.loop import ControlLoop
from lobula.controllers.progress import Report
from lobula.controllers.safety import STOP_IS_LATCHED
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.turns import Chores
from lobula.controllers.walkway.collection import Collection
from lobula.controllers.walkway.examples import Examples, from_collection
from lobula.controllers.walkway.feature_source import FeatureSource
from lobula.controllers.walkway.follow import Decision, Follower
from lobula.controllers.walkway.formats.importing import import_labels
from lobula.controllers.walkway.formats.reading import Annotations, read_annotations
from lobula.controllers.walkway.label import Label
from lobula.controllers.walkway.labeller import Labeller
from lobula.controllers.walkway.masks import Mask
from lobula.controllers.walkway.park_trials import render_dataset
from lobula.controllers.walkway.saver import Saver
from lobula.controllers.walkway.segmenter import square
from lobula.controllers.walkway.sources import capture_name, captures_folder, folder_of, save_photo
from lobula.controllers.walkway.steering import Classifier, action_for, middle_offset
from lobula.controllers.walkway.store import LabelStore, walkway_folder
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes
from lobula.drivers.sim.catalogue import PARK, simulated_robot

if TYPE_CHECKING:
    from lobula.controllers.walkway.outcome import Trained

TRAININGS = {
    "light": "Light segmenter, for driving",
    "large": "Large segmenter, on DINOv2",
    "steering": "Steering classifier",
    "original": "The original CNN, on the grey filter",
}

_PARK_PHOTOS = 60
_IMPORT_BACKLOG = 8


def _train(examples: Examples, kind: str, report: Report) -> "Trained":
    """In a worker."""
    if kind in ("steering", "original"):
        from lobula.controllers.walkway.steering_training import train_steering

        return train_steering(examples, kind == "original", report)
    from lobula.controllers.walkway.segmenter_training import train_large, train_light

    return (train_light if kind == "light" else train_large)(examples, report=report)


class WalkwayController(Controller[ControllerState]):
    """No method blocks. Results and errors appear in the attributes."""

    task: Task[None] | None = None

    def __init__(self, station: Station) -> None:
        super().__init__(station, ControllerState())
        self._station = station
        self.chores = Chores(station.tasks)
        self.saver, self.features = Saver(LabelStore(station.workspace)), FeatureSource()
        self.labeller: Labeller | None = None
        self.offered: Annotations | None = None
        """Labels that have been read, and wait for the user to choose a class."""
        self.trained: Trained | None = None
        self.models: tuple[Path, ...] = ()
        """Those trained in this workspace, newest first."""
        self.task = None
        self.loop: ControlLoop | None = None
        self._follower: Follower | None = None
        self._suggester: Classifier | None = None
        self._has_features = False
        station.tasks.start("", self.saver.run)
        station.tasks.start("", lambda _: self._list_models())

    @property
    def busy(self) -> bool:
        return self.task is not None and self.task.active

    @property
    def decision(self) -> Decision | None:
        return (
            self._follower.decision if self._follower and self.loop and self.loop.running else None
        )

    def losses_on_quitting(self) -> list[str]:
        return [f"Some labels cannot be saved. {self.saver.error}"] if self.saver.error else []

    def open(self, source: Path) -> None:
        place = self._station.workspace
        self._work("Opening", lambda task: self._open(folder_of(place, source, task.report)))

    def open_park(self) -> None:
        def open_park(task: Task[None]) -> None:
            folder = walkway_folder(self._station.workspace) / "photos" / "Park"
            if len(list(folder.glob("images/*.jpg"))) < _PARK_PHOTOS:
                render_dataset(folder, _PARK_PHOTOS, 0, 0, task.report)
            self._open(folder)

        self.connect_park()
        self._work("Opening", open_park)

    def connect_park(self) -> Connection:
        return self._station.connect(PARK.address)

    def capture(self) -> None:
        """Into the open collection if it is the workspace's own, and else into Captures."""
        eye = self._station.current.eye if self._station.current else None
        image = eye.snapshot.reading.image if eye and eye.snapshot else None
        is_shown = eye and (not eye.is_stale or (eye.player and eye.player.paused))

        def capture(_task: Task[None]) -> None:
            if image is None or len(image) < 8 or not is_shown:
                raise LobulaError(
                    "Connect a device whose camera is giving pictures, to capture one."
                )
            labeller, name = self.labeller, capture_name()
            if labeller and labeller.collection.is_ours:
                save_photo(labeller.collection.folder / name, image)
                labeller.add_photo(name)
            else:
                save_photo((folder := captures_folder(self._station.workspace)) / name, image)
                labeller = self._open(folder)
                labeller.go_to(labeller.names.index(name))

        self._work("", capture)

    def suggested_action(self, mask: Mask) -> str:
        view = square(mask)
        if not view.any():
            return ""
        return self._suggester.action(view) if self._suggester else action_for(middle_offset(view))

    def read_labels(self, source: Path) -> None:
        def read(task: Task[None]) -> None:
            annotations = read_annotations(source, task.report)
            if len(annotations.classes) > 1:
                self.offered = annotations
            else:
                self._import(annotations, "".join(annotations.classes), task)

        self._work("Importing", read)

    def take_class(self, wanted: str | None) -> None:
        """None drops the labels that were offered."""
        annotations, self.offered = self.offered, None
        if annotations and wanted is not None:
            self._work("Importing", lambda task: self._import(annotations, wanted, task))

    def export(self, kind: str, parent: Path) -> None:
        def export(task: Task[None]) -> None:
            from lobula.controllers.walkway.formats.exporting import export_labels

            collection = self._saved_collection(task)
            folder = parent / f"{collection.title}-{kind}-{datetime.now():%Y%m%d-%H%M%S}"
            count = export_labels(collection, kind, folder, task.report)
            self.chores.notice = Notice(f"Labels saved in {folder}: {count}.")

        self._work("Exporting", export)

    def train(self, kind: str) -> None:
        def train(task: Task[None]) -> None:
            collection = self._saved_collection(task)
            examples = from_collection(collection, task.report)
            trained = self._station.tasks.in_worker(task, _train, examples, kind)
            name = f"{datetime.now():%Y%m%d-%H%M%S} {collection.title[:40]}.{kind}.onnx"
            write_bytes(path := self._models_folder / name, trained.onnx)
            self._list_models()
            self.trained = replace(trained, onnx=b"", summary=f"{trained.summary} Saved {path}.")

        if not self.busy:
            self.trained = None
        self._work("Training", train)

    def follow(
        self, model: str | Path, steering: Path | None, connection: Connection | None = None
    ) -> None:
        """By default on the current device, or with none open, in the simulated park."""
        self.stop_following()
        connection = connection or self._station.current
        if connection is None or not connection.is_open or simulated_robot(connection.address):
            connection = self.connect_park()
        self.chores.notice = Notice(STOP_IS_LATCHED, True) if self._station.stop.latched else None
        self._follower = Follower(model, steering)
        self.loop = self._station.run(self._follower, connection)

    def stop_following(self) -> None:
        if self.loop:
            self.loop.stop()

    @property
    def _models_folder(self) -> Path:
        return walkway_folder(self._station.workspace) / "models"

    def _work(self, title: str, work: Callable[[Task[None]], Any]) -> None:
        if self.busy:
            self.chores.notice = Notice("Wait for the work in hand to end, or cancel it.", True)
        else:
            self.task = self.chores.start(work, title=title)

    def _list_models(self) -> None:
        self.models = tuple(sorted(self._models_folder.glob("[!.]*.onnx"), reverse=True))
        newest = next((path for path in self.models if path.stem.endswith(".steering")), None)
        self._suggester = Classifier(newest) if newest else None

    def _open(self, folder: Path) -> Labeller:
        collection, tasks = Collection(self._station.workspace, folder), self._station.tasks
        if not collection.names:
            raise LobulaError(f"{folder} holds no images.")
        if not self._has_features:
            self._has_features = True
            tasks.start("", self._keep_features)
        earlier, self.labeller, self.offered = self.labeller, None, None
        if earlier:
            earlier.close()
        self.labeller = labeller = Labeller(collection, self.saver, self.features, tasks)
        return labeller

    def _keep_features(self, task: Task[None]) -> None:
        loading: Task[None] = self._station.tasks.start(
            "Loading DINOv2", lambda task: self.features.load(task.report, task.cancelled), True
        )
        task.cancelled.wait()
        loading.wait()
        if self.labeller:
            self.labeller.close()
        self.features.close()

    def _saved_collection(self, task: Task[None], most_unsaved: int = 0) -> Collection:
        if self.labeller is None:
            raise LobulaError("Open some photos under Label first.")
        saver = self.saver
        while saver.unsaved > most_unsaved and not saver.error and not task.cancelled.wait(0.02):
            pass
        if saver.error:
            raise LobulaError(saver.error)
        return self.labeller.collection

    def _import(self, annotations: Annotations, wanted: str, task: Task[None]) -> None:
        def adopt(name: str, label: Label) -> bool:
            self._saved_collection(task, _IMPORT_BACKLOG)  # or masks would pile up in memory
            return labeller is not None and labeller.adopt(name, label)

        collection, labeller = self._saved_collection(task), self.labeller
        result = import_labels(collection, annotations, wanted, adopt, task.report)
        self._saved_collection(task)
        self.chores.notice = Notice(str(result), is_error=bool(result.problems))
