"""The reply parsers, fuzzed."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivers.address import Address
from drivers.emulators.catalogue import new_firmware, new_world
from drivers.errors import DeviceError
from drivers.links import link
from drivers.links.exchanges import BadReply
from drivers.registry import open_device
from drivers.robots.epuck import decode_image
from drivers.robots.frames import END, Frame, decode
from drivers.robots.home_built import parse_profile
from drivers.robots.linked import numbers_in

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
        (b'{"version":2,"name":"x"}', "version"),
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
