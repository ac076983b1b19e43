"""What every control that moves a motor for as long as it is held has in common."""

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from lobula.controllers.devices.manual import Grip
from lobula.controllers.safety import Arbiter
from lobula.drivers.device import Actuator

_REPEAT_MS = 100
_LETTING_GO = (
    QEvent.Type.FocusOut,
    QEvent.Type.WindowDeactivate,
    QEvent.Type.Hide,
    QEvent.Type.EnabledChange,
)


class Hold(QObject):
    """Repeats a control's last push, until it lets go or the control loses the focus."""

    ended = Signal()

    def __init__(self, control: QWidget) -> None:
        super().__init__(control)
        self._set_enabled = control.setEnabled
        self._arbiter: Arbiter | None = None
        self._grip: Grip | None = None
        self._position = (0.0, 0.0)
        self._repeat = QTimer(self, interval=_REPEAT_MS)
        self._repeat.timeout.connect(self._send)
        control.setEnabled(False)
        control.installEventFilter(self)

    def attach(self, arbiter: Arbiter | None) -> None:
        """Input that was held for one device never carries over to another."""
        if arbiter is not self._arbiter:
            self.let_go()
            self._arbiter = arbiter
            self._set_enabled(arbiter is not None)

    def push(
        self, actuator: Actuator, right: float, forward: float, turns_on_the_spot: bool = True
    ) -> None:
        if self._arbiter and not self._grip:
            self._grip = Grip(self._arbiter, actuator, turns_on_the_spot)
            self._repeat.start()
        self._position = right, forward
        self._send()

    def let_go(self) -> None:
        if self._grip:
            self._grip.let_go()
        self._grip = None
        self._repeat.stop()
        self.ended.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _LETTING_GO:
            self.let_go()
        return False

    def _send(self) -> None:
        if self._grip and not self._grip.push(*self._position):
            self.let_go()
