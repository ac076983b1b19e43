"""UDP links, against pymavlink's own endpoints."""

import socket
import threading
from contextlib import closing, contextmanager

import pytest
from pymavlink import mavutil

from lobula.drivers.address import Address
from lobula.drivers.device import Command
from lobula.drivers.emulators.mavlink_gimbal import ArduPilotFirmware
from lobula.drivers.errors import DeviceError, LobulaError
from lobula.drivers.links.link import Link
from lobula.drivers.registry import open_device
from tests.support import eventually


def bound():
    (one := socket.socket(socket.AF_INET, socket.SOCK_DGRAM)).bind(("127.0.0.1", 0))
    return one


def free_port():
    with bound() as one:
        return one.getsockname()[1]


@contextmanager
def vehicle_behind(endpoint):
    firmware, ending = ArduPilotFirmware(None), threading.Event()

    def serve():
        while not ending.is_set():
            request = endpoint.select(0.01) and endpoint.recv()
            if reply := firmware.receive(request or b"") + firmware.unasked():
                endpoint.write(reply)

    with closing(endpoint):
        (thread := threading.Thread(target=serve)).start()
        try:
            yield firmware
        finally:
            ending.set()
            thread.join()


@pytest.mark.parametrize(("kind", "option"), [("udpin", ""), ("udpout", "?listen=1")])
def test_a_gimbal_turns_over_udp_and_its_silence_is_a_lost_link(kind, option):
    place = f"127.0.0.1:{free_port()}"
    with vehicle_behind(mavutil.mavlink_connection(f"{kind}:{place}")) as firmware:
        device = open_device(f"mavlink+udp://{place}{option}")
        eventually(lambda: (device.write(Command(pan=1)), device.read().sensors["pan"] > 5)[1])
        assert firmware.angles_rad[1] > 0
    with closing(device), pytest.raises(DeviceError, match="does not answer"):
        eventually(lambda: not device.read())


def open_link(text):
    return closing(Link.open(Address.parse(text), baud=57600))


def test_a_listener_keeps_to_its_first_peer():
    place = ("127.0.0.1", free_port())
    with open_link(f"mavlink+udp://127.0.0.1:{place[1]}?listen=1") as link:
        with bound() as first, bound() as second:
            for sender, word in ((first, b"one"), (second, b"other"), (first, b"two")):
                sender.sendto(word, place)
            link.send(b"lost")
            assert link.read_exactly(6) == b"onetwo"
            link.send(b"reply")
            assert first.recv(99) == b"reply"
        with pytest.raises(DeviceError, match="cannot be listened on"):
            open_link(f"mavlink+udp://127.0.0.1:{place[1]}?listen=1")


def test_it_listens_only_when_asked():
    with pytest.raises(LobulaError, match=r"add \?listen=1"):
        open_link("mavlink+udp://0.0.0.0:14550")
    with (
        bound() as peer,
        bound() as stranger,
        open_link(f"mavlink+udp://127.0.0.1:{peer.getsockname()[1]}") as link,
    ):
        link.send(b"hello")
        _, ours = peer.recvfrom(99)
        stranger.sendto(b"other", ours)
        peer.sendto(b"reply", ours)
        assert link.read_exactly(5) == b"reply"
    assert str(Address.parse(text := "mavlink+udp://0.0.0.0:14550?listen=1")) == text
