"""From a folder of photos to a robot on a path."""

from PySide6.QtWidgets import QTabWidget, QWidget

from lobula.controllers.controller import Notice
from lobula.controllers.walkway.controller import WalkwayController
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import NoticeLabel, column
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.task_bar import TaskBar
from lobula.widgets.walkway.files_bar import FilesBar
from lobula.widgets.walkway.following import Following
from lobula.widgets.walkway.labelling import Labelling
from lobula.widgets.walkway.training import Training


class WalkwayPanel(Panel):
    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        workspace = controller.station.workspace
        self.controller, self._labeller = controller, Latest()
        self.files, self.labelling = FilesBar(controller, workspace), Labelling(controller)
        self.training, self.following = Training(controller), Following(controller)
        self.stack = OrEmpty(
            self.labelling,
            "Mark the walkway in photos by clicking on it. Each mask that you accept improves the "
            "suggestion for the next.\nOpen your own photos above.",
            "Label photos of the simulated park",
            controller.open_park,
        )
        (label_tab := QWidget()).setLayout(layout := column(self.files, self.stack))
        layout.setStretch(1, 1)
        self.tabs = QTabWidget()
        for tab, title in (
            (label_tab, "Label"),
            (self.training, "Train"),
            (self.following, "Follow"),
        ):
            self.tabs.addTab(tab, title)
        self.notice, self.task_bar = NoticeLabel(), TaskBar(pausable=False)
        self.setLayout(layout := column(self.tabs, self.task_bar, self.notice))
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        controller = self.controller
        self.task_bar.follow(controller.task if controller.task and controller.task.title else None)
        self.notice.display(self._fault() or controller.chores.notice or self._caution())
        self.files.refresh()
        self.stack.show_content(
            controller.labeller is not None, "Opening…" if controller.busy else ""
        )
        if self._labeller.changed(controller.labeller) and controller.labeller:
            self.labelling.setFocus()
        (self.labelling, self.training, self.following)[self.tabs.currentIndex()].refresh()

    def _fault(self) -> Notice | None:
        saver, loop = self.controller.saver, self.controller.loop
        if saver.error:
            return Notice(
                f"Labels not saved: {saver.unsaved}. {saver.error} Lobula keeps trying.", True
            )
        ended = loop.fault if loop and self.following.isVisible() else ""
        return Notice(ended, True) if ended else None

    def _caution(self) -> Notice | None:
        if refusals := list(self.controller.saver.refusals.values()):
            others = ", ".join(each.edit.photo.path.name for each in refusals[-6:-1])
            also = f" The same goes for {others}." if others else ""
            return Notice(refusals[-1].message + also, True)
        labeller = self.controller.labeller
        doubts = labeller.collection.doubts if labeller else ""
        return Notice(doubts) if doubts else None
