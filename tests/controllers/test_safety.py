import math
from types import SimpleNamespace

import pytest

from lobula.controllers.pacing import now
from lobula.controllers.safety import Arbiter, EmergencyStop
from lobula.drivers.device import STOP, Actuator, Command
from lobula.drivers.errors import LobulaError

DRIVE, LIFT = Actuator.DRIVE, Actuator.LIFT
AHEAD, BACK = Command(1, 1), Command(-1, -1)


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=0.0)


@pytest.fixture
def stop():
    return EmergencyStop()


@pytest.fixture
def arbiter(stop, clock):
    return Arbiter(stop, clock=lambda: clock.now_s)


def test_a_command_expires_after_half_a_second(arbiter, clock):
    arbiter.submit(arbiter.claim("A job", {DRIVE}), AHEAD)
    arbiter.manual(LIFT, Command(lift=1))
    clock.now_s = 0.49
    assert arbiter.command() == Command(1, 1, 1)
    clock.now_s = 0.5
    assert arbiter.command() == STOP


def test_a_command_is_as_old_as_its_picture(arbiter, clock):
    arbiter.submit(arbiter.claim("A job", {DRIVE}), AHEAD, age_s=0.375)
    clock.now_s = 0.12
    assert arbiter.command() == AHEAD
    clock.now_s = 0.125
    assert arbiter.command() == STOP


def test_manual_input_overrides_a_job_while_it_is_held(arbiter):
    lease = arbiter.claim("A job", {DRIVE})
    arbiter.manual(DRIVE, BACK)
    arbiter.submit(lease, AHEAD)
    assert arbiter.command() == BACK
    arbiter.manual(DRIVE, None)
    assert arbiter.command() == AHEAD


def test_one_job_owns_an_actuator_and_commands_no_other(arbiter):
    lease = arbiter.claim("The first", {DRIVE})
    with pytest.raises(LobulaError, match="The first is in control"):
        arbiter.claim("The second", {DRIVE, LIFT})
    arbiter.submit(lease, Command(1, 1, lift=1))
    assert arbiter.command() == AHEAD
    arbiter.release(lease)
    assert arbiter.command() == STOP
    assert arbiter.claim("The second", {DRIVE})


def test_the_stop_cuts_every_motor_of_every_device_and_latches(stop, arbiter):
    other, lease = Arbiter(stop), arbiter.claim("A job", {DRIVE, LIFT})
    arbiter.submit(lease, Command(1, 1, 1))
    other.manual(DRIVE, AHEAD)
    stop.press()
    arbiter.submit(lease, AHEAD)
    other.manual(DRIVE, AHEAD)
    assert arbiter.command() == other.command() == STOP
    with pytest.raises(LobulaError, match="emergency stop"):
        arbiter.claim("A job", {DRIVE})

    stop.release()
    arbiter.submit(lease, AHEAD)
    assert arbiter.command() == other.command() == STOP
    assert not arbiter.under_command


def test_a_job_asked_for_before_a_stop_cannot_start_after_it(stop, arbiter):
    asked_at = now()
    stop.press()
    stop.release()
    with pytest.raises(LobulaError, match="emergency stop"):
        arbiter.claim("A slow job", {DRIVE}, asked_at)


def test_commands_are_bounded_and_nan_is_a_stop(arbiter):
    arbiter.manual(DRIVE, Command(math.nan, -math.inf))
    assert arbiter.command() == Command(0, -1)
