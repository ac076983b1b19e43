"""The Track tab: angles and error over time, each action's cost, and the stick."""

import numpy as np
from PySide6.QtWidgets import QWidget

from lobula.controllers.boxes import Box
from lobula.controllers.gimbal.job.tracking import HISTORY_S, Tracking
from lobula.controllers.gimbal.method.framing import Follower
from lobula.controllers.gimbal.method.policy import LearnedLaw
from lobula.drivers.device import Actuator
from lobula.widgets.connection.drive_pad import DrivePad
from lobula.widgets.views.controls import column, row
from lobula.widgets.views.picture import coloured
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, paper


class TrackTab(QWidget):
    """Shows how the gimbal is steered, and lets the user take over."""

    def __init__(self) -> None:
        super().__init__()
        self.angles = Plot("", "Degrees", "The gimbal's own angles")
        self.errors = Plot(
            "Seconds ago",
            "Error, %",
            "The target's distance from the cross, as a share of the picture's width",
        )
        self._curves = (
            self.angles.line("Pan", GREEN, width_px=1),
            self.angles.line("Tilt", PURPLE, width_px=1),
            self.errors.line(None, BLUE, width_px=1),
        )
        for plot in (self.angles, self.errors):
            plot.item.setXRange(0, HISTORY_S, padding=0.02)
            plot.item.invertX()
        self.q_map = PictureView(
            "The turns that it weighs",
            "Pan across, and tilt upward. Darker is cheaper, and the chosen action is boxed",
            smooth=False,
        )
        self.q_map.when_empty = "Shown while the learned policy steers."
        self.pad = DrivePad(Actuator.PAN_TILT, "look")
        self.setLayout(layout := column(self.angles, self.errors, row(self.q_map, self.pad)))
        for place in range(3):
            layout.setStretch(place, 1)

    def draw(self, job: Tracking | None) -> None:
        if job and job.frame:
            ago_s, *values = job.frame.history.T * np.array([[-1], [1], [1], [100]])
            for curve, series in zip(self._curves, values, strict=True):
                known = np.isfinite(series)
                curve.setData(ago_s[known], series[known])
        law = job.steering.law if job and isinstance(job.steering, Follower) else None
        if not isinstance(law, LearnedLaw) or (costs := law.q_map) is None:
            self.q_map.display(None)
            return
        line, place = divmod(int(costs.argmin()), len(costs))
        shares = np.sqrt((costs - costs.min()) / (np.ptp(costs) + 1e-9))
        self.q_map.display(coloured(shares, (BLUE, paper())), [(Box(place, line, 1, 1), ORANGE)])
