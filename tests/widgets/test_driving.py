import sys
from contextlib import closing

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QFileDialog, QLineEdit

from lobula.app.launch import stop_on_exception
from lobula.drivers.device import STOP, Command
from lobula.drivers.emulators.catalogue import emulate
from tests.genomes import forward_genome
from tests.widgets.user import cell

Key, LEFT_BUTTON = Qt.Key, Qt.MouseButton.LeftButton


@pytest.fixture
def pad(user):
    user.enter("Drive")
    user.click(pad := user.panel("Connection").driving.pad)
    user.until(pad.hasFocus)
    return pad


def test_the_first_start_is_on_a_connected_robot(user):
    devices = user.panel("Connection").devices
    user.until(lambda: cell(devices, 0, 2).endswith(" Hz"))
    assert (cell(devices, 0, 0), cell(devices, 0, 1)) == ("Simulated Khepera", "Connected")
    assert cell(devices, 0, 3).endswith(" ms")


def test_keys_drive_for_as_long_as_they_are_held(user, pad):
    user.bot.keyPress(pad, Key.Key_W)
    user.wait_readings(8)
    assert user.command == Command(1, 1)
    user.bot.keyPress(pad, Key.Key_Left)
    user.until(lambda: 0 < user.command.left < user.command.right)
    user.bot.keyRelease(pad, Key.Key_W)
    user.bot.keyRelease(pad, Key.Key_Left)
    assert user.station.current.arbiter.command() == STOP


def test_keys_steer_a_car_like_a_car(user, pad):
    with closing(emulate("donkeycar")) as emulator:
        car = user.station.connect(emulator.address)
        user.until(lambda: car.snapshot and pad.isEnabled() and not pad.turns_on_the_spot)
        user.click(pad)
        user.bot.keyPress(pad, Key.Key_D)
        assert car.arbiter.command() == STOP
        user.bot.keyPress(pad, Key.Key_S)
        user.until(lambda: emulator.world.command.left < emulator.world.command.right < 0)
        car.close()


def test_the_stick_drives_while_it_is_dragged(user, pad):
    centre = pad.rect().center()
    user.bot.mousePress(pad, LEFT_BUTTON, pos=centre)
    user.bot.mouseMove(pad, centre + QPoint(500, 0))
    user.until(lambda: user.command == Command(1, -1))
    user.bot.mouseRelease(pad, LEFT_BUTTON)
    assert user.station.current.arbiter.command() == STOP


def test_keys_drive_only_where_the_focus_is(user, pad):
    user.bot.keyPress(pad, Key.Key_W)
    user.type_in(user.panel("Connection").address, "wasd")
    assert not user.station.under_command


@pytest.mark.parametrize("key", [Key.Key_Space, Key.Key_Escape])
def test_a_stop_key_latches_and_a_held_key_does_not_resume(user, pad, key):
    user.bot.keyPress(pad, Key.Key_Up)
    user.bot.keyClick(pad, key)
    assert user.station.stop.latched
    user.click(user.window.banner.release)
    user.wait_readings()
    assert not user.station.stop.latched
    assert user.command == STOP


def test_space_stops_a_pilot_from_a_field_in_a_dialog_and_is_otherwise_a_space(user):
    user.pick(user.panel("Connection").find_button, "A video")
    field = user.window.findChild(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    user.bot.keyClicks(field, "a b")
    assert not user.station.stop.latched
    user.evolution.open(forward_genome())
    user.evolution.fly()
    user.bot.keyClicks(field, " c")
    assert (user.station.stop.latched, field.text()) == (True, "a bc")
    user.until(lambda: not user.evolution.state.pilot)


def test_the_stop_button_cuts_a_blimps_lift(user, pad):
    user.connect("sim://blimp")
    user.click_box(hover := user.panel("Connection").driving.hover)
    user.until(lambda: user.command.lift)
    user.click(user.window.station_bar.stop)
    user.until(lambda: user.command == STOP and not hover.isChecked())


def test_a_bad_address_is_explained_in_place(user):
    panel = user.panel("Connection")
    user.connect("sim://<b>zeppelin")
    user.until(lambda: "sim://<b>zeppelin" in panel.notice.text() and panel.notice.isVisible())
    assert cell(panel.devices, 1, 1) == "Failed"
    user.click_row(panel.devices, 0)
    user.until(panel.notice.isHidden)


def test_an_unexpected_exception_stops_the_robots_and_leaves_the_window(
    user, pad, monkeypatch, caplog
):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    stop_on_exception(user.station)
    user.bot.keyPress(pad, Key.Key_W)
    QTimer.singleShot(0, lambda: 1 / 0)
    user.until(lambda: "ZeroDivisionError" in user.window.banner.notice.text())
    assert user.station.stop.latched
    user.until(lambda: "Traceback" in user.panel("Log").text.toPlainText())
    caplog.clear()
