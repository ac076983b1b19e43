"""Opening, capturing, importing and exporting."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.store.formats.table import WRITERS
from lobula.controllers.walkway.store.sources import photos_folder
from lobula.controllers.workspace.places import Place
from lobula.widgets.dock import Latest
from lobula.widgets.views import file_kinds
from lobula.widgets.views.controls import (
    STRETCH,
    boxed,
    button,
    choose_path,
    label,
    menu_button,
    row,
    tipped,
)


class FilesBar(QWidget):
    """The buttons beside the tabs. Its `question`, of which class to import, is shown below."""

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        workspace = controller.station.workspace
        self._controller, self._offered = controller, Latest()
        self.open, menu = menu_button("Open", "folder-open", "Choose the photos to label")
        for text, kinds, folder in (
            ("A folder or DonkeyCar tub", None, None),
            ("A video", file_kinds.VIDEOS, None),
            ("A recording", file_kinds.RECORDINGS, workspace.folder / Place.RECORDINGS),
            ("Earlier captures or frames", None, photos_folder(workspace)),
        ):
            menu.addAction(
                f"{text}…", partial(choose_path, self, text, controller.open, kinds, None, folder)
            )
        menu.addAction("Photos of the simulated park", controller.open_park)
        self.capture = button(
            "Capture", "camera", "Add the current device's picture", controller.capture
        )
        self.import_button, menu = menu_button(
            "Import", "import", "Your own labels are never replaced"
        )
        menu.addAction("The labels that came with these photos", self._import_beside)
        for text, kinds in (
            ("A folder of masks or label files", None),
            ("One file", "Labels (*.json *.xml *.txt *.png *.tif *.tiff *.jpg *.bmp)"),
        ):
            menu.addAction(
                f"{text}…", partial(choose_path, self, text, controller.read_labels, kinds)
            )
        self.export, menu = menu_button(
            "Export", "export", "Write the accepted masks into a new folder"
        )
        for kind, writer in WRITERS.items():
            menu.addAction(
                f"{writer.title}…",
                partial(choose_path, self, "Export into", partial(self._export, kind)),
            )
        menu.addSeparator()
        self.only_walkable = menu.addAction("Only the walkable classes, as one")
        self.only_walkable.setCheckable(True)
        self.classes = tipped(QComboBox(), "The classes that these labels hold")
        self.take = button(
            "Import as the walkway", "check", "Take this class as the walkway", self._take
        )
        self.take_all = button(
            "Import all classes",
            "check-all",
            "Add every class to your list, where you can mark those that are walkable",
            lambda: controller.take_class(None, all_classes=True),
        )
        drop = button("Cancel", "close", "Import nothing", lambda: controller.take_class(None))
        self.question = boxed(
            row(self.take_all, label("or only the class"), self.classes, self.take, drop, STRETCH)
        )
        buttons = self.open, self.capture, self.import_button, self.export
        self.setLayout(layout := row(*buttons))
        layout.setContentsMargins(0, 0, 0, 0)
        for control in (*buttons, self.take_all, self.take, drop):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys to the photo

    def refresh(self) -> None:
        labeller, offered = self._controller.state.labeller, self._controller.state.offered
        for control in (self.import_button, self.export):
            control.setEnabled(labeller is not None)
        if self._offered.changed(offered):
            self.question.setVisible(offered is not None)
            self.classes.clear()
            self.classes.addItems(offered.classes if offered else [])

    def _import_beside(self) -> None:
        if labeller := self._controller.state.labeller:
            self._controller.read_labels(labeller.collection.root)

    def _export(self, kind: str, parent: Path) -> None:
        self._controller.export(kind, parent, self.only_walkable.isChecked())

    def _take(self) -> None:
        self._controller.take_class(self.classes.currentText())
