"""The network as a diagram: receptors in a row, neurons in a ring."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lobula.widgets.views.theme import BLUE, ORANGE, PURPLE, RED, faded, ink, paper

if TYPE_CHECKING:
    from lobula.controllers.evolution.store.genome import Genome

_MOST_NEURONS_FULLY_DRAWN = 24  # beyond this, all the connections together are a grey blur
_ARROW_PX = 7


def strength(weights: npt.NDArray[Any], heaviest: int) -> npt.NDArray[Any]:
    """The opacity with which to show weights of these sizes."""
    return np.asarray(0.1 + 0.9 * weights / max(int(heaviest), 1))


def _opposite(colour: QColor) -> QColor:
    pairs = ((BLUE, RED), (RED, BLUE), (ORANGE, PURPLE))
    return next((other for one, other in pairs if colour == one), colour)


class Circuit(QWidget):
    """The neurons and their connections, as a diagram."""

    neuron_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__(accessibleName="Circuit diagram")
        self.setToolTip(
            "Click a neuron to see its inputs. Blue and orange excite; red and purple inhibit"
        )
        self.setMinimumSize(170, 170)
        self._genome: Genome | None = None
        self._neuron = 0

    def display(self, genome: "Genome", neuron: int) -> None:
        self._genome, self._neuron = genome, neuron
        self.update()

    def centres(self) -> list[QPointF]:
        """Of the neurons, then the receptors."""
        assert self._genome is not None
        neurons, receptors = len(self._genome.neurons), len(self._genome.neurons[0].from_receptors)
        ring = QRectF(self.rect()).adjusted(20, 48, -20, -16)
        angles = (math.tau * (place - 1.5) / neurons for place in range(neurons))
        return [
            ring.center() + QPointF(math.sin(a) * ring.width(), math.cos(a) * ring.height()) / 2
            for a in angles
        ] + [
            QPointF(self.width() * (place + 1) / (receptors + 1), 10) for place in range(receptors)
        ]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._genome:
            gaps = [QLineF(centre, event.position()).length() for centre in self.centres()]
            self.neuron_clicked.emit(min(range(len(self._genome.neurons)), key=gaps.__getitem__))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._genome is None:
            return
        neurons, centres = self._genome.neurons, self.centres()
        colours = [
            QColor(Qt.GlobalColor.gray) if cell.silenced else BLUE if cell.sign > 0 else RED
            for cell in neurons
        ]
        colours += [ORANGE] * (len(centres) - len(neurons))
        radius_px = min(12.0, max(QLineF(centres[1], centres[2]).length() * 0.45, 2.0))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), paper())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            drawn = range(len(neurons)) if len(neurons) <= _MOST_NEURONS_FULLY_DRAWN else ()
            for receiver in (*(other for other in drawn if other != self._neuron), self._neuron):
                cell, chosen = neurons[receiver], receiver == self._neuron
                weights = np.array((*cell.from_neurons, *cell.from_receptors))
                opacities = strength(abs(weights), abs(weights).max()) * (1 if chosen else 0.13)
                for sender, weight in enumerate(weights):
                    if weight:
                        colour = colours[sender] if weight > 0 else _opposite(colours[sender])
                        colour = faded(colour, opacities[sender])
                        link = QLineF(centres[sender], centres[receiver])
                        has_arrow = chosen and sender < len(neurons)
                        self._draw_link(painter, link, colour, radius_px, has_arrow)
            for place, centre in enumerate(centres):
                size_px = radius_px if place < len(neurons) else 3.5
                painter.setPen(QPen(ink(), 2) if place == self._neuron else Qt.PenStyle.NoPen)
                painter.setBrush(colours[place])
                painter.drawEllipse(centre, size_px, size_px)
                if size_px >= 9:
                    painter.setPen(Qt.GlobalColor.white)
                    box = QRectF(centre.x() - 20, centre.y() - 20, 40, 40)
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(place + 1))

    @staticmethod
    def _draw_link(
        painter: QPainter, link: QLineF, colour: QColor, radius_px: float, arrow: bool
    ) -> None:
        painter.setPen(QPen(colour, 1))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if link.isNull():  # a neuron's loop back to itself
            painter.drawEllipse(link.p1() + QPointF(radius_px, 0), radius_px * 0.6, radius_px * 0.6)
            return
        painter.drawLine(link)
        if arrow:
            along = (link.p2() - link.p1()) / link.length() * _ARROW_PX
            across, middle = QPointF(-along.y(), along.x()) * 0.4, link.center()
            painter.setBrush(colour)
            painter.drawPolygon([middle + along, middle + across, middle - across])
