"""Makes every picture of the manual and of the start page, by trying each task in the window.

`./run screenshots [TASK ...]`. It needs a display of 1366 × 768, and downloads the models.
"""

import sys

from PySide6.QtCore import QRect

from lobula.drivers.device import Actuator, Command
from lobula.resources import MANUAL, PICTURES
from tests.benchmarks import desk

COVER_PX = 560


def drive(window, driving):
    window.station.disconnect_all()
    driving.connect("sim://route?season=summer&park=3&seed=4")
    desk.run_until(lambda: window.station.current.snapshot)
    for _ in range(12):
        window.station.current.arbiter.manual(Actuator.DRIVE, Command(0.8, 0.8))
        desk.run_for(0.1)
    return window.docks["Video"].panel.view


def evolve(window, evolution):
    desk.run_until(lambda: not evolution.busy)
    desk.run_for(15)
    return window.docks["Arena"].panel.view


def label(window, walkway):
    desk.run_until(lambda: not any(task.title for task in window.station.tasks.active))
    labeller, canvas = walkway.state.labeller, window.docks["Walkway"].panel.labelling.canvas
    desk.run_for(8)
    canvas.clicked.emit(160, 200, True)
    desk.run_until(lambda: labeller.editor.label)
    desk.run_for(2)
    return canvas


def watch(window, surveillance):
    session = surveillance.session
    desk.run_until(lambda: session.pipeline and session.pipeline.is_armed)
    session.patrol(False)
    desk.run_for(2)
    session.connection.cues.append(session.connection.offered.cues[0])
    desk.run_until(lambda: surveillance.state.listing.alarms)
    desk.run_for(2)
    return window.docks["Surveillance"].panel.live.content.grid


def track(window, _gimbal):
    desk.run_for(8)
    return window.docks["Gimbal"].panel.picture


def teach(window, teaching):
    assert teaching.state.job, teaching.state.notice
    desk.run_for(6)
    return window.docks["Teaching"].panel.running.seen


SCENES = {scene.__name__: scene for scene in (drive, evolve, label, watch, track, teach)}


def save_cover(view, path):
    """Its middle, where there is neither a caption nor a margin."""
    width_px = min(view.width(), view.height() * 4 // 3) * 9 // 10
    middle = QRect(0, 0, width_px, width_px * 5 // 8)
    middle.moveCenter(view.rect().center())
    view.grab(middle).toImage().smoothScaled(COVER_PX, COVER_PX * 5 // 8).save(
        str(path), quality=85
    )


def shoot_task(name):
    with desk.window() as window:
        navigation = window.navigation
        navigation.try_out(name.capitalize())
        desk.run_until(lambda: navigation.controller and window.station.current.snapshot)
        desk.run_until(lambda: not navigation.controller.busy)
        view = SCENES[name](window, navigation.controller)
        window.grab().save(str(MANUAL / f"{name}.png"))
        save_cover(view, PICTURES / f"{name}.jpg")
        for camera in (surveillance := window.panels.controller("Alarms")).state.sessions:
            surveillance.remove(camera)  # or it would be watched in the later pictures too
        window.quit_now()


def shoot_start_page():
    with desk.window() as window:
        window.navigation.enter("Start")
        desk.run_for(1)
        window.grab().save(str(MANUAL / "start.png"))
        window.quit_now()


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    for task in sys.argv[1:] or SCENES:
        shoot_task(task)
    shoot_start_page()
