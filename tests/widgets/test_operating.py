"""The operator's view: the video, its keys, recent addresses and the recordings."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from lobula.drivers.device import STOP
from tests.rigs import MjpegServer


@pytest.fixture
def video(user):
    user.enter("Drive")
    return user.panel("Video")


def hold(user, key):
    user.bot.keyPress(QApplication.focusWidget() or user.window, key)


def test_the_keys_drive_with_no_click_and_the_video_shows_speed_and_trail(user, video):
    robot = user.connect("sim://khepera?seed=2")
    user.wait_readings()
    assert video.view.width() > 2 / 3 * user.window.width()
    hold(user, Qt.Key.Key_W)
    user.until(lambda: ("0.08 m/s", False) in video.view.badges and len(video.view.trail_m) > 4)
    user.bot.keyRelease(user.window, Qt.Key.Key_W)
    user.until(lambda: user.command == STOP)
    user.wait_readings()
    true_m = robot.snapshot.scene.trail[:, :2]
    travelled_m = np.linalg.norm(true_m[-1] - true_m[0])
    assert video.view.trail_m[-1] == pytest.approx((travelled_m, 0), abs=0.01)


def test_a_held_key_lets_go_for_a_text_field_and_does_nothing_in_another_layout(user, video):
    user.click(video.view)
    hold(user, Qt.Key.Key_Up)
    user.until(lambda: user.command != STOP)
    user.click(user.panel("Connection").address)
    user.until(lambda: user.command == STOP)
    user.click(video.view)
    user.enter("Evolve")
    user.wait_readings()
    hold(user, Qt.Key.Key_W)
    user.wait_readings()
    assert user.command == STOP


def test_full_screen_keeps_the_emergency_stop_and_is_not_saved_as_the_layout(user, video):
    connection = user.panel("Connection")
    user.bot.keyClick(user.window, Qt.Key.Key_F11)
    user.until(user.window.isFullScreen)
    assert (video.isVisible(), connection.isVisible()) == (True, False)
    assert user.window.station_bar.stop.isVisible()
    for name in ("Evolve", "Drive"):
        user.enter(name)
    assert (user.window.isFullScreen(), connection.isVisible()) == (False, True)


def test_a_recent_camera_opens_from_the_menu_and_its_recording_goes_to_a_job(user, video):
    panel = user.panel("Connection")
    with MjpegServer() as camera:
        shown = str(user.connect(camera.address.replace("//", "//me:hunter2@")).address)
        user.until(lambda: user.controller("Connection").state.recent == (shown,))
        user.click(panel.disconnect_button)
        user.pick(panel.find_button, shown)
        user.until(
            lambda: str(user.station.current.address) == shown and user.station.current.snapshot
        )
        user.click(panel.record)
        user.until(lambda: ("● Recording", True) in video.view.badges)
        user.wait_readings()
        user.click(panel.record)
        user.until(lambda: user.controller("Connection").state.last_recording)
        user.click(panel.disconnect_button)
    recordings = user.panel("Recordings")
    assert list(recordings.buttons) == ["Play", "Label", "Watch", "Teach"]
    user.click(recordings.buttons["Watch"])
    user.until(lambda: user.station.current.player and user.station.loops)
    assert user.window.layouts.current == "Watch"
