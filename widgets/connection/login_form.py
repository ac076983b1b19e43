"""Asks in place for the name and password that a camera has refused, or was not given."""

from PySide6.QtWidgets import QLineEdit, QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.driving.controller import DrivingController
from lobula.drivers.address import Login
from lobula.widgets.views.controls import button, row

_MOST_LENGTH = 128


class LoginForm(QWidget):
    """It shows only while the selected device is refusing, and keeps no password."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._controller = controller
        self._refusing: Connection | None = None
        self.name = QLineEdit(placeholderText="Name", maxLength=_MOST_LENGTH)
        self.name.setToolTip("The name of one of the camera's users")
        self.password = QLineEdit(placeholderText="Password", maxLength=_MOST_LENGTH)
        self.password.setToolTip(
            "Once it has worked, it is kept as a secret, until you forget this camera"
        )
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.log_in = button("Log in", "key", "Connect with this name and password", self._log_in)
        self.name.returnPressed.connect(self.password.setFocus)
        self.password.returnPressed.connect(self._log_in)
        self.setLayout(layout := row(self.name, self.password, self.log_in))
        layout.setContentsMargins(0, 0, 0, 0)
        self.hide()

    def refresh(self) -> None:
        current = self._controller.station.current
        refusing = current if current and current.refused and current.error else None
        if refusing and refusing.address.protocol.startswith("lobula"):
            refusing = None  # it wants a key in its address, and its message says so
        if refusing is self._refusing:
            return
        self._refusing = refusing
        self.password.clear()
        self.setVisible(refusing is not None)
        if refusing:
            login = refusing.address.login
            self.name.setText(login.name if login else "")
            if refusing.snapshot is None:  # one that was lost must not catch keys meant elsewhere
                (self.password if login else self.name).setFocus()

    def _log_in(self) -> None:
        if self._refusing and self.name.text():
            self._controller.log_in(self._refusing, Login(self.name.text(), self.password.text()))
            self.refresh()
