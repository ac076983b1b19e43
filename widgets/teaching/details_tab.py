"""The Details tab: which extractors a skill asks and what it decides, or a route's belief."""

from collections import deque

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from lobula.controllers.teaching.job.driven import TIMELINE_STEPS, SkillJob
from lobula.controllers.teaching.job.repeating import RepeatingJob
from lobula.controllers.teaching.job.route import RouteJob
from lobula.controllers.teaching.method.action_selection import ActionChoice
from lobula.controllers.teaching.method.extractors import (
    HEIGHT,
    WIDTH,
    AnyExtractor,
    Extractor,
    FilterKind,
)
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.controllers.teaching.method.route.localiser import Fix
from lobula.controllers.teaching.method.route.tuning import TUNING
from lobula.controllers.teaching.method.skill import Skill
from lobula.controllers.teaching.store.skills import AnySkill
from lobula.widgets.dock import Latest
from lobula.widgets.views.bars import Bars
from lobula.widgets.views.controls import column, label, plain_tip, readout, row
from lobula.widgets.views.picture import coloured, draw_array
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, ink, paper

_GLOW = (QColor("#101828"), ORANGE, QColor("white"))
_SENSES_SHOWN, _BELIEF_ROWS = 5, 60


def _title(extractor: AnyExtractor) -> str:
    return (extractor.kind if isinstance(extractor, Extractor) else extractor.name).capitalize()


def _weights_text(extractor: AnyExtractor) -> str:
    if not isinstance(extractor, Extractor):
        return f"Pretrained:\n{extractor.layers} layers of DINOv2"
    numbers = [f"{weight:+.2f}".replace("-", "−") for weight in extractor.weights]
    if extractor.kind is FilterKind.SPATIAL:
        return "\n".join("  ".join(numbers[first : first + 3]) for first in (0, 3, 6))
    if extractor.kind is FilterKind.COLOUR:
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


class SkillDetails(QWidget):
    """Shows each step of a driven task."""

    def __init__(self) -> None:
        super().__init__()
        self._latest, self._skill = Latest(), Latest()
        self.filtered = [
            PictureView("", "Blank while this extractor is not computed", smooth=False)
            for _ in range(_SENSES_SHOWN)
        ]
        self.weights = [label() for _ in self.filtered]
        self.actions_bars = Bars("Actions", "Each action's probability. The chosen one is orange")
        self.extractors = ActionTimeline(
            "Extractors computed in the last 30 s", "Only these cost any time", BLUE
        )
        self.subsets = ActionTimeline(
            "Subsets in use",
            "In the order of the route. Blank where it fell back on all instances",
            GREEN,
        )
        top = row(*map(column, self.filtered, self.weights))
        bottom = row(self.actions_bars, column(self.extractors, self.subsets))
        bottom.setStretch(0, 1)
        bottom.setStretch(1, 2)
        self.setLayout(layout := column(top, bottom))
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)

    def refresh(self, skill: Skill | None, job: SkillJob | None) -> None:
        if self._skill.changed(skill):
            self._show_senses(skill)
        latest = job.latest if job else None
        if latest and latest[0] is skill and self._latest.changed(latest):
            self._draw(*latest)

    def _show_senses(self, skill: Skill | None) -> None:
        senses = skill.senses if skill else ()
        for place, (view, weights) in enumerate(zip(self.filtered, self.weights, strict=True)):
            view.setVisible(place < len(senses))
            weights.setVisible(place < len(senses))
            view.display(None)
            view.shape, view.when_empty = (WIDTH, HEIGHT), "Not computed"
            for sense in senses[place : place + 1]:
                view.caption = f"{_title(sense.extractor)}, {sense.bits:.1f} bits"
                weights.setText(_weights_text(sense.extractor))
                weights.setToolTip(plain_tip(sense.extractor.name))
        self.actions_bars.caption = "Actions"
        self.actions_bars.display({})
        self.extractors.clear()
        self.subsets.clear()

    def _draw(self, skill: Skill, choices: tuple[ActionChoice, ...]) -> None:
        now, titles = choices[-1], [_title(sense.extractor) for sense in skill.senses]
        for place, view in enumerate(self.filtered):
            picture = now.pictures.get(place)
            view.display(
                None if picture is None else coloured(picture / (picture.max() + 1e-6), _GLOW)
            )
        names = [action.name for action in skill.actions]
        self.actions_bars.caption = f"Actions, entropy {abs(now.entropy_bits):.2f} bits"
        self.actions_bars.display(
            dict(zip(names, now.probabilities.tolist(), strict=True)), 1.0, names[now.action]
        )
        computed = [
            np.array([place in each.pictures for place in range(len(titles))]) for each in choices
        ]
        self.extractors.display(titles, computed)
        self.subsets.display(["First", "Last"], [each.subsets for each in choices])


class RouteDetails(QWidget):
    """Shows where along a route the robot has believed it was."""

    def __init__(self) -> None:
        super().__init__()
        self._job, self._fix = Latest(), Latest()
        self._history: deque[np.ndarray] = deque(maxlen=TIMELINE_STEPS)
        self.figures = readout()
        self.belief = ActionTimeline(
            "Where it believed it was, over the last 30 s", "Blank while off the route", BLUE
        )
        self.setLayout(layout := column(self.figures, self.belief))
        layout.setStretch(1, 1)

    def refresh(self, job: RouteJob | None) -> None:
        if self._job.changed(job):
            self._history.clear()
            self.belief.clear()
            self.figures.setText("Press Run.")
        if job and (fix := job.fix) and self._fix.changed(fix):
            self._draw(fix)

    def _draw(self, fix: Fix) -> None:
        count = len(fix.belief)
        self.figures.setText(
            f"Key frame {fix.key + 1} of {count}. Evidence {fix.evidence:.1f}, where it needs "
            f"{TUNING.keeping_evidence:g}. The scene lies {abs(fix.shift):.0%} of the width to "
            f"the {'right' if fix.shift > 0 else 'left'}."
        )
        rows = np.arange(count) * min(_BELIEF_ROWS, count) // count
        self._history.append(np.bincount(rows, fix.belief)[::-1])
        self.belief.display(["End", *[""] * 10, "Start"], list(self._history))


class DetailsTab(QStackedWidget):
    """The inner workings of either kind of skill."""

    def __init__(self) -> None:
        super().__init__()
        self.of_skill, self.of_route = SkillDetails(), RouteDetails()
        self.addWidget(self.of_skill)
        self.addWidget(self.of_route)

    def refresh(self, skill: AnySkill | None, job: RepeatingJob | None) -> None:
        self.setCurrentIndex(isinstance(skill, Route))
        if isinstance(skill, Route):
            self.of_route.refresh(job if isinstance(job, RouteJob) else None)
        else:
            self.of_skill.refresh(skill, job if isinstance(job, SkillJob) else None)
