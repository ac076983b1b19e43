"""One camera's pictures, through the change detector, to its alarms and its next move."""

import queue
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.camera_checks import check_picture
from lobula.controllers.progress import Report
from lobula.controllers.surveillance.job.alarm_tracker import AlarmTracker, as_text
from lobula.controllers.surveillance.job.coverage import Coverage
from lobula.controllers.surveillance.job.following import Following
from lobula.controllers.surveillance.job.learning import SceneLearning
from lobula.controllers.surveillance.job.live_feed import LiveFeed, anchor_of
from lobula.controllers.surveillance.job.named_zones import NamedZones
from lobula.controllers.surveillance.job.naming import Naming
from lobula.controllers.surveillance.job.notifiers import Notifiers
from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.job.preview import Preview
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Detection, Visibility
from lobula.controllers.surveillance.method.geometry import working_size
from lobula.controllers.surveillance.store.alarm_store import AlarmStore, Tables
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmKind
from lobula.controllers.surveillance.store.live import LiveFile, LiveStatus
from lobula.controllers.surveillance.store.orders import Order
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
        self.clock = PictureClock()
        self.learning = SceneLearning(options.learn_frames)
        self.naming = Naming(options.detector, waits=not camera.is_live)
        self.following = Following(waits=camera.hurried)
        self.preview, self.feed = Preview(), LiveFeed()
        self.link_fault = ""
        """For the session to set, so that other programs can show it."""
        self._address = as_text(camera.address)
        self._coverage = Coverage(store, self._address, as_text(camera.name))
        given = {"mqtt": options.mqtt, "webhook": options.webhook, "phone": options.phone}
        if not camera.is_live:
            given = {name: address for name, address in given.items() if address}
        self._notifiers = Notifiers(store, self._address, camera.name, given)
        self.alarms = AlarmTracker(store, camera, self._notifiers)
        self._scene = SceneStore(store.workspace, camera.address)
        self._requests: queue.SimpleQueue[Callable[[ChangeDetector], None]] = queue.SimpleQueue()
        self._lock = threading.Lock()

    @property
    def sensitivity(self) -> int:
        stored = self._store.settings.sensitivities.get(self.camera.address, USUAL_SENSITIVITY)
        return self._options.sensitivity or stored

    @property
    def follows(self) -> bool:
        """Whether its patrol is to turn after intruders."""
        given = self._options.follows
        return self._store.settings.of(self._address).follows if given is None else given

    @property
    def faults(self) -> list[str]:
        """What has gone wrong without ending the watch."""
        faults = self.alarms.clips.error, self._scene.error, *self._notifiers.faults
        return [text for text in (*faults, self.naming.fault) if text]

    @property
    def is_removed(self) -> bool:
        return self._store.settings.of(self._address).removed

    def status(self) -> LiveStatus:
        """With a picture, if it is asked for again and again."""
        titles = dict.fromkeys(alarm.title for alarm in self.alarms.ongoing.values())
        state = "Armed" if self.is_armed else f"Learning, {min(self.learning.share, 0.99):.0%}"
        state = ", ".join(titles) or (state if self.frames else "Starting…")
        state += " (following)" if self.following.is_on else ""
        fault = " ".join(filter(None, [self.link_fault, *self.faults, self.following.note]))
        return LiveStatus(state, self.is_armed, bool(titles), fault, self.feed.look())

    def open(self, report: Report | None = None) -> None:
        """Call it first. It takes up the saved scene, if there is one."""
        if self.camera.is_live:
            self._scene.claim(self.camera.name)
            self._store.change(self._address, name=as_text(self.camera.name), removed=False)
            self.feed.share(LiveFile(self._store.workspace, self.camera.address), self.status)
            if saved := self._scene.load():
                self.detector, self.learning.calibration = saved
                if self._options.relearn or self._options.learn_frames:
                    self._relearn(self.detector)
        self._notifiers.follow_settings()
        self._store.readers += (self._follow_store,)
        self._store.read_again()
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
            zones = self._zones_of(detector)
            detector.is_original = self._options.original
            detection = detector.see(image, done := learning.motors.done(reading), clock.gap_s)
            self.is_armed = detector.armed
            self._note(reading, detection, zones)
        self.feed.note(image, detection, detector, zones)
        if self._options.on_frame:
            self._options.on_frame(self.frames, detection, detector.mask)
        self.frames += 1
        self.naming.step(detector, learning.share)
        self.preview.note(image, detection, clock.time_s, detector, learning.patrol)
        if clock.pictured_s > self._scene.due_s:
            self._save(detector)
        self.following.pursuit.note(done, detection)
        has_visitor = AlarmKind.INTRUDER in self.alarms.ongoing_kinds
        return self._follow(image, detection) or learning.step(detector, detection, has_visitor)

    def note_silence(self, for_s: float) -> None:
        with self._lock:
            self.clock.silent_s = for_s
            self._coverage.end()
            self.alarms.note_silence(self.clock.time_s + for_s)

    def obey(self, order: Order) -> None:
        actions = {
            Order.ACCEPT: self._accept,
            Order.RELEARN: self._relearn,
            Order.CLEAR_PAINTED_ZONES: self._clear_painted_zones,
        }
        self._requests.put(actions[order])

    def close(self) -> None:
        store = self._store
        store.readers = tuple(each for each in store.readers if each != self._follow_store)
        with self._lock:
            self.alarms.end_all()
            self._coverage.end()
            if self.detector and self.frames:
                self._save(self.detector)
            self.detector = None  # its views are large, and a panel may keep an ended watch
        self.naming.close()
        self.following.stop()
        self.feed.close()
        self.alarms.clips.close()
        self._scene.close()
        store.flush()
        self._notifiers.close()

    def _follow(self, image: Image, detection: Detection) -> Command | None:
        """The turn after an intruder, while there is one. The patrol waits, and then goes on."""
        following, motors, patrol = self.following, self.learning.motors, self.learning.patrol
        if not (patrol and self.is_armed and self.follows and following.is_ready):
            following.stop()
            return None
        matters = self._store.settings.of(self._address).tells_of
        if not (box := following.step(image, detection, self.clock.gap_s, matters)):
            return None
        offset_widths = (box.middle - np.array(image.shape[1::-1]) / 2) / image.shape[1]
        power = patrol.pursuit_power
        return motors.command(following.pursuit.towards(offset_widths, power, motors.lag_steps))

    def _zones_of(self, detector: ChangeDetector) -> NamedZones:
        if not isinstance(zones := detector.zones, NamedZones):
            detector.zones = zones = NamedZones(detector.atlas)
        zones.named = self._store.settings.of(self._address).zones
        return zones

    def _note(self, reading: Reading, detection: Detection, zones: NamedZones) -> None:
        self.alarms.note(reading, detection, zones.outlines(), self.clock.time_s, self.is_armed)
        if self.is_armed and not self.alarms.ongoing_kinds & {AlarmKind.DARK, AlarmKind.COVERED}:
            self._coverage.extend()
        else:
            self._coverage.end()
        if detection.visibility is Visibility.CLEAR and not all(
            each.anchor for each in zones.named
        ):
            here = anchor_of(detection)
            anchored = [replace(each, anchor=each.anchor or here) for each in zones.named]
            self._store.change(self._address, zones=anchored)

    def _clear_painted_zones(self, detector: ChangeDetector) -> None:
        detector.zones.clear()
        self._save(detector)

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

    def _follow_store(self, tables: Tables) -> None:
        self._notifiers.follow_settings()
        for alarm in tables.alarms.take_lessons(self._address):
            self._learn_from(alarm)
        for order in tables.orders.take(self._address):
            self.obey(order)

    def _learn_from(self, false_alarm: Alarm) -> None:
        def tolerate(detector: ChangeDetector) -> None:
            if (place := false_alarm.place) and (image := self.alarms.image) is not None:
                box = Box.from_shares(place["box"], image)
                detector.tolerate(box, place["view"], np.array(place["pose"]))

        is_blind = false_alarm.kind in (AlarmKind.LOST, AlarmKind.DARK)
        if false_alarm.key in self.alarms.ongoing and not is_blind:
            self.obey(Order.ACCEPT)
        self._requests.put(tolerate)
