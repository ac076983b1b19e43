"""The walkway job as the window uses it: one open collection, its models, and following."""

import logging
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from lobula.controllers.camera_checks import is_line
from lobula.controllers.controller import Controller, ControllerState, OpenWork
from lobula.controllers.devices.connection import Connection
from lobula.controllers.safety import STOP_IS_LATCHED
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task, TaskQueue
from lobula.controllers.walkway.controller.autosaver import MOST_UNSAVED, Autosaver
from lobula.controllers.walkway.controller.carrying import CarryingActions
from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.controller.modelling import ModelActions
from lobula.controllers.walkway.job import WalkwayFollower
from lobula.controllers.walkway.method.segmenter import square
from lobula.controllers.walkway.method.steering import SteeringClassifier, action_for, middle_offset
from lobula.controllers.walkway.service.encoding import PhotoEncoder
from lobula.controllers.walkway.service.exporting import export_labels
from lobula.controllers.walkway.service.following import new_follower
from lobula.controllers.walkway.service.frames import open_for_labelling
from lobula.controllers.walkway.service.importing import import_labels
from lobula.controllers.walkway.service.park import practice_photos
from lobula.controllers.walkway.service.prelabelling import prelabel
from lobula.controllers.walkway.store.classes import ClassList, ClassStore
from lobula.controllers.walkway.store.formats.annotations import Annotations
from lobula.controllers.walkway.store.formats.reading import read_annotations
from lobula.controllers.walkway.store.frame_rates import FrameRates
from lobula.controllers.walkway.store.label import Label
from lobula.controllers.walkway.store.label_store import LabelStore
from lobula.controllers.walkway.store.models import kind_of, open_classifier, saved_models
from lobula.controllers.walkway.store.results import ModelResults
from lobula.controllers.walkway.store.sources import capture_name, captures_folder, save_photo
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.catalogue import PARK

_SORTED_SIZE = (256, 256)
_MOST_PROBLEMS_LOGGED = 100
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class WalkwayState(ControllerState):
    """The open photos, and the models that were trained on them."""

    autosaver: Autosaver
    encoder: PhotoEncoder
    labeller: Labeller | None = None
    frame_rates: FrameRates | None = None
    """Only while a video or a recording is open."""
    offered: Annotations | None = None
    """Labels that have been read, and wait for the user to choose a class."""
    results: ModelResults | None = None
    models: tuple[Path, ...] = ()
    """Those trained in this workspace, newest first."""

    @property
    def follower(self) -> WalkwayFollower | None:
        """While it runs."""
        job = self.loop.job if self.loop and self.loop.running else None
        return job if isinstance(job, WalkwayFollower) else None


class WalkwayController(Controller[WalkwayState]):
    """Behind the Label, Train and Follow tabs."""

    def __init__(self, station: Station) -> None:
        autosaver = Autosaver(LabelStore(station.workspace))
        super().__init__(station, WalkwayState(autosaver=autosaver, encoder=PhotoEncoder()))
        self.carrying = CarryingActions(self, self._once_saved)
        self.modelling = ModelActions(self, self._wait_for_saves, self._list_models)
        self._classifier: SteeringClassifier | None = None
        self._has_encoder = False
        self._classes, self._class_edits = ClassStore(station.workspace), TaskQueue(station.tasks)
        station.tasks.start("", autosaver.run)
        station.tasks.start("", lambda _: self._list_models())
        self.modelling.recall_results()

    @property
    def open_work(self) -> OpenWork | None:
        if (labeller := self.state.labeller) is None:
            return None
        collection, rates = labeller.collection, self.state.frame_rates
        source = rates.video.absolute() if rates else collection.source
        return OpenWork(collection.title, str(source), labeller.names[labeller.index])

    def try_out(self) -> None:
        self.open_park()

    def reopen(self, work: OpenWork) -> None:
        def reopen(task: Task[None]) -> None:
            if not Path(work.key).exists():
                raise work.gone()
            if work.place in (labeller := self._open(Path(work.key), task)).names:
                labeller.go_to(labeller.names.index(work.place))

        if work != self.open_work:
            self.enqueue(reopen, "Opening")

    def resume(self, work: OpenWork) -> None:
        self.reopen(work)

    def losses_on_quitting(self) -> list[str]:
        error = self.state.autosaver.error
        return [f"Some labels cannot be saved. {error}"] if error else []

    def take_recording(self, path: Path) -> None:
        self.open(path)

    def open(self, source: Path) -> None:
        self.enqueue(lambda task: self._open(source, task), "Opening")

    def choose_rate(self, rate_hz: float) -> None:
        """Open the video again at so many frames a second, and stay at the same moment of it."""
        labeller, rates = self.state.labeller, self.state.frame_rates
        if labeller is None or rates is None:
            return

        def reopen(task: Task[None]) -> None:
            self._once_saved(task)
            reopened = self._open(rates.video, task, rate_hz)
            reopened.go_to(bisect_left(reopened.names, labeller.names[labeller.index]))

        self.enqueue(reopen, "Opening")

    def open_park(self) -> None:
        self.connect_park()
        workspace = self.station.workspace
        self.enqueue(
            lambda task: self._open(practice_photos(workspace, task.report), task), "Opening"
        )

    def connect_park(self) -> Connection:
        return self.station.connect(PARK.address)

    def capture(self) -> None:
        """Into the open collection if it is the workspace's own, and else into Captures."""
        image, name = _live_picture(self.station.current), capture_name()
        if image is None or not self._can_capture():
            advice = "Connect a device whose camera is giving pictures, to capture one."
            self.tell(advice, True, as_long_as=lambda: not self._can_capture())
            return
        captures = captures_folder(self.station.workspace)

        def show(task: Task[None]) -> None:
            labeller = self._open(captures, task)
            labeller.go_to(labeller.names.index(name))

        def save(_task: Task[None]) -> None:
            if (labeller := self.state.labeller) and labeller.collection.is_ours:
                save_photo(labeller.collection.folder / name, image)
                labeller.add_photo(name)
            else:
                save_photo(captures / name, image)
                self.enqueue(show)

        self.update(notice=None)
        self.run_beside(save)  # not queued, or quitting would lose the picture

    def add_class(self, name: str) -> None:
        """It becomes the chosen one. The name of a removed class brings that back."""

        def add(labeller: Labeller) -> None:
            added = self._classes.add(name)
            labeller.refresh_classes()
            labeller.choose_class(added.id)

        self._edit_classes(add)

    def edit_class(
        self,
        class_id: int,
        name: str | None = None,
        colour: str | None = None,
        walkable: bool | None = None,
    ) -> None:
        self._edit_classes(lambda _: self._classes.edit(class_id, name, colour, walkable))

    def remove_class(self, class_id: int) -> None:
        self._edit_classes(
            lambda _: self._classes.edit(class_id, removed=True),
            "The class is removed. Its objects are hidden, until you bring it back under Edit.",
        )

    def prelabel(self, model: str | Path) -> None:
        def suggest(task: Task[None]) -> None:
            collection = self._once_saved(task).collection
            summary = prelabel(collection, model, None, partial(self._adopt, task), task.report)
            self._once_saved(task)
            self.tell(str(summary))

        self.enqueue(suggest, "Pre-labelling")

    def suggested_action(self, label: Label, classes: ClassList) -> str:
        if not (view := square(label.resized(*_SORTED_SIZE).mask(classes.walkable_ids))).any():
            return ""
        return (
            self._classifier.action(view) if self._classifier else action_for(middle_offset(view))
        )

    def read_labels(self, source: Path) -> None:
        def read(task: Task[None]) -> None:
            annotations = read_annotations(source, task.report)
            if len(annotations.classes) > 1 or annotations.doubt:
                self.update(offered=annotations)
            else:
                self._import(annotations, None, task)

        self.enqueue(read, "Importing")

    def take_class(self, wanted: str | None, all_classes: bool = False) -> None:
        """As the walkway, or as the walkable one among all. With neither, the offer is dropped."""
        asked = self.state
        self.update(offered=None)

        def take(task: Task[None]) -> None:
            if self.state.labeller is not asked.labeller:
                raise LobulaError("Nothing was imported, since other photos have been opened.")
            if asked.offered:
                self._import(asked.offered, wanted, task, all_classes)

        if wanted is not None or all_classes:
            self.enqueue(take, "Importing")

    def export(self, kind: str, parent: Path, only_walkable: bool = False) -> None:
        def export(task: Task[None]) -> None:
            collection = self._once_saved(task).collection
            folder = parent / f"{collection.title}-{kind}-{datetime.now():%Y%m%d-%H%M%S}"
            all_classes = len(self._classes.read().ids) > 1 and not only_walkable
            count = export_labels(collection, kind, folder, task.report, all_classes)
            self.tell(f"Labels saved in {folder}: {count}.")

        self.enqueue(export, "Exporting")

    def show_label(self, photo: Path) -> None:
        """Open a photo of the results. A folder that has no labels gets its masks imported."""
        folders = self.state.results.folders if self.state.results else ()
        folder = next((each for each in folders if photo.is_relative_to(each)), photo.parent)

        def show(task: Task[None]) -> None:
            labeller = self.state.labeller
            if labeller is None or labeller.collection.source != folder:
                labeller = self._open(folder, task)
            name = photo.relative_to(labeller.collection.folder).as_posix()
            if name not in labeller.names:
                raise LobulaError(f"{photo} is no longer there.")
            labeller.go_to(labeller.names.index(name))
            if not labeller.collection.labelled(task.report):
                self.read_labels(folder)

        self.enqueue(show, "Opening")

    def follow(
        self,
        model: str | Path,
        steering: Path | None,
        connection: Connection | None = None,
        trusted: bool = False,
    ) -> None:
        """By default on the current device. If none is open, or it sees a line, in the park."""
        self.update(notice=None)
        connection = connection or self.station.current
        if connection is None or not connection.is_open:
            connection = self.connect_park()
        elif (image := _live_picture(connection)) is not None and is_line(image):
            excuse = f"{connection.name} has a line camera, so this is the simulated park."
            connection = self.connect_park()
            self.tell(excuse, as_long_as=lambda: self.station.current is connection)
        if self.station.stop.latched:
            self.tell(STOP_IS_LATCHED, is_error=True)
        folders = [self.state.labeller.collection.folder] if self.state.labeller else []

        def start(task: Task[None]) -> None:
            follower = new_follower(
                self.station.workspace,
                model,
                steering,
                trusted,
                folders,
                in_simulation=connection.address.is_simulated,
            )
            self.start_job(follower, connection, task.asked_at)

        self.run_beside(start)

    def _can_capture(self) -> bool:
        image = _live_picture(self.station.current)
        return image is not None and not is_line(image)

    def _edit_classes(self, change: Callable[[Labeller], object], when_done: str = "") -> None:
        """In a queue of their own, since they must not wait for a training."""
        if (labeller := self.state.labeller) is None:
            return

        def edit(_task: Task[None]) -> None:
            change(labeller)
            labeller.refresh_classes()

        self.update(notice=None)
        self._class_edits.start("", self._telling_of(edit, when_done))

    def _list_models(self) -> None:
        self.update(models=(models := saved_models(self.station.workspace)))
        newest = next((path for path in models if kind_of(path) == "steering"), None)
        self._classifier = open_classifier(newest) if newest else None

    def _open(self, source: Path, task: Task[None], rate_hz: float | None = None) -> Labeller:
        collection, rates = open_for_labelling(self.station.workspace, source, rate_hz, task.report)
        if not collection.names:
            raise LobulaError(f"{collection.folder} holds no images.")
        if not self._has_encoder:
            self._has_encoder = True
            self.station.tasks.start("", self._keep_encoder)
        earlier = self.state
        self.update(labeller=None, offered=None)
        if earlier.labeller:
            earlier.labeller.close()
        labeller = Labeller(collection, earlier.autosaver, earlier.encoder, self.station.tasks)
        self.update(labeller=labeller, frame_rates=rates)
        return labeller

    def _keep_encoder(self, task: Task[None]) -> None:
        encoder = self.state.encoder
        loading: Task[None] = self.station.tasks.start(
            "Loading SAM and DINOv2",
            lambda task: encoder.load(task.report, task.cancelled),
            is_setup=True,
        )
        task.cancelled.wait()
        loading.wait()
        if labeller := self.state.labeller:
            labeller.close()
        encoder.close()

    def _once_saved(self, task: Task[None], most_unsaved: int = 0) -> Labeller:
        if (labeller := self.state.labeller) is None:
            raise LobulaError("Open some photos under Label first.")
        self._wait_for_saves(task, most_unsaved)
        return labeller

    def _wait_for_saves(self, task: Task[None], most_unsaved: int = 0) -> None:
        autosaver = self.state.autosaver
        while (
            autosaver.unsaved > most_unsaved
            and not autosaver.error
            and not task.cancelled.wait(0.02)
        ):
            pass
        if autosaver.error:
            raise LobulaError(autosaver.error)

    def _adopt(self, task: Task[None], name: str, label: Label) -> bool:
        # Without the wait, labels would pile up in memory.
        return self._once_saved(task, MOST_UNSAVED).adopt(name, label)

    def _import(
        self,
        annotations: Annotations,
        wanted: str | None,
        task: Task[None],
        all_classes: bool = False,
    ) -> None:
        adopt = partial(self._adopt, task)
        collection = self._once_saved(task).collection
        result = import_labels(collection, annotations, wanted, adopt, task.report, all_classes)
        self._once_saved(task)
        for problem in result.problems[:_MOST_PROBLEMS_LOGGED]:
            _log.warning("Not imported: %s", problem)
        self.tell(result.told(most_named=3), is_error=bool(result.problems))


def _live_picture(connection: Connection | None) -> Image | None:
    eye = connection.eye if connection else None
    if eye and eye.snapshot and (not eye.is_stale or (eye.player and eye.player.paused)):
        return eye.snapshot.reading.image
    return None
