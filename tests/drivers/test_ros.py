"""All of the ROS 2 driver that needs no network. Nothing here opens a DDS participant."""

import math
import struct
from types import SimpleNamespace
from uuid import UUID

import cv2
import numpy as np
import pytest

from lobula.drivers.address import Address, without_secrets
from lobula.drivers.device import Command
from lobula.drivers.errors import DeviceError, LobulaError, UnreadableImage
from lobula.drivers.ros import topics
from lobula.drivers.ros.messages import from_bytes, sensor_values
from lobula.drivers.ros.network import RosNetwork
from lobula.drivers.ros.owed import OwedStop
from lobula.drivers.ros.pictures import picture_in
from lobula.drivers.ros.pulse import Pulse
from lobula.drivers.ros.search import targets_in
from lobula.drivers.ros.settings import Settings
from lobula.drivers.ros.topics import Endpoint, Topic, TopicGraph, TopicRole, choose

BASE, OTHER = UUID(int=1), UUID(int=2)
KINDS = {
    "twist": topics.TWIST,
    "stamped": topics.TWIST_STAMPED,
    "text": "std_msgs/msg/String",
    "jpeg": topics.COMPRESSED_IMAGE,
    "raw": topics.IMAGE,
    "odom": topics.ODOMETRY,
    "scan": topics.LASER_SCAN,
    "range": topics.RANGE_FINDER,
}


def settings(text):
    return Settings.of(Address.parse(f"ros2://{text}"))


def graph(listened, published=""):
    """Each is words such as `/cmd_vel:twist`. Every endpoint is a program of its own."""

    def endpoints(words, first):
        pairs = enumerate((word.split(":") for word in words.split()), first)
        return {n: Endpoint(Topic(name, KINDS[kind]), UUID(int=n)) for n, (name, kind) in pairs}

    return TopicGraph(endpoints(published, 100), endpoints(listened, 0))


def chosen(found, text="0"):
    asked = settings(text)
    return {role: each.name for role, each in choose(found, asked.namespace, asked.names).items()}


def test_an_address_shows_whole():
    text = "ros2://30/lab/rover?drive=base/cmd_vel&camera=/left/image&peer=10.0.0.2"
    assert str(Address.parse(text)) == without_secrets(text) == text
    asked = Settings.of(Address.parse(text))
    assert asked.network == RosNetwork(30, peer="10.0.0.2")
    assert asked.names == {"drive": "/lab/rover/base/cmd_vel", "camera": "/left/image"}
    camera = Settings.of(Address.parse(asked.camera_address(Topic("/left/image", ""))))
    assert (camera.network, camera.names["camera"]) == (asked.network, "/left/image")
    assert camera.names["drive"] == "none"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "ROS_DOMAIN_ID"),
        ("233", "from 0 to 232"),
        ("robot.local", "ROS_DOMAIN_ID"),
        ("0/my robot", "namespace"),
        ("0?topic=a", "unknown option 'topic'"),
        ("0?drive=cmd-vel", "'cmd-vel'"),
        ("0?speed=nan", "'speed'"),
        ("0?turn=fast", "'turn'"),
        ("0?radius=1", "steering=car"),
        ("0?only=drive", "'only'"),
    ],
)
def test_a_bad_address_names_its_fault(text, words):
    with pytest.raises(LobulaError, match=words):
        settings(text)


def test_commands_become_twists_and_a_car_keeps_to_its_circle():
    rover, car = settings("0?speed=2&turn=90").chassis, settings("0?steering=car&radius=2").chassis
    assert rover.velocity(Command(1, 1)) == (2, 0)
    assert rover.velocity(Command(-1, 1)) == (0, math.pi / 2)
    assert car.velocity(Command(-1, 1)) == (0, 0)
    assert car.velocity(Command(1, 0)) == (0.25, -0.125)


def test_the_topics_that_look_ahead_are_found():
    found = graph(
        "/cmd_vel:stamped /cmd_vel_nav:twist /diff_cont/cmd_vel:stamped",
        "/cam/image:raw /cam/image/compressed:jpeg /cam/image/compressedDepth:jpeg "
        "/diff_cont/odom:odom /cliff:range /lidar/scan:scan",
    )
    assert chosen(found) == {
        "drive": "/cmd_vel",
        "camera": "/cam/image/compressed",
        "odometry": "/diff_cont/odom",
        "range": "/lidar/scan",
    }
    named = chosen(found, "0?drive=cmd_vel_nav&camera=cam/image&odometry=none&range=none")
    assert named == {"drive": "/cmd_vel_nav", "camera": "/cam/image"}


def test_no_robot_is_given_the_topics_of_another():
    found = graph("/cmd_vel:twist /b/cmd_vel:twist /bb/cmd_vel:twist", "/b/odom:odom /bb/eye:raw")
    assert chosen(found) == {"drive": "/cmd_vel"}
    assert chosen(found, "0/b") == {"drive": "/b/cmd_vel", "odometry": "/b/odom"}
    assert list(targets_in(found, 3)) == ["3/b", "3/bb", "3"]
    alone = graph("/b/cmd_vel:twist /b/cmd_vel_nav:twist", "/b/odom:odom")
    assert chosen(alone) == chosen(found, "0/b")


@pytest.mark.parametrize(
    ("listened", "text", "words"),
    [
        ("/a/cmd_vel:twist /b/cmd_vel:twist", "0", "not clear .*: /a/cmd_vel, /b/cmd_vel"),
        ("/servo/delta_twist_cmds:stamped", "0", "not clear .*delta_twist_cmds"),
        ("/cmd_vel:text", "0", "/cmd_vel carries std_msgs/msg/String, .*Twist"),
        ("/cmd_vel:twist", "0?drive=cmd_val", "Nothing listens to /cmd_val.*: /cmd_vel"),
        ("/cmd_vel:twist", "0?camera=scan", "/scan carries sensor_msgs/msg/LaserScan"),
        ("/cmd_vel:twist", "0?range=sonar", "Nothing publishes /sonar.*: /scan"),
    ],
)
def test_a_wrong_or_unclear_topic_is_named(listened, text, words):
    with pytest.raises(DeviceError, match=words):
        chosen(graph(listened, "/scan:scan"), text)


def scanned(ranges, first_deg, step_deg):
    angles = {"angle_min": math.radians(first_deg), "angle_increment": math.radians(step_deg)}
    scan = SimpleNamespace(ranges=np.array(ranges), range_min=0.1, range_max=8, **angles)
    return sensor_values(topics.LASER_SCAN, scan).get("range")


def test_a_scan_gives_the_nearest_thing_ahead():
    assert scanned([0.2, 3, 0, 2, 0.3], -20, 10) == 2
    assert scanned([3, 0.2, 1], 0, 175) == 1
    assert scanned([math.inf, math.nan], 0, 1) == 8
    assert scanned([0, 0], 0, 1) == 8
    assert scanned([-math.inf, 5], 0, 1) == 0.1
    assert scanned([math.nan, 0.01], 0, 1) is scanned([], 0, 1) is None


@pytest.mark.parametrize("variance", [b"", bytes(4)])
def test_a_range_is_read_from_releases_before_and_after_it_grew(variance):
    data = b"\0\1\0\0" + struct.pack("<iIIxBxx4f", 1, 2, 1, 0, 0.5, 0.02, 4, 0.75) + variance
    message = from_bytes(topics.RANGE_FINDER, data)
    assert sensor_values(topics.RANGE_FINDER, message) == {"range": 0.75}


@pytest.mark.parametrize(
    ("charge", "percent"), [(0.5, 50), (87, 87), (1.02, 100), (math.nan, None)]
)
def test_a_battery_on_either_scale(charge, percent):
    state = SimpleNamespace(percentage=charge, voltage=math.nan)
    assert sensor_values(topics.BATTERY_STATE, state).get("battery") == percent


def raw(encoding, row, rows=4, **more):
    data = bytes(row) * rows
    layout = {"width": 4, "height": 4, "step": len(row)} | more
    return SimpleNamespace(encoding=encoding, data=data, **layout)


@pytest.mark.parametrize(
    ("message", "pixel"),
    [
        (raw("rgb8", [9, 5, 1] * 4 + [77] * 4), [9, 5, 1]),
        (raw("bgr8", [1, 5, 9] * 4), [9, 5, 1]),
        (raw("bgra8", [1, 5, 9, 255] * 4), [9, 5, 1]),
        (raw("rgb16", [0, 9, 0, 5, 0, 1] * 4), [9, 5, 1]),
        (raw("8UC1", [9] * 4), 9),
        (raw("mono16", [9, 1] * 4, is_bigendian=1), 9),
        (raw("bayer_rggb8", [9, 5, 9, 5, 5, 1, 5, 1], rows=2, step=4), [9, 5, 1]),
        (raw("yuv422", [90, 81, 240, 81] * 2), [254, 0, 0]),
        (raw("yuv422_yuy2", [81, 90, 81, 240] * 2), [254, 0, 0]),
        (raw("nv21", [81] * 16 + [240, 90] * 4, rows=1, step=4), [254, 0, 0]),
    ],
)
def test_raw_pictures(message, pixel):
    image = picture_in(message)
    assert image.shape[:2] == (4, 4)
    assert image[1, 1].tolist() == pixel


def test_compressed_pictures_and_bad_ones():
    data = cv2.imencode(".png", np.full((2, 2, 3), [1, 5, 9], np.uint8))[1].tobytes()
    for form, pixel in (("png", [9, 5, 1]), ("rgb8; png compressed rgb8", [1, 5, 9])):
        assert picture_in(SimpleNamespace(format=form, data=data))[0, 0].tolist() == pixel
    for message, words in (
        (raw("32FC1", [0] * 16), "32FC1"),
        (raw("rgb8", [0] * 12, rows=3), "size"),
        (SimpleNamespace(format="theora", data=b""), "theora"),
    ):
        with pytest.raises(UnreadableImage, match=words):
            picture_in(message)


def time_of_loss_s(dies_s, answers, period_s=None):
    """Beside a program that stays alive, and has nothing to say."""
    calls = []
    pulse = Pulse([BASE, OTHER], lambda: calls.append(1), 0.0)
    for step in range(1, 400):
        now_s, is_called = step / 20, bool(calls) and calls.pop()
        if is_called:
            pulse.note(OTHER, now_s, is_answer=True)
        if now_s < dies_s and is_called and answers:
            pulse.note(BASE, now_s, is_answer=True)
        if now_s < dies_s and period_s and step % round(period_s * 20) == 0:
            pulse.note(BASE, now_s)
        if pulse.is_lost(now_s):
            return now_s
    return math.inf


def test_a_silent_program_is_lost_only_when_it_stops_answering():
    assert 5 < time_of_loss_s(5, answers=True) < 5.8
    assert 5 < time_of_loss_s(5, answers=True, period_s=2) < 5.8
    assert 5 < time_of_loss_s(5, answers=False, period_s=0.1) < 5.8
    assert 5 < time_of_loss_s(5, answers=False, period_s=1) < 7
    assert time_of_loss_s(math.inf, answers=True) == math.inf


def test_our_own_stall_is_no_loss():
    pulse = Pulse([BASE], lambda: None, 0.0)
    pulse.note(BASE, 0.1, is_answer=True)
    assert not pulse.is_lost(3.0)
    assert pulse.is_lost(3.5)


def test_an_owed_stop_is_found_again_under_other_options(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_state_path", lambda _: tmp_path)
    driven = {TopicRole.DRIVE: Topic("/a/cmd_vel", topics.TWIST)}
    OwedStop(settings("0/a")).note(driven | {TopicRole.RANGE: Topic("/a/scan", topics.LASER_SCAN)})
    assert not OwedStop(settings("0/b")).topics()
    assert not OwedStop(settings("0/a?only=camera")).topics()
    owed = OwedStop(settings("0/a/?speed=1"))
    assert owed.topics() == driven
    owed.settle()
    assert not owed.topics()
