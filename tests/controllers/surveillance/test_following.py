"""A patrol that follows intruders, in closed loop in the simulated room."""

import contextlib
import json
import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.drivers.device import STOP
from lobula.drivers.registry import open_device
from lobula.drivers.sim import scenery
from lobula.drivers.sim.room import BRIGHT, Intruder

PAN_TILT = "sim://room?mount=pan-tilt&seed=1"


class Guard:
    """A whole pipeline that steers the room's camera, once it has learned the room."""

    def __init__(self, store, address, turned=0, late_steps=0):
        self.room, self.steps, self.command = open_device(address), 0, STOP
        self._turned, self._readings = turned, deque(maxlen=late_steps + 1)
        store.change(address, follows=True)
        camera = WatchedCamera(address, "Hall", hurried=True)
        self.pipeline = CameraPipeline(store, camera, WatchOptions())
        self.pipeline.open()
        self.close = self.pipeline.close
        description = replace(self.room.description, picture_delay_s=late_steps / 10 + 0.01)
        self.pipeline.learning.mount(description, patrols=True)
        self.pipeline.following.is_ready = True
        while not self.pipeline.is_armed:
            self.run(1)

    def run(self, steps):
        """The camera's heading at each, in degrees."""
        headings = []
        for _ in range(steps):
            self.room.write(self.command)
            self._readings.append(reading := self.room.read())
            image = np.ascontiguousarray(np.rot90(self._readings[0].image, self._turned))
            self.steps += 1
            now = replace(reading, image=image, command=self.command, time_s=self.steps / 10)
            self.command = self.pipeline.step(now)
            headings.append(math.degrees(self.room.heading_rad))
        return np.array(headings)

    def send_in(self, speed_deg_s):
        """As the sweep passes the middle of the room. The walk is against the sweep."""
        while abs((headings := self.run(2))[1] + 180) % 360 // 10 != 18:
            pass
        way = np.sign(headings[0] - headings[1])
        figure = scenery.figure(np.random.default_rng(0), *BRIGHT)
        start_rad, speed_rad_s = self.room.heading_rad - 0.3 * way, math.radians(speed_deg_s) * way
        self.room.intruders = [Intruder(figure, start_rad, speed_rad_s)]

    def misses_deg(self, steps):
        return np.array(
            [
                abs(self.run(1)[0] - math.degrees(self.room.intruders[0].bearing_rad))
                for _ in range(steps)
            ]
        )


@pytest.fixture
def store(workspace):
    with contextlib.closing(AlarmStore(workspace, lambda _: None)) as store:
        yield store


@pytest.mark.slow
@pytest.mark.parametrize(
    ("address", "rig"),
    [("sim://room?seed=1", {}), (PAN_TILT, {"turned": 2, "late_steps": 3})],
    ids=["rover", "pan-tilt, late and upside down"],
)
def test_it_follows_a_walker_and_then_patrols_a_scene_that_is_unharmed(store, address, rig):
    with contextlib.closing(Guard(store, address, **rig)) as guard:
        guard.send_in(speed_deg_s=10)
        assert guard.misses_deg(80)[30:].max() < 15
        assert guard.pipeline.status().state.endswith("(following)")
        guard.room.cue("Everyone out")
        assert np.ptp(guard.run(250)) > 170
        assert (guard.pipeline.following.is_on, guard.pipeline.alarms.count) == (False, 1)


@pytest.mark.slow
def test_somebody_who_stays_holds_the_camera_for_half_a_minute_and_only_if_it_is_set(store):
    with contextlib.closing(Guard(store, PAN_TILT)) as guard:
        guard.send_in(speed_deg_s=0)
        assert guard.misses_deg(290)[30:].max() < 5
        assert np.ptp(guard.run(150)) > 170
        guard.room.cue("Everyone out")
        guard.run(100)
        store.change(PAN_TILT, follows=False)
        guard.send_in(speed_deg_s=0)
        assert guard.misses_deg(30).max() > 40


def test_following_is_set_on_the_command_line(capsys):
    assert run(["cameras", "add", PAN_TILT, "--name", "Hall"]) == 0
    capsys.readouterr()
    assert run(["cameras", "set", "Hall", "--follow", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["follows"]
    assert run(["watch", PAN_TILT, "--follow", "--no-patrol"]) == 1
    assert "Only a camera that patrols" in capsys.readouterr().err
