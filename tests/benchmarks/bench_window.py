"""Start-up, each layout's first opening, and the event loop under load.

It needs a display; `xvfb-run` will do."""

import os
import subprocess
import sys
import time

from lobula.app.jobs import JOBS
from lobula.controllers.evolution.service.request import RunRequest
from tests.benchmarks import desk
from tests.benchmarks.timing import SCRATCH, percentiles_ms

# As in any installed copy. Else only our own source would be compiled anew at each start.
WITH_BYTECODE = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(SCRATCH)}
IMPORTS = "import PySide6.QtWidgets, pyqtgraph"
USABLE = """
import lobula.app.main
from lobula.app.jobs import JOBS
from lobula.app.launch import Workspace, opened_window
from PySide6.QtWidgets import QApplication
with opened_window(Workspace.find(), JOBS) as window:
    while not window.docks["Start"].panel:
        QApplication.processEvents()
    QApplication.processEvents()
    assert window.docks["Start"].panel.cards["Drive"].try_it.isVisible()
    window.repaint()
"""


def seconds_to_reach(code, indent=""):
    code += f"\n{indent}print(flush=True)"
    started_s = time.perf_counter()
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=WITH_BYTECODE) as process:
        assert process.stdout.readline()
        return time.perf_counter() - started_s


def start_up():
    pairs = [(seconds_to_reach(IMPORTS), seconds_to_reach(USABLE, "    ")) for _ in range(10)]
    imports_s, usable_s = map(min, zip(*pairs, strict=True))
    print(f"start-up: {usable_s:.2f} s, {usable_s / imports_s:.2f}x the imports' {imports_s:.2f} s")


def first_opening(name):
    with desk.window() as window:
        desk.run_for(1)
        desk.QTimer.singleShot(20, window.layout_actions[name].trigger)
        lags_s = desk.event_loop_lags_s(4)
        assert all(window.docks[cells[0][0]].panel for cells in window.layouts.layout.columns)
        print(f"first opening of {name}: held for {lags_s.max() * 1000:.0f} ms at most")


def lag():
    with desk.window() as window:
        desk.enter(window, "Evolve")
        desk.run_until(lambda: not window.station.tasks.active)
        started_s = time.perf_counter()
        window.panels.controller("Evolution").evolve(RunRequest("sim://khepera", "paper", 1))
        evolution = window.panels.controller("Evolution")
        desk.run_until(lambda: evolution.state.pilot and evolution.state.pilot.activity)
        print(f"from Evolve to a running winner: {time.perf_counter() - started_s:.2f} s")
        desk.evolve_on_every_core(window)
        print(f"lag while evolving: {percentiles_ms(desk.event_loop_lags_s(20))}")


if __name__ == "__main__" and sys.argv[1:]:
    first_opening(sys.argv[1])
elif __name__ == "__main__":
    start_up()
    for job in JOBS:  # each in a process that has loaded nothing for another
        subprocess.run([sys.executable, "-m", __spec__.name, job.layout.name], check=True)
    lag()
