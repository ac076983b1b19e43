"""Discovery, Bluetooth and plug-in drivers."""

import socket
import subprocess
import sys
import types
from contextlib import closing

import pytest
import serial
from serial.tools.list_ports_common import ListPortInfo

from lobula.drivers import discovery
from lobula.drivers.emulators.wire import Firmware, TcpWire
from lobula.drivers.errors import DeviceError
from lobula.drivers.links import bluetooth
from lobula.drivers.registry import open_device
from tests.support import ROOT, Cruise, eventually


def port(device, description="n/a", vid=None, pid=None):
    info = ListPortInfo(device, skip_link_detection=True)
    info.description, info.vid, info.pid = description, vid, pid
    return info


def test_ports_and_cameras_are_named_and_none_is_opened(monkeypatch, tmp_path):
    ports = [
        port("/dev/ttyACM0", "STM32", 0x0483, 0x5740),
        port("/dev/ttyACM1", "Uno", 0x2341),
        port("/dev/ttyS0"),
    ]
    monkeypatch.setattr(discovery.list_ports, "comports", lambda: ports)
    monkeypatch.setattr(serial.Serial, "open", lambda _: pytest.fail("a port was opened"))
    monkeypatch.setattr(discovery, "VIDEO_CLASS", tmp_path)
    for number, index in ((10, 0), (3, 1), (2, 0)):
        (node := tmp_path / f"video{number}").mkdir()
        (node / "name").write_text(f"Webcam {number}\n")
        (node / "index").write_text(f"{index}\n")
    assert [
        (each.name, each.address()) for each in discovery.serial_ports() + discovery.cameras()
    ] == [
        ("STM32", "epuck+serial:///dev/ttyACM0"),
        ("Uno", "lobula+serial:///dev/ttyACM1"),
        ("ttyS0", "PROTOCOL+serial:///dev/ttyS0"),
        ("Webcam 2", "camera://2"),
        ("Webcam 10", "camera://10"),
    ]


@pytest.mark.parametrize("has_sockets", [True, False])
def test_bluetooth_finds_by_pybluez_and_drives_without_it(bench, monkeypatch, has_sockets):
    robot, dialled = bench("epuck2", tcp=True), []

    class BluetoothSocket(socket.socket):
        def __init__(self, *kind):
            dialled.append(kind)
            super().__init__()

        def connect(self, address):
            dialled.append(address)
            super().connect(("127.0.0.1", robot.wire.port))

    pybluez = types.ModuleType("bluetooth")
    pybluez.RFCOMM, pybluez.BluetoothSocket = 3, BluetoothSocket
    pybluez.discover_devices = lambda **_: [("10:00:e8:52:a9:c1", "e-puck2_04001")]
    monkeypatch.setitem(sys.modules, "bluetooth", pybluez)
    (found,) = discovery.bluetooth_devices()
    sockets = types.SimpleNamespace()
    if has_sockets:
        monkeypatch.setitem(sys.modules, "bluetooth", None)
        sockets = types.SimpleNamespace(
            AF_BLUETOOTH=31, SOCK_STREAM=1, BTPROTO_RFCOMM=3, socket=BluetoothSocket
        )
    monkeypatch.setattr(bluetooth, "socket", sockets)
    with closing(open_device(found.address())) as device:
        assert device.read().sensors["battery"] == 100
        robot.unplug()
        with pytest.raises(DeviceError, match="link is broken"):
            device.read()
    assert dialled == [(31, 1, 3) if has_sockets else (3,), ("10:00:E8:52:A9:C1", 2)]


def test_with_no_bluetooth_sockets_the_serial_port_is_explained(monkeypatch):
    monkeypatch.delattr(socket, "AF_BLUETOOTH", raising=False)
    monkeypatch.setitem(sys.modules, "bluetooth", None)
    with pytest.raises(DeviceError, match=r"pair the robot.*rfcomm0"):
        open_device("epuck+bluetooth://10:00:E8:52:A9:C1")


class TextRoverFirmware(Firmware):
    protocol, baud = "textrover", 9600
    speeds = None

    def receive(self, data):
        if data.startswith(b"M"):
            self.speeds = data.split()[1:]
        return b"ok\r\n" if data.startswith(b"M") else b"250\r\n"


def test_the_documented_driver_loads_through_its_entry_point(station, tmp_path, monkeypatch):
    example = ROOT / "docs" / "examples" / "text_rover.py"
    assert len(example.read_text().splitlines()) < 100
    (package := tmp_path / "text_rover-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: text-rover\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[lobula.drivers]\ntextrover = text_rover:TextRover")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(example.parent)
    with closing(TcpWire(firmware := TextRoverFirmware(None))) as wire:
        connection = station.connect(wire.address)
        (job := Cruise()).steers_by_camera = False
        station.run(job, connection)
        eventually(lambda: firmware.speeds == [b"15", b"15"], "half of the low first speed limit")
        assert connection.snapshot.reading.sensors == {"range": 0.25}
        connection.close()
    assert firmware.speeds == [b"0", b"0"]


@pytest.mark.parametrize(("page", "ending"), [("extending", "Arrived"), ("evolution", "the room.")])
def test_the_documented_scripts_run(tmp_path, page, ending):
    manual = (ROOT / "docs" / f"{page}.md").read_text()
    (script := tmp_path / "script.py").write_text(manual.split("```python\n")[1].split("```")[0])
    assert subprocess.check_output([sys.executable, script], text=True).strip().endswith(ending)
