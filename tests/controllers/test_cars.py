"""A robot that cannot turn on the spot, by hand and under each job."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.controllers.devices.manual import Grip
from lobula.controllers.driving.job import Steady
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method.real_robots import robot_to_evolve
from lobula.controllers.safety import Arbiter, EmergencyStop
from lobula.controllers.surveillance.job.motors import PatrolMotors
from lobula.controllers.teaching.job.driven import SkillJob
from lobula.controllers.walkway.job import WalkwayFollower
from lobula.drivers.cars import car_command, within_steering_lock
from lobula.drivers.device import LEFT_SPEED, STOP, Actuator, Command, Description, Reading
from lobula.drivers.errors import LobulaError
from lobula.resources.firmware.lobula_rover import steering_and_throttle
from tests.genomes import random_genome

DRIVE = frozenset({Actuator.DRIVE})
CAR = Description("Car", 10, True, DRIVE, (LEFT_SPEED,), turns_on_the_spot=False)
SHARES = st.integers(-100, 100).map(lambda percent: percent / 100)


@given(SHARES, SHARES.filter(bool))
def test_the_car_gets_the_steering_and_throttle_that_were_meant(steering, throttle):
    command = car_command(steering, throttle)
    assert steering_and_throttle(command.left, command.right) == pytest.approx((steering, throttle))


@given(SHARES, SHARES)
def test_the_steering_lock_keeps_the_speed_and_never_opposes_the_wheels(left, right):
    command = within_steering_lock(Command(left, right))
    assert command.left * command.right >= 0
    assert command.left + command.right == pytest.approx(left + right)
    assert abs(command.left - command.right) <= abs(left - right)


@pytest.mark.parametrize(
    ("stick", "command"),
    [
        ((1, 0), STOP),
        ((0, 1), Command(1, 1)),
        ((0.25, 0.75), Command(0.75, 0.25)),
        ((1, 0.5), Command(0.5, 0)),
        ((1, -0.5), Command(-0.5, 0)),  # it backs to the right, as a car does
    ],
)
def test_a_stick_is_a_steering_wheel_and_a_pedal(stick, command):
    arbiter = Arbiter(EmergencyStop(), clock=lambda: 0)
    Grip(arbiter, Actuator.DRIVE, turns_on_the_spot=False).push(*stick)
    assert arbiter.command() == command


def test_jobs_that_must_turn_on_the_spot_say_so():
    spin, pilot = Steady("Spin", Command(1, -1)), Pilot(random_genome())
    for start in (spin.prepare, pilot.prepare, robot_to_evolve):
        with pytest.raises(LobulaError, match="cannot turn on the spot"):
            start(CAR)
    assert Steady("Curve", Command(1, 0)).prepare(CAR) == DRIVE


def test_a_watching_car_stays_parked_but_turns_its_camera():
    assert PatrolMotors(CAR).actuator is None
    with_servos = replace(CAR, actuators=DRIVE | {Actuator.PAN_TILT})
    assert PatrolMotors(with_servos).actuator is Actuator.PAN_TILT


def test_a_skill_runs_on_a_car_unless_it_spins(monkeypatch):
    monkeypatch.setattr(SkillJob, "use", lambda *_: None)
    curves = [STOP, Command(1, 0), Command(-0.5, -0.2)]
    assert SkillJob(SimpleNamespace(actions=curves)).prepare(CAR) == DRIVE
    with pytest.raises(LobulaError, match="cannot turn on the spot"):
        SkillJob(SimpleNamespace(actions=[*curves, Command(0.5, -0.4)])).prepare(CAR)


def test_the_walkway_follower_steers_a_car_towards_a_path_on_its_right():
    image = np.full((120, 160, 3), (40, 160, 40), np.uint8)
    image[:, 75:] = 128
    (follower := WalkwayFollower("grey")).prepare(CAR)
    command = follower.step(Reading(image), CAR)
    assert command.left > command.right >= 0
