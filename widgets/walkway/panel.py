"""From a folder of photos to a robot on a path."""

from pathlib import Path

from PySide6.QtWidgets import QTabWidget

from lobula.controllers.controller import Notice
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import NoticeLabel, column
from lobula.widgets.views.deferred import Deferred
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.walkway.files_bar import FilesBar
from lobula.widgets.walkway.following import FollowTab
from lobula.widgets.walkway.labelling import LabelTab
from lobula.widgets.walkway.training import TrainTab


class WalkwayPanel(Panel):
    """The Label, Train and Follow tabs."""

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        self.controller, self._labeller = controller, Latest()
        self.files, self.labelling = FilesBar(controller), LabelTab(controller)
        self.training = Deferred(lambda: TrainTab(controller, self._show_label))
        self.following = FollowTab(controller)
        self.stack = OrEmpty(
            self.labelling,
            "Mark walkways, or any other class, by clicking on them. Each label that you accept "
            "improves the suggestion for the next.\n"
            "For your own photos, press Open at the top right.",
            "Label photos of the simulated park",
            controller.open_park,
        )
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setCornerWidget(self.files)
        self.tabs.addTab(self.stack, "Label")
        self.tabs.addTab(self.training, "Train")
        self.tabs.addTab(self.following, "Follow")
        self.notice = NoticeLabel(reserved_lines=2)
        self.setLayout(layout := column(self.tabs, self.files.question, self.notice))
        layout.setContentsMargins(6, 0, 6, 0)
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        controller, state = self.controller, self.controller.state
        self.notice.display(self._fault() or state.notice or self._caution())
        self.files.refresh()
        self.stack.show_content(state.labeller is not None, "Opening…" if controller.busy else "")
        if self._labeller.changed(state.labeller) and state.labeller:
            self.tabs.setCurrentWidget(self.stack)
            self.labelling.setFocus()
        if self.tabs.currentWidget() is self.training:
            self.training.content.refresh()
        else:
            (self.following if self.tabs.currentIndex() else self.labelling).refresh()

    def _show_label(self, photo: Path) -> None:
        self.controller.show_label(photo)
        self.tabs.setCurrentWidget(self.stack)
        self.labelling.setFocus()

    def _fault(self) -> Notice | None:
        autosaver, loop = self.controller.state.autosaver, self.controller.state.loop
        if autosaver.error:
            return Notice(
                f"Labels not saved: {autosaver.unsaved}. {autosaver.error} Lobula keeps trying.",
                True,
            )
        ended = loop.fault if loop and self.following.isVisible() else ""
        return Notice(ended, True) if ended else None

    def _caution(self) -> Notice | None:
        if refusals := list(self.controller.state.autosaver.refusals.values()):
            others = ", ".join(each.edit.photo.name for each in refusals[-6:-1])
            also = f" The same goes for {others}." if others else ""
            return Notice(refusals[-1].message + also, True)
        if (follower := self.controller.state.follower) and follower.warning:
            return Notice(follower.warning)
        labeller = self.controller.state.labeller
        doubts = labeller.collection.doubts if labeller else ""
        return Notice(doubts) if doubts else None
