"""The connection matrix, in which a click flips a bit."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from lobula.controllers.evolution.controller.editor import GenomeEditor
from lobula.controllers.evolution.method.wiring import MOTOR_NEURONS
from lobula.widgets.genome.circuit import strength
from lobula.widgets.senses import parts_of
from lobula.widgets.views.legend import Legend
from lobula.widgets.views.picture import draw_array
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, RED, ink, paper, rgba

if TYPE_CHECKING:
    from lobula.controllers.evolution.store.genome import Genome

ON, SIGN, FIRST_SENDER = 0, 1, 2

_SMALLEST_CELL_PX, _LARGEST_CELL_PX = 8, 28
_STEPS = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}
_NUDGES = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}


def _genes(genome: "Genome") -> npt.NDArray[np.int8]:
    """One row a neuron, in the matrix's columns."""
    wiring = genome.wiring
    parts = (~wiring.silenced[0], wiring.signs[0], wiring.from_neurons[0], wiring.from_receptors[0])
    return np.column_stack(parts).astype(np.int8)


def _headings(genome: "Genome") -> list[tuple[str, str]]:
    """Each column's group, and its short name."""
    headings = [("", "on"), ("", "sign")]
    headings += [("From neuron", str(each + 1)) for each in range(len(genome.neurons))]
    for name in genome.recipe.receptor_names(genome.robot):
        cue, place, span = parts_of(name)
        if span:
            headings.append((f"Cues {span}", f"{cue} {place}".strip()))
        elif place:
            headings.append(("Contrast at photoreceptor", place))
        else:
            headings.append(("", cue.replace(" wheel", "")))
    return headings


def legend() -> Legend:
    return Legend(
        [
            (BLUE, "A neuron excites"),
            (RED, "inhibits"),
            (ORANGE, "A receptor excites"),
            (PURPLE, "inhibits"),
            (GREEN, "Neuron on"),
        ],
        "Darker is stronger. A dot marks a changed gene.",
    )


class Matrix(QWidget):
    """A row is a neuron: whether it is on, its sign, and what it listens to."""

    neuron_chosen = Signal(int)

    def __init__(self, editor: GenomeEditor) -> None:
        super().__init__(accessibleName="Connection matrix")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setToolTip(
            "Click a cell to flip it, or use the arrow keys and Enter. + and − change a weight"
        )
        self._editor = editor
        self.genome: Genome | None = None
        self._genes = np.zeros((0, 0), np.int8)
        self._headings: list[tuple[str, str]] = []
        self._longest_heading_px = 0
        self.differences: npt.NDArray[np.bool_] | None = None
        """From the reference, where there is one of the same size."""
        self.neuron, self._column = 0, FIRST_SENDER

    def display(self, genome: "Genome", reference: "Genome | None") -> None:
        self.genome, self._genes = genome, _genes(genome)
        self._headings = _headings(genome)
        names = (name for _, name in self._headings)
        self._longest_heading_px = max(map(self.fontMetrics().horizontalAdvance, names))
        other = _genes(reference) if reference else None
        comparable = other is not None and other.shape == self._genes.shape
        self.differences = self._genes != other if comparable else None
        rows, columns = self._genes.shape
        origin = self._origin()
        self.setMinimumSize(
            int(origin.x()) + columns * _SMALLEST_CELL_PX + 2,
            int(origin.y()) + rows * _SMALLEST_CELL_PX + 2,
        )
        self._go_to(self.neuron, self._column)

    def choose(self, neuron: int) -> None:
        self._go_to(neuron, self._column)

    def cell(self, neuron: int, column: int) -> QRectF:
        origin, (rows, columns) = self._origin(), self._genes.shape
        width_px = min((self.width() - int(origin.x()) - 2) // columns, _LARGEST_CELL_PX)
        height_px = min((self.height() - int(origin.y()) - 2) // rows, _LARGEST_CELL_PX)
        return QRectF(
            origin.x() + column * width_px, origin.y() + neuron * height_px, width_px, height_px
        )

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (place := self._place(QPointF(event.pos()))):
            QToolTip.showText(event.globalPos(), self._describe(*place), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and (place := self._place(event.position())):
            neuron, column = place
            self._go_to(neuron, self._column if column < 0 else column)
            if column >= 0:
                self._flip()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _STEPS:
            down, right = _STEPS[Qt.Key(event.key())]
            self._go_to(self.neuron + down, self._column + right)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._flip()
        elif event.key() in _NUDGES and self._column >= FIRST_SENDER:
            neuron, sender = self.neuron, self._column - FIRST_SENDER
            step = _NUDGES[Qt.Key(event.key())]
            self._editor.edit(
                lambda old: old.with_weight(neuron, sender, old.weight(neuron, sender) + step)
            )
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.genome is None:
            return
        rows, columns = self._genes.shape
        grid = self.cell(0, 0).united(self.cell(rows - 1, columns - 1))
        with QPainter(self) as painter:
            painter.fillRect(grid, paper())
            draw_array(painter, grid, self._colours())
            self._draw_grid(painter, grid)
            self._draw_captions(painter, grid)
            if self.differences is not None:
                changed = np.argwhere(self.differences)
                width_px, height_px = grid.width() / columns, grid.height() / rows
                painter.setPen(QPen(ink(), min(width_px, height_px) * 0.4))
                corner = (grid.left(), grid.top())
                centres = (changed[:, ::-1] + 0.5) * (width_px, height_px) + corner
                painter.drawPoints([QPointF(*centre) for centre in centres.tolist()])
            painter.setPen(QPen(ink(), 1))
            painter.drawRect(self.cell(self.neuron, 0).united(self.cell(self.neuron, columns - 1)))
            if self.hasFocus():
                painter.setPen(QPen(ink(), 2))
                painter.drawRect(self.cell(self.neuron, self._column))

    def _colours(self) -> npt.NDArray[np.uint8]:
        rows, columns = self._genes.shape
        on, excites = self._genes[:, ON] > 0, self._genes[:, SIGN] > 0
        by_sign = np.where(excites[:, None], rgba(BLUE), rgba(RED))
        colours = np.full((rows, columns, 4), rgba(ORANGE), np.uint8)
        colours[:, ON], colours[:, SIGN] = rgba(GREEN), by_sign
        neurons = slice(FIRST_SENDER, FIRST_SENDER + rows)
        receptors = slice(FIRST_SENDER + rows, None)
        exciting = (self._genes[:, neurons] > 0) == excites
        colours[:, neurons] = np.where(exciting[..., None], rgba(BLUE), rgba(RED))
        colours[:, receptors][self._genes[:, receptors] < 0] = rgba(PURPLE)
        for part in (neurons, receptors):
            weights = abs(self._genes[:, part])
            colours[:, part, 3] = 255 * strength(weights, weights.max())
        colours[~on, SIGN:, 3] //= 4
        colours[:, FIRST_SENDER + np.flatnonzero(~on), 3] //= 4
        colours[self._genes == 0] = 0
        return colours

    def _draw_grid(self, painter: QPainter, grid: QRectF) -> None:
        rows, columns = self._genes.shape
        lefts = np.linspace(grid.left(), grid.right(), columns + 1)
        tops = np.linspace(grid.top(), grid.bottom(), rows + 1)
        painter.setPen(self.palette().window().color())
        painter.drawLines([QLineF(x, grid.top(), x, grid.bottom()) for x in lefts])
        painter.drawLines([QLineF(grid.left(), y, grid.right(), y) for y in tops])

    def _draw_captions(self, painter: QPainter, grid: QRectF) -> None:
        rows, align = len(self._genes), Qt.AlignmentFlag
        font = painter.font()
        font.setPixelSize(min(int(self.cell(0, 0).height()), self.fontInfo().pixelSize()))
        painter.setFont(font)
        for neuron in range(rows):
            sign = self.cell(neuron, SIGN)
            role = MOTOR_NEURONS[neuron] if neuron < len(MOTOR_NEURONS) else ""
            painter.setPen(ink())
            beside = QRectF(0, sign.top(), grid.left() - 4, sign.height())
            painter.drawText(beside, align.AlignRight | align.AlignVCenter, f"{role}  {neuron + 1}")
            painter.setPen(Qt.GlobalColor.white)
            painter.drawText(sign, align.AlignCenter, "+" if self._genes[neuron, SIGN] > 0 else "−")
        self._draw_headings(painter, grid)

    def _draw_headings(self, painter: QPainter, grid: QRectF) -> None:
        """Each column's name stands on end above it, under the name of its group."""
        align, width_px = Qt.AlignmentFlag, self.cell(0, 0).width()
        font = self.font()
        font.setPixelSize(min(int(width_px), self.fontInfo().pixelSize() - 1))
        painter.setFont(font)
        painter.setPen(ink())
        painter.save()
        painter.rotate(-90)
        for column, (_, name) in enumerate(self._headings):
            box = QRectF(3 - grid.top(), self.cell(0, column).left(), grid.top(), width_px)
            painter.drawText(box, align.AlignVCenter | Qt.TextFlag.TextDontClip, name)
        painter.restore()
        painter.setFont(self.font())
        left_px, metrics = grid.left(), self.fontMetrics()
        for group, columns in itertools.groupby(group for group, _ in self._headings):
            box = QRectF(left_px + 3, 0, len(list(columns)) * width_px - 3, metrics.height())
            if group:
                painter.setPen(ink())
                text = metrics.elidedText(group, Qt.TextElideMode.ElideRight, int(box.width()))
                painter.drawText(box, align.AlignVCenter, text)
            painter.setPen(ink(0.7))
            painter.drawLine(QLineF(left_px, 0 if group else box.bottom(), left_px, grid.bottom()))
            left_px = box.right()

    def _origin(self) -> QPointF:
        metrics = self.fontMetrics()
        left_px = metrics.horizontalAdvance("right forward  0") + 6
        return QPointF(left_px, metrics.height() + self._longest_heading_px + 2)

    def _place(self, point: QPointF) -> tuple[int, int] | None:
        """The neuron and column there. A row's caption has a negative column."""
        if self.genome is None:
            return None
        first, (rows, columns) = self.cell(0, 0), self._genes.shape
        neuron = int((point.y() - first.top()) // first.height())
        column = int((point.x() - first.left()) // first.width())
        return (neuron, column) if 0 <= neuron < rows and column < columns else None

    def _go_to(self, neuron: int, column: int) -> None:
        rows, columns = self._genes.shape
        self.neuron, self._column = max(min(neuron, rows - 1), 0), max(min(column, columns - 1), 0)
        self.neuron_chosen.emit(self.neuron)
        self.update()

    def _describe(self, neuron: int, column: int) -> str:
        assert self.genome is not None
        name = self.genome.sender_name(neuron)
        if column < 0:
            return f"Click to show {name} in the circuit and the plot"
        is_set = (gene := self._genes[neuron, column]) > 0
        if column == ON:
            return f"Click to {'silence' if is_set else 'wake'} {name}"
        if column == SIGN:
            return f"Click to make {name} {'inhibit' if is_set else 'excite'}"
        sender = self.genome.sender_name(column - FIRST_SENDER)
        action = "cut it" if gene else "add it"
        return f"From {sender} to {name}: weight {gene}. Click to {action}; + and − change it"

    def _flip(self) -> None:
        neuron, column = self.neuron, self._column
        if column == ON:
            self._editor.edit(lambda genome: genome.with_silence_flipped(neuron))
        elif column == SIGN:
            self._editor.edit(lambda genome: genome.with_sign_flipped(neuron))
        else:
            self._editor.edit(lambda old: old.with_synapse_flipped(neuron, column - FIRST_SENDER))
