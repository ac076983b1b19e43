"""Makes every picture of the manual and of the start page, by trying each task in the window.

`./run screenshots [TASK ...]`. It needs a display of 1366 × 768, and downloads the models.
"""

import sys

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QImage

from lobula.drivers.device import Actuator, Command
from lobula.resources import MANUAL, PICTURES
from tests.benchmarks import desk

COVER = QSize(630, 280)
COVER_HEIGHTS = {"drive": 0.36, "label": 0.42, "watch": 0.36, "track": 0.52, "teach": 0.32}


def drive(window, driving):
    window.station.disconnect_all()
    driving.connect("sim://route?season=summer&park=3&seed=2")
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


def save_cover(view, name):
    """A wide band of the view, clear of its captions and margins, or all of an arena."""
    picture = view.grab().toImage()
    if name == "evolve":
        width_px = picture.height() * COVER.width() // COVER.height()
        band = QRect((picture.width() - width_px) // 2, 0, width_px, picture.height())
    else:
        band = QRect(QPoint(), COVER * (min(view.width(), view.height()) / COVER.width() * 1.08))
        band.moveCenter(QPoint(view.width() // 2, round(view.height() * COVER_HEIGHTS[name])))
    cover = picture.convertToFormat(QImage.Format.Format_ARGB32).copy(band)
    smooth = Qt.TransformationMode.SmoothTransformation
    cover.scaled(COVER, mode=smooth).save(str(PICTURES / f"{name}.png"))


def shoot_task(name):
    with desk.window() as window:
        navigation = window.navigation
        navigation.try_out(name.capitalize())
        desk.run_until(lambda: navigation.controller and window.station.current.snapshot)
        desk.run_until(lambda: not navigation.controller.busy)
        view = SCENES[name](window, navigation.controller)
        window.grab().save(str(MANUAL / f"{name}.png"))
        save_cover(view, name)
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
