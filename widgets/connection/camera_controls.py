"""A camera's zoom, presets and choice of stream."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QPushButton, QSizePolicy, QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.driving.controller import DrivingController
from lobula.drivers.device import Actuator
from lobula.widgets.connection.hold import Hold
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import column, menu_button, plain_title, row
from lobula.widgets.views.theme import icon

_ZOOM_SPEED = 0.6


class ZoomButton(QPushButton):
    """It zooms for as long as it is held."""

    def __init__(self, text: str, icon_name: str, speed: float) -> None:
        super().__init__(icon(icon_name), text)
        self.setToolTip(f"Hold to {text.lower()}")
        self.hold = Hold(self)
        self.pressed.connect(partial(self.hold.push, Actuator.ZOOM, 0, speed))
        self.released.connect(self.hold.let_go)


class CameraControls(QWidget):
    """Of the selected device. Each shows only where the device has what it works."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._controller, self._latest = controller, Latest()
        self._camera: Connection | None = None
        self.zoom_out = ZoomButton("Zoom out", "magnify-minus-outline", -_ZOOM_SPEED)
        self.zoom_in = ZoomButton("Zoom in", "magnify-plus-outline", _ZOOM_SPEED)
        self.presets, self._menu = menu_button("Go to", "map-marker", "The camera's stored views")
        self.stream = QComboBox()
        self.stream.setAccessibleName("Stream")
        self.stream.setToolTip("Which of the camera's streams to show. A smaller one is quicker")
        self.stream.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.stream.activated.connect(self._choose_stream)
        self.setLayout(
            layout := column(row(self.zoom_out, self.zoom_in, self.presets), self.stream)
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.hide()

    def refresh(self) -> None:
        station = self._controller.station
        self._camera = camera = station.current
        offered = camera.offered if camera else None
        zooms = bool(offered and Actuator.ZOOM in offered.actuators)
        live = station.may_move(camera)
        for zoom in (self.zoom_out, self.zoom_in):
            zoom.hold.attach(camera.arbiter if camera and live and zooms else None)
            zoom.setVisible(zooms)
        self.presets.setEnabled(live)
        if not self._latest.changed(camera, offered):
            return
        presets, streams = (offered.presets, offered.streams) if offered else ((), ())
        self._menu.clear()
        for name in presets:
            self._menu.addAction(plain_title(name), partial(self._go_to, name))
        self.presets.setVisible(bool(presets))
        self.stream.clear()
        self.stream.addItems([f"Stream {place}: {title}" for place, title in enumerate(streams, 1)])
        self.stream.setCurrentIndex(offered.stream_number - 1 if offered else -1)
        self.stream.setVisible(len(streams) > 1)
        self.setVisible(zooms or bool(presets) or len(streams) > 1)

    def _go_to(self, name: str) -> None:
        if self._camera:
            self._controller.go_to_preset(self._camera, name)

    def _choose_stream(self, place: int) -> None:
        camera = self._camera
        if camera and camera.offered and place + 1 != camera.offered.stream_number:
            self._controller.choose_stream(camera, place + 1)
