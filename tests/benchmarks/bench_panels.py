"""What the panels' buttons start, on a usual workspace and on one with ten times as much.

Each is timed until its result is there, with the longest stall of the window meanwhile.
It needs a display. `python -m tests.benchmarks.bench_panels FACTOR` runs one size.
"""

import subprocess
import sys
import time
from functools import partial

import numpy as np
import PIL.Image
from PySide6.QtCore import Qt, QTimer

from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmFilter, AlarmKind
from lobula.controllers.walkway.store.formats.table import WRITERS
from lobula.controllers.workspace import Workspace
from lobula.drivers.sim.catalogue import GIMBAL
from tests.benchmarks import desk
from tests.benchmarks.timing import SCRATCH
from tests.photos import draw_mask, path_mask, path_photo
from tests.support import LOBULA, write_video


def timed(name, start, is_done):
    ticks_s = [time.perf_counter()]
    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks_s.append(time.perf_counter()))
    timer.start()
    start()
    desk.run_until(is_done)
    taken_s = time.perf_counter() - ticks_s[0]
    desk.run_for(0.3)  # for the panel to draw the result
    print(f"{name}: {taken_s:.2f} s, stall {np.diff(ticks_s).max() * 1000:.0f} ms", flush=True)


def lobula(*words):
    subprocess.run([*LOBULA, *map(str, words)], check=True, capture_output=True)


def opened(window, layout, title):
    dock = window.docks[title]
    timed(
        f"Open {layout}",
        window.layout_actions[layout].trigger,
        lambda: window.navigation.controller,
    )
    window.navigation.reveal(title)
    desk.run_until(lambda: dock.panel)
    return dock.panel


def driving(window, factor):
    path, station = SCRATCH / "drive.mcap", window.station
    circling = ("--left", 1, "--right", 0, "--seconds", 60 * factor)
    lobula("drive", "sim://door", *circling, "--record", path)
    opened(window, "Drive", "Sensors")
    timed(
        f"Play a recording of {factor} min",
        lambda: station.connect(str(path)),
        lambda: station.current.snapshot,
    )
    player = station.current.player
    timed("Seek in it", lambda: player.seek(50 * factor), lambda: player.position_s >= 50 * factor)
    station.disconnect(station.current)


def evolving(window, factor):
    opened(window, "Evolve", "Evolution")
    evolution, table, picture = (
        window.panels.controller("Evolution"),
        SCRATCH / "a.csv",
        SCRATCH / "a.png",
    )
    for name, order in (
        (
            f"Evolve {100 * factor} generations",
            RunRequest("sim://khepera", "paper", 1, 100 * factor),
        ),
        (
            f"A study of {10 * factor} runs",
            RunRequest("sim://khepera", "paper", 1, 10, 10 * factor),
        ),
    ):
        timed(name, lambda order=order: evolution.evolve(order), lambda: not evolution.busy)
    evolution.stop_job()
    timed(
        "Overlay the run",
        lambda: evolution.overlay(1, True),
        lambda: 1 in evolution.state.view.curves,
    )
    timed("Export the study", lambda: evolution.export_table(table), table.exists)
    runs = window.docks["Evolution"].panel.runs
    timed("Export its picture", lambda: runs._export_picture(picture), picture.exists)
    timed("Rank the neurons", evolution.rank_neurons, lambda: evolution.state.ranking)
    for title in ("Genome", "Recipe", "Room"):
        timed(
            f"Open the {title} panel",
            partial(window.navigation.reveal, title),
            partial(getattr, window.docks[title], "panel"),
        )
    timed("Show the run", lambda: evolution.show(1), lambda: evolution.state.view.shown.id == 1)
    timed(
        "Delete it",
        lambda: evolution.delete(1),
        lambda: len(evolution.state.view.runs) == 10 * factor,
    )


def labelling(window, factor):
    count, size = 100 * factor, (480, 640)
    for kind, pixels in (("photos", path_photo(size=size)), ("masks", path_mask(size=size))):
        (folder := SCRATCH / kind).mkdir()
        for number in range(count):  # no two alike, or they would share one label
            picture = PIL.Image.fromarray(pixels)
            if kind == "photos":
                picture.paste((number % 32 * 8, number // 32 * 8, 0), (0, 0, 16, 16))
            picture.save(folder / f"{number}.{'jpg' if kind == 'photos' else 'png'}")
    walkway = opened(window, "Label", "Walkway").controller

    def work(name, start):
        timed(name, start, lambda: not (walkway.busy or walkway.state.autosaver.unsaved))
        assert not (walkway.state.notice and walkway.state.notice.is_error), walkway.state.notice

    work(f"Open {count} photos", lambda: walkway.open(SCRATCH / "photos"))
    desk.run_until(lambda: not any(task.title for task in window.station.tasks.active))
    work("Import their masks", lambda: walkway.read_labels(SCRATCH / "masks"))
    for kind in sorted(set(WRITERS) - {"steering"}):
        work(f"Export them as {kind}", lambda kind=kind: walkway.export(kind, SCRATCH))
    work("Score a model", lambda: walkway.modelling.score("starter", [SCRATCH / "photos"]))
    work("Add a class", lambda: walkway.add_class("grass"))
    video = write_video(
        SCRATCH / "walk.mp4", [path_photo(n / 300 / factor, size) for n in range(50 * factor)], 25
    )
    work(f"Open a video of {2 * factor} s", lambda: walkway.open(video))
    work("Pre-label it", lambda: walkway.prelabel("starter"))
    labeller = walkway.state.labeller
    desk.run_until(lambda: labeller.editor)
    draw_mask(labeller.editor, path_mask(size=size))
    work(f"Carry a mask through {4 * factor} frames", lambda: walkway.carrying.carry(labeller, 1))


def watching(window, factor):
    count, workspace, path = 10_000 * factor, Workspace.find(), SCRATCH / "alarms.csv"
    with workspace.database() as database:
        table = AlarmTable(workspace, database)
        database.execute("BEGIN")
        for number in range(count):
            name, kind = f"Camera {number % 4}", list(AlarmKind)[number % 5]
            table.save(Alarm(str(number), name, name, kind, time.time(), thumbnail=bytes(4000)))
        database.execute("COMMIT")
    panel, watch = opened(window, "Watch", "Alarms"), window.panels.controller("Alarms")
    desk.run_until(lambda: watch.state.listing.total == count)
    timed(f"Export {count:,} alarms", lambda: watch.export(AlarmFilter(), path), path.exists)
    timed(
        "Filter them",
        lambda: watch.show(AlarmFilter(AlarmKind.LOST)),
        lambda: watch.state.listing.total < count,
    )
    watch.show(AlarmFilter(None, None, True))
    timed("Acknowledge all", panel._acknowledge_all, lambda: not watch.state.listing.total)


def tracking(window, factor):
    gimbal = opened(window, "Track", "Gimbal").controller
    device = window.station.connect(GIMBAL.address)
    timed(
        "Track the ball",
        gimbal.track_simulated,
        lambda: gimbal.state.job and gimbal.state.job.frame,
    )
    for name, start in (
        (f"Learn {3 * factor} episodes", lambda: gimbal.learn(device, 3 * factor)),
        ("Compare", lambda: gimbal.compare(device)),
    ):
        timed(name, start, lambda: not gimbal.busy)
    assert gimbal.state.comparison
    window.station.disconnect(device)


def teaching(window, factor):
    folder = Workspace.find().folder / "teaching" / "tasks" / "Hall"
    lobula("teach", "demonstrate", "sim://door", "--episodes", 3 * factor, "--out", folder)
    lobula(
        "teach",
        "demonstrate",
        f"sim://route?length={10 * factor}",
        "--walk",
        "--out",
        SCRATCH / "walk",
    )
    teach = opened(window, "Teach", "Teaching").controller
    desk.run_until(lambda: teach.state.taught.demonstrations)
    for name, start in (
        (
            f"Trim one of {3 * factor} drives",
            lambda: teach.trim(teach.state.taught.demonstrations[0].path, end_s=9),
        ),
        ("Learn from them", teach.learn),
        (f"Learn a walk of {10 * factor} m", lambda: teach.learn_walk(SCRATCH / "walk")),
    ):
        timed(name, start, lambda: not teach.busy)
    robot = window.station.connect("sim://route")
    timed("Run the route", lambda: teach.run(robot), lambda: teach.state.job.decision)


def menus(window, _factor):
    for menu, text in ((window.menus.help, "Contents"), (window.menus.file, "Settings")):
        (action,) = (each for each in menu.actions() if text in each.text())
        timed(text, action.trigger, lambda: True)
    timed("A long page", lambda: window.menus.manual.turn_to("devices.md"), lambda: True)
    window.menus.manual.close()
    window.menus.settings.close()


def main(factor, parts):
    with desk.window() as window:
        for part in (menus, driving, evolving, labelling, watching, tracking, teaching):
            if part.__name__ in parts or not parts:
                part(window, factor)
        window.quit_now()


if __name__ == "__main__":
    if sys.argv[1:]:
        main(int(sys.argv[1]), sys.argv[2:])
    else:
        for each in ("1", "10"):
            print(f"-- {each} times the usual", flush=True)
            subprocess.run([sys.executable, "-m", __spec__.name, each], check=True)
