"""The watch over one camera: its sentry, its patrol, its alarms and its saved scene."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import filelock
import numpy as np

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.devices.connection import Connection
from lobula.controllers.sight import check_picture
from lobula.controllers.surveillance import scenes
from lobula.controllers.surveillance.alarms import Alarm, AlarmTable, Box, Kind
from lobula.controllers.surveillance.geometry import Plane, Size, box_mask, working_size
from lobula.controllers.surveillance.incidents import Incidents, as_text
from lobula.controllers.surveillance.logbook import Logbook
from lobula.controllers.surveillance.motors import Motors
from lobula.controllers.surveillance.outlets import Outlets
from lobula.controllers.surveillance.patrol import Habits, Patrol
from lobula.controllers.surveillance.sentry import Sentry, Verdict
from lobula.controllers.surveillance.settings import USUAL_SENSITIVITY
from lobula.controllers.surveillance.zones import Zone
from lobula.drivers.address import Address
from lobula.drivers.arrays import Damaged
from lobula.drivers.device import STOP, Command, Description, Image, Reading
from lobula.drivers.errors import LobulaError

LEARN_FRAMES = 150

_SCORES_KEPT = 900
_SAVE_EVERY_S = 1800.0
_USUAL_GAP_S, _LONGEST_GAP_S = 0.1, 10.0
_SENSITIVITY_STEP = 1.6
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Brief:
    """What to watch, and how. Each choice that is left out follows the workspace's settings."""

    camera: str
    name: str
    is_live: bool = True
    """A live camera's scene is saved. A file is learned anew each time."""
    hurried: bool = False
    learn_frames: int | None = None
    relearn: bool = False
    sensitivity: int | None = None
    mqtt: Address | None = None
    webhook: Address | None = None


def brief_for(connection: Connection) -> Brief:
    address = connection.address
    return Brief(str(address), connection.name, not address.is_file, connection.lockstep)


@dataclass(frozen=True, eq=False)
class Outlook:
    """All that a panel draws of one picture."""

    image: Image
    expected: Image
    zones: Image | None
    verdict: Verdict
    scores: Plane
    """Rows of seconds before now, score and threshold."""
    progress: dict[str, float]
    matrix: Plane


class Guard:
    """One thread at a time calls `step`. Only it and `close` block."""

    def __init__(self, logbook: Logbook, brief: Brief) -> None:
        self.brief, self._logbook = brief, logbook
        self.sentry: Sentry | None = None
        self.is_armed = False
        """As of the last picture."""
        self.verdict: Verdict | None = None
        self.outlook: Outlook | None = None
        self.sighting: tuple[Image, Box] | None = None
        """The latest of an intruder."""
        self.shown_s = self.pictured_s = -np.inf
        """When a panel last looked, and when a picture last came, on the monotonic clock."""
        self.on_verdict: Callable[[Guard, Image], None] = lambda *_: None
        self.frames, self.time_s, self._silent_s = 0, 0.0, 0.0
        given = {"mqtt": brief.mqtt, "webhook": brief.webhook}
        if not brief.is_live:
            given = {name: address for name, address in given.items() if address}
        self._outlets = Outlets(logbook, as_text(brief.camera), brief.name, given)
        self.incidents = Incidents(logbook, brief.camera, brief.name, self._outlets, brief.hurried)
        self._habits, self._motors = Habits(), Motors(Description("", None))
        self._patrol: Patrol | None = None
        self._learning_frames, self._reading_s, self._saved_s = 0, np.inf, time.monotonic()
        self._scores: deque[tuple[float, float, float]] = deque(maxlen=_SCORES_KEPT)
        self._requests: queue.SimpleQueue[Callable[[Sentry], None]] = queue.SimpleQueue()
        self._lock, self._writer = threading.Lock(), ThreadPoolExecutor(1, "scene")
        self._scene_error = ""
        key = AddressBook(logbook.workspace).camera_key(brief.camera)
        self._path = logbook.workspace.folder / "surveillance/scenes" / f"{key}.npz"
        self._claimed = filelock.FileLock(self._path.with_suffix(".lock"), thread_local=False)

    @property
    def learned_share(self) -> float:
        if self._patrol and not self.brief.learn_frames:
            return self._patrol.learned_share
        return self._learning_frames / (self.brief.learn_frames or LEARN_FRAMES)

    @property
    def sensitivity(self) -> int:
        stored = self._logbook.settings.sensitivities.get(self.brief.camera, USUAL_SENSITIVITY)
        return self.brief.sensitivity or stored

    @property
    def faults(self) -> list[str]:
        """What has gone wrong without ending the watch."""
        outlets = self._outlets.faults
        return [text for text in (self.incidents.reel.error, self._scene_error, *outlets) if text]

    def recall(self) -> None:
        """Call it first. It takes up the saved scene, if there is one, and blocks on the disk."""
        if self.brief.is_live:
            self._claim()
        if self.brief.is_live and self._path.exists():
            try:
                self.sentry, self._habits = scenes.read(self._path)
            except Damaged as error:
                _log.warning("%s It is learned anew.", error)
                self._scene_error = f"{error} It is learned anew, without its zones."
            if self.brief.relearn or self.brief.learn_frames:
                self.relearn()

        self._outlets.follow_settings()
        self._logbook.readers += (self._read_logbook,)
        self._logbook.edit()

    def _claim(self) -> None:
        """Two watchers would raise each alarm twice, and overwrite each other's scene."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._claimed.acquire(timeout=0)
        except filelock.Timeout:
            raise LobulaError(
                f"{self.brief.name} is being watched by another Lobula on this workspace, "
                "whose alarms are listed here too."
            ) from None
        except OSError:
            pass  # a disk that takes nothing must not keep alarms from being raised

    def mount(self, description: Description, patrols: bool) -> Motors:
        self._motors = Motors(description)
        self._patrol = (
            self._motors.patrol(self._habits, np.random.default_rng(0)) if patrols else None
        )
        return self._motors

    def step(self, reading: Reading) -> Command:
        image = reading.image
        assert image is not None
        check_picture(image, self.brief.name)
        with self._lock:
            if not self.sentry or (not self.frames and self.sentry.size != working_size(image)):
                self.sentry = Sentry(working_size(image))
                self._restart_learning()
            sentry, gap_s = self.sentry, reading.time_s - self._reading_s
            self.time_s += self._silent_s
            self.time_s += (
                gap_s if 0 < gap_s < _LONGEST_GAP_S and not self._silent_s else _USUAL_GAP_S
            )
            self._silent_s = 0.0
            self._reading_s, self.pictured_s = reading.time_s, time.monotonic()
            while self.frames and not self._requests.empty():
                self._requests.get()(sentry)
            self._arm_if_ready(sentry)
            sentry.sensitivity = _SENSITIVITY_STEP ** (self.sensitivity - USUAL_SENSITIVITY)
            self.verdict = verdict = sentry.see(image, self._motors.done(reading))
            self.is_armed = sentry.armed
            self.incidents.note(image, verdict, self.time_s, sentry.armed)
        self._scores.append(
            (self.time_s, verdict.score, verdict.threshold if sentry.armed else np.nan)
        )
        if verdict.intruders:
            self.sighting = image, verdict.intruders[0].box
        self.on_verdict(self, image)
        self.frames, self._learning_frames = self.frames + 1, self._learning_frames + 1
        if self.pictured_s - self.shown_s < 1:
            self.outlook = self._outlook(sentry, image, verdict)
        if self.pictured_s - self._saved_s > _SAVE_EVERY_S:
            self._save(sentry)
        return self._next_move(sentry, verdict)

    def note_silence(self, for_s: float) -> None:
        with self._lock:
            self._silent_s = for_s
            self.incidents.note_silence(self.time_s + for_s)

    def relearn(self) -> None:
        def relearn(sentry: Sentry) -> None:
            sentry.relearn()
            self.incidents.end_all()
            self._restart_learning()

        if self.sentry and not self.frames:
            relearn(self.sentry)
        else:
            self._requests.put(relearn)

    def accept(self) -> None:
        def accept(sentry: Sentry) -> None:
            sentry.accept()
            self.incidents.end_all()
            self._saved_s = time.monotonic() - _SAVE_EVERY_S + 3  # once the change is learned

        self._requests.put(accept)

    def paint_zone(self, zone: Zone, box: Box, on: Verdict) -> None:
        def paint(sentry: Sentry) -> None:
            sentry.zones.paint(zone, box_mask(box, sentry.size), on.view, on.pose)
            self._save(sentry)

        self._requests.put(paint)

    def clear_zones(self) -> None:
        self._requests.put(lambda sentry: sentry.zones.clear())
        self._requests.put(self._save)

    def mask(self, size: Size) -> Image:
        assert self.sentry is not None
        assert self.verdict is not None
        return self.sentry.mask(self.verdict, size)

    def close(self) -> None:
        logbook = self._logbook
        logbook.readers = tuple(each for each in logbook.readers if each != self._read_logbook)
        with self._lock:
            self.incidents.end_all()
            if self.sentry and self.frames:
                self._save(self.sentry)
            self.sentry = None  # its views are large, and a panel may keep an ended watch
        self.incidents.reel.close()
        self._writer.shutdown()
        self._claimed.release()
        logbook.flush()
        self._outlets.close()

    def _next_move(self, sentry: Sentry, verdict: Verdict) -> Command:
        if not self._patrol:
            return STOP
        if sentry.armed and not (self._habits.has_learned or self.brief.learn_frames):
            # It was armed on one view, and has yet to learn the rest, which needs an empty scene.
            if verdict.intruders or Kind.INTRUDER in self.incidents.ongoing:
                return STOP
            sentry.relearn()
        return self._motors.command(self._patrol.step(verdict))

    def _restart_learning(self) -> None:
        self._learning_frames, self._habits = 0, Habits()
        if self._patrol:
            self._patrol = self._motors.patrol(self._habits, np.random.default_rng(0))

    def _arm_if_ready(self, sentry: Sentry) -> None:
        by_patrol = self._patrol and not self.brief.learn_frames
        if not sentry.armed and (
            self._habits.has_learned if by_patrol else self.learned_share >= 1
        ):
            sentry.arm()
            self._save(sentry)

    def _save(self, sentry: Sentry) -> None:
        def write() -> None:
            try:
                scenes.write(self._path, arrays)
                self._scene_error = ""
            except LobulaError as error:
                self._scene_error = f"The learned scene is not saved. {error}"

        self._saved_s = time.monotonic()
        if self.brief.is_live and sentry.armed:
            arrays = scenes.copy_of(sentry, self._habits)
            self._writer.submit(write)

    def _outlook(self, sentry: Sentry, image: Image, verdict: Verdict) -> Outlook:
        assert sentry.situation is not None
        scores = np.array(self._scores) - (self.time_s, 0, 0)
        return Outlook(
            *(
                image,
                sentry.expected(),
                sentry.zones.in_picture(),
                verdict,
                scores.astype(np.float32),
            ),
            self._patrol.curiosity.progress if self._patrol else {},
            sentry.model.matrix(sentry.situation),
        )

    def _read_logbook(self, table: AlarmTable) -> None:
        self._outlets.follow_settings()
        for alarm in table.take_lessons(as_text(self.brief.camera)):
            self._learn_from(alarm)

    def _learn_from(self, false_alarm: Alarm) -> None:
        if false_alarm.key in self.incidents.ongoing.values() and false_alarm.kind != Kind.LOST:
            self.accept()
        if place := false_alarm.place:
            self._requests.put(
                lambda sentry: sentry.tolerate(
                    box_mask(place["box"], sentry.size), place["view"], np.array(place["pose"])
                )
            )
