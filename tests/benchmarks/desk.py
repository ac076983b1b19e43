"""The real window in this process, set up as `lobula` does it, for benchmarks to time."""

import time
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer

from lobula.app.jobs import JOBS
from lobula.app.launch import opened_window
from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.workspace import Workspace
from tests.benchmarks import timing  # noqa: F401  # for its scratch workspace

_TICK_MS = 5


def run_for(seconds):
    QTimer.singleShot(round(seconds * 1000), (loop := QEventLoop()).quit)
    loop.exec()


def run_until(condition, patience_s=900):
    deadline_s = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline_s, "waited in vain"
        run_for(0.01)


@contextmanager
def window():
    with opened_window(Workspace.find(), JOBS) as window:
        yield window


def enter(window, name):
    """Turn to a task, and wait until all that this sets off has ended."""
    window.navigation.enter(name)
    run_until(lambda: window.navigation.controller)
    run_until(lambda: not any(task.title for task in window.station.tasks.active))
    return window.navigation.controller


def evolve_on_every_core(window):
    (evolution := enter(window, "Evolve")).evolve(RunRequest("sim://khepera", "paper", 1, 99_999))
    run_until(lambda: evolution.state.view.generation)


def event_loop_lags_s(seconds):
    """How much later than due each tick of a timer comes."""
    ticks_s = []
    timer = QTimer(interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks_s.append(time.perf_counter()))
    timer.start()
    run_for(seconds)
    timer.stop()
    return (np.diff(ticks_s) - _TICK_MS / 1000).clip(0)
