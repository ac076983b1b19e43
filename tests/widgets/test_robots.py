"""Real robots in the window, through their emulators."""

import sys

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtWidgets import QApplication, QWidget

from lobula.drivers import discovery
from lobula.drivers.address import Address
from lobula.drivers.device import Command
from tests.rigs import MjpegServer, virtual_gamepad
from tests.widgets.user import cell

Key = Qt.Key


@pytest.fixture
def panel(user):
    user.enter("Drive")
    return user.panel("Connection")


def hold_forward(user, panel, robot):
    user.until(lambda: not user.station.current.is_stale)
    panel.refresh()
    user.click(pad := panel.driving.pad)
    user.bot.keyPress(pad, Key.Key_W)
    user.until(lambda: robot.moving)


def test_a_found_robot_is_driven_within_its_speed_limit(user, panel, bench, monkeypatch):
    robot = bench()
    found = discovery.Found("serial", "USB adapter", Address.parse(robot.address).target)
    monkeypatch.setattr(discovery, "serial_ports", lambda: [found])
    user.until(lambda: found in user.controller("Connection").state.plugged_in)
    user.pick(panel.find_button, "USB adapter", "Khepera")
    user.until(lambda: panel.driving.limit_text.text() == "20%, 80 mm/s")
    assert "no watchdog" not in panel.driving.warning.text()
    user.bot.keyClick(panel.driving.limit, Key.Key_PageDown)
    hold_forward(user, panel, robot)
    assert robot.world.command.left * robot.world.top_speed_m_s == pytest.approx(0.04)
    user.until(lambda: user.window.vitals.link.text() == "Link 100%")


@pytest.mark.parametrize(("key", "next_limit"), [(Key.Key_PageDown, 0.1), (Key.Key_PageUp, 0.2)])
def test_a_lowered_speed_limit_lasts_and_a_raised_one_does_not(user, panel, bench, key, next_limit):
    user.connect(address := bench().address)
    user.until(lambda: panel.driving.limit_text.text().startswith("20%"))
    user.bot.keyClick(panel.driving.limit, key)
    user.until(user.station.book.entries)
    user.station.disconnect_all()
    assert user.station.connect(address).wait_open(10).speed_limit == pytest.approx(next_limit)


def test_a_lost_link_is_shown_and_a_held_key_does_not_resume(user, panel, bench):
    user.connect((robot := bench("epuck2")).address)
    user.until(lambda: "no watchdog" in panel.driving.warning.text())
    hold_forward(user, panel, robot)
    robot.unplug()
    user.until(lambda: "may still be moving" in user.window.banner.notice.text())
    user.until(
        lambda: cell(panel.devices, 1, 1) == "Lost" and "Reconnecting" in panel.notice.text()
    )
    robot.plug_in()
    user.until(lambda: cell(panel.devices, 1, 1) == "Connected")
    user.wait_readings()
    assert not robot.moving
    assert "may still be moving" not in user.window.banner.notice.text()


def test_losing_the_focus_lets_go_of_keys_and_gamepad(user, panel, bench):
    user.connect((robot := bench("lobula")).address)
    hold_forward(user, panel, robot)
    QApplication.sendEvent(panel.driving.pad, QEvent(QEvent.Type.WindowDeactivate))
    assert not user.station.under_command

    with virtual_gamepad() as (tilt, _):
        user.click_box(panel.driving.gamepad)
        user.until(lambda: "Virtual" in panel.driving.gamepad_status.text())
        user.wait_readings()
        tilt(0, -1)
        user.until(lambda: robot.world.command == Command(-1, -1))
        (other_window := QWidget()).show()
        user.until(lambda: not robot.moving)
        other_window.close()
        user.window.activateWindow()
        user.until(user.window.isActiveWindow)
        user.wait_readings()
        assert not robot.moving, "the stick has not been centred"
        user.controller("Connection").gamepad.close()


def test_set_up_is_saved_and_comes_back_by_name(user, panel, bench):
    robot, set_up = bench("lobula"), panel.set_up
    with MjpegServer() as server:
        connection = user.connect(robot.address)
        user.click_tab(panel.tabs, 1)
        user.until(lambda: set_up.name.placeholderText() == "Emulated rover")
        user.type_in(set_up.name, "Beetle", enter=True)
        user.click_box(set_up.inverted["right"])
        user.type_in(set_up.trim, "-10", enter=True)
        user.type_in(set_up.camera.lineEdit(), server.address, enter=True)
        user.until(lambda: connection.eye.snapshot and connection.camera)
        user.bot.keyClick(set_up.rotation, Key.Key_Down)
        user.until(lambda: len(user.controller("Connection").state.saved) == 2)
        user.click(panel.disconnect_button)
        user.until(lambda: len(user.station.connections) == 1)

        user.pick(panel.find_button, "Beetle")
        user.click_tab(panel.tabs, 0)
        hold_forward(user, panel, robot)
        user.until(lambda: user.station.current.camera and user.station.current.eye.snapshot)
        assert user.station.current.eye.snapshot.reading.image.shape == (64, 48, 3)
        assert robot.world.command == Command(0.9, -1)
        server.mode = "silent"
        user.until(lambda: user.panel("Camera").view.stale and cell(panel.devices, 2, 1) == "Stale")


def test_sensors_are_plotted_and_a_low_battery_stands_out(user, panel, bench):
    (robot := bench("lobula")).world.battery_percent = 9
    user.connect(robot.address)
    sensors = user.panel("Sensors")
    user.until(lambda: sensors.list.findItems("Battery", Qt.MatchFlag.MatchExactly))
    (item,) = sensors.list.findItems("Battery", Qt.MatchFlag.MatchExactly)
    sensors.list.scrollToItem(item)
    box = sensors.list.visualItemRect(item)
    user.click(sensors.list.viewport(), QPoint(box.left() + 10, box.center().y()))
    user.wait_readings()
    assert set(sensors.curves["battery"].getOriginalDataset()[1]) == {9}
    user.until(lambda: user.window.vitals.battery.text() == "Battery 9%")
    assert "bold" in user.window.vitals.battery.styleSheet()


def test_a_gimbal_gets_the_stick_that_looks(user, panel, bench):
    user.connect((gimbal := bench("lobula-gimbal")).address)
    user.click(pad := panel.driving.look_pad)
    user.bot.keyPress(pad, Key.Key_Up)
    user.until(lambda: gimbal.firmware.servo_angles[1] > 500)
    assert panel.driving.pad.isHidden()


def test_record_then_replay_with_pause_and_seek(user, panel):
    user.click(panel.record)
    user.wait_readings(12)
    user.click(panel.record)
    user.click(panel.replay)
    transport = user.panel("Camera").transport
    user.click(transport.pause)
    user.until(lambda: cell(panel.devices, 1, 1) == "Paused")
    user.click(transport.position, QPoint(transport.position.width() - 2, 8))
    player = user.station.current.player
    user.until(lambda: player.position_s > 0.9)
    user.bot.keyClick(transport.speed, Key.Key_Down)
    assert (player.speed, player.paused) == (2, True)


def test_without_pybluez_the_panel_says_how_to_use_bluetooth(user, panel, monkeypatch):
    monkeypatch.setitem(sys.modules, "bluetooth", None)
    user.pick(panel.find_button, "Search for Bluetooth")
    user.until(lambda: "connect to its serial port" in panel.notice.text())
