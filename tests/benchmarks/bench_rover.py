"""Stops, pictures and loss with the Raspberry Pi's program on loopback, in the real window.

The robot is a process of its own, which sends 1080p pictures throughout. It needs Linux or macOS.
With a number as its argument, it does that share of the rounds.
"""

import math
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from unittest.mock import patch

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from lobula.controllers.devices.connection import LinkState
from lobula.drivers.cameras.rover_camera import RoverCamera
from lobula.drivers.robots import lobula_conversation
from tests.benchmarks import desk
from tests.benchmarks.rover_peer import KEY
from tests.benchmarks.timing import percentiles_ms
from tests.support import Cruise


class Robot:
    def __init__(self, process):
        self.process, self.moving, self.changed_s = process, False, 0.0
        self.address = f"lobula+tcp://127.0.0.1:{int(process.stdout.readline())}?key={KEY.hex()}"

    def listen(self):
        for moving, time_s in map(str.split, self.process.stdout):
            self.changed_s, self.moving = float(time_s), moving == "1"


@contextmanager
def started_robot():
    line = [sys.executable, "-m", "tests.benchmarks.rover_peer"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            threading.Thread(target=(robot := Robot(process)).listen, daemon=True).start()
            yield robot
        finally:
            process.kill()


def stop_latency(window, robot, connection, rounds):
    times_s = []
    for _ in range(rounds):
        window.station.stop.release()
        window.station.run(Cruise(), connection)
        desk.run_until(lambda: robot.moving)
        desk.run_for(random.uniform(0, 0.1))
        key = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Space, Qt.KeyboardModifier.NoModifier)
        pressed_s = time.monotonic()
        QApplication.postEvent(window, key)
        desk.run_until(lambda: window.station.stop.latched and not robot.moving)
        times_s.append(robot.changed_s - pressed_s)
    window.station.stop.release()
    assert min(times_s) > 0, "the robot stopped before the key was pressed"
    print(f"stop key to the robot's motors (target: 99th under 20): {percentiles_ms(times_s)}")


class PaintClock(QObject):
    """Times each picture from its last byte until a widget that holds it has been painted."""

    def __init__(self):
        super().__init__()
        self.arrivals_s, self.painted_s = {}, []

    def eventFilter(self, widget, event):
        is_paint = event.type() == QEvent.Type.Paint
        if is_paint and (since_s := self.arrivals_s.pop(id(getattr(widget, "image", None)), 0)):
            QTimer.singleShot(0, lambda: self.painted_s.append(time.monotonic() - since_s))
        return False


def picture_latency(seconds):
    clock, decoded_s, last_byte = PaintClock(), [], threading.local()
    decode, read = lobula_conversation.decode, RoverCamera.read

    def timed_decode(frame):
        last_byte.time_s = time.monotonic()
        return decode(frame)

    def timed_read(camera):
        reading = read(camera)
        clock.arrivals_s[id(reading.image)] = last_byte.time_s
        decoded_s.append(time.monotonic() - last_byte.time_s)
        return reading

    QApplication.instance().installEventFilter(clock)
    with (
        patch.object(lobula_conversation, "decode", timed_decode),
        patch.object(RoverCamera, "read", timed_read),
    ):
        desk.run_for(seconds)
    QApplication.instance().removeEventFilter(clock)
    assert clock.painted_s, "no widget was painted with a picture as its `image`"
    print(f"1080p, from arrival to decoded, {len(decoded_s)} pictures: {percentiles_ms(decoded_s)}")
    print(
        f"1080p, from arrival to painted (target: under 50), {len(clock.painted_s)} pictures: "
        f"{percentiles_ms(clock.painted_s)}"
    )


def loss(robot, connection, rounds):
    times_s = {connection: [], connection.eye: []}
    for _ in range(rounds):
        desk.run_for(random.uniform(0.5, 1))
        robot.process.send_signal(signal.SIGSTOP)
        cut_s, waiting = time.monotonic(), set(times_s)
        while waiting:
            desk.run_for(0.01)
            for link in [each for each in waiting if each.state is LinkState.LOST]:
                times_s[link].append(time.monotonic() - cut_s)
                waiting.remove(link)
        robot.process.send_signal(signal.SIGCONT)
        desk.run_until(lambda: all(each.state is LinkState.CONNECTED for each in times_s))
    robot_s, camera_s = map(max, times_s.values())
    print(f"silence to Lost (target: under 1 s): worst {robot_s:.2f} s, camera {camera_s:.2f} s")


def main(share):
    with started_robot() as robot, desk.window() as window:
        window.layout_actions["Drive"].trigger()
        connection = window.station.connect(robot.address)
        desk.run_until(lambda: connection.camera and connection.camera.snapshot)
        stop_latency(window, robot, connection, math.ceil(200 * share))
        picture_latency(20 * share)
        loss(robot, connection, math.ceil(5 * share))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1.0)
