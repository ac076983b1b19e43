"""The Settings tab: who is told of alarms, and how long they are kept."""

from functools import partial

from PySide6.QtWidgets import QFormLayout, QLineEdit, QSpinBox, QWidget

from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, button, check_box, label, row, tipped

_EXAMPLES = {
    "mqtt": "mqtt://name:password@homeassistant.local",
    "webhook": "https://example.org/alarm",
}


class SettingsTab(QWidget):
    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._controller, self._latest, logbook = controller, Latest(), controller.logbook
        self.outlets = {
            name: QLineEdit(placeholderText=f"Off. For example {text}")
            for name, text in _EXAMPLES.items()
        }
        self.outlets["mqtt"].setToolTip("Each camera appears in Home Assistant by itself")
        self.outlets["webhook"].setToolTip("Each alarm is sent there as JSON, in a POST")
        for name, field in self.outlets.items():
            field.editingFinished.connect(partial(self._set_outlet, name))
        self.sound = check_box(
            "Play a sound", "For each new alarm", lambda on: logbook.change(sound=on)
        )
        self.days = tipped(
            QSpinBox(suffix=" days", minimum=1, maximum=3650), "Older alarms are deleted"
        )
        self.size_gb = tipped(
            QSpinBox(suffix=" GB", minimum=1, maximum=100_000),
            "Beyond this, the oldest clips are deleted",
        )
        self.apply = button(
            "Apply", "check", "Delete at once what is past these limits", self._apply
        )
        form = QFormLayout(self)
        form.addRow("MQTT broker", self.outlets["mqtt"])
        form.addRow("Webhook", self.outlets["webhook"])
        form.addRow("", self.sound)
        form.addRow(
            "Keep alarms for",
            row(self.days, label("and clips up to"), self.size_gb, self.apply, STRETCH),
        )
        form.addRow("", label("An alarm that you tick as Keep is never deleted.", wrap=True))

    def refresh(self) -> None:
        settings = self._controller.logbook.settings
        if self._latest.changed(settings):
            for name, field in self.outlets.items():
                if not field.isModified():
                    field.setText(getattr(settings, name))
            self.sound.setChecked(settings.sound)
            self.days.setValue(round(settings.keep_days))
            self.size_gb.setValue(round(settings.keep_gb))
        self.apply.setEnabled(
            (self.days.value(), self.size_gb.value()) != (settings.keep_days, settings.keep_gb)
        )

    def _set_outlet(self, name: str) -> None:
        if (field := self.outlets[name]).isModified():
            field.setModified(False)
            self._controller.set_outlet(name, field.text())

    def _apply(self) -> None:
        self._controller.logbook.change(keep_days=self.days.value(), keep_gb=self.size_gb.value())
