"""What the user sets for one camera: when it tells them, and its zones."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QSlider,
    QWidget,
)

from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.store.alarms import LABELS
from lobula.controllers.surveillance.store.orders import Order
from lobula.controllers.surveillance.store.settings import (
    LONGEST_LEAST_S,
    SENSITIVITIES,
    USUAL_SENSITIVITY,
)
from lobula.controllers.surveillance.store.zones import ZONE_EFFECTS, NamedZone
from lobula.widgets.surveillance.grid import CameraTile, ShownCamera
from lobula.widgets.surveillance.snooze import show_snooze, snooze_button
from lobula.widgets.views.controls import button, check_box, label, relabel, row, scrolling, tipped

_WIDTH_PX = 290
_HOW_TO_DRAW = "Click each corner on the picture, and then the first again. A right click undoes."


class CameraSetup(QWidget):
    """Every choice is stored at once, and is followed by whichever program holds the camera."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._controller, self._address = controller, ""
        self._tile: CameraTile | None = None
        self._shown: object = None
        self.armed = check_box(
            "Armed", "If not, alarms are listed and nobody is told", lambda on: self._set(armed=on)
        )
        self.snooze = snooze_button("this camera", lambda s: controller.snooze(s, self._address))
        self.labels = {
            name: check_box(words, "The others are listed, and tell nobody", self._set_labels)
            for name, words in LABELS.items()
        }
        self.labels[""].setToolTip("Any change that could not be named. It may be a person")
        self.least = tipped(
            QDoubleSpinBox(suffix=" s", decimals=1, maximum=LONGEST_LEAST_S),
            "A shorter visit is listed, and tells nobody",
        )
        self.least.setKeyboardTracking(False)
        self.least.valueChanged.connect(lambda seconds: self._set(least_s=seconds))
        self.schedule = tipped(QLineEdit(placeholderText="Always"), "When this camera tells you")
        self.schedule.editingFinished.connect(self._set_schedule)
        self.sensitivity = tipped(
            QSlider(Qt.Orientation.Horizontal), "Further right, smaller things raise an alarm"
        )
        self.sensitivity.setRange(SENSITIVITIES[0], SENSITIVITIES[-1])
        self.sensitivity.setPageStep(1)
        self.sensitivity.valueChanged.connect(
            lambda level: controller.set_sensitivity(self._address, level)
        )
        self.zone_name = tipped(QLineEdit(placeholderText="Its name"), "Such as Drive or Porch")
        self.zone_name.returnPressed.connect(self._draw_or_cancel)
        self.zone_effect = tipped(QComboBox(), "Once there is a watch zone, only watch zones count")
        for effect, words in ZONE_EFFECTS.items():
            self.zone_effect.addItem(words, effect)
        self.draw = button("Draw", "vector-polygon", _HOW_TO_DRAW, self._draw_or_cancel)
        self.hint = label(_HOW_TO_DRAW, wrap=True)
        self.zones = tipped(QComboBox(placeholderText="None yet"), "This camera's zones")
        self.zones.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.remove_zone = button(
            "",
            "delete",
            "Remove this zone",
            lambda: controller.remove_zone(self._address, self.zones.currentText()),
        )
        self.clear_painted = button(
            "Remove painted zones",
            "eraser",
            "The tinted areas that have no name",
            lambda: controller.order(self._address, Order.CLEAR_PAINTED_ZONES),
        )

        ticks, zones = QGridLayout(), row(self.zones, self.remove_zone)
        zones.setStretch(0, 1)
        for place, box in enumerate(self.labels.values()):
            ticks.addWidget(box, *divmod(place, 2))
        form = QFormLayout()
        form.addRow(row(self.armed, self.snooze))
        form.addRow("Tell me of", ticks)
        form.addRow("For at least", self.least)
        form.addRow("Schedule", self.schedule)
        form.addRow(label("Like Mon-Fri 22:00-06:00; Sat,Sun"))
        form.addRow("Sensitivity", self.sensitivity)
        form.addRow("Zones", zones)
        form.addRow("New zone", self.zone_name)
        form.addRow(row(self.zone_effect, self.draw))
        form.addRow(self.hint)
        form.addRow(self.clear_painted)
        self.setLayout(scrolling(form))
        self.setFixedWidth(_WIDTH_PX)

    def refresh(self, camera: ShownCamera, tile: CameraTile) -> None:
        if camera.address != self._address:
            self.schedule.setModified(False)
        self._address, self._tile, own = camera.address, tile, camera.settings
        is_drawing = tile.corners is not None
        show_snooze(self.snooze, own.is_snoozed)
        relabel(self.draw, *(("Cancel", "close") if is_drawing else ("Draw", "vector-polygon")))
        self.draw.setEnabled(tile.live is not None)
        self.hint.setVisible(is_drawing)
        self.clear_painted.setVisible(bool(tile.live and tile.live.painted_zones is not None))
        level = self._controller.state.settings.sensitivities.get(camera.address, USUAL_SENSITIVITY)
        if (camera.address, own, level) == self._shown:
            return
        self._shown = camera.address, own, level
        self.armed.setChecked(own.armed)
        for name, box in self.labels.items():
            box.setChecked(own.tells_of(name))
        with QSignalBlocker(self.least), QSignalBlocker(self.sensitivity):
            self.least.setValue(own.least_s)
            self.sensitivity.setValue(level)
        if not self.schedule.isModified():
            self.schedule.setText(own.schedule)
        self.zones.clear()
        self.zones.addItems([zone.name for zone in own.zones])
        self.zones.setCurrentIndex(len(own.zones) - 1)
        self.remove_zone.setEnabled(bool(own.zones))

    def finish_zone(self) -> None:
        if (tile := self._tile) and tile.live and tile.corners is not None:
            name = self.zone_name.text().strip() or self._unused_name()
            zone = NamedZone(name, tile.corners, self.zone_effect.currentData(), tile.live.anchor)
            if self._controller.set_zone(self._address, zone):
                self.zone_name.clear()
                tile.draw_zone(False)

    def _unused_name(self) -> str:
        names = (f"Zone {number + 1}" for number in range(self.zones.count() + 1))
        return next(name for name in names if self.zones.findText(name) < 0)

    def _draw_or_cancel(self) -> None:
        if self._tile and self._tile.live:
            self._tile.draw_zone(self._tile.corners is None)

    def _set(self, **changes: object) -> None:
        self._controller.change_settings(self._address, **changes)

    def _set_labels(self, _ticked: bool) -> None:
        self._set(muted_labels=[name for name, box in self.labels.items() if not box.isChecked()])

    def _set_schedule(self) -> None:
        field = self.schedule
        if field.isModified() and self._controller.set_schedule(self._address, field.text()):
            field.setModified(False)
