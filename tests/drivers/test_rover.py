"""The Raspberry Pi's program, served on loopback, with the real driver."""

import ast
import hmac
import socket
import struct
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Command
from lobula.drivers.emulators.catalogue import emulate
from lobula.drivers.errors import DeviceError, LobulaError, Refused
from lobula.drivers.registry import open_device
from lobula.drivers.robots.lobula_conversation import Conversation
from lobula.drivers.robots.lobula_protocol import END, FIND, PICTURE, REFUSAL, SET, Frame, decode
from lobula.drivers.robots.rover_search import search
from lobula.resources import ROVER_PROGRAM
from lobula.resources.firmware import lobula_rover
from tests.support import AHEAD, PATIENCE_S, Cruise, eventually

KEY = bytes(range(16))
FORWARD = struct.pack("<2h", 500, 500)
RED = np.full((48, 64, 3), (250, 0, 0), np.uint8)


class Rover:
    def __init__(self, opened):
        self.speeds, self.camera, self._opened = [(0, 0)], lobula_rover.NewestPicture(), opened
        self.server = lobula_rover.RoverServer(
            KEY, lambda *speeds: self.speeds.append(speeds), self.camera, "Pi", True, "127.0.0.1", 0
        )
        self.place = f"127.0.0.1:{self.server.port}"
        (serving := threading.Thread(target=self.server.serve)).start()
        opened.callback(serving.join)
        opened.callback(self.server.close)

    def open(self, key=KEY, scheme="lobula+tcp"):
        query = f"?key={key.hex()}" if key else ""
        return self._opened.enter_context(closing(open_device(f"{scheme}://{self.place}{query}")))

    def call(self):
        link = socket.create_connection(("127.0.0.1", self.server.port), PATIENCE_S)
        return Call(self._opened.enter_context(link))


class Call:
    """A connection whose bytes the test can see."""

    def __init__(self, link):
        self.link, self.sent = link, []
        self.conversation = Conversation(self.send, self.read_until)

    def send(self, request, _reply_bytes=0):
        self.sent.append(request)
        self.link.sendall(request)

    def read_until(self, end):
        return b"".join(iter(self._byte, end))

    def reply(self):
        return decode(self.read_until(END) or self.read_until(END))

    def _byte(self):
        byte = self.link.recv(1)
        assert byte, "the robot hung up"
        return byte


@pytest.fixture
def rover(monkeypatch):
    """It is patient, so that a busy computer trips nothing. A test shortens what it is about."""
    monkeypatch.setattr(lobula_rover, "_LATE_S", PATIENCE_S)
    monkeypatch.setattr(lobula_rover, "_STRANGER_S", 2 * PATIENCE_S)
    with ExitStack() as opened:
        rover = Rover(opened)
        monkeypatch.setattr(lobula_rover, "WATCHDOG_S", 2 * PATIENCE_S)
        yield rover


def test_the_program_is_python_3_9_and_needs_nothing_of_ours():
    tree = ast.parse(ROVER_PROGRAM.read_text(), feature_version=(3, 9))
    imports = [each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom)]
    assert not [each for each in map(ast.unparse, imports) if "lobula" in each]


def test_the_owner_drives_and_a_closed_link_stops_the_motors(rover):
    robot = rover.open()
    assert (robot.description.name, robot.description.has_watchdog) == ("Pi", True)
    robot.write(Command(0.25, -1))
    assert (rover.speeds[-1], robot.read().sensors) == ((0.25, -1), {"link_quality": 100})
    robot.close()
    eventually(lambda: rover.speeds[-1] == (0, 0))


def test_the_watchdog_stops_a_robot_whose_station_falls_silent(rover, monkeypatch):
    rover.open().write(AHEAD)
    monkeypatch.setattr(lobula_rover, "WATCHDOG_S", 0.05)
    eventually(lambda: rover.speeds[-2:] == [(0.5, 0.5), (0, 0)])


def test_a_command_that_was_held_up_moves_nothing(rover, monkeypatch):
    robot = rover.open()
    monkeypatch.setattr(lobula_rover, "_LATE_S", -1)
    robot.read()
    monkeypatch.setattr(lobula_rover, "_LATE_S", PATIENCE_S)
    with pytest.raises(DeviceError, match="too late"):
        robot.write(AHEAD)
    assert set(rover.speeds) == {(0, 0)}


def test_a_second_station_with_the_key_stops_the_robot_for_good(rover):
    (first := rover.open()).write(AHEAD)
    rover.open()
    with pytest.raises(DeviceError, match="Another station"):
        first.write(AHEAD)
    assert rover.speeds[-1] == (0, 0)


@pytest.mark.parametrize("scheme", ["lobula+tcp", "lobula-camera"])
@pytest.mark.parametrize(("key", "cause"), [(b"", "has its key"), (bytes(16), "not take this key")])
def test_a_station_without_the_key_is_told_so_and_disturbs_nothing(rover, scheme, key, cause):
    (owner := rover.open()).write(AHEAD)
    rover.camera.offer(RED)
    with pytest.raises(Refused, match=cause):
        rover.open(key, scheme).read()
    assert rover.speeds[-1] == (0.5, 0.5)
    owner.write(STOP)


def test_a_mistyped_key_is_named_and_not_shown(rover):
    with pytest.raises(LobulaError, match="32 hexadecimal digits") as raised:
        rover.open(KEY[1:])
    assert KEY[1:].hex() not in str(raised.value)


def test_the_key_is_never_sent_and_nothing_sent_works_twice(rover):
    owner = rover.call()
    owner.conversation.use_key(KEY)
    owner.conversation.ask(SET, FORWARD)
    owner.conversation.ask(SET)
    hello, forward, _ = owner.sent
    assert not [each for each in owner.sent if KEY in each or KEY.hex().encode() in each]
    rover.speeds.clear()
    (again := rover.call()).send(hello + forward)
    owner.send(forward)
    assert [call.reply().kind for call in (again, again, owner)] == [ord("h"), REFUSAL, REFUSAL]
    assert not rover.speeds


def test_frames_are_signed_as_the_manual_says(rover):
    call = rover.call()
    call.send(Frame(ord("H"), 1, nonce := b"n" * 16).encode())
    session_key = hmac.digest(KEY, call.reply().payload + nonce, "sha256")
    count = (7).to_bytes(8, "big")
    tag = hmac.digest(session_key, b"S\x02" + FORWARD + count, "sha256")[:16]
    call.send(Frame(SET, 2, FORWARD + count + tag).encode())
    assert call.reply().payload == count + hmac.digest(session_key, b"s\x02" + count, "sha256")[:16]
    call.send(Frame(SET, 2, bytes(4) + (8).to_bytes(8, "big") + tag).encode())
    assert call.reply() == Frame(REFUSAL, 2, b"\x01")


def test_a_reply_without_the_signature_is_not_believed():
    replies = [Frame(ord("h"), 1, bytes(16)), Frame(ord("p"), 2, bytes(100))]
    conversation = Conversation(lambda *_: None, lambda _: replies.pop(0).encode().strip(END))
    conversation.use_key(KEY)
    with pytest.raises(DeviceError, match="not signed"):
        conversation.ask(PICTURE)


def test_idle_and_garbling_strangers_neither_block_nor_disturb_the_owner(rover, monkeypatch):
    monkeypatch.setattr(lobula_rover, "_MOST_STRANGERS", 3)
    (owner := rover.open()).write(AHEAD)
    oldest, *_, garbling = (rover.call() for _ in range(6))
    garbling.send(b"x" * 1025)
    assert (oldest.link.recv(1), garbling.link.recv(1)) == (b"", b"")
    assert rover.speeds[-1] == (0.5, 0.5)
    owner.write(STOP)
    rover.open().write(AHEAD)


def test_the_camera_gives_the_newest_picture_in_its_true_colours(rover):
    address = Address.parse(rover.open().description.camera_address)
    assert KEY.hex() not in str(address)
    with closing(open_device(address)) as camera:
        rover.camera.offer(RED[..., ::-1])
        rover.camera.offer(RED)
        assert np.allclose(camera.read().image, RED, atol=6)
        rover.server.close()
        with pytest.raises(DeviceError, match="does not answer"):
            camera.read()


def test_a_usb_camera_keeps_its_colours(monkeypatch):
    usb = SimpleNamespace(set=lambda *_: None, read=lambda: (True, RED[..., ::-1].copy()))
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: usb)
    capture, newest = lobula_rover._usb_camera((64, 48), 0)
    newest.offer(capture())
    jpeg = np.frombuffer(newest.after(0)[0], np.uint8)
    assert np.allclose(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[..., ::-1], RED, atol=6)


def test_a_robot_tells_its_name_only_to_a_request_that_is_longer(rover):
    with socket.socket(type=socket.SOCK_DGRAM) as caller:
        caller.settimeout(PATIENCE_S)
        for request in (Frame(FIND, 1), Frame(FIND, 2, bytes(256))):
            caller.sendto(request.encode(), ("127.0.0.1", rover.server.port))
        assert decode(caller.recv(1024).strip(END)) == Frame(ord("f"), 2, b"Pi")
    found = eventually(lambda: search(["127.0.0.1"], ("127.0.0.1", rover.server.port), 0.1))
    assert found == {rover.place: "Pi"}


def test_the_emulated_car_shows_its_camera_and_gets_only_what_it_can_do(station):
    with closing(emulate("donkeycar", seed=1)) as emulator:
        with closing(open_device(emulator.address)) as car:
            car.write(Command(1, -1))
            assert emulator.world.command == STOP
            car.write(Command(1, -0.25))
            assert emulator.world.command == Command(0.75, 0.25)
        connection = station.connect(emulator.address)
        eventually(lambda: connection.snapshot and connection.snapshot.reading.image is not None)
        assert (connection.description.turns_on_the_spot, connection.speed_limit) == (False, 0.3)
        station.run(Cruise(), connection)
        eventually(lambda: emulator.world.command == Command(0.15, 0.15))
        station.close()
        assert emulator.world.command == STOP
