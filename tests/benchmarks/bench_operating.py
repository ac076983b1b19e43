"""Stopping, pacing, loss and recording in the real window. It needs a display, and POSIX."""

import random
import time
from contextlib import closing

import cv2
import numpy as np
import psutil
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from lobula.controllers.devices.connection import LinkState
from lobula.drivers.robots.khepera import Khepera
from tests.benchmarks import desk
from tests.benchmarks.timing import SCRATCH, percentiles_ms
from tests.rigs import EmulatedRobot, MjpegServer
from tests.support import Cruise


def watch_the_link(link, log):
    """Note when each request is sent, and when each reply has been read."""
    send, read_until = link.send, link.read_until
    link.send = lambda request, *rest: (
        send(request, *rest),
        log.append((request, time.perf_counter())),
    )
    link.read_until = lambda end: (read_until(end), log.append((b"", time.perf_counter())))[0]


def stop_latency(window, robot):
    station, log, beyond_s, whole_s = window.station, [], [], []
    greet = Khepera._greet
    Khepera._greet = lambda self: watch_the_link(self._link, log) or greet(self)
    connection = station.connect(robot.address)
    for _ in range(300):
        station.stop.release()
        station.run(Cruise(), connection)
        desk.run_until(lambda: robot.moving)
        desk.run_for(random.uniform(0, 0.1))
        pressed_s = time.perf_counter()
        press = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Space, Qt.KeyboardModifier.NoModifier)
        QApplication.postEvent(window, press)
        desk.run_until(lambda: not robot.moving)
        sent_s = next(at_s for request, at_s in log if request == b"D,0,0\r" and at_s > pressed_s)
        before = [entry for entry in log if entry[1] < pressed_s]
        free_s = pressed_s
        if before and before[-1][0]:  # an exchange was in flight
            free_s = next(at_s for _, at_s in log if at_s > pressed_s)
        whole_s.append(sent_s - pressed_s)
        beyond_s.append(max(sent_s - free_s, 0))
        log.clear()
    station.stop.release()
    print(f"stop key to bytes, beyond the exchange in flight: {percentiles_ms(beyond_s)}")
    print(f"stop key to bytes, in all: {percentiles_ms(whole_s)}")
    return connection


def jitter(window, connection, load):
    (job := Cruise()).rate_hz = 10
    loop = window.station.run(job, connection)
    desk.run_for(30)
    loop.stop()
    print(f"10 Hz loop {load}, jitter: {percentiles_ms(abs(np.diff(loop.step_times_s) - 0.1))}")


def loss(robot, connection):
    times_s = []
    for _ in range(10):
        desk.run_for(random.uniform(0, 0.1))
        robot.wire.tamper, cut_s = lambda reply: b"", time.perf_counter()
        desk.run_until(lambda: connection.state is LinkState.LOST)
        times_s.append(time.perf_counter() - cut_s)
        robot.wire.tamper = lambda reply: reply
        desk.run_until(lambda: connection.state is LinkState.CONNECTED)
    print(f"from silence to Lost: worst {max(times_s):.2f} s")


def high_definition(window):
    scene = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (90, 192, 3), np.uint8), (1536, 720)
    )
    with MjpegServer(picture=lambda number: scene[:, number : number + 1280]) as server:
        connection = window.station.connect(server.address)
        desk.run_until(lambda: connection.snapshot)
        window.panels.controller("Connection").toggle_recording(connection)
        recorder, process = window.station.recorder_of(connection), psutil.Process()
        desk.run_for(10)
        early_mb, first, started_s = process.memory_info().rss / 1e6, recorder.readings, time.time()
        lags_s = desk.event_loop_lags_s(60)
        rate_hz = (recorder.readings - first) / (time.time() - started_s)
        print(
            f"720p: recorded {rate_hz:.1f} frames/s, "
            f"dropped {recorder.dropped}; memory {early_mb:.0f} MB after 10 s, "
            f"{process.memory_info().rss / 1e6:.0f} MB after 70 s; lag {percentiles_ms(lags_s)}"
        )
        window.station.disconnect(connection)


if __name__ == "__main__":
    robot = EmulatedRobot("khepera", SCRATCH / "tty")
    with desk.window() as window, closing(robot.wire):
        desk.evolve_on_every_core(window)
        connection = stop_latency(window, robot)
        jitter(window, connection, "while evolving")
        loss(robot, connection)
        window.panels.controller("Evolution").task.cancel()
        window.navigation.enter("Drive")
        desk.run_until(lambda: not window.panels.controller("Evolution").busy)
        jitter(window, connection, "while driving")
        window.station.disconnect(connection)
        high_definition(window)
