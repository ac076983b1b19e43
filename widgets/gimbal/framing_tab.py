"""The Framing tab: how calmly the target is followed, where it is kept, and how large."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFormLayout, QSlider, QSpinBox, QWidget

from lobula.controllers.gimbal.controller import GimbalController
from lobula.controllers.gimbal.job.rig_facts import can_zoom
from lobula.controllers.gimbal.method.framing import (
    LEAST_PERCENT,
    MOST_DEAD_ZONE_PERCENT,
    MOST_PERCENT,
    Framing,
)
from lobula.controllers.gimbal.method.steering import MOST_SMOOTHNESS
from lobula.controllers.gimbal.service.steering import takes_smoothness
from lobula.drivers.device import Description
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, button, check_box, column, label, row, tipped


def _percent(suffix: str, least: int, most: int, tip: str) -> QSpinBox:
    field = QSpinBox(suffix=f"% {suffix}", minimum=least, maximum=most)
    field.setKeyboardTracking(False)
    return tipped(field, tip)


class FramingTab(QWidget):
    """Each change takes effect at once."""

    def __init__(self, controller: GimbalController) -> None:
        super().__init__()
        self._controller, self._shown = controller, Latest()
        self.smoothness = tipped(
            QSlider(Qt.Orientation.Horizontal, tickPosition=QSlider.TickPosition.TicksBelow),
            "A calmer picture lets the target stray further from the cross",
        )
        self.smoothness.setRange(0, MOST_SMOOTHNESS)
        self.smoothness.setPageStep(1)
        self.smoothness.setTracking(False)
        self.dead_zone = _percent(
            "of the width",
            0,
            MOST_DEAD_ZONE_PERCENT,
            "The gimbal rests until the target leaves this circle",
        )
        self.aim = [
            _percent(f"from the {edge}", LEAST_PERCENT, MOST_PERCENT, "Where the target is kept")
            for edge in ("left", "top")
        ]
        self.keeps_size = check_box(
            "Keep the target's size", "As large as it is now", lambda _: self._choose()
        )
        self.reset = button(
            "Reset", "restore", "The usual framing", lambda: controller.choose_framing(Framing())
        )
        self.note = label(wrap=True)
        self._fields: list[QSlider | QSpinBox] = [self.smoothness, self.dead_zone, *self.aim]
        for field in self._fields:
            field.valueChanged.connect(lambda _: self._choose())
        form = QFormLayout()
        form.addRow("Smoothness", row(label("Close"), self.smoothness, label("Calm")))
        form.addRow("Dead zone", self.dead_zone)
        form.addRow("Keep it at", row(*self.aim))
        form.addRow("Zoom", self.keeps_size)
        self.setLayout(column(form, row(STRETCH, self.reset), self.note, STRETCH))

    def refresh(self, gimbal: Description | None) -> None:
        state = self._controller.state
        self.setEnabled(gimbal is not None)
        zooms = bool(gimbal and can_zoom(gimbal))
        smooths = takes_smoothness(state.controller_name, state.learning.policy)
        self.keeps_size.setEnabled(zooms)
        self.smoothness.setEnabled(smooths)
        notes = {
            "Smoothness needs the predictor, the PID, or a policy of the History recipe.": smooths,
            "Keeping the size needs a zoom whose range is known.": zooms,
        }
        self.note.setText(" ".join(note for note, has in notes.items() if gimbal and not has))
        if self._shown.changed(framing := state.framing):
            values = framing.smoothness, framing.dead_zone_percent, *framing.aim_percent
            for field, value in zip(self._fields, values, strict=True):
                with QSignalBlocker(field):
                    field.setValue(round(value))
            self.keeps_size.setChecked(framing.keeps_size)

    def _choose(self) -> None:
        smoothness, dead_zone, x, y = (field.value() for field in self._fields)
        self._controller.choose_framing(
            Framing(smoothness, dead_zone, (x, y), self.keeps_size.isChecked())
        )
