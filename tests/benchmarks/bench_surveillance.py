"""Surveillance on a fixed camera: its time beside MOG2's, its memory, and a long list of alarms."""

import itertools
import time

import cv2
import numpy as np
import psutil

from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.geometry import working_size
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmFilter, AlarmKind
from lobula.controllers.workspace import Workspace
from lobula.drivers.device import Reading
from lobula.drivers.registry import open_device
from tests.benchmarks.timing import seconds
from tests.support import SHARED_DATA


def footage(size):
    """A quiet opening, then a visit."""
    clip = SHARED_DATA / "watch" / "cdnet_office" / "video.mp4"
    source = open_device(str(clip) if clip.exists() else "sim://room?mount=fixed")
    frames = []
    for number in range(700):
        if number == 580 and not clip.exists():
            source.cue("Dark intruder")
        image = source.read().image
        frames += [cv2.resize(image, size)] if number >= 300 else []
    return frames


def processor_seconds(work):
    started_s = time.process_time()
    work()
    return time.process_time() - started_s


def speed(size):
    frames = footage(size)
    detector, mog2 = ChangeDetector(working_size(frames[0])), cv2.createBackgroundSubtractorMOG2()
    for frame in frames[:150]:
        detector.see(frame)
        mog2.apply(frame)
    detector.arm()

    def play(see):
        for frame in frames[150:]:
            see(frame)

    sees = detector.see, mog2.apply
    taken_s = np.array([processor_seconds(lambda see=see: play(see)) for see in sees])
    ours_ms, peer_ms = taken_s * 1000 / len(frames[150:])
    print(f"{size}: {ours_ms:.2f} ms a frame, MOG2 {peer_ms:.2f} ms, {peer_ms / ours_ms:.1f}x")


def memory(store):
    frames, camera = footage((320, 240)), WatchedCamera("bench", "Bench", hurried=True)
    pipeline = CameraPipeline(store, camera, WatchOptions())
    for number, image in enumerate(itertools.islice(itertools.cycle(frames), 100_001)):
        pipeline.step(Reading(image, time_s=number / 25))
        if number in (10_000, 100_000):
            megabytes = psutil.Process().memory_info().rss / 1e6
            print(f"After {number:,} frames and {pipeline.alarms.count} alarms: {megabytes:.0f} MB")
    pipeline.close()


def long_list(workspace):
    with workspace.database() as database:
        table, kinds = AlarmTable(workspace, database), list(AlarmKind)
        database.execute("BEGIN")
        for number in range(100_000):
            name, kind = f"Camera {number % 4}", kinds[number % 5]
            table.save(Alarm(str(number), name, name, kind, time.time(), thumbnail=bytes(4000)))
        database.execute("COMMIT")
        for wanted, page in (
            (AlarmFilter(), 0),
            (AlarmFilter(), 400),
            (AlarmFilter(AlarmKind.LOST, "Camera 1", True), 0),
        ):
            taken_s = seconds(
                lambda w=wanted, p=page: (table.count(w), table.page(w, p), table.camera_names())
            )
            print(f"Page {page} of 100,000 alarms, {wanted}: {taken_s * 1000:.0f} ms")
        print(f"Retention: {seconds(lambda: table.prune(30, 5e9)) * 1000:.0f} ms")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for each_size in ((640, 480), (1920, 1080)):
        speed(each_size)
    memory(book := AlarmStore(Workspace.find(), lambda alarm: None))
    book.close()
    long_list(Workspace.find())
