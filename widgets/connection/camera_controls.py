"""A camera's zoom, presets and choice of stream."""

from functools import partial

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QComboBox, QPushButton, QSizePolicy, QWidget

from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.devices.manual import Grip
from lobula.controllers.driving.controller import DrivingController
from lobula.controllers.safety import Arbiter
from lobula.drivers.device import Actuator
from lobula.widgets.connection.drive_pad import LETTING_GO, REPEAT_MS
from lobula.widgets.connection.find_menu import menu_text
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import column, menu_button, row
from lobula.widgets.views.theme import icon

_ZOOM_SPEED = 0.6


class ZoomButton(QPushButton):
    """It zooms for as long as it is held."""

    def __init__(self, text: str, icon_name: str, speed: float) -> None:
        super().__init__(icon(icon_name), text)
        self.setToolTip(f"Hold to {text.lower()}")
        self._speed = speed
        self._arbiter: Arbiter | None = None
        self._grip: Grip | None = None
        self._repeat = QTimer(self, interval=REPEAT_MS)
        self._repeat.timeout.connect(self._push)
        self.pressed.connect(self._take_hold)
        self.released.connect(self._let_go)
        self.setEnabled(False)

    def attach(self, arbiter: Arbiter | None) -> None:
        if arbiter is not self._arbiter:
            self._let_go()
            self._arbiter = arbiter
            self.setEnabled(arbiter is not None)

    def event(self, event: QEvent) -> bool:
        if event.type() in LETTING_GO:
            self._let_go()
        return super().event(event)

    def _take_hold(self) -> None:
        if self._arbiter:
            self._grip = Grip(self._arbiter, Actuator.ZOOM)
            self._repeat.start()
            self._push()

    def _push(self) -> None:
        if self._grip and not self._grip.push(0, self._speed):
            self._let_go()

    def _let_go(self) -> None:
        if self._grip:
            self._grip.let_go()
        self._grip = None
        self._repeat.stop()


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
        live = bool(camera and camera.state is LinkState.CONNECTED and not station.stop.latched)
        for zoom in (self.zoom_out, self.zoom_in):
            zoom.attach(camera.arbiter if camera and live and zooms else None)
            zoom.setVisible(zooms)
        self.presets.setEnabled(live)
        if not self._latest.changed(camera, offered):
            return
        presets, streams = (offered.presets, offered.streams) if offered else ((), ())
        self._menu.clear()
        for name in presets:
            self._menu.addAction(menu_text(name), partial(self._go_to, name))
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
