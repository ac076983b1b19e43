"""Plays a video or a recording inside a panel, without making it a device of the station."""

from pathlib import Path

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from lobula.controllers.devices.connection import Connection, Host
from lobula.controllers.safety import EmergencyStop
from lobula.drivers.address import FILE, Address
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import column
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.transport import Transport


class ClipView(QWidget):
    """A picture with playback controls, which closes its file while it is hidden."""

    def __init__(self, when_empty: str) -> None:
        super().__init__()
        self.picture, self.transport = PictureView("", "The clip"), Transport()
        self.connection: Connection | None = None
        self.time_s = 0.0
        """Of the picture that is shown."""
        self._when_empty = self._excuse = when_empty
        self._wanted: tuple[Path | None, object, float] = (None, None, 0.0)
        self._has_started = False
        self._latest = Latest()
        self.setLayout(layout := column(self.picture, self.transport))
        layout.setContentsMargins(0, 0, 0, 0)

    def play(
        self, path: Path | None, excuse: str = "", edition: object = None, start_s: float = 0.0
    ) -> None:
        """With a new `edition`, the same file is opened again."""
        self._excuse = excuse or self._when_empty
        if (path, edition, start_s) != self._wanted:
            self._wanted = path, edition, start_s
            self._let_go()

    def refresh(self) -> None:
        if self.connection is None and (path := self._wanted[0]):
            self.connection = Connection(Address(FILE, str(path)), EmergencyStop(), Host())
            self._has_started = False
        connection = self.connection
        if connection and connection.player and not self._has_started:
            connection.player.seek(self._wanted[2])
            self._has_started = True
        snapshot = connection.snapshot if connection else None
        self.transport.follow(connection.player if connection and snapshot else None)
        if self._latest.changed(snapshot, text := connection.error if connection else self._excuse):
            self.picture.when_empty = text
            self.time_s = snapshot.reading.time_s if snapshot else 0.0
            self.picture.display(snapshot.reading.image if snapshot else None)

    def skip(self, seconds: float) -> None:
        if self.connection and (player := self.connection.player):
            player.seek(player.position_s + seconds)

    def hideEvent(self, event: QHideEvent) -> None:
        self._let_go()

    def _let_go(self) -> None:
        if self.connection:
            self.connection.disconnect()
        self.connection = None
