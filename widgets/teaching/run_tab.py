"""The Run tab: what the robot sees and does, and where it is."""

from PySide6.QtWidgets import QProgressBar, QWidget

from lobula.controllers.teaching.job.repeating import RepeatingJob
from lobula.controllers.teaching.job.route import RouteJob
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.controllers.teaching.store.skills import AnySkill
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import column, readout, row, tipped
from lobula.widgets.views.picture_view import PictureView


def _sentence(skill: AnySkill | None, job: RepeatingJob | None, is_running: bool) -> str:
    if job and (is_running or (isinstance(job, RouteJob) and job.has_arrived)):
        return job.situation
    if skill is None:
        return "Record the task, and press Learn."
    return "Put the robot at the start, and press Run."


class RunTab(QWidget):
    """The camera's picture under one sentence, and for a route the walker's picture beside it."""

    def __init__(self) -> None:
        super().__init__()
        self._shown = Latest()
        self.sentence = readout(bold=True)
        (font := self.sentence.font()).setPointSizeF(1.3 * font.pointSizeF())
        self.sentence.setFont(font)
        self.way = tipped(QProgressBar(textVisible=False), "How far along the way it is")
        self.seen = PictureView("The robot sees", "The robot's camera")
        self.taught = PictureView("You saw here", "From your walk, where it believes it is")
        self.setLayout(layout := column(self.sentence, self.way, row(self.seen, self.taught)))
        layout.setStretch(2, 1)

    def refresh(self, skill: AnySkill | None, job: RepeatingJob | None, is_running: bool) -> None:
        self.sentence.setText(_sentence(skill, job, is_running))
        decision = job.decision if job else None
        if not self._shown.changed(skill, decision):
            return
        self.seen.display(decision.image if decision else None)
        self.taught.setVisible(isinstance(skill, Route))
        if decision is None:
            self.way.setValue(0)
        elif decision.is_sure:
            self.way.setValue(round(100 * (decision.progress or 0)))
        if isinstance(skill, Route):
            fix = job.fix if isinstance(job, RouteJob) else None
            self.taught.caption = "You saw here" if fix else "The start of your walk"
            self.taught.when_empty = "It does not know where it is."
            is_lost = fix and not fix.is_sure
            self.taught.display(None if is_lost else skill.preview(fix.key if fix else 0))
