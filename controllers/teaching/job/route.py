"""The job that repeats a walked route, and ends when it has arrived."""

from lobula.controllers.loop import Finished
from lobula.controllers.range_guard import RangeGuard
from lobula.controllers.teaching.job.repeating import Decision, RepeatingJob
from lobula.controllers.teaching.method.route.arrival import Arrival
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.controllers.teaching.method.route.localiser import Fix, Localiser
from lobula.controllers.teaching.method.route.steering import towards
from lobula.controllers.teaching.store import library
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading


class RouteJob(RepeatingJob):
    """Off the route it waits, and goes on once it has been driven back."""

    title = "The taught route"

    def __init__(self, route: Route) -> None:
        super().__init__()
        self.route = route
        self.fix: Fix | None = None
        self._arrival = Arrival(route.frames)
        self._range = RangeGuard()

    @property
    def has_arrived(self) -> bool:
        return self._arrival.has_arrived

    @property
    def situation(self) -> str:
        if self.has_arrived:
            return "It has arrived."
        if self._range.is_blocked:
            return "Stopped, because something is in the way."
        if self._range.is_silent:
            return "Stopped, because the range finder is silent."
        if self.fix and not self.fix.is_sure:
            return "Stopped, because it does not see the route."
        return super().situation

    def prepare(self, description: Description) -> frozenset[Actuator]:
        actuators = super().prepare(description)
        self._localiser = Localiser(self.route, library.route_model())
        return actuators

    def step(self, reading: Reading, description: Description) -> Command:
        self._range.note(reading)
        return super().step(reading, description)

    def _decide(self, image: Image, description: Description) -> Decision:
        if self.has_arrived and not description.is_playback:
            raise Finished
        self.fix = fix = self._localiser.locate(image)
        self._computed += 2  # the patches and the edges
        is_held_up = self._range.is_blocked or self._range.is_silent
        command = STOP if is_held_up else towards(fix.aim, description)
        pace = (command.left + command.right) / (2 * towards(0, description).left)
        self._arrival.note(fix.key if fix.is_sure else None, pace)
        command = STOP if self.has_arrived else command
        frame, progress = int(self.route.frames[fix.key]), fix.key / (len(self.route) - 1)
        return Decision(image, command, fix.is_sure, frame, progress, fix.shift)
