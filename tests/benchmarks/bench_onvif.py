"""An ONVIF camera at 1080p: a stop's way to the wire, a picture's way in, and a cut link."""

import logging
import multiprocessing
import time
from contextlib import closing

import cv2
import numpy as np

from lobula.controllers.devices.connection import LinkState
from lobula.controllers.station import Station
from lobula.controllers.workspace import Workspace
from lobula.drivers.device import Actuator, Command, Reading
from tests.benchmarks.timing import SCRATCH, percentiles_ms
from tests.onvif_rig import WatchedCamera
from tests.rigs import number_in, numbered_picture
from tests.support import eventually

STOPS, PICTURES, CUTS, KINDS_OF_PICTURE = 100, 400, 5, 32


class LargeCamera(WatchedCamera):
    """Its pictures are numbered, and are encoded beforehand."""

    def __init__(self, *quirks):
        super().__init__(*quirks, scene="gimbal")
        self.sent_s, self._count, self._jpegs = {}, 0, []
        scene = cv2.resize(self.dome.picture, (1920, 1080), interpolation=cv2.INTER_CUBIC)
        for number in range(KINDS_OF_PICTURE):
            scene[520:560] = numbered_picture(number, (1920, 40))[..., None]
            self._jpegs.append(cv2.imencode(".jpg", scene, (cv2.IMWRITE_JPEG_QUALITY, 80))[1])
        reading = Reading(self.dome.picture, {"pan": 0.0, "tilt": 0.0})
        self.dome.body.read = lambda: reading  # spares the drawing

    def jpeg(self, picture, profile):
        self.linked.wait()
        self._count = (self._count + 1) % KINDS_OF_PICTURE
        self.sent_s[self._count] = time.monotonic()
        return self._jpegs[self._count].tobytes()

    def first_after(self, tag, time_s):
        times_s = (at_s for request, at_s in self.requests if request.tag == tag and at_s > time_s)
        return next(times_s, None)

    def sent(self, number):
        return self.sent_s[number]

    def link(self, is_whole):
        (self.linked.set if is_whole else self.linked.clear)()


def serve(pipe, quirks):
    """In a process of its own, as a camera shares no interpreter with the station."""
    with closing(LargeCamera(*quirks)) as camera:
        pipe.send(camera.address_as())
        while call := pipe.recv():
            pipe.send(getattr(camera, call[0])(*call[1:]))


def measure(*quirks):
    context = multiprocessing.get_context("spawn")
    pipe, theirs = context.Pipe()
    (process := context.Process(target=serve, args=(theirs, quirks), daemon=True)).start()

    def camera(*call):
        pipe.send(call)
        return pipe.recv()

    print(f"With {', '.join(quirks)}:")
    with Station(Workspace(SCRATCH / "workspace")) as station:
        (connection := station.connect(pipe.recv())).wait_open()
        print(f"  picture sent to published: {percentiles_ms(pictures_s(connection, camera))}")
        print(f"  stop to request read: {percentiles_ms(stops_s(station, connection, camera))}")
        print(f"  cut to Lost: {percentiles_ms(cuts_s(connection, camera))}", flush=True)
    pipe.send(None)
    process.join()


def pictures_s(connection, camera):
    times_s, started_s, first = [], time.process_time(), connection.snapshot.number
    while len(times_s) < PICTURES:
        if snapshot := connection.wait_snapshot(connection.snapshot.number, 1):
            published_s = time.monotonic()
            times_s.append(published_s - camera("sent", number_in(snapshot.reading.image)))
    each_s = (time.process_time() - started_s) / (connection.snapshot.number - first)
    print(f"  processor time for a picture: {each_s * 1000:.1f} ms")
    return times_s


def stops_s(station, connection, camera):
    """Each is pressed just after a move has gone out, so a late camera still has that in hand."""

    def stop_s(way, pause_s):
        moved_s = time.monotonic()

        def has_move():
            connection.arbiter.manual(Actuator.PAN_TILT, Command(pan=0.1 * way))
            return camera("first_after", "ContinuousMove", moved_s)

        eventually(has_move)
        time.sleep(pause_s)
        pressed_s = time.monotonic()
        station.stop.press()
        eventually(lambda: not connection.may_be_moving)
        station.stop.release()
        return camera("first_after", "Stop", pressed_s) - pressed_s

    pauses_s = np.random.default_rng(0).uniform(0, 0.1, STOPS)
    return [stop_s((-1) ** trial, pause_s) for trial, pause_s in enumerate(pauses_s)]


def cuts_s(connection, camera):
    times_s = []
    for _ in range(CUTS):
        eventually(lambda: connection.state is LinkState.CONNECTED)
        cut_s = time.monotonic()
        camera("link", False)
        eventually(lambda: connection.state is LinkState.LOST)
        times_s.append(time.monotonic() - cut_s)
        camera("link", True)
    return times_s


if __name__ == "__main__":
    logging.disable()
    measure("digest")
    measure("password", "late")
