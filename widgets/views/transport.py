"""Pause, seek and speed, for a video, an image folder or a recording."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QComboBox, QSlider, QStyle, QWidget

from lobula.controllers.devices.player import SPEEDS, Player
from lobula.controllers.progress import minutes_and_seconds
from lobula.widgets.views.controls import button, label, relabel, row, tipped


class _Scrubber(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A click goes to that place, as in a video player, and not one page towards it."""
        place = QStyle.sliderValueFromPosition(
            0, self.maximum(), round(event.position().x()), self.width()
        )
        self.setValue(place)
        super().mousePressEvent(event)


class Transport(QWidget):
    """It takes no room while there is nothing to play."""

    def __init__(self) -> None:
        super().__init__(visible=False)
        self._player: Player | None = None
        self.pause = button("Pause", "pause", "Hold the picture, or play on", self._toggle)
        self.position = tipped(_Scrubber(Qt.Orientation.Horizontal), "Drag, or use the arrow keys")
        self.position.setSingleStep(100)
        self.position.setPageStep(5000)
        self.position.valueChanged.connect(self._seek)
        self.clock = label()
        self.speed = tipped(QComboBox(), "How fast it plays")
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.activated.connect(self._set_speed)
        self.setLayout(layout := row(self.pause, self.position, self.clock, self.speed))
        layout.setContentsMargins(0, 0, 0, 0)

    def follow(self, player: Player | None) -> None:
        self._player = player
        self.setVisible(player is not None)
        if player is None:
            return
        relabel(self.pause, *(("Play", "play") if player.paused else ("Pause", "pause")))
        self.clock.setText(
            f"{minutes_and_seconds(player.position_s)} / {minutes_and_seconds(player.duration_s)}"
        )
        if not self.speed.view().isVisible():
            self.speed.setCurrentIndex(SPEEDS.index(player.speed))
        if not self.position.isSliderDown():
            with QSignalBlocker(self.position):
                self.position.setMaximum(round(player.duration_s * 1000))
                self.position.setValue(round(player.position_s * 1000))

    def _toggle(self) -> None:
        if self._player:
            self._player.paused = not self._player.paused

    def _seek(self, time_ms: int) -> None:
        if self._player:
            self._player.seek(time_ms / 1000)

    def _set_speed(self, place: int) -> None:
        if self._player:
            self._player.speed = SPEEDS[place]
