"""The reply parsers, fuzzed, and links that lose bytes."""

import contextlib
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Command
from lobula.drivers.emulators.catalogue import new_firmware, new_world
from lobula.drivers.errors import DeviceError
from lobula.drivers.links import link
from lobula.drivers.links.exchanges import BadReply
from lobula.drivers.registry import open_device
from lobula.drivers.robots.epuck import decode_image
from lobula.drivers.robots.home_built import parse_profile
from lobula.drivers.robots.linked import numbers_in
from lobula.drivers.robots.lobula_protocol import END, Frame, decode

octets = st.integers(0, 255)
awkward = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\0")).map(bytes)
frames = st.builds(Frame, octets, octets, st.binary() | awkward)


@given(frames)
def test_a_frame_comes_back_whole(frame):
    before, body, after = frame.encode().split(END)
    assert (before, decode(body), after) == (b"", frame, b"")


@given(frames, st.integers(0, 9999), st.integers(1, 255))
def test_a_damaged_frame_is_never_taken_for_another(frame, place, change):
    body = bytearray(frame.encode())
    body[place % len(body)] ^= change
    assert set(map(decode, bytes(body).split(END))) <= {None, frame}


def test_the_documented_frame():
    assert (
        Frame(ord("S"), 1, bytes.fromhex("F4010CFE")).encode().hex(" ")
        == "c0 53 01 f4 01 0c fe 33 05 c0"
    )


@given(
    st.lists(st.integers(-9999, 9999), max_size=9), st.binary().map(lambda noise: noise + b"\xff")
)
def test_numbers_are_found_behind_garbage_but_never_miscounted(numbers, noise):
    line = b",".join([b"n", *(b"%d" % number for number in numbers)]) + b"\r"
    assert numbers_in(noise + line, b"n", len(numbers)) == numbers
    with contextlib.suppress(BadReply):
        assert numbers_in(line, b"n", len(numbers) + 1) is None


def test_rgb565_is_high_byte_first():
    image = decode_image(bytes.fromhex("F800 07E0 001F"), 1, 3, colour=True)
    assert np.array_equal(image[0], 255 * np.eye(3))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"{", "its JSON"),
        (b'{"version":3,"name":"x"}', "version"),
        (b'{"version":1,"name":"x","motors":["arm"]}', "motors.0"),
        (b'{"version":1,"name":"x","sensors":[{"name":"a b"}]}', "sensors.0.name"),
    ],
)
def test_a_wrong_self_description_names_its_field(text, cause):
    with pytest.raises(DeviceError, match=cause):
        parse_profile(text)


class NoisyPort:
    """Straight to a firmware, but for the edits that it makes to each reply."""

    def __init__(self, firmware, edits):
        self.firmware, self.edits, self.waiting = firmware, list(edits), b""

    def send(self, data):
        reply = self.firmware.receive(data)
        if self.edits and (edit := self.edits.pop()):
            place, removed, added = edit
            place %= len(reply) + 1
            reply = reply[:place] + added + reply[place + removed :]
        self.waiting += reply

    def receive(self):
        data, self.waiting = self.waiting, b""
        return data

    def close(self):
        pass


@pytest.mark.parametrize("name", ["khepera", "epuck2", "lobula"])
def test_no_damage_to_replies_raises_anything_but_a_device_error(name, monkeypatch):
    monkeypatch.setattr(link, "SILENCE_S", 0.001)
    world = new_world(name, lockstep=True)
    noise = st.binary(max_size=8) | st.text(",-0129z\r\n", max_size=8).map(str.encode)
    edit = st.tuples(st.integers(0, 500), st.integers(0, 20), noise)

    @settings(max_examples=100)
    @given(st.lists(st.none() | edit, min_size=4, max_size=16))
    def converse(edits):
        port = NoisyPort(firmware := new_firmware(name, world), edits)
        monkeypatch.setattr(link, "open_serial", lambda *_: port)
        try:
            device = open_device(Address(firmware.protocol, "", "serial"))
        except DeviceError:
            return
        while port.edits:
            with contextlib.suppress(DeviceError):
                device.read()
        assert [device.read() for _ in range(2)][-1].sensors["proximity_left"] <= 1

    converse()


class LossyPort(NoisyPort):
    """It loses one byte: the one at `place` among those that go `way` from now on."""

    way, place = "", -1

    def send(self, data):
        self.waiting += self._passed("in", self.firmware.receive(self._passed("out", data)))

    def _passed(self, way, data):
        if way != self.way:
            return data
        place, self.place = self.place, self.place - len(data)
        return data[:place] + data[place + 1 :] if place >= 0 else data


@pytest.fixture
def lossy(monkeypatch):
    monkeypatch.setattr(link, "SILENCE_S", 0.001)

    def lossy(name, world):
        port = LossyPort(new_firmware(name, world), [])
        port.firmware.calibration_s = 0
        monkeypatch.setattr(link, "open_serial", lambda *_: port)
        return port, lambda: open_device(Address(port.firmware.protocol, "", "serial"))

    return lossy


def every_place(port, way):
    for place in itertools.count():
        port.way, port.place = way, place
        yield place
        if port.place >= 0:  # fewer bytes passed
            assert place > 10
            return


@pytest.mark.parametrize("way", ["out", "in"])
@pytest.mark.parametrize("name", ["epuck", "epuck2"])
def test_a_moving_epuck_gets_over_a_lost_byte_at_any_place(lossy, name, way):
    world = new_world(name, seed=1, lockstep=True)
    port, connect = lossy(name, world)
    device, order = connect(), Command(0.444, -0.082)  # in binary, an opcode and a reset
    ordered = world.wheel_command(444 * 0.000128, -82 * 0.000128)
    for _ in every_place(port, way):
        device._battery_due_s = 0
        device.write(order)
        assert world.command in (ordered, STOP)
        reading = device.read()
        assert np.array_equal(reading.image[0], world.sense().image[0])
        assert reading.sensors.get("battery", 100) == 100
        device.write(STOP)
        assert world.command == STOP
        port.way = ""
        device.write(order)
        assert world.command == ordered


@pytest.mark.parametrize("way", ["out", "in"])
@pytest.mark.parametrize(("name", "title"), [("epuck", "e-puck"), ("epuck2", "e-puck2")])
def test_an_epuck_is_stopped_and_known_whatever_byte_its_greeting_loses(lossy, name, title, way):
    world = new_world(name, seed=1, lockstep=True)
    port, connect = lossy(name, world)
    for _ in every_place(port, way):
        port.firmware.reset()
        port.firmware.receive(b"D,300,300\r")
        assert connect().description.name == title
        assert world.command == STOP


@pytest.mark.parametrize("way", ["out", "in"])
def test_no_lost_byte_gives_a_khepera_a_long_move(lossy, way):
    world = new_world("khepera", seed=1, lockstep=True)
    port, connect = lossy("khepera", world)
    device = connect()
    for _ in every_place(port, way):
        port.firmware.receive(b"G,2000000000,-2000000000\r")  # far beyond the range of `C`
        device.write(Command(0.2, -0.2))
        start_m = world.rolled_m
        for _ in range(15):
            world.begin_cycle()
        assert np.abs(np.subtract(world.rolled_m, start_m)).max() < 0.041
        device.write(STOP)
        assert world.command == STOP
