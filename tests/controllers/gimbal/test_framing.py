"""Each setting in closed loop, through the simulator's pictures."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.gimbal.method.baselines import Pid, Predictor
from lobula.controllers.gimbal.method.framing import Follower, Framing
from lobula.controllers.gimbal.method.steering import Geometry, MotorFacts, TargetSighting
from lobula.controllers.gimbal.store.policies import read_policy
from lobula.controllers.loop import run_offline
from lobula.controllers.tracking.targets import Track, TrackState
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.device import STOP
from lobula.drivers.registry import open_device
from lobula.resources import GIMBAL_POLICY
from tests.gimbals import lobula

UPRIGHT = Geometry(np.diag([1.0, -1.0]), 2)
LAWS = {
    "nfq": lambda: read_policy(GIMBAL_POLICY).new_law(),
    "pid": lambda: Pid(UPRIGHT, np.array([5, 10, 0.3, 0.3])),
    "predictor": lambda: Predictor(UPRIGHT, np.array([0.8, 0.5, 0.1, 0.5, 1.5, 0.1])),
}


class Loop:
    def __init__(self, law="nfq", options="target=slow&seed=2", **framing):
        self.device = open_device(f"sim://gimbal?{options}")
        follower = Follower(LAWS[law], Framing(**framing), MotorFacts())
        self.job = Tracking(Tracker(None, by_colour=True, waits=True), follower)
        self._steps = run_offline(self.job, self.device)

    def run(self, seconds):
        """The commands."""
        return [command for _, command in itertools.islice(self._steps, round(seconds * 20))]


def test_the_command_keeps_the_target_off_centre(tmp_path, capsys):
    line = "track sim://gimbal?seed=2 --by-colour --steer starter --aim 30%,60% --seconds 2"
    lobula(capsys, *line.split(), "--report", report := tmp_path / "boxes.csv")
    x, y, width, height = np.loadtxt(report, delimiter=",", skiprows=1)[-15:, 1:5].mean(axis=0)
    assert (x + width / 2, y + height / 2) == pytest.approx((0.3 * 480, 0.6 * 360), abs=8)


def test_the_gimbal_rests_while_the_target_is_in_the_dead_zone_and_follows_when_it_leaves():
    loop = Loop(dead_zone_percent=15)
    loop.run(0.05)
    gimbals = loop.device.gimbals
    for _ in range(2):
        gimbals._target_deg = gimbals.present.aim_deg + np.array([14, 0])
        assert loop.run(0.5)[-1] != STOP
        assert set(loop.run(2.2)[-5:]) == {STOP}
        assert 0 < loop.job.frame.history[-1, 3] < 0.15


def test_steps_that_a_busy_computer_skips_are_filled_in():
    loop, errors_deg = Loop(options="seed=2"), []
    job, device, command = loop.job, loop.device, STOP
    job.prepare(device.description)
    for step in range(100):
        reading = replace(device.read(), command=command, time_s=step / 20)
        if step % 5 not in (1, 3):
            device.write(command := job.step(reading, device.description))
        errors_deg.append(np.linalg.norm(device.gimbals.present.offset_deg))
    assert max(errors_deg[40:]) < 3


def test_a_controller_is_shown_a_skipped_step_as_half_way_between_its_neighbours():
    device, shown = open_device("sim://gimbal?seed=2"), []

    def steering(now):
        shown.append(np.hstack([now.offsets, now.angles_deg]))
        return np.full((1, 2), 0.2)

    job = Tracking(Tracker(None, by_colour=True, waits=True), steering)
    job.prepare(device.description)
    for step in range(7):
        reading = replace(device.read(), time_s=step / 20)
        if step != 5:
            device.write(job.step(reading, device.description))
    assert len(shown) == 7
    assert (shown[4] != shown[6]).all()
    assert shown[5] == pytest.approx((shown[4] + shown[6]) / 2)


def test_the_zoom_keeps_the_size_of_a_target_that_moves_away_and_back():
    loop = Loop(keeps_size=True)
    loop.run(0.5)
    first_px = loop.job.frame.box.size.mean()
    for zooms_in in (True, False):
        loop.device.cue("Move it away or back")
        commands = loop.run(5.5)
        assert (sum(each.zoom for each in commands) > 0) == zooms_in
        assert loop.job.frame.box.size.mean() == pytest.approx(first_px, rel=0.12)
        assert loop.job.frame.history[-100:, 3].max() < 0.08


@pytest.mark.parametrize("law", LAWS)
def test_it_carries_on_while_the_tracker_coasts_and_stops_when_that_lasts(law):
    follower, angles_deg, rates = (
        Follower(LAWS[law], Framing(), MotorFacts()),
        [np.zeros((1, 2))] * 3,
        [],
    )
    for step in range(100):
        offset_deg = step * np.array([[0.5, 0]]) - angles_deg[-3]
        offsets = (
            UPRIGHT.focal_widths
            * np.array([1, -1])
            * np.tan(np.radians(offset_deg if step < 60 else offset_deg * np.nan))
        )
        last = rates[-1] if rates else np.zeros((1, 2))
        rates.append(
            follower(TargetSighting(offsets, angles_deg[-1], last, is_coasting=step >= 60))
        )
        angles_deg.append(angles_deg[-1] + (rates[-1] + last) * 3)
    assert (angles_deg[72] - angles_deg[62])[0] == pytest.approx([5, 0], abs=1.5)
    assert not np.any(rates[92:])


def test_no_motor_moves_for_a_lost_target_and_no_zoom_for_a_hidden_one():
    loop = Loop(keeps_size=True)
    loop.device.cue("Move it away or back")
    assert loop.run(1.5)[-1].zoom > 0
    coasting = Track(TrackState.COASTING, loop.job.frame.box)
    loop.job.tracker.update = lambda *_: coasting
    commands = loop.run(0.3)
    assert any(each.pan for each in commands)
    assert not any(each.zoom for each in commands)
    loop.job.tracker.update = lambda *_: Track(TrackState.LOST)
    assert set(loop.run(0.2)) == {STOP}
