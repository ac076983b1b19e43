"""What is drawn over the picture: the aim, the dead zone, and the policy's arrows."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from lobula.controllers.gimbal.method.framing import Framing
from lobula.controllers.gimbal.method.policy import GRID
from lobula.controllers.gimbal.method.steering import Pairs
from lobula.widgets.views.theme import YELLOW

_ARROW_WIDTHS = 0.05


def draw_aim(painter: QPainter, frame: QRectF, framing: Framing, arrows: Pairs | None) -> None:
    """The arrows are a policy's `first_turns`."""
    aim = frame.topLeft() + QPointF(*framing.aim_px(np.array([frame.width(), frame.height()])))
    radius_px = frame.width() * framing.dead_zone_percent / 100
    for colour, width_px in ((QColor("black"), 3), (QColor("white"), 1)):
        painter.setPen(QPen(colour, width_px))
        painter.drawLines(
            [QLineF(aim - arm, aim + arm) for arm in (QPointF(12, 0), QPointF(0, 12))]
        )
        painter.drawEllipse(aim, radius_px, radius_px)
    if arrows is None:
        return
    painter.setPen(QPen(YELLOW, 2))
    turns = arrows / (abs(arrows).max() + 1e-9) * _ARROW_WIDTHS
    for place, turn in zip(GRID * frame.width(), turns * frame.width(), strict=True):
        shaft = QLineF(aim + QPointF(*(place + turn)), aim + QPointF(*place))
        barbs = [
            QLineF.fromPolar(min(shaft.length(), 7), shaft.angle() + side).translated(shaft.p1())
            for side in (-28, 28)
        ]
        painter.drawLines([shaft, *barbs])
