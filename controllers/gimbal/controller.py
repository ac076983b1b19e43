"""Tracking, learning and comparing, as the window does them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lobula.controllers import tracking
from lobula.controllers.controller import Controller, ControllerState, OpenWork, Target, Work
from lobula.controllers.devices.connection import Connection
from lobula.controllers.gimbal.job.live_rig import CENTRING_S, Centring, LiveRig
from lobula.controllers.gimbal.job.rig_facts import can_steer, can_zoom, rig_of
from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.gimbal.method.framing import Framing
from lobula.controllers.gimbal.method.steering import NFQ, PID, Pairs, Steering, Trials, still
from lobula.controllers.gimbal.service.comparison import compare
from lobula.controllers.gimbal.service.learning import AbsentRig, LearningPlan, learn
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig
from lobula.controllers.gimbal.service.steering import steering_for
from lobula.controllers.gimbal.store.policies import (
    DEFAULT_RECIPE,
    POLICY,
    PolicyStore,
    RigIdentity,
    StoredLearning,
    read_policy,
    read_recipe,
    set_aside,
)
from lobula.controllers.gimbal.store.stills import StillsWriter, new_stills_folder
from lobula.controllers.outputs import Outputs
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.tracking.targets import Wanted
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes
from lobula.drivers.sim.catalogue import GIMBAL

_POLL_S = 0.05
_SIMULATED_TRIALS, _SIMULATED_SEED = 20, 1000
_NO_POLICY = (
    "This gimbal has no policy yet, so it holds still. Press Learn, or steer by the predictor."
)


@dataclass(frozen=True)
class GimbalState(ControllerState):
    """The user's choices, and what is known of the current rig."""

    controller_name: str = NFQ
    framing: Framing = field(default_factory=Framing)
    by_colour: bool = False
    recipe_name: str = DEFAULT_RECIPE
    learning: StoredLearning = field(default_factory=StoredLearning)
    shows_arrows: bool = False
    arrows: Pairs | None = None
    """The policy's `first_turns`, once they are known."""
    comparison: Mapping[str, Trials] = field(default_factory=dict)
    stills: StillsWriter | None = None

    @property
    def job(self) -> Tracking | None:
        loop = self.loop
        return loop.job if loop and loop.running and isinstance(loop.job, Tracking) else None


def _check_set_up(device: Connection, rig: RigIdentity) -> None:
    """With a motor inverted under it, any controller would run away."""
    if rig_of(device) != rig:
        raise LobulaError("The gimbal's set-up has changed, so tracking has stopped.")


class GimbalController(Controller[GimbalState]):
    """Tracks with the current device, and keeps its policy at hand."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, GimbalState())
        self._shown_rig = RigIdentity()

    @property
    def open_work(self) -> OpenWork | None:
        device = self.state.loop.connection if self.state.loop else None
        return OpenWork(device.name, str(device.address)) if device else None

    def try_out(self) -> None:
        self.track_simulated()

    def reopen(self, work: OpenWork) -> None:
        self.station.connect(work.key)

    def take_recording(self, path: Path) -> None:
        self.station.connect(str(path))

    def window_closing(self) -> None:
        self.save_stills(False)

    def follow_device(self) -> None:
        """Call it often. It fetches the policy of the current device."""
        current = self.station.current
        if current and current.offered and (rig := rig_of(current)) != self._shown_rig:
            self._shown_rig = rig
            self.update(comparison={})
            self.run_beside(lambda _: self._recall(rig))
        if self.state.stills and not (self.state.job or self.busy):
            self.save_stills(False)

    def choose_recipe(self, name: str) -> None:
        self.update(recipe_name=name, comparison={})

        def take_up(task: Task[None]) -> None:
            self._recall(self._shown_rig)
            self._swap_steering(task)

        self._enqueue_armed(take_up)

    def choose_by_colour(self, wanted: bool) -> None:
        self.update(by_colour=wanted)

    def show_arrows(self, wanted: bool) -> None:
        self.update(shows_arrows=wanted, arrows=None)
        self._prepare_policy()

    def choose_controller(self, name: str) -> None:
        self.update(controller_name=name)
        self._enqueue_armed(self._swap_steering)

    def choose_framing(self, framing: Framing) -> None:
        self.update(framing=framing)
        self._enqueue_armed(self._swap_steering)

    def track_simulated(self) -> None:
        device = self.station.connect(GIMBAL.address)
        device.new_trial()
        self.track(device, None, None)

    def track(
        self, device: Connection, image: Image | None, wanted: Wanted, or_pid: bool = False
    ) -> None:
        """A box or a click is on that one of its pictures."""
        by_colour = self.state.by_colour
        try:  # before anything is stopped for a box that will not do
            tracker = Tracker(wanted, image, by_colour)
        except LobulaError as error:
            self.tell(str(error), is_error=True)
            return

        def start(task: Task[None]) -> None:
            if self.state.loop and self.state.loop.connection is not device:
                self.save_stills(False)  # a set of stills is of one camera
            self.station.tasks.compile(tracking.KERNELS, task)
            steering = self._steering(device, task, or_pid)
            job = Tracking(tracker, steering)
            job.stills = self.state.stills
            job.check = partial(_check_set_up, device, rig_of(device))
            self.start_job(job, device, task.asked_at)

        self.stop()
        self._enqueue_armed(start)

    def take_target(self, target: Target) -> None:
        """With no policy, the PID steers."""
        self.choose_by_colour(False)
        self.track(target.connection, target.image, target.box, or_pid=True)

    def tune(self, device: Connection, **changes: object) -> None:
        self.station.tune(device, **changes)
        self.run_beside(lambda _: self.station.save_tuning(device))

    def centre(self, device: Connection) -> None:
        self.stop()
        self.start_job(Centring(device.tuning.centre_deg), device, seconds=CENTRING_S)

    def stop(self) -> None:
        self.cancel_queue()
        self.stop_job()
        if (loop := self.state.loop) and isinstance(loop.job, Tracking):
            loop.job.tracker.close()

    def learn(self, device: Connection, episodes: int) -> None:
        """It goes on from the stored transitions. With no episodes, it only fits them again."""
        identity, recipe = rig_of(device), self.state.recipe_name

        def work(task: Task[None]) -> None:
            store = self._store(identity)
            plan = LearningPlan(read_recipe(recipe), episodes, 0, store.transitions_path(recipe))
            try:
                rig = self._rig(device) if episodes else AbsentRig(identity.name)
                learned = learn(rig, plan, task.report, partial(self.station.tasks.in_worker, task))
                write_bytes(store.policy_path(recipe), learned.onnx)
                self.update(comparison={})
            finally:
                self._recall(identity)
                self._resume(task)
            self.tell(f"The new policy is in use. {learned.effort}")

        self._enqueue_armed(work, "Learning to track")

    def start_over(self, device: Connection) -> None:
        """The old transitions are set aside, not deleted."""

        def work(_task: Task[None]) -> None:
            set_aside(self._store(rig := rig_of(device)).transitions_path(self.state.recipe_name))
            self._recall(rig)

        self.enqueue(work, when_done="The next episodes start from nothing.")

    def compare(self, device: Connection) -> None:
        def work(task: Task[None]) -> None:
            if (policy := self.state.learning.policy) is None or device.offered is None:
                raise LobulaError("There is no policy for this gimbal yet. Learn one first.")
            rig, in_worker = self._rig(device), partial(self.station.tasks.in_worker, task)
            is_live = isinstance(rig, LiveRig)
            trials, seed = (1, 0) if is_live else (_SIMULATED_TRIALS, _SIMULATED_SEED)
            try:
                results = compare(rig, policy, trials, seed, None, task.report, in_worker)
                self.update(comparison=results)
            finally:
                if is_live:
                    self._resume(task)

        self._enqueue_armed(work, "Comparing the controllers")

    def load_policy(self, device: Connection, path: Path) -> None:
        """It becomes this rig's policy under the chosen recipe."""

        def work(task: Task[None]) -> None:
            self._store(rig := rig_of(device)).adopt(self.state.recipe_name, read_policy(path))
            self.update(comparison={})
            self._recall(rig)
            self._resume(task)

        self._enqueue_armed(work, when_done=f"{path.name} is in use.")

    def export_policy(self, path: Path) -> None:
        if policy := self.state.learning.policy:
            write = partial(Outputs(self.station.workspace).write, path, POLICY, policy.onnx)
            self.run_beside(lambda _: write(), when_done=f"Saved {path}.")

    def save_stills(self, wanted: bool) -> None:
        earlier = self.state.stills
        stills = StillsWriter(new_stills_folder(self.station.workspace)) if wanted else None
        self.update(stills=stills)
        if job := self.state.job:
            job.stills = stills
        if earlier:
            saved = f"Stills saved in {earlier.folder}: {earlier.count}."
            self.run_beside(lambda _: earlier.close(), when_done=saved)

    def _enqueue_armed(self, work: Work, title: str = "", when_done: str = "") -> None:
        def armed(task: Task[None]) -> None:
            with self.station.standing_by():
                work(task)

        self.enqueue(armed, title, when_done)

    def _store(self, rig: RigIdentity) -> PolicyStore:
        return PolicyStore(self.station.workspace, rig)

    def _recall(self, rig: RigIdentity) -> StoredLearning:
        recipe, learning = self.state.recipe_name, StoredLearning(rig)
        try:
            return (learning := self._store(rig).learning(recipe))
        finally:  # if its files are damaged, no other rig's policy may stay on show
            if self._shown_rig in (RigIdentity(), rig) and recipe == self.state.recipe_name:
                self.update(learning=learning, arrows=None)
                self._prepare_policy()

    def _prepare_policy(self) -> None:
        """Compile its kernels while the user chooses a target, and find any arrows to show."""
        if not (policy := self.state.learning.policy):
            return

        def work(task: Task[None]) -> None:
            if policy.kernels:
                self.station.tasks.compile(policy.kernels, task)
            if self.state.shows_arrows:
                arrows = policy.first_turns()
                if self.state.learning.policy is policy:
                    self.update(arrows=arrows)

        self.run_beside(work)

    def _steering(
        self, device: Connection, task: Task[None], or_pid: bool = False
    ) -> Steering | None:
        while not (description := device.wait_open(_POLL_S)):
            task.report(task.progress)
        if not can_steer(description):
            return None
        learning, rig = self.state.learning, rig_of(device)
        if learning.rig != rig or not learning.policy:
            learning = self._recall(rig)
        if (policy := learning.policy) and policy.kernels:
            self.station.tasks.compile(policy.kernels, task)
        if self.state.controller_name == NFQ and policy is None:
            if not or_pid:
                self.tell(_NO_POLICY, as_long_as=lambda: self.station.current is device)
                return still
            self.update(controller_name=PID)
        name, framing = self.state.controller_name, self.state.framing
        if not can_zoom(description):  # it may have been chosen for another device
            framing = framing._replace(keeps_size=False)
        steering = steering_for(self.station.workspace, device, name, policy, framing, self.tell)
        task.report(task.progress)
        return steering

    def _rig(self, device: Connection) -> SimulatedRig | LiveRig:
        if simulated := SimulatedRig.at(device.address, device.tuning):
            return simulated
        job, loop = self.state.job, self.state.loop
        if not (job and job.steering and loop and loop.connection is device):
            raise LobulaError("Click on a target first, on a gimbal's picture.")
        return LiveRig(loop)

    def _swap_steering(self, task: Task[None]) -> None:
        if (job := self.state.job) and job.steering:
            job.steering = still
            self._resume(task)

    def _resume(self, task: Task[None]) -> None:
        """After a cancel, the gimbal stays still."""
        job, loop = self.state.job, self.state.loop
        if job and job.steering and loop and not task.cancelled.is_set():
            job.steering = self._steering(loop.connection, task) or still
