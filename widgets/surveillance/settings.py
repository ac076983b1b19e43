"""The Settings tab: who is told of alarms, and how long they are kept."""

from functools import partial

from PySide6.QtWidgets import QFormLayout, QLineEdit, QSpinBox, QWidget

from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, button, check_box, label, row, tipped

_EXAMPLES = {
    "phone": "ntfys://my-secret-topic",
    "mqtt": "mqtt://name:password@homeassistant.local",
    "webhook": "https://example.org/alarm",
}


class SettingsTab(QWidget):
    """Edits the settings that every watch follows."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._controller, self._latest = controller, Latest()
        self._limits: tuple[float, float] | None = None
        self.notifiers = {
            name: QLineEdit(placeholderText=f"Off. For example {text}")
            for name, text in _EXAMPLES.items()
        }
        self.notifiers["mqtt"].setToolTip("Each camera appears in Home Assistant by itself")
        self.notifiers["webhook"].setToolTip("Each alarm is sent there as JSON, in a POST")
        self.notifiers["phone"].setToolTip("Apprise URLs. Each alarm goes there with its picture")
        self.try_phone = button("Try it", "send", "Send a notice now", controller.try_phone)
        for name, field in self.notifiers.items():
            field.editingFinished.connect(partial(self._set_notifier, name))
        self.sound = check_box(
            "Play a sound", "For each new alarm", lambda on: controller.change_settings(sound=on)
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
        form.addRow("Phone", row(self.notifiers["phone"], self.try_phone))
        form.addRow("MQTT broker", self.notifiers["mqtt"])
        form.addRow("Webhook", self.notifiers["webhook"])
        form.addRow("", self.sound)
        form.addRow(
            "Keep alarms for",
            row(self.days, label("and clips up to"), self.size_gb, self.apply, STRETCH),
        )
        form.addRow("", label("An alarm that you tick as Keep is never deleted.", wrap=True))

    def refresh(self) -> None:
        settings = self._controller.state.settings
        if self._latest.changed(settings):
            for name, field in self.notifiers.items():
                if not field.isModified():
                    field.setText(getattr(settings, name))
            self.sound.setChecked(settings.sound)
        # Another setting's change must not undo limits that are typed but not yet applied.
        if (limits := (settings.keep_days, settings.keep_gb)) != self._limits:
            self._limits = limits
            self.days.setValue(round(settings.keep_days))
            self.size_gb.setValue(round(settings.keep_gb))
        self.apply.setEnabled((self.days.value(), self.size_gb.value()) != limits)

    def _set_notifier(self, name: str) -> None:
        if (field := self.notifiers[name]).isModified():
            field.setModified(False)
            self._controller.set_notifier(name, field.text())

    def _apply(self) -> None:
        self._controller.change_settings(keep_days=self.days.value(), keep_gb=self.size_gb.value())
