"""Opening, capturing, importing and exporting."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QWidget

from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.store.formats.table import WRITERS
from lobula.controllers.walkway.store.sources import photos_folder
from lobula.controllers.workspace.places import Place
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import (
    STRETCH,
    boxed,
    button,
    choose_path,
    column,
    label,
    menu_button,
    readout,
    row,
    tipped,
)


class FilesBar(QWidget):
    """The buttons above the photo, and the question of which class to import."""

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        workspace = controller.station.workspace
        self._controller, self._offered = controller, Latest()
        self.open, menu = menu_button("Open", "folder-open", "Choose the photos to label")
        for text, kinds, folder in (
            ("A folder or DonkeyCar tub", None, None),
            ("A video", "Videos (*.mp4 *.avi *.mov *.mkv *.webm)", None),
            ("A recording", "Recordings (*.mcap)", workspace.folder / Place.RECORDINGS),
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
        for text, kinds in (
            ("A folder of masks or label files", None),
            ("One file", "Labels (*.json *.txt *.png)"),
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
                partial(choose_path, self, "Export into", partial(controller.export, kind)),
            )
        self.title = readout(bold=True)
        self.classes = tipped(QComboBox(), "The classes that these labels hold")
        self.take = button("Import it", "check", "Take this class as the walkway", self._take)
        drop = button("Cancel", "close", "Import nothing", lambda: controller.take_class(None))
        self._question = boxed(
            row(label("Which class is the walkway?"), self.classes, self.take, drop, STRETCH)
        )
        top = row(self.open, self.capture, self.title, self.import_button, self.export)
        top.setStretch(2, 1)
        self.setLayout(layout := column(top, self._question))
        layout.setContentsMargins(0, 0, 0, 0)

    def refresh(self) -> None:
        labeller, offered = self._controller.state.labeller, self._controller.state.offered
        self.title.setText(labeller.collection.title if labeller else "")
        for control in (self.import_button, self.export):
            control.setEnabled(labeller is not None)
        if self._offered.changed(offered):
            self._question.setVisible(offered is not None)
            self.classes.clear()
            self.classes.addItems(offered.classes if offered else [])

    def _take(self) -> None:
        self._controller.take_class(self.classes.currentText())
