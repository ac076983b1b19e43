"""The Run tab: what the robot sees, which extractors it asks, and what it decides."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lobula.controllers.teaching.job import TIMELINE_STEPS, SkillJob
from lobula.controllers.teaching.method.action_selection import ActionChoice
from lobula.controllers.teaching.method.extractors import HEIGHT, WIDTH, FilterKind
from lobula.controllers.teaching.method.skill import Sense, Skill
from lobula.drivers.device import Image
from lobula.widgets.dock import Latest
from lobula.widgets.views.bars import Bars
from lobula.widgets.views.controls import column, label, plain_tip, row
from lobula.widgets.views.picture import coloured, draw_array
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, ink, paper

_GLOW = (QColor("#101828"), ORANGE, QColor("white"))


def _weights_text(sense: Sense) -> str:
    numbers = [f"{weight:+.2f}".replace("-", "−") for weight in sense.extractor.weights]
    if sense.extractor.kind is FilterKind.SPATIAL:
        return "\n".join("  ".join(numbers[first : first + 3]) for first in (0, 3, 6))
    if sense.extractor.kind is FilterKind.COLOUR:
        return "\n".join(map(" ".join, zip(("Red", "Green", "Blue"), numbers, strict=True)))
    return f"Now {numbers[0]}\nBefore {'  '.join(numbers[1:3])}\n{'  '.join(numbers[3:])}"


class ActionTimeline(QWidget):
    """A row for each name, and a column for each of the latest steps."""

    def __init__(self, caption: str, tip: str, colour: QColor) -> None:
        super().__init__(toolTip=tip)
        self._caption, self._colour = caption, colour
        self._names: list[str] = []
        self.marks = np.zeros((1, TIMELINE_STEPS))
        self.setMinimumHeight(4 * self.fontMetrics().height())

    def display(self, names: list[str], steps: list[np.ndarray]) -> None:
        self._names = names
        self.marks = np.pad(np.array(steps, float).T, ((0, 0), (TIMELINE_STEPS - len(steps), 0)))
        self.update()

    def clear(self) -> None:
        self.display([], [np.zeros(1)])

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        names_px = metrics.horizontalAdvance("Temporal") + 8
        area = QRectF(self.rect()).adjusted(names_px, metrics.height() + 2, -1, -1)
        with QPainter(self) as painter:
            painter.setPen(ink())
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignLeft, self._caption)
            draw_array(painter, area, coloured(self.marks, (paper(), self._colour)))
            for place, name in enumerate(self._names):
                height = area.height() / len(self._names)
                line = QRectF(0, area.top() + place * height, names_px, height)
                painter.drawText(
                    line, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, name
                )
            painter.setPen(ink(0.25))
            painter.drawRect(area)


class RunTab(QWidget):
    """Shows each step of a running skill."""

    def __init__(self) -> None:
        super().__init__()
        self._latest, self._skill = Latest(), Latest()
        self.seen = PictureView("Seen", "The robot's camera")
        self.seen.when_empty = "Press Run."
        self.filtered = {
            kind: PictureView("", "Blank while this extractor is not computed", smooth=False)
            for kind in FilterKind
        }
        for view in self.filtered.values():
            view.shape = WIDTH, HEIGHT
        self.weights = {kind: label() for kind in FilterKind}
        self.actions_bars = Bars("Actions", "Each action's probability. The chosen one is orange")
        self.extractors = ActionTimeline(
            "Extractors computed in the last 30 s", "Only these cost any time", BLUE
        )
        self.subsets = ActionTimeline(
            "Subsets in use",
            "In the order of the route. Blank where it fell back on all instances",
            GREEN,
        )
        top = row(
            self.seen, *(column(self.filtered[kind], self.weights[kind]) for kind in FilterKind)
        )
        bottom = row(self.actions_bars, column(self.extractors, self.subsets))
        for place in range(4):
            top.setStretch(place, 2 if place else 3)
        bottom.setStretch(0, 1)
        bottom.setStretch(1, 2)
        self.setLayout(layout := column(top, bottom))
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)

    def refresh(self, skill: Skill | None, job: SkillJob | None) -> None:
        if self._skill.changed(skill):
            self._clear()
            for sense in skill.senses if skill else ():
                view = self.filtered[kind := sense.extractor.kind]
                view.caption = f"{kind.capitalize()}, {sense.bits:.1f} bits"
                view.when_empty = "Not computed"
                self.weights[kind].setText(_weights_text(sense))
                self.weights[kind].setToolTip(plain_tip(f"The weights of {sense.extractor.name}"))
        latest = job.latest if job else None
        # The last job may have been another task's.
        if latest and latest[1] is skill and self._latest.changed(latest):
            self._draw(*latest)

    def _clear(self) -> None:
        self.seen.display(None)
        for kind, view in self.filtered.items():
            view.caption = view.when_empty = ""
            view.display(None)
            self.weights[kind].clear()
            self.weights[kind].setToolTip("")
        self.actions_bars.caption = "Actions"
        self.actions_bars.display({})
        self.extractors.clear()
        self.subsets.clear()

    def _draw(self, image: Image, skill: Skill, decisions: tuple[ActionChoice, ...]) -> None:
        now, kinds = decisions[-1], [sense.extractor.kind for sense in skill.senses]
        self.seen.display(image)
        for place, kind in enumerate(kinds):
            picture = now.pictures.get(place)
            self.filtered[kind].display(
                None if picture is None else coloured(picture / (picture.max() + 1e-6), _GLOW)
            )
        names = [action.name for action in skill.actions]
        self.actions_bars.caption = f"Actions, entropy {abs(now.entropy_bits):.2f} bits"
        self.actions_bars.display(
            dict(zip(names, now.probabilities.tolist(), strict=True)), 1.0, names[now.action]
        )
        computed = [
            np.array([place in each.pictures for place in range(len(kinds))]) for each in decisions
        ]
        self.extractors.display([kind.capitalize() for kind in kinds], computed)
        self.subsets.display(["First", "Last"], [each.subsets for each in decisions])
