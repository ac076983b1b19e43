"""Tracking, learning and comparing, as the window does them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lobula.controllers.boxes import Box
from lobula.controllers.controller import Controller, ControllerState, Notice, Target
from lobula.controllers.devices.connection import Connection
from lobula.controllers.gimbal import comparison, learning
from lobula.controllers.gimbal.experience import Experience
from lobula.controllers.gimbal.live_rig import Centring, LiveRig
from lobula.controllers.gimbal.pilots import NFQ, PID
from lobula.controllers.gimbal.policy import POLICY, Policy
from lobula.controllers.gimbal.recipe import Recipe
from lobula.controllers.gimbal.rigs import can_steer, geometry_of, quick_build, rig_name
from lobula.controllers.gimbal.shelf import Shelf, set_aside
from lobula.controllers.gimbal.stills import Stills
from lobula.controllers.gimbal.trackers import Tracker
from lobula.controllers.gimbal.tracking import Holding, Steering, Tracking, still
from lobula.controllers.gimbal.trials import Errors
from lobula.controllers.loop import ControlLoop
from lobula.controllers.outputs import Outputs
from lobula.controllers.pacing import now
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.turns import Chores, Turns
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import timestamp, write_bytes
from lobula.drivers.sim.catalogue import GIMBAL

_POLL_S = 0.05
_QUICK_TRIALS = 20


@dataclass(frozen=True)
class Knowledge:
    """What the workspace holds for one rig."""

    rig: str = ""
    policy: Policy | None = None
    curve: tuple[tuple[float, bool], ...] = ()


def _check_set_up(device: Connection, rig: str) -> None:
    """With a motor inverted under it, any controller would run away."""
    if rig_name(device) != rig:
        raise LobulaError("The gimbal's set-up has changed, so tracking has stopped.")


class GimbalController(Controller[ControllerState]):
    """No method blocks. Results and errors appear in the attributes."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, ControllerState())
        self._station = station
        self.chores = Chores(station.tasks)
        self.controller_name, self.by_colour, self.recipe_name = NFQ, False, "history"
        self.knowledge = Knowledge()
        self.loop: ControlLoop | None = None
        self._stopping = threading.Lock()
        self._turns = Turns(self.chores)
        self.comparison: dict[str, Errors] = {}
        self.stills: Stills | None = None
        self._asked_for, self._falls_back = ("", ""), False

    @property
    def job(self) -> Tracking | None:
        loop = self.loop
        return loop.job if loop and loop.running and isinstance(loop.job, Tracking) else None

    @property
    def busy(self) -> bool:
        return self._turns.busy

    @property
    def task(self) -> Task[None] | None:
        """The long work under way."""
        return self._turns.shown

    def follow_device(self) -> None:
        """Call it often. It fetches the policy of the current device."""
        current = self._station.current
        if (
            current
            and current.offered
            and (wanted := (rig_name(current), self.recipe_name)) != self._asked_for
        ):
            self._asked_for, self.comparison = wanted, {}
            notice = self.chores.notice
            self.chores.start(lambda _: self._recall(wanted[0]))
            self.chores.notice = notice
        if self.stills and not (self.job or self.busy):
            self.save_stills(False)

    def track_simulated(self) -> None:
        device = self._station.connect(GIMBAL.address)
        device.new_trial()
        self.track(device, None, None)

    def track(self, device: Connection, image: Image | None, box: Box | None) -> None:
        """From a box on one of its pictures, or else the most colourful thing in view."""
        by_colour, asked_at = self.by_colour, now()
        try:  # before anything is stopped for a box that will not do
            tracker = None if image is None else Tracker(image, box, by_colour)
        except LobulaError as error:
            self.chores.notice = Notice(str(error), is_error=True)
            return

        def start(task: Task[None]) -> None:
            if self.stills and self.loop and self.loop.connection is not device:
                self.save_stills(False)  # a set of stills is of one camera
            steering = self._steering(device, task)
            job = Tracking(lambda first: tracker or Tracker(first, box, by_colour), steering)
            job.stills, job.check = self.stills, partial(_check_set_up, device, rig_name(device))
            with self._stopping:
                task.report(task.progress)
                self.loop = self._station.run(job, device, asked_at)

        self.stop()
        self._start(start)

    def take_target(self, target: Target) -> None:
        """With no policy, the PID steers."""
        self._falls_back, self.by_colour = True, False
        self.track(*target)

    def choose_controller(self, name: str) -> None:
        self.controller_name = name
        if (job := self.job) and (loop := self.loop) and job.steering and not self.busy:

            def swap(task: Task[None]) -> None:
                job.steering = still
                job.steering = self._steering(loop.connection, task) or still

            self._start(swap)

    def tune(self, device: Connection, **changes: object) -> None:
        self.station.tune(device, **changes)
        self.chores.start(lambda _: self.station.save_tuning(device))

    def centre(self, device: Connection) -> None:
        self.stop()
        self.loop = self._station.run(Centring(device.tuning.centre_deg), device)

    def stop(self) -> None:
        with self._stopping:
            self._turns.cancel()
            if self.loop:
                self.loop.stop()

    def learn(self, device: Connection, episodes: int) -> None:
        """It goes on from the stored transitions. With no episodes, it only fits them again."""
        rig, run = rig_name(device), self._station.tasks.in_worker
        shelf, name = self._shelf(rig), self.recipe_name

        def learn(task: Task[None]) -> None:
            course = learning.Course(Recipe.load(name), episodes, 0, shelf.transitions_path(name))
            try:
                if build := quick_build(device.address, device.tuning):
                    onnx = run(task, learning.learn, learning.QuickRig(build), course)
                else:
                    refit = partial(run, task, learning.refit, report=lambda _: None)
                    onnx = learning.learn(
                        self._live_rig(device) if episodes else learning.NoRig(rig),
                        course,
                        refit,
                        task.report,
                    )
                write_bytes(shelf.policy_path(name), onnx)
            finally:
                self._recall(rig)
                self._resume(task)

        self._start(learn, "Learning to track", "The new policy is in use.")

    def start_over(self, device: Connection) -> None:
        """The old transitions are set aside, not deleted."""

        def start_over(_task: Task[None]) -> None:
            set_aside(self._shelf(rig := rig_name(device)).transitions_path(self.recipe_name))
            self._recall(rig)

        self._start(start_over, when_done="The next episodes start from nothing.")

    def compare(self, device: Connection) -> None:
        def compare(task: Task[None]) -> None:
            if (policy := self.knowledge.policy) is None or device.offered is None:
                raise LobulaError("There is no policy for this gimbal yet. Learn one first.")
            if build := quick_build(device.address, device.tuning):
                arguments = policy.onnx, build, _QUICK_TRIALS, 1000
                self.comparison = self._station.tasks.in_worker(
                    task, comparison.compare_quickly, *arguments
                )
                return
            try:
                self.comparison = comparison.compare_live(
                    self._live_rig(device), policy, 1, 0, task.report
                )
            finally:
                self._resume(task)

        self._start(compare, "Comparing the controllers")

    def load_policy(self, device: Connection, path: Path) -> None:
        """It becomes this rig's policy under the chosen recipe."""

        def load(task: Task[None]) -> None:
            self._shelf(rig := rig_name(device)).adopt(self.recipe_name, Policy(path))
            self._recall(rig)
            self._resume(task)

        self._start(load, when_done=f"{path.name} is in use.")

    def export_policy(self, path: Path) -> None:
        if policy := self.knowledge.policy:
            outputs = Outputs(self._station.workspace)
            self.chores.start(lambda _: outputs.write(path, POLICY, policy.onnx), f"Saved {path}.")

    def save_stills(self, wanted: bool) -> None:
        earlier, folder = self.stills, self._station.workspace.folder / "gimbal" / "stills"
        self.stills = Stills(folder / timestamp()) if wanted else None
        if job := self.job:
            job.stills = self.stills
        if earlier:
            self.chores.start(
                lambda _: earlier.close(), f"Stills saved in {earlier.folder}: {earlier.count}."
            )

    def _start(
        self, work: Callable[[Task[None]], None], title: str = "", when_done: str = ""
    ) -> None:
        def armed(task: Task[None]) -> None:
            with self._station.standing_by():
                work(task)

        self._turns.start(armed, when_done, title)

    def _shelf(self, rig: str) -> Shelf:
        return Shelf(self._station.workspace, rig)

    def _recall(self, rig: str) -> None:
        shelf, name = self._shelf(rig), self.recipe_name
        self.knowledge = Knowledge(rig)
        policy, transitions = shelf.policy(name), shelf.transitions_path(name)
        curve = Experience.load(transitions).curve if transitions.exists() else ()
        if self._asked_for[0] in ("", rig) and name == self.recipe_name:
            self.knowledge = Knowledge(rig, policy, curve)

    def _steering(self, device: Connection, task: Task[None]) -> Steering | None:
        while not (description := device.wait_open(_POLL_S)):
            task.report(task.progress)
        if not can_steer(description):
            return None
        if self.knowledge.rig != (rig := rig_name(device)) or not self.knowledge.policy:
            self._asked_for = rig, self.recipe_name
            self._recall(rig)
        policy = self.knowledge.policy
        if self._falls_back and self.controller_name == NFQ and policy is None:
            self.controller_name = PID
        self._falls_back = False
        if self.controller_name == NFQ and policy is None:
            self.chores.notice = Notice(
                "This gimbal has no policy yet, so it holds still. Press Learn."
            )
            return still
        geometry = geometry_of(device, policy or self._shelf(rig).first_policy())
        steering = Holding(comparison.pilots_for(self.controller_name, geometry, policy))
        task.report(task.progress)
        return steering

    def _live_rig(self, device: Connection) -> LiveRig:
        if not (self.job and self.job.steering and self.loop and self.loop.connection is device):
            raise LobulaError("Drag a box around a target first, on a gimbal's picture.")
        return LiveRig(self.loop)

    def _resume(self, task: Task[None]) -> None:
        """After a cancel, the gimbal stays still."""
        if (job := self.job) and job.steering and self.loop and not task.cancelled.is_set():
            job.steering = self._steering(self.loop.connection, task) or still
