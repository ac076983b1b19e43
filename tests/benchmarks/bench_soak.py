"""Surveillance, tracking and evolution, with each other job in turn, under random meddling.

It needs a display. `python -m tests.benchmarks.bench_soak MINUTES` runs it for another time than
two hours.
"""

import itertools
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
from lobula.controllers.teaching.controller import DOOR_TASK
from lobula.drivers.sim.catalogue import DOOR, GIMBAL, ROOM
from tests.benchmarks import desk
from tests.benchmarks.timing import percentiles_ms

MINUTES = float(sys.argv[1]) if sys.argv[1:] else 120.0
TURN_S = 30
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
    surveillance, evolution = map(window.panels.controller, ("Alarms", "Evolution"))
    station.stop.release()
    watches = {str(each.connection.address) for each in surveillance.sessions if each.running}
    if ROOM.address not in watches:
        surveillance.watch(station.connect(ROOM.address))
    for clicked_on in watches - {ROOM.address}:
        surveillance.remove(clicked_on)
    if not (gimbal.state.job or gimbal.busy):
        gimbal.track_simulated()
    if not evolution.busy:
        evolution.evolve(RunRequest("sim://khepera", "paper", 1, 1000))


def follow(window):
    walkway = window.panels.controller("Walkway")
    walkway.follow("starter", None, walkway.connect_park())


def label(window):
    labeller = window.panels.controller("Walkway").state.labeller
    if labeller.editor:
        labeller.editor.click(160, 220, True)
    labeller.go_to(random.randrange(len(labeller.names)))


def repeat_the_door(window):
    (teaching := window.panels.controller("Teaching")).open(DOOR_TASK)
    desk.run_until(lambda: not teaching.busy)
    teaching.run(window.station.connect(DOOR.address))


def repeat_the_walk(window):
    window.panels.controller("Teaching").teach_the_park()


def fly_the_rover(window):
    window.panels.controller("Evolution").fly_starter("rover")


TURNS = (follow, label, repeat_the_door, repeat_the_walk, fly_the_rover)


def get_ready(window):
    """What is learned or loaded only once."""
    for name in ("Label", "Teach"):
        (controller := desk.enter(window, name)).try_out()
        desk.run_until(lambda controller=controller: not controller.busy)
    repeat_the_walk(window)
    desk.run_until(lambda: not any(task.title for task in window.station.tasks.active))


def take_turn(window, turn):
    for title in ("Walkway", "Teaching"):
        window.panels.controller(title).stop_job()
    for other in window.station.connections:
        if str(other.address) not in (ROOM.address, GIMBAL.address):
            window.station.disconnect(other)
    turn(window)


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
    lags_s, held_bytes, started_s = {turn: [] for turn in TURNS}, [], time.monotonic()
    for turn in itertools.cycle(TURNS):
        if time.monotonic() - started_s > MINUTES * 60:
            break
        for second in range(TURN_S):
            if not second % 5:
                keep_busy(window)
                held_bytes.append((psutil.Process().memory_info().rss, scene_bytes(window)))
            if not second:
                take_turn(window, turn)
            # From within the event loop, so that the time which a click takes counts as lag.
            desk.QTimer.singleShot(100, lambda: meddle(window))
            lags_s[turn].append(desk.event_loop_lags_s(1.0).astype(np.float32))
        print(
            f"Minute {(time.monotonic() - started_s) / 60:.1f}, {turn.__name__}: "
            f"{held_bytes[-1][0] / 1e6:.0f} MB, {held_bytes[-1][1] / 1e6:.0f} MB of it the scene; "
            f"lag {percentiles_ms(np.concatenate(lags_s[turn][-TURN_S:]))}",
            flush=True,
        )
    for turn, parts in lags_s.items():
        print(f"Lag with {turn.__name__}: {percentiles_ms(np.concatenate(parts))}")
    everything_s = np.concatenate([part for parts in lags_s.values() for part in parts])
    print(f"Event-loop lag: {percentiles_ms(everything_s)}")
    whole_mb, scene_mb = np.transpose(held_bytes) / 1e6
    for name, megabytes in (("Memory", whole_mb), ("Less the learned scene", whole_mb - scene_mb)):
        sixths = [round(float(np.median(part))) for part in np.array_split(megabytes, 6)]
        print(f"{name}, MB a sixth: {sixths}; {sixths[-1] / sixths[1] - 1:+.1%} from the second")


def main():
    random.seed(0)
    threads_before = set(threading.enumerate())
    with listening(errors := Errors()), desk.window() as main_window:
        print(f"Idle on the start page: {idle_share(10):.1%} of a core", flush=True)
        get_ready(main_window)
        soak(main_window)
        main_window.quit_now()
        QApplication.processEvents()
    time.sleep(1)
    print(f"Threads left: {[each.name for each in set(threading.enumerate()) - threads_before]}")
    print(f"Exceptions: {len(errors.texts)}", *errors.texts[:5], sep="\n")
    sys.exit(bool(errors.texts))


if __name__ == "__main__":
    main()
