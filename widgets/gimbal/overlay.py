"""What is drawn over the picture: the aim, the dead zone, and the policy's arrows."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from lobula.controllers.gimbal.method.framing import Framing
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.steering import Pairs
from lobula.widgets.views.theme import YELLOW

_ARROW_WIDTHS = 0.05
_ARROW_PLACES = np.array(
    [(x, y) for x in np.linspace(-0.4, 0.4, 9) for y in np.linspace(-0.3, 0.3, 7)]
)


@lru_cache(maxsize=1)
def _arrows(policy: Policy) -> Pairs:
    turns = policy.first_moves(_ARROW_PLACES) @ np.linalg.pinv(policy.geometry.to_motors).T
    return np.asarray(turns / (abs(turns).max() + 1e-9) * _ARROW_WIDTHS)


def draw_aim(painter: QPainter, frame: QRectF, framing: Framing, policy: Policy | None) -> None:
    """With a policy, arrows show where it turns the camera for a target at each place."""
    aim = frame.topLeft() + QPointF(*framing.aim_px(np.array([frame.width(), frame.height()])))
    radius_px = frame.width() * framing.dead_zone_percent / 100
    for colour, width_px in ((QColor("black"), 3), (QColor("white"), 1)):
        painter.setPen(QPen(colour, width_px))
        painter.drawLines(
            [QLineF(aim - arm, aim + arm) for arm in (QPointF(12, 0), QPointF(0, 12))]
        )
        painter.drawEllipse(aim, radius_px, radius_px)
    if policy is None:
        return
    painter.setPen(QPen(YELLOW, 2))
    for place, turn in zip(
        _ARROW_PLACES * frame.width(), _arrows(policy) * frame.width(), strict=True
    ):
        shaft = QLineF(aim + QPointF(*(place + turn)), aim + QPointF(*place))
        barbs = [
            QLineF.fromPolar(min(shaft.length(), 7), shaft.angle() + side).translated(shaft.p1())
            for side in (-28, 28)
        ]
        painter.drawLines([shaft, *barbs])
