"""Two devices and three jobs under random clicks, disconnections and layouts. It needs a display.

`python -m tests.benchmarks.bench_soak MINUTES` runs it for another time than 30 minutes.
"""

import logging
import random
import sys
import threading
import time

import numpy as np
import psutil
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QPushButton, QTabBar

from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.journal import listening
from lobula.drivers.sim.catalogue import GIMBAL, ROOM
from tests.benchmarks import desk
from tests.benchmarks.timing import percentiles_ms

MINUTES = float(sys.argv[1]) if sys.argv[1:] else 30.0
# The other panels' buttons download, train or open further devices, and so are only looked at.
CLICKED = ("Surveillance", "Alarms", "Gimbal", "Camera", "Arena", "Sensors", "Genome", "Log")


class Errors(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.texts = []

    def emit(self, record):
        self.texts.append(self.format(record))


def idle_share(seconds):
    desk.run_for(5)
    started_s = time.process_time()
    desk.run_for(seconds)
    return (time.process_time() - started_s) / seconds


def keep_busy(window):
    station, gimbal = window.station, window.panels.controller("Gimbal")
    station.stop.release()
    running = [post for post in window.panels.controller("Alarms").sessions if post.running]
    watches = {str(post.connection.address): post for post in running}
    if not watches.pop(ROOM.address, None):
        window.panels.controller("Alarms").watch(station.connect(ROOM.address))
    for fourth_job in watches.values():
        window.panels.controller("Alarms").remove(str(fourth_job.connection.address))
    if not (gimbal.state.job or gimbal.busy):
        gimbal.track_simulated()
    if not window.panels.controller("Evolution").busy:
        window.panels.controller("Evolution").evolve(RunRequest("sim://khepera", "paper", 1, 1000))
    for extra in station.connections:
        if str(extra.address) not in (ROOM.address, GIMBAL.address):
            station.disconnect(extra)


def click(window):
    panels = [dock.panel for title, dock in window.docks.items() if title in CLICKED and dock.panel]
    controls = [
        each
        for panel in panels
        for kind in (QAbstractButton, QTabBar)
        for each in panel.findChildren(kind)
    ]
    usable = [
        each
        for each in controls
        if each.isVisible() and each.isEnabled() and not each.visibleRegion().isEmpty()
    ]
    usable = [each for each in usable if not (isinstance(each, QPushButton) and each.menu())]
    if usable:
        control = random.choice(usable)
        place = QPoint(random.randrange(control.width()), control.height() // 2)
        QTest.mouseClick(control, Qt.MouseButton.LeftButton, pos=place)
    for dialog in window.findChildren(QDialog):
        dialog.close()


def meddle(window):
    station, luck = window.station, random.random()
    if luck < 0.004 and station.connections:
        station.disconnect(random.choice(station.connections))
    elif luck < 0.008:
        station.stop.press()
    elif luck < 0.1 and station.connections:
        station.current = random.choice(station.connections)
    elif luck < 0.2:
        random.choice(list(window.layout_actions.values())).trigger()
    else:
        click(window)


def scene_bytes(window):
    sentries = (
        post.pipeline and post.pipeline.detector
        for post in window.panels.controller("Alarms").sessions
    )
    views = [view for each in sentries if each for view in list(each.atlas.views.values())]
    return sum(view.memory.nbytes for view in views)


def soak(window):
    lags_s, held_bytes, started_s = [], [], time.monotonic()
    while time.monotonic() - started_s < MINUTES * 60:
        keep_busy(window)
        for _ in range(5):
            # From within the event loop, so that the time which a click takes counts as lag.
            desk.QTimer.singleShot(100, lambda: meddle(window))
            lags_s.append(desk.event_loop_lags_s(1.0).astype(np.float32))
        held_bytes.append((psutil.Process().memory_info().rss, scene_bytes(window)))
    print(f"Event-loop lag: {percentiles_ms(np.concatenate(lags_s))}")
    whole_mb, scene_mb = np.transpose(held_bytes) / 1e6
    for name, megabytes in (("Memory", whole_mb), ("Less the learned scene", whole_mb - scene_mb)):
        sixths = [round(float(np.median(part))) for part in np.array_split(megabytes, 6)]
        print(f"{name}, MB a sixth: {sixths}; {sixths[-1] / sixths[1] - 1:+.1%} from the second")


def main():
    random.seed(0)
    threads_before = set(threading.enumerate())
    with listening(errors := Errors()), desk.window() as main_window:
        for name, action in main_window.layout_actions.items():
            action.trigger()
            print(f"Idle in {name}, with the simulated Khepera: {idle_share(10):.1%} of a core")
        main_window.station.disconnect_all()
        print(f"Idle, with no device: {idle_share(10):.1%} of a core", flush=True)
        soak(main_window)
        main_window.close()
        QApplication.processEvents()
    time.sleep(1)
    print(f"Threads left: {[each.name for each in set(threading.enumerate()) - threads_before]}")
    print(f"Exceptions: {len(errors.texts)}", *errors.texts[:5], sep="\n")
    sys.exit(bool(errors.texts))


if __name__ == "__main__":
    main()
