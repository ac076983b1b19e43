"""One camera's pictures, through the change detector, to its alarms and its next move."""

import queue
import threading
import time
from collections.abc import Callable

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.camera_checks import check_picture
from lobula.controllers.progress import Report
from lobula.controllers.surveillance.job.alarm_tracker import AlarmTracker, as_text
from lobula.controllers.surveillance.job.learning import SceneLearning
from lobula.controllers.surveillance.job.naming import Naming
from lobula.controllers.surveillance.job.notifiers import Notifiers
from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.job.preview import Preview
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Detection
from lobula.controllers.surveillance.method.geometry import working_size
from lobula.controllers.surveillance.method.zones import Zone
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmKind, AlarmTable
from lobula.controllers.surveillance.store.scenes import SceneStore
from lobula.controllers.surveillance.store.settings import USUAL_SENSITIVITY
from lobula.drivers.device import Command, Image, Reading

_USUAL_GAP_S, _LONGEST_GAP_S = 0.1, 10.0
_SENSITIVITY_STEP = 1.6
_ACCEPTING_S = 3.0


class PictureClock:
    """Runs with a camera's pictures, on through silences and restarts of the device's clock."""

    def __init__(self) -> None:
        self.time_s = self.silent_s = self.gap_s = 0.0
        self.pictured_s = -np.inf
        """When a picture last came, on the monotonic clock."""
        self._reading_s = np.inf

    def tick(self, reading_s: float) -> None:
        gap_s = reading_s - self._reading_s
        if self.silent_s or not 0 < gap_s < _LONGEST_GAP_S:
            gap_s = self.silent_s + _USUAL_GAP_S
        self.time_s, self.gap_s = self.time_s + gap_s, gap_s
        self.silent_s, self._reading_s, self.pictured_s = 0.0, reading_s, time.monotonic()


class CameraPipeline:
    """Turns readings into alarms and moves. Only `open`, `step` and `close` block."""

    def __init__(self, store: AlarmStore, camera: WatchedCamera, options: WatchOptions) -> None:
        self.camera, self._options, self._store = camera, options, store
        self.detector: ChangeDetector | None = None
        self.frames = 0
        self.is_armed = False
        """As of the last picture."""
        self.sighting: tuple[Image, Box] | None = None
        """The latest of an intruder."""
        self.clock = PictureClock()
        self.learning = SceneLearning(options.learn_frames)
        self.naming = Naming(options.detector, waits=not camera.is_live)
        self.preview = Preview()
        given = {"mqtt": options.mqtt, "webhook": options.webhook}
        if not camera.is_live:
            given = {name: address for name, address in given.items() if address}
        self._notifiers = Notifiers(store, as_text(camera.address), camera.name, given)
        self.alarms = AlarmTracker(store, camera, self._notifiers)
        self._scene = SceneStore(store.workspace, camera.address)
        self._requests: queue.SimpleQueue[Callable[[ChangeDetector], None]] = queue.SimpleQueue()
        self._lock = threading.Lock()

    @property
    def sensitivity(self) -> int:
        stored = self._store.settings.sensitivities.get(self.camera.address, USUAL_SENSITIVITY)
        return self._options.sensitivity or stored

    @property
    def faults(self) -> list[str]:
        """What has gone wrong without ending the watch."""
        faults = self.alarms.clips.error, self._scene.error, *self._notifiers.faults
        return [text for text in (*faults, self.naming.fault) if text]

    def open(self, report: Report | None = None) -> None:
        """Call it first. It takes up the saved scene, if there is one."""
        if self.camera.is_live:
            self._scene.claim(self.camera.name)
            if saved := self._scene.load():
                self.detector, self.learning.calibration = saved
                if self._options.relearn or self._options.learn_frames:
                    self._relearn(self.detector)
        self._notifiers.follow_settings()
        self._store.readers += (self._follow_store,)
        self._store.edit()
        self.naming.open(report)

    def step(self, reading: Reading) -> Command:
        image, clock, learning = reading.image, self.clock, self.learning
        assert image is not None
        check_picture(image, self.camera.name)
        with self._lock:
            if not self.detector or (not self.frames and self.detector.size != working_size(image)):
                self.detector = ChangeDetector(working_size(image))
                learning.restart()
            detector = self.detector
            clock.tick(reading.time_s)
            while self.frames and not self._requests.empty():
                self._requests.get()(detector)
            if not detector.armed and learning.is_done:
                detector.arm()
                self._save(detector)
            detector.sensitivity = _SENSITIVITY_STEP ** (self.sensitivity - USUAL_SENSITIVITY)
            detector.is_original = self._options.original
            detection = detector.see(image, learning.motors.done(reading), clock.gap_s)
            self.is_armed = detector.armed
            self.alarms.note(image, detection, clock.time_s, detector.armed)
        if detection.intruders:
            self.sighting = image, detection.intruders[0].box
        if self._options.on_frame:
            self._options.on_frame(self.frames, detection, detector.mask)
        self.frames += 1
        self.naming.step(detector, learning.share)
        self.preview.note(image, detection, clock.time_s, detector, learning.patrol)
        if clock.pictured_s > self._scene.due_s:
            self._save(detector)
        return learning.step(detector, detection, AlarmKind.INTRUDER in self.alarms.ongoing)

    def note_silence(self, for_s: float) -> None:
        with self._lock:
            self.clock.silent_s = for_s
            self.alarms.note_silence(self.clock.time_s + for_s)

    def relearn(self) -> None:
        self._requests.put(self._relearn)

    def accept(self) -> None:
        self._requests.put(self._accept)

    def paint_zone(self, zone: Zone, box: Box, on: Detection) -> None:
        self._requests.put(lambda detector: detector.paint_zone(zone, box, on))
        self._requests.put(self._save)

    def clear_zones(self) -> None:
        self._requests.put(lambda detector: detector.zones.clear())
        self._requests.put(self._save)

    def close(self) -> None:
        store = self._store
        store.readers = tuple(each for each in store.readers if each != self._follow_store)
        with self._lock:
            self.alarms.end_all()
            if self.detector and self.frames:
                self._save(self.detector)
            self.detector = None  # its views are large, and a panel may keep an ended watch
        self.naming.close()
        self.alarms.clips.close()
        self._scene.close()
        store.flush()
        self._notifiers.close()

    def _relearn(self, detector: ChangeDetector) -> None:
        detector.relearn()
        self.alarms.end_all()
        self.learning.restart()

    def _accept(self, detector: ChangeDetector) -> None:
        detector.accept()
        self.alarms.end_all()
        self._scene.due_s = time.monotonic() + _ACCEPTING_S

    def _save(self, detector: ChangeDetector) -> None:
        if self.camera.is_live:
            self._scene.save(detector, self.learning.calibration)

    def _follow_store(self, table: AlarmTable) -> None:
        self._notifiers.follow_settings()
        for alarm in table.take_lessons(as_text(self.camera.address)):
            self._learn_from(alarm)

    def _learn_from(self, false_alarm: Alarm) -> None:
        def tolerate(detector: ChangeDetector) -> None:
            if (place := false_alarm.place) and (image := self.alarms.image) is not None:
                box = Box.from_shares(place["box"], image)
                detector.tolerate(box, place["view"], np.array(place["pose"]))

        if false_alarm.key in self.alarms.ongoing.values() and false_alarm.kind != AlarmKind.LOST:
            self.accept()
        self._requests.put(tolerate)
