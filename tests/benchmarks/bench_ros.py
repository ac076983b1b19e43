"""Stops, pictures and loss with a real ROS 2 node, in the real window. It needs Linux."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from lobula.controllers.devices.connection import LinkState
from lobula.drivers.ros.devices import RosCamera
from lobula.drivers.ros.drive import Drive
from lobula.drivers.ros.messages import stamp_ns
from tests.benchmarks import desk
from tests.benchmarks.timing import SCRATCH, percentiles_ms
from tests.outside.isolation import is_isolated, isolated
from tests.outside.ros_rig import DOMAIN, RosRobot, ros_python
from tests.support import LOBULA, Cruise

ADDRESS = f"ros2://{DOMAIN}"


@contextmanager
def robot_with(**choices):
    robot = RosRobot(**choices)
    try:
        yield robot
    finally:
        robot.kill()


@contextmanager
def connected(window):
    connection = window.station.connect(ADDRESS)
    desk.run_until(lambda: connection.snapshot and connection.eye.snapshot)
    yield connection
    window.station.disconnect(connection)


@contextmanager
def after_each_call(kind, method, note):
    original = getattr(kind, method)

    def noting(self, *arguments):
        note(result := original(self, *arguments), *arguments)
        return result

    setattr(kind, method, noting)
    yield
    setattr(kind, method, original)


def stop_latency(window, robot, connection):
    station, zeros_s, sent_s, obeyed_s = window.station, [], [], []

    def note(_, *velocity):
        if not any(velocity):
            zeros_s.append(time.monotonic())

    with after_each_call(Drive, "_publish", note):
        for _ in range(200):
            station.stop.release()
            station.run(Cruise(), connection)
            desk.run_until(lambda: robot.moving)
            desk.run_for(random.uniform(0, 0.1))
            zeros_s.clear()
            count, pressed_s = len(robot.commands), time.monotonic()
            key = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Space, Qt.KeyboardModifier.NoModifier)
            QApplication.postEvent(window, key)
            desk.run_until(lambda: not (robot.moving or connection.may_be_moving))
            sent_s.append(zeros_s[0] - pressed_s)
            stop = next(each for each in robot.commands[count:] if not each["forward"])
            obeyed_s.append(stop["at_s"] - pressed_s)
    station.stop.release()
    print(f"stop key to bytes, beside 1080p pictures: {percentiles_ms(sent_s)}")
    print(f"stop key to the node's callback: {percentiles_ms(obeyed_s)}")


def picture_latency(window, connection, kind):
    arrivals, published, delays_s = [], window.station.published, []

    def note(data):
        arrivals.append((time.time(), stamp_ns(data) / 1e9))

    def timing(source, snapshot):
        published(source, snapshot)
        if source is connection.eye and arrivals:
            delays_s.append(time.time() - np.array(arrivals.pop()))

    window.station.published = timing
    with after_each_call(RosCamera, "_next", note):
        desk.run_for(15)
    del window.station.published
    from_arrival_s, from_stamp_s = np.transpose(delays_s)
    print(f"1080p {kind}, {len(delays_s)} of 150, from arrival: {percentiles_ms(from_arrival_s)}")
    print(f"1080p {kind}, from the node's own time stamp: {percentiles_ms(from_stamp_s)}")


def loss(robot, connection, kind):
    times_s = []
    for _ in range(5):
        desk.run_for(random.uniform(0.5, 1))
        robot.process.send_signal(signal.SIGSTOP)
        cut_s = time.monotonic()
        desk.run_until(lambda: connection.state is LinkState.LOST)
        times_s.append(time.monotonic() - cut_s)
        robot.process.send_signal(signal.SIGCONT)
        desk.run_until(lambda: connection.state is LinkState.CONNECTED)
    print(f"from silence to Lost, {kind}: worst {max(times_s):.2f} s")


def stop_after_a_kill(robot):
    times_s = []
    for _ in range(3):
        line = f"drive {ADDRESS} --left 1 --right 1 --seconds 60"
        with subprocess.Popen([*LOBULA, *line.split()], stderr=subprocess.DEVNULL) as process:
            desk.run_until(lambda: robot.moving)
            desk.run_for(2)
            process.kill()
        killed_s = time.monotonic()
        desk.run_until(lambda: not robot.moving)
        times_s.append(time.monotonic() - killed_s)
        desk.run_for(1)
    print(f"from a kill to the guardian's stop: worst {max(times_s):.2f} s")


def main():
    os.environ["XDG_STATE_HOME"] = str(SCRATCH)
    jpegs = [str(SCRATCH / f"{number}.jpg") for number in range(3)]
    for seed, path in enumerate(jpegs):
        scene = np.random.default_rng(seed).integers(0, 256, (135, 240, 3), np.uint8)
        cv2.imwrite(path, cv2.resize(scene, (1920, 1080)))
    with desk.window() as window:
        with robot_with(parts=["odom", "scan"], jpegs=jpegs) as robot, connected(window) as link:
            stop_latency(window, robot, link)
            picture_latency(window, link, "JPEG")
            loss(robot, link, "with odometry")
        with robot_with(parts=["raw"], size=[1920, 1080]), connected(window) as link:
            picture_latency(window, link, "raw")
        with robot_with(parts=[]) as robot:
            with connected(window) as link:
                loss(robot, link, "with nothing to say")
            stop_after_a_kill(robot)


if __name__ == "__main__":
    if is_isolated():
        main()
    else:
        ros_python()
        subprocess.run(isolated(sys.executable, "-m", __spec__.name), check=True)
