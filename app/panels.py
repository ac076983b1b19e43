"""Makes the jobs' controllers and panels, each when it is first needed."""

import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lobula.app.jobs.declaration import JobDeclaration
from lobula.controllers.controller import Controller, Target
from lobula.controllers.station import Station
from lobula.widgets.dock import Panel

Errand = Callable[[Any], object]
"""Something to ask of a job's controller."""


class PanelFactory:
    """For the GUI thread. A job's panels share one controller."""

    def __init__(
        self,
        station: Station,
        jobs: Sequence[JobDeclaration],
        go_to: Callable[[str], None],
        enter: Callable[[str, Errand, str], None],
    ) -> None:
        """`go_to` and `enter` are as in `Navigation`."""
        self._station, self._jobs, self._go_to, self._enter = station, jobs, go_to, enter
        self._job_of = {title: job for job in jobs for title in job.panels}
        self._controllers: dict[str, Controller[Any]] = {}
        for job in jobs:
            if job.starts_with_window:
                self._controller_of(job)

    @property
    def modules(self) -> dict[str, str]:
        """What each panel needs imported, by its title."""
        return {title: job.panels[title].partition(":")[0] for title, job in self._job_of.items()}

    @property
    def controllers(self) -> list[Controller[Any]]:
        """Those that have been made."""
        return list(self._controllers.values())

    def controller(self, title: str) -> Controller[Any]:
        """The one behind that panel."""
        return self._controller_of(self._job_of[title])

    def panel(self, title: str) -> Panel:
        make = pkgutil.resolve_name(self._job_of[title].panels[title])
        panel: Panel = make(self.controller(title))
        panel.wants_panel.connect(self._go_to)
        panel.hands_over.connect(self._hand_over)
        panel.sends_recording.connect(self._send_recording)
        for job in self._jobs:
            if job.takes_recordings_in:
                panel.offer_recordings_to(job.layout.name, job.layout.icon)
        return panel

    def _controller_of(self, job: JobDeclaration) -> Controller[Any]:
        if job.controller not in self._controllers:
            self._controllers[job.controller] = pkgutil.resolve_name(job.controller)(self._station)
        return self._controllers[job.controller]

    def _send_recording(self, name: str, path: Path) -> None:
        (job,) = (job for job in self._jobs if job.layout.name == name)
        self._enter(name, lambda taker: taker.take_recording(path), job.takes_recordings_in)

    def _hand_over(self, target: Target) -> None:
        if job := next((job for job in self._jobs if job.takes_targets_in), None):
            self._station.current = target.connection
            name, panel = job.layout.name, job.takes_targets_in
            self._enter(name, lambda taker: taker.take_target(target), panel)
