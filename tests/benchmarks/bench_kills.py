"""Kill a writer of each kind of file at 100 random moments: all that it said was saved is there."""

import contextlib
import itertools
import os
import random
import signal
import time

import numpy as np

from lobula.controllers.gimbal.method.experience import Episode, Experience
from lobula.controllers.gimbal.store.transitions import read_transitions, write_transitions
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.geometry import Size
from lobula.controllers.surveillance.method.patrol import PatrolCalibration
from lobula.controllers.surveillance.store import scenes
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmFilter, AlarmKind
from lobula.controllers.surveillance.store.clips import ClipRecorder
from lobula.controllers.teaching.store.demonstrations import Trim
from lobula.controllers.walkway.store.classes import WALKWAY
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.workspace import Workspace
from lobula.drivers.cameras.video import Video
from lobula.drivers.device import Description, Reading
from lobula.drivers.recordings.reader import Recording
from lobula.drivers.recordings.writer import RecordingWriter
from tests.benchmarks.timing import SCRATCH
from tests.photos import photo_folder
from tests.support import striped_image

PHOTOS = photo_folder(SCRATCH / "photos", 1)


def alarms(place, saved):
    counter = itertools.count(1)
    book = AlarmStore(place, lambda alarm: saved(int(alarm.key)))
    for number in counter:
        book.save(Alarm(str(number), "", "", AlarmKind.LOST, time.time()), book.announce)
        time.sleep(0.0005)


def alarms_found(place):
    with place.database() as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return AlarmTable(place, database).count(AlarmFilter())


def labels(place, saved):
    collection = Collection(place, PHOTOS)
    for number in itertools.count(1):
        mask = (np.arange(10_000) < number).reshape(100, 100)
        collection.save(collection.names[0], Label.of_mask(mask, State.DONE))
        saved(number)


def labels_found(place):
    collection = Collection(place, PHOTOS)
    return collection.label(collection.names[0]).mask([WALKWAY]).sum()


def recording(place, saved):
    writer = RecordingWriter((place.folder / "a.mcap").open("wb"), Description("", 1, True))
    for number in itertools.count(1):
        writer.add_state(number * 10**9, Reading())
        writer.add_image(number * 10**9, striped_image(number))
        writer.flush()
        saved(number)


def frames_in(source):
    count = 0
    with contextlib.closing(source), contextlib.suppress(EOFError):
        while source.read():
            count += 1
    return count


def clip(place, saved):
    reel = ClipRecorder(lambda _, size, __: saved(1) if size > 2000 else None, patient=True)
    for number in itertools.count():
        reel.offer(striped_image(number), number / 10)
        if not number:
            reel.start(place.folder / "a.mp4")


def scene(place, saved):
    arrays = scenes.copy_of(ChangeDetector(Size(160, 120)), PatrolCalibration())
    for number in itertools.count(1):
        scenes.write(place.folder / "a.npz", arrays | {"advance_sign": number})
        saved(number)


def transitions(place, saved):
    episode = Episode(np.zeros((200, 6), np.float32), np.zeros(200, int))
    for number in itertools.count(1):
        write_transitions(place.folder / "a.npz", Experience("", episodes=(episode,) * number))
        saved(number)


def document(place, saved):
    """Genomes, skills, extractors and ONNX models are replaced by the same function."""
    for number in itertools.count(1):
        Trim(start_s=number).save(place.folder / "a.mcap")
        saved(number)


KINDS = {
    alarms: alarms_found,
    labels: labels_found,
    recording: lambda place: frames_in(Recording(place.folder / "a.mcap")),
    clip: lambda place: frames_in(Video(place.folder / "a.mp4")),
    scene: lambda place: scenes.read(place.folder / "a.npz")[1].advance_sign,
    transitions: lambda place: len(read_transitions(place.folder / "a.npz").episodes),
    document: lambda place: Trim.of(place.folder / "a.mcap").start_s,
}


def said_before_a_kill(write, place):
    heard, said = os.pipe()
    if not (child := os.fork()):
        try:
            write(place, lambda number: os.write(said, b"%d\n" % number))
        finally:
            os._exit(1)
    os.close(said)
    with os.fdopen(heard) as lines:
        first = lines.readline()
        time.sleep(random.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return int([first, *lines][-1])


random.seed(0)
for writing, found in KINDS.items():
    for kill in range(100):
        (workspace := Workspace(SCRATCH / f"{writing.__name__}{kill}")).folder.mkdir()
        assert said_before_a_kill(writing, workspace) <= found(workspace)
    print(f"{writing.__name__}: whole after each of 100 kills", flush=True)
