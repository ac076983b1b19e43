import math
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.job.live_rig import CENTRING_S, Centring
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Actuator, Command
from lobula.drivers.emulators import dynamixel
from lobula.drivers.emulators.dynamixel import DynamixelFirmware
from lobula.drivers.emulators.maestro import MaestroFirmware
from lobula.drivers.errors import DeviceError
from lobula.drivers.registry import open_device
from lobula.drivers.sim.gimbal_mechanics import END_STOPS_DEG, STEP_S, Build, Gimbals
from tests.support import eventually

KINDS = ["maestro", "dynamixel", "mavlink"]
RETRACT, RC_TARGETING, MAVLINK_TARGETING, HOME = 0, 3, 2, 6


def true_angles_deg(rig):
    firmware = rig.firmware
    if isinstance(firmware, MaestroFirmware):
        return [(pulse - 6000) / 4000 * 90 if pulse else 0 for pulse in firmware.pulses[:2]]
    if isinstance(firmware, DynamixelFirmware):
        return [
            (servo[dynamixel.POSITION] - 2048) * 360 / 4096 for servo in firmware.servos.values()
        ]
    return [math.degrees(each) for each in firmware.angles_rad[::-1]]


def hold(device, command, until):
    eventually(lambda: (device.write(command), until(device.read().sensors))[1])


def test_the_emulators_take_the_manuals_own_packets():
    bus, board = DynamixelFirmware(None), MaestroFirmware(None)
    bus.servos[1][dynamixel.POSITION] = 166
    reply = bus.receive(bytes.fromhex("FF FF FD 00 01 07 00 02 84 00 04 00 1D 15"))
    assert reply == bytes.fromhex("FF FF FD 00 01 08 00 55 00 A6 00 00 00 8C C0")
    bus.receive(bytes.fromhex("FF FF FD 00 01 09 00 03 74 00 00 02 00 00 CA 89"))
    assert bus.servos[1][dynamixel.GOAL] == 512
    assert board.receive(bytes.fromhex("84 02 70 2E 90 02 A1")) == bytes.fromhex("70 17 00 00")


@given(st.lists(st.sampled_from([0xFF, 0xFD, 0]), min_size=1, max_size=8), st.integers(0, 20))
def test_a_stuffed_packet_survives_being_split(data, cut):
    bus, packet = DynamixelFirmware(None), dynamixel.packet(1, bytes([3, 80, 0, *data]))
    assert bus.receive(packet[:cut]) + bus.receive(packet[cut:]) == dynamixel.packet(1, b"\x55\x00")
    assert list(bus.servos[1].table[80 : 80 + len(data)]) == data


@pytest.mark.parametrize("tcp", [False, True])
@pytest.mark.parametrize("kind", [*KINDS, "mavlink-px4"])
def test_it_turns_right_and_down_and_reports_where_it_is(bench, kind, tcp):
    rig = bench(kind, tcp=tcp)
    with closing(open_device(rig.address)) as device:
        device.write(STOP)
        device.read()
        assert true_angles_deg(rig) == [0, 0]
        hold(device, Command(pan=1, tilt=-0.5), lambda angles: angles["pan"] > 15)
        hold(
            device,
            STOP,
            lambda angles: np.allclose(
                [angles["pan"], angles["tilt"]], true_angles_deg(rig), atol=0.2
            ),
        )
        pan_deg, tilt_deg = true_angles_deg(rig)
        assert tilt_deg == pytest.approx(-pan_deg / 2, abs=3)


@pytest.mark.parametrize("kind", [*KINDS, "lobula-gimbal"])
def test_the_users_limits_hold_against_a_hand_even_when_inverted(station, bench, kind):
    connection = station.connect(bench(kind).address)
    connection.wait_open()
    station.retune(
        connection,
        replace(connection.tuning, limits_deg=((-5, 12), (-5, 5)), inverted=frozenset({"pan"})),
    )
    seen = []
    while sum(angle_deg >= 9 for angle_deg in seen) < 25:  # half a second against the limit
        connection.arbiter.manual(Actuator.PAN_TILT, Command(pan=1))
        seen.append(connection.snapshot.reading.sensors["pan"])
        time.sleep(0.02)
    assert max(seen) < 12.5


def test_a_slow_gimbal_stops_soon_and_a_blocked_one_is_named(bench, monkeypatch):
    rig = bench("mavlink")
    rig.firmware.top_rad_s = math.radians(30)
    with closing(open_device(rig.address)) as device:
        hold(device, Command(pan=1), lambda angles: angles["pan"] > 25)
        hold(device, STOP, lambda _: rig.firmware.controller == (0, 0))
        assert true_angles_deg(rig)[0] < 36
        rig.firmware.top_rad_s = 0
        monkeypatch.setattr("lobula.drivers.robots.servos._STUCK_S", 0.5)
        with pytest.raises(DeviceError, match="pan servo does not turn"):
            hold(device, Command(pan=1), lambda _: False)


def test_a_gimbal_that_looks_straight_down_keeps_its_pan(bench):
    rig = bench("mavlink")
    rig.firmware.top_rad_s, rig.firmware.angles_rad = 0, np.radians([-90.2, 30]).tolist()
    with closing(open_device(rig.address)) as device:
        assert device.read().sensors == pytest.approx({"pan": 30, "tilt": -90.2}, abs=0.01)


def test_inverting_a_motor_leaves_its_limits_where_they_are_on_the_rig():
    tuning = Tuning(limits_deg=((-9, 9), (-5, 40)), centre_deg=(0, 25)).inverting(
        frozenset({"tilt"})
    )
    assert (tuning.limits_deg[1], tuning.centre_for_motors["tilt"]) == ((-40, 5), 25)


def test_a_maestro_channel_without_pulses_starts_within_the_newest_limits(bench):
    rig = bench("maestro")
    rig.firmware.pulses[1] = 6000
    with closing(open_device(rig.address)) as device:
        device.centre_deg = Tuning(limits_deg=((18, 45), (-45, 45))).centre_for_motors
        device.read()
        device.write(Command(pan=0.05))
        device.read()
        assert true_angles_deg(rig) == [18, 0]


def test_a_maestros_own_channel_limit_is_named(bench, monkeypatch):
    monkeypatch.setattr("lobula.drivers.emulators.maestro._MOST", 6100)
    monkeypatch.setattr("lobula.drivers.robots.servos._STUCK_S", 0.5)
    with (
        closing(open_device(bench("maestro").address)) as device,
        pytest.raises(DeviceError, match="pan servo is at the limit of its Maestro channel"),
    ):
        hold(device, Command(pan=1), lambda _: False)


def test_centring_gives_pulses_to_a_maestro_that_has_none(station, bench):
    connection = station.connect((rig := bench("maestro")).address)
    connection.wait_open()
    station.retune(connection, Tuning(limits_deg=((-45, -9), (18, 45))))
    eventually(lambda: connection.snapshot.reading.sensors["tilt"] == 18)
    station.run(Centring(connection.tuning.centre_deg), connection, seconds=CENTRING_S).wait()
    assert true_angles_deg(rig) == pytest.approx([-9, 18], abs=0.5)


def test_a_servo_that_stops_answering_or_overheats_is_named(bench, monkeypatch):
    rig = bench("dynamixel")
    with closing(open_device(rig.address)) as device:
        rig.firmware.servos[1].table[70] = 0x20
        with pytest.raises(DeviceError, match="Servo 1 reports overload"):
            device.read()
        rig.firmware.servos[1].table[70] = 0
        del rig.firmware.servos[2]
        monkeypatch.setattr("lobula.drivers.links.link.SILENCE_S", 0.05)
        with pytest.raises(DeviceError, match="ID 2, that does not answer"):
            device.read()


def test_the_bus_watchdog_is_set_and_cleared_after_it_trips(bench):
    rig = bench("dynamixel")
    with closing(open_device(rig.address)) as device:
        hold(device, Command(pan=1), lambda angles: angles["pan"] > 3)
        time.sleep(0.6)
        start_deg = device.read().sensors["pan"]
        assert rig.firmware.servos[1].table[dynamixel.WATCHDOG] == dynamixel.TRIPPED
        hold(device, Command(pan=-1), lambda angles: angles["pan"] < start_deg - 5)
    assert [servo.table[dynamixel.WATCHDOG] for servo in rig.firmware.servos.values()] == [0, 0]


def test_a_watchdog_that_tripped_unseen_is_found_and_cleared(bench):
    rig = bench("dynamixel", paced=False)
    with closing(open_device(rig.address)) as device:
        hold(device, Command(pan=1), lambda angles: angles["pan"] > 1)
        rig.firmware.servos[1].table[dynamixel.WATCHDOG] = dynamixel.TRIPPED
        hold(device, Command(pan=-1), lambda angles: angles["pan"] < -5)


def test_a_maestro_gets_back_in_step_after_a_lost_byte(bench):
    rig = bench("maestro")
    with closing(open_device(rig.address)) as device:
        rig.firmware.pulses[:2] = 7000, 5000
        rig.spoil_once(lambda reply: reply[1:])
        sensors = device.read().sensors
        assert (sensors["pan"], sensors["tilt"]) == (22.5, -22.5)


def test_mavlink_control_is_taken_to_move_and_given_up(bench):
    rig = bench("mavlink")
    with closing(open_device(rig.address)) as device:
        device.write(STOP)
        assert rig.firmware.controller == (0, 0)
        hold(device, Command(pan=1), lambda angles: angles["pan"] > 1)
    eventually(lambda: rig.firmware.controller == (0, 0))
    with closing(open_device(rig.address)) as device:
        hold(device, Command(pan=-1), lambda _: rig.firmware.controller != (0, 0))
        rig.firmware.controller = (255, 190)
        with pytest.raises(DeviceError, match="has control"):
            hold(device, Command(pan=0.05), lambda _: False)


def targets_heard_by(rig):
    targets, answer = [], rig.firmware._answer

    def note(message):
        if message.get_type().startswith("GIMBAL_MANAGER_SET"):
            targets.append(message)
        return answer(message)

    rig.firmware._answer = note
    return targets


@pytest.mark.parametrize("mode", [RC_TARGETING, HOME])
def test_ardupilot_gets_its_mode_back_and_no_target_at_rest(bench, monkeypatch, mode):
    monkeypatch.setattr("lobula.drivers.robots.mavlink_gimbal._HOLDING_S", 0.3)
    rig = bench("mavlink")
    rig.firmware.mode = rig.firmware.default_mode = mode
    targets = targets_heard_by(rig)
    with closing(open_device(rig.address)) as device:
        device.write(STOP)
        device.read()
        assert not targets
        hold(device, Command(tilt=-0.1), lambda angles: angles["tilt"] < -1)
        assert rig.firmware.mode == MAVLINK_TARGETING
        while_moving = len(targets)
        hold(device, STOP, lambda _: rig.firmware.controller == (0, 0))
        assert rig.firmware.mode == mode
        assert len(targets) <= while_moving + 3, "those on their way, and the last"


def test_a_retracted_mount_is_retracted_again_even_if_the_command_is_lost(bench):
    rig = bench("mavlink")
    rig.firmware.mode, receive = RETRACT, rig.firmware.receive
    with closing(open_device(rig.address)) as device:
        hold(device, Command(pan=1), lambda angles: angles["pan"] > 1)
        deaf_until_s = time.monotonic() + 0.15
        rig.firmware.receive = lambda data: receive(
            data if time.monotonic() > deaf_until_s else b""
        )
    assert (rig.firmware.mode, rig.firmware.controller) == (RETRACT, (0, 0))


def test_control_that_a_crash_left_is_given_back_by_the_next_connection(bench):
    rig = bench("mavlink")
    rig.firmware.mode, rig.firmware.controller = MAVLINK_TARGETING, (253, 190)
    open_device(rig.address).close()
    assert (rig.firmware.mode, rig.firmware.controller) == (RC_TARGETING, (0, 0))


def test_a_missing_axis_has_no_reach_and_is_never_commanded(bench):
    rig = bench("mavlink-px4")
    rig.firmware.has_yaw_axis = False
    targets = targets_heard_by(rig)
    with closing(open_device(rig.address)) as device:
        assert device.description.reach_deg[0] == (0, 0)
        hold(device, Command(pan=1, tilt=-1), lambda angles: angles["tilt"] < -10)
    assert {target.q[3] for target in targets} == {0}


def test_roll_changes_neither_pan_nor_tilt(bench):
    rig = bench("mavlink-px4")
    rig.firmware.top_rad_s, rig.firmware.roll_rad = 0, math.radians(25)
    rig.firmware.angles_rad = np.radians([-60, 30]).tolist()
    with closing(open_device(rig.address)) as device:
        assert device.read().sensors == pytest.approx({"pan": 30, "tilt": -60}, abs=0.01)


def test_the_simulator_has_the_delay_lag_and_stops_that_it_claims():
    gimbals, moments = Gimbals(Build(), 50, np.random.default_rng(0)), []
    assert np.hypot(*gimbals.present.offset_deg.T).max() <= 15
    for step in range(60):
        gimbals.step(np.ones((50, 2)) * 2)
        moments.append(gimbals.present)
        assert step < 2 or gimbals.pictured is moments[-3]
        if step == 9:
            assert gimbals.angles_deg[0, 0] == pytest.approx(120 * (0.5 - 0.05), abs=0.01)
    assert (gimbals.angles_deg == END_STOPS_DEG).all()
    speeds_deg_s = (
        np.linalg.norm(np.diff([each.target_deg for each in moments], axis=0), axis=2) / STEP_S
    )
    assert 29 < speeds_deg_s.max() <= 30 + 1e-9


def test_the_coarse_rig_is_as_coarse_as_it_claims():
    build, rng = Build.at(Address.parse("sim://gimbal?rig=coarse")), np.random.default_rng(0)
    gimbals, angles_deg, delays, targets_deg = Gimbals(build, 200, rng), [], [], []
    for _ in range(200):
        gimbals.step(rng.uniform(-1, 1, (200, 2)) ** 3 - gimbals.angles_deg / 100)
        angles_deg.append(gimbals.angles_deg)
        delays.append(gimbals.delay_steps)
        targets_deg.append(gimbals.present.target_deg)
        moments = np.array([each.target_deg[0, 0] for each in gimbals._moments])
        pictured_deg = np.interp(len(moments) - 1 - delays[-1][0], range(len(moments)), moments)
        assert gimbals.pictured.target_deg[0, 0] == pytest.approx(pictured_deg)
    assert np.array([np.min(delays), np.max(delays)]) * STEP_S == pytest.approx(
        [0.25, 0.45], abs=1e-3
    )
    assert np.linalg.norm(np.diff(targets_deg, axis=0), axis=2).max() / STEP_S == pytest.approx(15)
    assert abs(gimbals._shafts_deg - gimbals.angles_deg).max() == pytest.approx(1)
    # With the lag taken out, the last steps of each 200 ms show the command that was taken.
    speeds_deg_s, left = np.diff(angles_deg, axis=0) / STEP_S, math.exp(-1)
    taken_deg_s = (speeds_deg_s[2::4] - left * speeds_deg_s[1::4]) / (1 - left)
    is_free = (abs(np.array(angles_deg)) < END_STOPS_DEG).all(axis=0)
    sizes_deg_s = np.unique(abs(taken_deg_s[:, is_free]).round(3))
    assert sizes_deg_s == pytest.approx([0, *np.linspace(5, 120, 8)], abs=1e-3)
    assert open_device("sim://gimbal?rig=coarse").description.command_rate_hz == pytest.approx(5)


@pytest.mark.parametrize("options", ["", "&turn=90&reverse=pan"])
def test_the_picture_shows_the_ball_where_the_quick_simulator_says(options):
    device = open_device(f"sim://gimbal?seed=3{options}")
    device.write(Command(pan=0.1, tilt=0.05))
    tracker = Tracker(None, device.read().image, by_colour=True)
    for _ in range(6):
        box = tracker.update(device.read().image).box
        assert (box.middle - (240, 180)) / 480 == pytest.approx(
            device.gimbals.offsets()[0], abs=0.01
        )
