"""Manual driving: an on-screen stick that also takes the keys while it has the focus."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lobula.controllers.safety import Arbiter
from lobula.drivers.device import Actuator
from lobula.widgets.connection.hold import Hold
from lobula.widgets.views.picture import fitted
from lobula.widgets.views.theme import BLUE, ink, paper

_KEY_TURN = 0.5
DRIVING_KEYS = {
    **dict.fromkeys((Qt.Key.Key_Up, Qt.Key.Key_W), QPointF(0, 1)),
    **dict.fromkeys((Qt.Key.Key_Down, Qt.Key.Key_S), QPointF(0, -1)),
    **dict.fromkeys((Qt.Key.Key_Left, Qt.Key.Key_A), QPointF(-_KEY_TURN, 0)),
    **dict.fromkeys((Qt.Key.Key_Right, Qt.Key.Key_D), QPointF(_KEY_TURN, 0)),
}


class DrivePad(QWidget):
    """A stick for one actuator, which lets go when it loses the focus."""

    def __init__(self, actuator: Actuator, verb: str) -> None:
        super().__init__(accessibleName=verb.capitalize())
        self.setToolTip(f"Drag to {verb}. Or hold the arrow keys or W, A, S and D")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(100, 100)
        self.setMaximumSize(170, 170)
        self.actuator, self._verb = actuator, verb
        self.turns_on_the_spot = True
        self._keys: set[Qt.Key] = set()
        self._dragged: QPointF | None = None
        self._pressed_at = QPointF()
        self._hold = Hold(self)
        self._hold.ended.connect(self._centre)

    def attach(self, arbiter: Arbiter | None) -> None:
        self._hold.attach(arbiter)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        chord = event.modifiers() & ~(
            Qt.KeyboardModifier.KeypadModifier | Qt.KeyboardModifier.ShiftModifier
        )
        if event.key() not in DRIVING_KEYS or chord:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():
            self._keys.add(Qt.Key(event.key()))
            self._send()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() in self._keys and not event.isAutoRepeat():
            self._keys.remove(Qt.Key(event.key()))
            self._send()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton:
            self._dragged = QPointF()  # a click that only gives the focus must not drive
            self._pressed_at = event.position()
            self._send()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged is not None:
            offset = (event.position() - self._pressed_at) / self._travel_px()
            offset /= max(math.hypot(offset.x(), offset.y()), 1.0)
            self._dragged = QPointF(offset.x(), -offset.y())
            self._send()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged = None
        self._send()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            dial = self._dial()
            painter.setPen(QPen(BLUE, 2) if self.hasFocus() else QPen(ink(0.3), 1))
            painter.setBrush(paper())
            painter.drawEllipse(dial)
            painter.setPen(ink(0.5 if self.isEnabled() else 0.2))
            align = Qt.AlignmentFlag
            for key, side in (
                ("W", align.AlignTop | align.AlignHCenter),
                ("S", align.AlignBottom | align.AlignHCenter),
                ("A", align.AlignLeft | align.AlignVCenter),
                ("D", align.AlignRight | align.AlignVCenter),
            ):
                painter.drawText(dial.adjusted(8, 4, -8, -4), side, key)
            stick = self._position() * self._travel_px()
            knob_px = dial.width() / 2 - self._travel_px()
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(BLUE if self.isEnabled() else ink(0.15))
            painter.drawEllipse(dial.center() + QPointF(stick.x(), -stick.y()), knob_px, knob_px)
            painter.setPen(ink(0.5 if self.isEnabled() else 0.2))
            below_knob = dial.translated(0, dial.height() * 0.21)
            painter.drawText(below_knob, align.AlignCenter, self._verb)

    def _dial(self) -> QRectF:
        return fitted(1, 1, QRectF(self.rect()).adjusted(3, 3, -3, -3))

    def _travel_px(self) -> float:
        return self._dial().width() * 0.37

    def _position(self) -> QPointF:
        if self._dragged is not None:
            return self._dragged
        held = sum((DRIVING_KEYS[key] for key in self._keys), QPointF())
        return held / max(math.hypot(held.x(), held.y()), 1.0)

    def _send(self) -> None:
        if self._keys or self._dragged is not None:
            position = self._position()
            self._hold.push(self.actuator, position.x(), position.y(), self.turns_on_the_spot)
            self.update()
        else:
            self._hold.let_go()

    def _centre(self) -> None:
        self._keys.clear()
        self._dragged = None
        self.update()
