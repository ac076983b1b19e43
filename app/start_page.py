"""The start page: what each task is, a way to try it, and the work that was open last."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QGridLayout, QSizePolicy, QToolButton

from lobula.app.jobs.declaration import JobDeclaration, Layout
from lobula.app.navigation import Navigation
from lobula.app.recent_work import RecentWork
from lobula.controllers.controller import OpenWork
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import (
    STRETCH,
    button,
    column,
    heading,
    label,
    plain_tip,
    plain_title,
    row,
    scrolling,
)
from lobula.widgets.views.theme import icon

START = Layout("Start", "home", "See what Lobula can do", {(("Start",),): 100})

_COLUMNS, _RECENT_SHOWN, _RECENT_PX = 3, 2, 128
_WELCOME = "“Try it” uses a simulated device, so you need no robot. F1 opens the manual."


class _Cover(QAbstractButton):
    """A picture that fills its place, and loses its edges to do so."""

    def __init__(self, picture: QImage, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._picture = picture
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(QSize(200, 80))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture.isNull():
            return
        shown = self.size().scaled(self._picture.size(), Qt.AspectRatioMode.KeepAspectRatio)
        part = QRectF(0, 0, shown.width(), shown.height())
        part.moveCenter(QRectF(self._picture.rect()).center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRectF(self.rect()), self._picture, part)


class TaskCard(QFrame):
    """One task's picture, sentence and buttons."""

    def __init__(self, job: JobDeclaration, navigation: Navigation) -> None:
        super().__init__(frameShape=QFrame.Shape.StyledPanel)
        name, self._works, self._shown = job.layout.name, tuple[OpenWork, ...](), Latest()
        self._reopen = partial(navigation.reopen, name)
        self.cover = _Cover(QImage(str(job.picture)) if job.picture else QImage(), f"Go to {name}")
        self.cover.clicked.connect(lambda: navigation.enter(name))
        self.try_it = button(
            "Try it", "play", "On a simulated device", partial(navigation.try_out, name)
        )
        sentence = label(job.summary or job.layout.tip, wrap=True)
        sentence.setAlignment(Qt.AlignmentFlag.AlignTop)
        sentence.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.recent = [self._recent_button(place) for place in range(_RECENT_SHOWN)]
        buttons = row(self.try_it, *self.recent, STRETCH)
        self.setLayout(column(self.cover, heading(name), sentence, buttons))

    def display(self, works: tuple[OpenWork, ...]) -> None:
        if not self._shown.changed(works):
            return
        self._works = works
        for control, work in zip(self.recent, works, strict=False):
            text = self.fontMetrics().elidedText(
                work.title, Qt.TextElideMode.ElideRight, _RECENT_PX
            )
            control.setText(plain_title(text))
            control.setToolTip(plain_tip(f"Go back to {work.title}"))
            control.show()

    def _recent_button(self, place: int) -> QToolButton:
        control = QToolButton(self, autoRaise=True)
        control.setIcon(icon("history"))
        control.hide()
        control.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        control.clicked.connect(lambda: self._reopen(self._works[place]))
        return control


class StartPage(Panel):
    """A card for each task."""

    def __init__(
        self, jobs: Sequence[JobDeclaration], navigation: Navigation, recent: RecentWork
    ) -> None:
        super().__init__()
        self._recent, grid = recent, QGridLayout()
        self.cards = {job.layout.name: TaskCard(job, navigation) for job in jobs}
        for place, card in enumerate(self.cards.values()):
            grid.addWidget(card, *divmod(place, _COLUMNS))
            grid.setColumnStretch(place % _COLUMNS, 1)
        top = row(heading("Small robots that learn from their cameras"), STRETCH, label(_WELCOME))
        self.setLayout(scrolling(layout := column(top, grid)))
        layout.setStretch(1, 1)

    def refresh(self) -> None:
        for name, card in self.cards.items():
            card.display(self._recent.by_task[name])
