"""Pause and step a running pilot."""

from PySide6.QtWidgets import QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.station import Station
from lobula.widgets.views.controls import button, relabel, row


def pilot_on(station: Station, connection: Connection | None) -> Pilot | None:
    jobs = (loop.job for loop in station.loops if loop.connection is connection)
    return next((job for job in jobs if isinstance(job, Pilot)), None)


class PilotControls(QWidget):
    """Its buttons are greyed while there is no pilot."""

    def __init__(self) -> None:
        super().__init__()
        self._pilot: Pilot | None = None
        tip = "Hold the network. A real robot stops, and a simulated world stands still"
        self.pause = button("Pause", "pause", tip, self._toggle)
        self.step = button("Step", "debug-step-over", "Run for one cycle of 100 ms", self._step)
        self.setLayout(layout := row(self.pause, self.step))
        layout.setContentsMargins(0, 0, 0, 0)

    def follow(self, pilot: Pilot | None) -> None:
        self._pilot = pilot
        self.setEnabled(pilot is not None)
        relabel(self.pause, *(("Resume", "play") if pilot and pilot.paused else ("Pause", "pause")))

    def _toggle(self) -> None:
        if self._pilot:
            self._pilot.paused = not self._pilot.paused

    def _step(self) -> None:
        if self._pilot:
            self._pilot.step_once()
