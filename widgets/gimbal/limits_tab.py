"""The Limits tab: how far the gimbal may turn, and where its centre is."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QGridLayout, QSpinBox, QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.gimbal.controller import GimbalController
from lobula.drivers.device import PAN, TILT
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, button, column, label, row, tipped

_COLUMNS = ("Lowest", "Centre", "Highest")


class LimitsTab(QWidget):
    """The lowest, centre and highest angle of each axis."""

    def __init__(self, controller: GimbalController) -> None:
        super().__init__()
        self._controller, self._latest = controller, Latest()
        self._shown: Connection | None = None
        self.fields = [
            [tipped(QSpinBox(suffix="°"), f"{name} {axis.name} angle") for name in _COLUMNS]
            for axis in (PAN, TILT)
        ]
        grid = QGridLayout()
        for place, name in enumerate(_COLUMNS, 1):
            grid.addWidget(label(name), 0, place)
        for line, (axis, fields) in enumerate(zip((PAN, TILT), self.fields, strict=True), 1):
            grid.addWidget(label(axis.title), line, 0)
            for place, field in enumerate(fields, 1):
                grid.addWidget(field, line, place)
                field.setKeyboardTracking(False)
                field.valueChanged.connect(lambda _: self._store())
        self.centre_here = button(
            "Centre is here",
            "crosshairs-gps",
            "Take the present angles as the centre",
            self._centre_here,
        )
        note = label("They hold for every job and for your own hand, and are saved.", wrap=True)
        self.setLayout(column(grid, row(STRETCH, self.centre_here), note, STRETCH))

    def refresh(self, device: Connection | None) -> None:
        self._shown = device
        self.setEnabled(device is not None)
        if not (device and device.offered and self._latest.changed(device, device.tuning)):
            return
        tuning, offered = device.tuning, device.offered
        reaches = tuning.reach_deg(offered)
        for fields, reach, (low, high), centre in zip(
            self.fields, reaches, tuning.travel_deg(offered), tuning.centre_deg, strict=True
        ):
            spans = (reach[0], high - 1), (low, high), (low + 1, reach[1])
            for field, span, value in zip(fields, spans, (low, centre, high), strict=True):
                with QSignalBlocker(field):
                    field.setRange(*map(round, span))
                    field.setValue(round(value))

    def _store(self, centre_deg: tuple[float, ...] | None = None) -> None:
        values = [[field.value() for field in fields] for fields in self.fields]
        if self._shown:
            self._controller.tune(
                self._shown,
                limits_deg=tuple((low, high) for low, _, high in values),
                centre_deg=centre_deg or tuple(centre for _, centre, _ in values),
            )

    def _centre_here(self) -> None:
        if self._shown and (snapshot := self._shown.snapshot):
            self._store(
                tuple(round(snapshot.reading.sensors.get(each.name, 0)) for each in (PAN, TILT))
            )
