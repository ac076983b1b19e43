"""Episodes on a live gimbal, through its camera and the tracker, and the way back to centre."""

import math
import queue
from collections.abc import Callable, Generator

import numpy as np

from lobula.controllers.gimbal.job.rig_facts import control_rate_hz, motor_facts, rig_name
from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.gimbal.method.experience import Episode
from lobula.controllers.gimbal.method.exploring import action_of
from lobula.controllers.gimbal.method.steering import (
    EPISODE_S,
    ControlLaw,
    MotorFacts,
    Pairs,
    TargetSighting,
    still,
)
from lobula.controllers.loop import ControlLoop, Finished, Job
from lobula.controllers.progress import Cancelled
from lobula.drivers.device import PAN, TILT, Actuator, Command, Description, Reading
from lobula.drivers.errors import LobulaError

CENTRING_S = 10.0
"""The time limit to run `Centring` with."""

_POLL_S = 0.05
_HOMING_GAIN, _HOME_DEG, _NUDGE = 0.03, 1.5, 0.001
_STEADY_STEPS, _MOST_WAITING_STEPS = 6, 400
_AIM_WIDTHS, _AIM_WAVES, _AIM_HZ, _AIM_EASY_HZ = 0.04, 12, (0.05, 2.0), 0.25
_END_STOP_MARGIN_DEG = 5.0

_Script = Generator[Pairs, TargetSighting, Episode]


def homing(angles_deg: Pairs, home_deg: Pairs) -> Pairs:
    return np.asarray(_HOMING_GAIN * (home_deg - angles_deg)).clip(-0.4, 0.4)


def wandering_aims(times_s: Pairs, rng: np.random.Generator) -> Pairs:
    """Many waves, the quick ones small, so that the aim is as hard to foresee as a walker."""
    lowest, highest = np.log(_AIM_HZ)
    rates_hz = np.exp(rng.uniform(lowest, highest, (_AIM_WAVES, 2)))
    phases = math.tau * (times_s[:, None, None] * rates_hz + rng.random((_AIM_WAVES, 2)))
    sizes = _AIM_WIDTHS / (1 + (rates_hz / _AIM_EASY_HZ) ** 2)
    return np.asarray((sizes * np.sin(phases)).sum(axis=1))


class Centring(Job):
    """It moves each axis at least a little: a servo with no pulses yet only reads as centred."""

    title = "Centring"
    steers_by_camera = False

    def __init__(self, centre_deg: tuple[float, ...]) -> None:
        self._centre_deg, self._nudge = np.array([centre_deg]), _NUDGE
        self._has_moved = np.zeros(2, bool)

    def prepare(self, description: Description) -> frozenset[Actuator]:
        self.rate_hz = control_rate_hz(description)
        return frozenset({Actuator.PAN_TILT})

    def step(self, reading: Reading, description: Description) -> Command:
        angles_deg = np.array([[reading.sensors.get(each.name, np.nan) for each in (PAN, TILT)]])
        self._has_moved |= np.array([reading.command.pan, reading.command.tilt]) != 0
        is_there = abs(angles_deg - self._centre_deg).max() <= _HOME_DEG / 3
        if (is_there and self._has_moved.all()) or np.isnan(angles_deg).any():
            raise Finished
        self._nudge = nudge = -self._nudge  # both ways, since a limit may bar one
        pan, tilt = (rate or nudge for rate in homing(angles_deg, self._centre_deg)[0].tolist())
        return Command(pan=pan, tilt=tilt)


class LiveRig:
    """The point to aim at wanders over the picture, so that a target at rest will do."""

    def __init__(self, loop: ControlLoop) -> None:
        assert isinstance(loop.job, Tracking)
        self._loop, self._job, self.connection = loop, loop.job, loop.connection
        self._home_deg: Pairs | None = None

    @property
    def name(self) -> str:
        return rig_name(self.connection)

    @property
    def motors(self) -> MotorFacts:
        assert self.connection.offered is not None
        return motor_facts(self.connection.offered)

    def run_episode(
        self, law: ControlLaw, rng: np.random.Generator, waiting: Callable[[], None]
    ) -> Episode:
        """Blocks while the job's thread runs the episode. The gimbal is still afterwards."""
        script, ended = self._episode(law, rng), queue.SimpleQueue[Episode]()

        def steer(now: TargetSighting) -> Pairs:
            try:
                return script.send(now)
            except StopIteration as end:
                self._job.steering = still
                ended.put(end.value)
                return still(now)

        next(script)
        self._job.steering = steer
        try:
            while True:
                try:
                    return ended.get(timeout=_POLL_S)
                except queue.Empty:
                    waiting()
                if not self._loop.running:
                    if self._loop.ended_because:
                        raise LobulaError(self._loop.ended_because)
                    raise Cancelled
        finally:
            self._job.steering = still

    def _episode(self, law: ControlLaw, rng: np.random.Generator) -> _Script:
        now = yield np.zeros((1, 2))
        now = yield from self._get_ready(now)
        rows, actions, motors = [], [], self.motors
        for aim in wandering_aims(np.arange(motors.steps_in(EPISODE_S)) * motors.step_s, rng):
            now = now._replace(offsets=now.offsets - aim / now.magnification)
            rates = law(now)
            rows.append(now.rows[0])
            actions.append(action_of(law))
            if np.isnan(now.offsets).any() or self._is_near_a_stop(now.angles_deg[0]):
                break
            now = yield rates
            if not np.allclose(now.rates, rates, atol=1e-3):  # a hand or a limit had its say
                actions[-1] = -1
        return Episode(np.array(rows), np.array(actions))

    def _get_ready(self, now: TargetSighting) -> Generator[Pairs, TargetSighting, TargetSighting]:
        """Back to where the first episode began, until the target is seen there."""
        if self._home_deg is None:
            self._home_deg = now.angles_deg
            if self._is_near_a_stop(now.angles_deg[0]):
                raise LobulaError("The gimbal is too near a limit. Aim it nearer its centre first.")
        else:
            self.connection.new_trial()
        steady = 0
        for _ in range(_MOST_WAITING_STEPS):
            is_home = abs(now.angles_deg - self._home_deg).max() < _HOME_DEG
            steady = steady + 1 if is_home and np.isfinite(now.offsets).all() else 0
            if steady > _STEADY_STEPS:
                return now
            now = yield still(now) if is_home else homing(now.angles_deg, self._home_deg)
        raise LobulaError(
            "The target is no longer where it was at the start. Put it back, and go on."
        )

    def _is_near_a_stop(self, angles_deg: Pairs) -> bool:
        connection = self.connection
        assert connection.offered is not None
        low, high = np.array(connection.tuning.travel_deg(connection.offered)).T
        is_near = np.minimum(angles_deg - low, high - angles_deg) < _END_STOP_MARGIN_DEG
        return bool((is_near & (low < high)).any())  # an axis that the gimbal lacks has no travel
