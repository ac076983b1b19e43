"""The job that repeats a walked route, and ends when it has arrived."""

from lobula.controllers.loop import Finished
from lobula.controllers.teaching.job.repeating import Decision, RepeatingJob
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.controllers.teaching.method.route.localiser import Fix, Localiser
from lobula.controllers.teaching.method.route.steering import towards
from lobula.controllers.teaching.method.route.tuning import TUNING
from lobula.controllers.teaching.store import library
from lobula.drivers.device import STOP, Actuator, Description, Image


class RouteJob(RepeatingJob):
    """Off the route it waits, and goes on once it has been driven back."""

    title = "The taught route"

    def __init__(self, route: Route) -> None:
        super().__init__()
        self.route = route
        self.fix: Fix | None = None
        self._steps_at_the_end = 0.0

    @property
    def has_arrived(self) -> bool:
        return self._steps_at_the_end >= TUNING.arriving_steps

    @property
    def situation(self) -> str:
        if self.has_arrived:
            return "It has arrived."
        if self.fix and not self.fix.is_sure:
            return "Stopped, because it does not see the route."
        return super().situation

    def prepare(self, description: Description) -> frozenset[Actuator]:
        actuators = super().prepare(description)
        self._localiser = Localiser(self.route, library.route_model())
        return actuators

    def _decide(self, image: Image, description: Description) -> Decision:
        if self.has_arrived and not description.is_playback:
            raise Finished
        self.fix = fix = self._localiser.locate(image)
        self._computed += 2  # the patches and the edges
        if (keys_left := len(self.route) - 1 - fix.key) > TUNING.place_within:
            self._steps_at_the_end = 0.0
        elif fix.is_sure:
            self._steps_at_the_end += TUNING.arriving_share**keys_left
        command = STOP if self.has_arrived else towards(fix.aim, description)
        frame, progress = int(self.route.frames[fix.key]), fix.key / (len(self.route) - 1)
        return Decision(image, command, fix.is_sure, frame, progress, fix.shift)
