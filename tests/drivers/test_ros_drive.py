"""The drive's rules, with a stand-in for DDS and a clock that only the test moves."""

import struct
from types import SimpleNamespace
from uuid import UUID

import pytest

from lobula.drivers.address import Address
from lobula.drivers.errors import DeviceError
from lobula.drivers.ros import drive, link
from lobula.drivers.ros.owed import OwedStop
from lobula.drivers.ros.settings import Settings
from lobula.drivers.ros.topics import ODOMETRY, TWIST, Endpoint, Topic, TopicGraph, TopicRole

BASE, NEWCOMER = UUID(int=1), UUID(int=2)
CMD_VEL, ODOM = Topic("/cmd_vel", TWIST), Topic("/odom", ODOMETRY)


class Domain:
    """Its participant, its publisher and its clock in one. The robot speaks while it is alive."""

    is_matched = True

    def __init__(self):
        self.graph = TopicGraph({1: Endpoint(ODOM, BASE)}, {2: Endpoint(CMD_VEL, BASE)})
        self.now_s, self.is_alive, self.acknowledges, self.speeds = 0.0, True, True, []

    def look(self):
        pass

    def publisher(self, _topic):
        return self

    def subscription(self, _topic=None):
        return SimpleNamespace(take=lambda: [(BASE, b"")] if self.is_alive else [], close=self.look)

    roll_call = subscription

    def publish(self, data):
        self.speeds.append(struct.unpack_from("<d", data, 4)[0])

    def is_acknowledged(self, patience_s):
        self.now_s += patience_s
        return self.acknowledges

    def monotonic(self):
        return self.now_s

    def time_ns(self):
        return 0

    def drive_for(self, seconds):
        for _ in range(round(seconds * 20)):
            self.now_s += 0.05
            self.drive.check()
            self.drive.move(1.0, 0.0)


@pytest.fixture
def domain(monkeypatch, tmp_path):
    made = Domain()
    monkeypatch.setattr("platformdirs.user_state_path", lambda _: tmp_path)
    monkeypatch.setattr(drive, "is_best_effort", lambda _: False)
    for module in (drive, link):
        monkeypatch.setattr(module, "time", made)
    made.owed = OwedStop(Settings.of(Address.parse("ros2://0")))
    made.drive = drive.Drive(
        link.RosLink(made, {TopicRole.DRIVE: CMD_VEL, TopicRole.ODOMETRY: ODOM}), made.owed
    )
    made.drive_for(0.2)
    assert made.speeds == [1] * 4
    made.speeds.clear()
    return made


def test_a_robot_that_restarts_before_it_is_missed_gets_only_stops(domain):
    domain.is_alive = False
    domain.graph.subscriptions[3] = Endpoint(CMD_VEL, NEWCOMER)
    with pytest.raises(DeviceError, match="restarted"):
        domain.drive_for(1)
    assert set(domain.speeds) == {0}


def test_an_onlooker_costs_one_beat(domain):
    domain.graph.subscriptions[3] = Endpoint(CMD_VEL, NEWCOMER)
    domain.drive_for(0.2)
    del domain.graph.subscriptions[3]
    domain.drive_for(0.1)
    assert domain.speeds == [0, 1, 1, 1, 1, 1]


def test_the_last_command_before_a_loss_is_a_stop(domain):
    domain.is_alive = False
    with pytest.raises(DeviceError, match="does not answer"):
        domain.drive_for(0.9)
    assert domain.speeds[-3:] == [0, 0, 0]


def test_a_stop_stays_owed_until_the_robot_itself_has_acknowledged_it(domain):
    domain.acknowledges = False
    with pytest.raises(DeviceError, match="did not confirm"):
        domain.drive.stop()
    domain.acknowledges, wheels = True, domain.graph.subscriptions.pop(2)
    with pytest.raises(DeviceError, match="no longer listens"):
        domain.drive.stop()
    assert domain.owed.topics()
    domain.graph.subscriptions[2] = wheels
    domain.drive.stop()
    assert not domain.owed.topics()
