"""The Live tab: the grid of cameras, and the controls of the chosen one."""

from PySide6.QtWidgets import QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.job.motors import PatrolMotors
from lobula.controllers.surveillance.store.orders import Order
from lobula.widgets.surveillance.camera_setup import CameraSetup
from lobula.widgets.surveillance.grid import CameraGrid, ShownCamera
from lobula.widgets.surveillance.workings import Workings
from lobula.widgets.views.controls import button, check_box, column, readout, row, toggle_button
from lobula.widgets.views.cues import Cues


class LiveTab(QWidget):
    """Shows every camera, or the chosen one alone while it is set up or looked into."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._controller = controller
        self.camera: ShownCamera | None = None
        """The chosen one."""
        self._address = ""
        self._current: Connection | None = None
        self.state = readout(bold=True)
        self.patrol = check_box("Patrol", "Keep turning the camera", self._patrol)
        self.follow = check_box(
            "Follow",
            "Turn after an intruder, and then go on with the patrol",
            lambda on: controller.change_settings(self._address, follows=on),
        )
        self.take_up = button(
            "Watch", "play", "Watch it in this window", lambda: controller.take_up(self._address)
        )
        self.remove = button(
            "Remove",
            "stop",
            "Stop watching it in any program. Its alarms stay",
            lambda: controller.remove(self._address),
        )
        self.accept = button(
            "Accept change",
            "check",
            "Take what has changed as the new normal",
            lambda: controller.order(self._address, Order.ACCEPT),
        )
        self.relearn = button(
            "Learn again",
            "refresh",
            "Learn the scene anew. Zones stay",
            lambda: controller.order(self._address, Order.RELEARN),
        )
        self.show_workings = toggle_button("Predicted", "eye", "The predicted and error pictures")
        self.show_setup = toggle_button(
            "Set up", "tune", "Labels, zones and schedule of this camera"
        )
        self.grid, self.setup = CameraGrid(), CameraSetup(controller)
        self.workings, self.cues = Workings(), Cues()
        self.grid.chosen.connect(self._choose)
        self.grid.opened.connect(self.show_setup.toggle)
        self.grid.closed_polygon.connect(self.setup.finish_zone)
        self.setup.hide()

        orders = self.patrol, self.follow, self.take_up, self.remove, self.accept, self.relearn
        controls = row(self.state, *orders, self.show_workings, self.show_setup)
        body = row(self.grid, self.workings.pictures, self.setup)
        self.setLayout(layout := column(controls, body, self.workings.plots, self.cues))
        layout.setContentsMargins(4, 4, 4, 4)
        controls.setStretch(0, 1)
        body.setStretch(0, 1)
        body.setStretch(1, 2)
        layout.setStretch(1, 3)
        layout.setStretch(2, 2)

    def refresh(self, cameras: list[ShownCamera]) -> None:
        self.camera = camera = self._chosen_among(cameras)
        session, status = camera.session, camera.status
        connection = session.connection if session else None
        self.state.setText(camera.state)
        self.cues.follow(connection)
        offered = connection.offered if connection else None
        self.patrol.setVisible(bool(offered and PatrolMotors(offered).actuator))
        self.patrol.setChecked(bool(session and session.patrols))
        self.follow.setVisible(not self.patrol.isHidden())
        self.follow.setEnabled(self.patrol.isChecked())
        self.follow.setChecked(camera.settings.follows)
        self.take_up.setVisible(status is None)
        self.remove.setVisible(session is None)
        for control in (self.accept, self.relearn):
            control.setEnabled(bool(status and status.is_armed))
        sets_up, looks_into = self.show_setup.isChecked(), self.show_workings.isChecked()
        self.grid.display([camera] if sets_up or looks_into else cameras, camera.address)
        self.setup.setVisible(sets_up)
        self.workings.show(looks_into, with_plots=session is not None)
        tile = self.grid.tiles[camera.address]
        if sets_up:
            self.setup.refresh(camera, tile)
        elif tile.corners is not None:
            tile.draw_zone(False)
        if looks_into:
            self.workings.refresh(tile.live, session.pipeline if session else None)

    def _chosen_among(self, cameras: list[ShownCamera]) -> ShownCamera:
        """A watched camera that becomes the current device is chosen with that."""
        current = self._controller.station.current
        for camera in cameras:
            if camera.session and camera.session.connection is current is not self._current:
                self._address, self._current = camera.address, current
        camera = next((each for each in cameras if each.address == self._address), cameras[0])
        self._address = camera.address
        return camera

    def _choose(self, address: str) -> None:
        self._address = address
        if (session := self._controller.state.sessions.get(address)) and session.running:
            self._controller.station.current = session.connection

    def _patrol(self, wanted: bool) -> None:
        if self.camera and self.camera.session:
            self.camera.session.patrol(wanted)
