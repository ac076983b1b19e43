"""Each real driver against its emulator, in bytes."""

import errno
import os
import random
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.drivers.cameras import webcam
from lobula.drivers.device import PROXIMITY, STOP, Actuator, Command
from lobula.drivers.emulators.catalogue import new_firmware, new_world
from lobula.drivers.errors import DeviceError, LobulaError
from lobula.drivers.links import link
from lobula.drivers.links.exchanges import SILENCE_S
from lobula.drivers.registry import open_device
from tests.support import eventually

ON_A_WIRE = ["khepera", "epuck", "epuck2", "lobula", "lobula-blimp"]
SPOILERS = {
    "missed": lambda reply: b"",
    "short": lambda reply: reply[: len(reply) // 2],
    "garbage first": lambda reply: random.Random(0).randbytes(40) + reply,
    "garbage within": lambda reply: reply[:9] + b"\xfe\x01x" + reply[9:],
    "a lost line end": lambda reply: reply[:-2],
}


def assert_true_to_the_world(reading, robot):
    truth = robot.world.sense()
    row, true_row = reading.image[0], truth.image[0]
    assert np.array_equal(row, true_row[:: len(true_row) // len(row)])
    shared = reading.sensors.keys() & truth.sensors.keys() - {"left_travel", "right_travel"}
    assert len(shared) >= 8
    for name in shared:
        assert reading.sensors[name] == pytest.approx(truth.sensors[name], abs=0.005)


@pytest.mark.parametrize("tcp", [False, True])
@pytest.mark.parametrize("name", ON_A_WIRE)
def test_commands_arrive_and_readings_are_true(bench, name, tcp):
    robot = bench(name, tcp=tcp, lockstep=True)
    robot.world.drive(Command(1, 1))
    with closing(open_device(robot.address)) as device:
        assert not robot.moving, "opening stops it"
        device.write(Command(0.2, -0.1))
        to_share = robot.world.top_speed_m_s / device.description.top_speed_m_s
        assert robot.world.command.left * to_share == pytest.approx(0.2)
        assert robot.world.command.right * to_share == pytest.approx(-0.1)
        assert_true_to_the_world(reading := device.read(), robot)
        assert reading.sensors.keys() == {sensor.name for sensor in device.description.sensors}
        assert reading.sensors["link_quality"] > 60


@pytest.mark.parametrize("fault", [*SPOILERS, "reboot"])
@pytest.mark.parametrize("name", ["khepera", "epuck2", "lobula"])
def test_one_bad_reply_is_got_over(bench, monkeypatch, name, fault):
    robot = bench(name, paced=False, lockstep=True)

    def reboot(_reply):
        getattr(robot.firmware, "reset", lambda: None)()
        return robot.firmware.banner

    def spoil(reply):
        monkeypatch.setattr(link, "SILENCE_S", 0.05)  # for this reply alone
        return SPOILERS.get(fault, reboot)(reply)

    with closing(open_device(robot.address)) as device:
        device.before_sending = lambda: monkeypatch.setattr(link, "SILENCE_S", SILENCE_S)
        device.write(Command(0.1, 0.2))
        robot.spoil_once(spoil, when=lambda reply: len(reply) > 45)
        for _ in range(2):
            assert_true_to_the_world(device.read(), robot)
        device.write(Command(0.2, 0.1))
        assert robot.world.command.left > robot.world.command.right > 0


@pytest.mark.parametrize("name", ["khepera", "epuck", "lobula"])
@pytest.mark.parametrize("leftover", [b"D,5", b"\xbc\x01", b"\n", b"\xc0S\x01"])
def test_half_a_request_from_an_earlier_program_does_no_harm(bench, name, leftover):
    robot = bench(name, paced=False, lockstep=True)
    robot.firmware.receive(leftover)
    with closing(open_device(robot.address)) as device:
        assert_true_to_the_world(device.read(), robot)
        assert not robot.moving


def test_a_stop_goes_out_between_the_exchanges_of_one_reading(bench):
    robot, attended = bench("khepera", paced=False), []
    with closing(open_device(robot.address)) as device:
        device.attend = lambda: attended.append(device.write(STOP))
        assert device.read().image.shape == (1, 16)
    assert len(attended) == 3


def test_an_epuck_that_lost_step_waits_for_a_new_command(bench):
    robot = bench("epuck", paced=False)
    with closing(open_device(robot.address)) as device:
        device.write(Command(1, 1))
        robot.spoil_once(SPOILERS["short"])
        device.read()
        assert not robot.moving


def test_a_khepera_needs_no_camera_and_can_give_all_its_pixels(bench):
    robot = bench("khepera", paced=False)
    with closing(open_device(robot.address + "&pixels=64")) as device:
        assert device.read().image.shape == (1, 64)
    robot.firmware._has_camera = False
    with closing(open_device(robot.address)) as device:
        assert (device.description.has_camera, device.read().image) == (False, None)


@pytest.mark.parametrize(
    ("name", "options", "view_deg"),
    [("khepera", "", 36), ("epuck", "", 48.1), ("epuck", "&camera=colour", 25.2)],
)
def test_a_robots_own_camera_states_its_field_of_view(bench, name, options, view_deg):
    with closing(open_device(bench(name, paced=False).address + options)) as device:
        assert device.description.field_of_view_deg == pytest.approx(view_deg, abs=0.05)


def coasting_m(world):
    start_m = world.rolled_m
    for _ in range(10):
        world.begin_cycle()
    assert world.command == STOP
    return np.subtract(world.rolled_m, start_m)


@pytest.mark.parametrize("speeds", [(0.2, 0.2), (-0.2, -0.1), (0.02, 0), (1, -1)])
def test_a_khepera_holds_its_speeds_and_rests_after_half_a_second_of_travel(bench, speeds):
    robot, speeds_m_s = bench("khepera", paced=False, lockstep=True), np.multiply(speeds, 0.4)
    with closing(open_device(robot.address)) as device:
        assert device.description.has_watchdog
        for _ in range(9):
            device.write(Command(*speeds))
            sensors = device.read().sensors
        measured_m_s = [sensors["left_speed"], sensors["right_speed"]]
        assert measured_m_s == pytest.approx(speeds_m_s, rel=0.05)  # the body's motors are noisy
        device.write(Command(*speeds))
        assert coasting_m(robot.world) == pytest.approx(speeds_m_s * 0.5, abs=0.0002)


def test_a_khepera_that_pushed_on_a_wall_has_no_travel_to_make_up(bench):
    robot = bench("khepera", paced=False, lockstep=True)
    body = robot.world.body
    with closing(open_device(robot.address)) as device:
        while body.scene().touching_s < 5:
            device.write(Command(0.2, 0.2))
            device.read()
        body.new_trial()  # somebody lifts it clear
        assert coasting_m(robot.world) == pytest.approx((0.04, 0.04), abs=0.0002)


def test_a_khepera_is_sent_one_move_for_each_reading_and_stopped_by_speed(bench, monkeypatch):
    monkeypatch.setattr("lobula.drivers.robots.khepera._FRESH_S", 60)
    robot, requests = bench("khepera", paced=False, lockstep=True), []
    receive = robot.firmware.receive
    with closing(open_device(robot.address)) as device:
        robot.firmware.receive = lambda data: requests.append(data) or receive(data)
        for command in (Command(0.2, -0.1), Command(0.2, -0.1), Command(0.005, 0)):
            device.write(command)
    assert b"".join(requests) == b"J,10,255,5,255\rG,0,0\rC,500,-250\rD,0,0\r"


def test_the_wrong_baud_rate_is_named_as_a_cause(bench):
    with pytest.raises(DeviceError, match=r"garbled.*38400 baud"):
        open_device(bench("khepera", baud=9600).address.partition("?")[0])


def test_a_reply_takes_as_long_as_its_wire(bench):
    with closing(open_device(bench("khepera", baud=9600).address)) as device:
        started_s = time.monotonic()
        device.read()
        assert time.monotonic() - started_s > 70 * 11 / 9600


def test_the_epuck_gives_colour_columns_and_travel_past_its_counters_wrap(bench):
    robot = bench("epuck", paced=False, lockstep=True)
    robot.world.body._travel_m[:] = 4.19, -0.001
    with closing(open_device(robot.address + "&camera=colour")) as device:
        image = device.read().image
        expected = robot.world.sense().image[0, 41:120:2]
        assert image.shape == (40, 40, 3)
        assert abs(image[7].astype(int) - expected[:, None]).max() <= 8
        device.write(Command(0.5, -0.5))
        sensors = [device.read() for _ in range(10)][-1].sensors
        assert (sensors["left_travel"], sensors["right_travel"]) == pytest.approx(
            (0.064, -0.064), rel=0.05
        )
    with closing(open_device(robot.address + "&camera=column")) as device:
        assert device.read().image.shape == (120, 1)


def test_the_epuck_emulator_has_the_documented_quirks():
    firmware = new_firmware("epuck", new_world("epuck"))
    reply = firmware.receive(bytes.fromhex("BC F4 01 0C FE B2 B7 00"))
    assert (len(reply), reply[16:19]) == (16 + 3 + 3200, bytes([1, 40, 40]))
    assert firmware.receive(b"e\r") == b"e,500,-500\r\n"
    assert firmware.receive(b"J,1,100,100,1\rI\r") == b"j\r\ni,1,40,40,8,3200\r\n"
    assert firmware.receive(b"S\rE\r") == b"s\r\ne,500,-500\r\n"
    assert firmware.world.command == STOP
    assert firmware.receive(b"S\r\n\xbb\0") == b"s\r\n", "the LF swallows the batch"


def test_steps_sent_to_an_epuck2_set_its_counters_and_move_nothing():
    firmware = new_firmware("epuck2", new_world("epuck2", lockstep=True))
    firmware.receive(bytes.fromhex("F7 04 2C 01 D4 FE") + bytes(15))
    assert firmware.receive(b"Q\r") == b"q,300,-300\r\n"
    assert firmware.world.command == STOP


def test_the_first_epuck_is_calibrated_once_and_never_beside_a_wall(bench):
    robot = bench("epuck", paced=False, lockstep=True)
    robot.firmware.version, robot.firmware.calibration_s = "2.0.0 January 2008", 0.4
    with closing(open_device(robot.address)) as device:
        assert device.description.name == "e-puck"
        assert_true_to_the_world(device.read(), robot)
        while device.read().sensors["proximity_front_left"] < 0.25:
            device.write(Command(0.3, 0.3))
    with closing(open_device(robot.address)) as device:
        assert_true_to_the_world(device.read(), robot)
        while not robot.world.body.scene().touching_s:
            device.write(Command(0.5, 0.5))
            device.read()
    robot.firmware.reset()
    with closing(open_device(robot.address)) as device:
        assert max(device.read().sensors[each.name] for each in PROXIMITY) == 1


@pytest.mark.parametrize("name", ["khepera", "epuck2", "lobula"])
def test_no_bytes_break_an_emulator(name):
    firmware = new_firmware(name, new_world(name))

    @given(
        st.binary() | st.text("DJTSV2N,-0129\r\0\xbc\xb7").map(lambda text: text.encode("latin-1"))
    )
    def feed(data):
        assert isinstance(firmware.receive(data), bytes)

    feed()


def test_the_lobula_watchdog_stops_the_motors_and_servos_keep_to_their_limits(bench):
    rover, gimbal = bench("lobula"), bench("lobula-gimbal")
    with closing(open_device(rover.address)) as device:
        assert device.description.has_watchdog
        device.write(Command(1, 1))
        assert rover.moving
        eventually(lambda: device.read() and not rover.moving)
    gimbal.firmware.servo_angles[:] = 1000, 4000
    with closing(open_device(gimbal.address)) as device:
        assert device.description.actuators == {Actuator.PAN_TILT}
        device.write(STOP)
        assert device.read().sensors["pan"] == 10, "connecting moves no servo"
        eventually(
            lambda: device.write(Command(pan=-1, tilt=1)) or device.read().sensors["pan"] < 0
        )
        assert gimbal.firmware.servo_angles[1] == 4500


def test_a_pitanq_never_has_both_pins_on_and_pulses_low_speeds(bench):
    robot = bench("pitanq")
    robot.wire.answer("POST", ["back", "on"])
    with closing(open_device(robot.address)) as device:
        assert not robot.moving
        for command in (Command(1, -1), Command(-1, 1), Command(0, 1), Command(-1, 0), STOP):
            device.write(command)
            assert robot.world.command == command
        robot.wire.answer("POST", ["motor", "ff"])  # as a request that was delayed would
        device.write(STOP)
        assert not robot.moving
        states = []
        for _ in range(12):
            device.write(Command(0.5, 0.25, pan=1))
            states.append(robot.world.command)
            time.sleep(0.1)
        assert 4 <= sum(each.left for each in states) <= 8
        assert 2 <= sum(each.right for each in states) <= 4
        assert robot.wire.servos[0] > 375
        assert not robot.wire.shorted
        nearness = robot.world.sense().sensors[PROXIMITY[2].name]
        assert ("range" in device.read().sensors) == bool(nearness)


def test_a_pitanq_that_walks_by_itself_is_waited_for_and_its_navigation_overridden(bench):
    robot = bench("pitanq")
    robot.wire.answer("POST", ["walk", "start"])
    with closing(open_device(robot.address)) as device:
        assert (robot.wire.walk_step_s, robot.moving) == (None, False)
        device.write(Command(-1, -1))
        robot.wire.answer("POST", ["fwd", "on"])  # as its navigation does
        device.write(Command(-1, -1))
        assert robot.world.command == Command(-1, -1)


class DirectShowCapture:
    """A size counts once both sides are set, and then the format is forgotten."""

    def __init__(self):
        self.size, self.fourcc, self._asked = (640, 360), 0, {}

    def isOpened(self):
        return True

    def get(self, setting):
        return self.size[setting == cv2.CAP_PROP_FRAME_HEIGHT]

    def set(self, setting, value):
        if setting == cv2.CAP_PROP_FOURCC:
            self.fourcc = value
            return
        self._asked[setting] = value
        if len(self._asked) == 2:
            self.size, self.fourcc = tuple(value for _, value in sorted(self._asked.items())), 0

    def release(self):
        pass


@pytest.mark.parametrize("options", ["width=1280&height=720", "width=1280", "height=720"])
def test_a_webcam_keeps_its_compression_at_the_size_asked_for(monkeypatch, options):
    capture = DirectShowCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    open_device(f"camera://0?{options}")
    assert (capture.size, capture.fourcc) == ((1280, 720), cv2.VideoWriter.fourcc(*"MJPG"))


@pytest.mark.parametrize(("system", "numbers"), [("darwin", [99]), ("linux", [])])
def test_only_macos_is_asked_for_permission_and_no_real_camera_opens(monkeypatch, system, numbers):
    opened = []
    monkeypatch.setattr(
        cv2, "VideoCapture", lambda number, _: opened.append(number) or DirectShowCapture()
    )
    monkeypatch.setattr(webcam.sys, "platform", system)
    webcam.ask_for_permission()
    assert opened == numbers


def test_a_busy_or_forbidden_port_gets_its_remedy(bench, monkeypatch):
    address = bench().address
    with closing(open_device(address)), pytest.raises(DeviceError, match="ModemManager"):
        open_device(address)

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")  # root is refused nothing

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(DeviceError, match="usermod -aG dialout"):
            open_device(address)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("khepera://COM3", r"khepera\+serial://"),
        ("khepera+serial:///no/such/port", "does not exist"),
        ("khepera+serial:///dev/null", "not a usable serial port"),
        ("khepera+serial://", "name the port"),
        ("khepera+serial://COM3?baud=fast", "'baud' must be"),
        ("khepera+serial://COM3?buad=9600", "unknown option 'buad'"),
        ("epuck+serial://COM3?camera=wide", "row or column or colour"),
        ("epuck+bluetooth://robot", "10:00:E8"),
        ("lobula+tcp://127.0.0.1", "host and port"),
        ("pitanq://a b", "host and port"),
    ],
)
def test_a_bad_address_names_its_cause(address, cause):
    with pytest.raises(LobulaError, match=cause):
        open_device(address)
