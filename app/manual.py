"""The manual under Help, read from the pages that are installed with Lobula."""

import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QTextBrowser, QWidget

from lobula.resources import MANUAL
from lobula.widgets.views.controls import STRETCH, button, column, label, row, tipped

CONTENTS = "index.md"

_EXAMPLE_SUFFIXES = (".py", ".toml")
_SIZE, _PICTURE_PX = QSize(900, 640), 760


def anchor_of(heading: str) -> str:
    """As GitHub names it, since the same pages are read there."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


class _Pages(QTextBrowser):
    """Qt gives Markdown's headings no anchors, and shows its pictures at their full size."""

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if (path := Path(QUrl(name).toLocalFile())).suffix in _EXAMPLE_SUFFIXES:
            return f"```\n{path.read_text(encoding='utf-8')}```"
        if kind != QTextDocument.ResourceType.ImageResource:
            return super().loadResource(kind, name)
        picture, scale = QImage(str(MANUAL / QUrl(name).fileName())), self.devicePixelRatioF()
        smooth = Qt.TransformationMode.SmoothTransformation
        picture = picture.scaledToWidth(round(_PICTURE_PX * scale), smooth)
        picture.setDevicePixelRatio(scale)
        return picture

    def wrap_code(self) -> None:
        """Or one long command would make the whole page scroll sideways."""
        (edit := QTextCursor(document := self.document())).beginEditBlock()
        for block in self._blocks():
            if (style := block.blockFormat()).nonBreakableLines():
                style.setNonBreakableLines(False)
                QTextCursor(block).setBlockFormat(style)
        edit.endEditBlock()
        # Edited halfway through its first layout, it would leave whole sections blank.
        document.markContentsDirty(0, document.characterCount())
        document.size()

    def scroll_to_heading(self, anchor: str) -> None:
        for block in self._blocks():
            if block.blockFormat().headingLevel() and anchor_of(block.text()) == anchor:
                top_px = self.document().documentLayout().blockBoundingRect(block).top()
                self.verticalScrollBar().setValue(round(top_px))
                return

    def _blocks(self) -> Iterator[QTextBlock]:
        document = self.document()
        return map(document.findBlockByNumber, range(document.blockCount()))


class ManualWindow(QDialog):
    """Not modal, so that it can stay open beside the task."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lobula's manual")
        self.pages = _Pages(openLinks=False)
        self.pages.document().setDocumentMargin(18)
        self.pages.sourceChanged.connect(self.pages.wrap_code)
        self.pages.anchorClicked.connect(self._follow)
        self.back = button("Back", "arrow-left", "To the page before", self.pages.backward)
        self.pages.backwardAvailable.connect(self.back.setEnabled)
        self.contents = button("Contents", "book-open", "All pages", lambda: self.turn_to(CONTENTS))
        for control in (self.back, self.contents):
            control.setAutoDefault(False)  # Enter is for the search
        self.search = tipped(QLineEdit(placeholderText="Find on this page"), "Enter finds the next")
        self.search.returnPressed.connect(self._find_next)
        self.verdict = label()
        for change in (self.search.textChanged, self.pages.sourceChanged):
            change.connect(self.verdict.clear)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        tools = row(self.back, self.contents, STRETCH, self.verdict, self.search)
        self.setLayout(column(tools, self.pages))
        self.resize(_SIZE)

    def turn_to(self, page: str) -> None:
        self.show()
        self.raise_()
        self._follow(QUrl(page))

    def _follow(self, link: QUrl) -> None:
        if link.scheme():
            QDesktopServices.openUrl(link)
            return
        page = QUrl.fromLocalFile(MANUAL / link.path()) if link.path() else self.pages.source()
        page.setFragment(link.fragment())  # so that Back undoes a jump within a page too
        self.pages.setSource(page, QTextDocument.ResourceType.MarkdownResource)
        self.pages.scroll_to_heading(link.fragment())

    def _find_next(self) -> None:
        words = self.search.text()
        if words and self.pages.document().find(words).isNull():
            self.verdict.setText("Not on this page")
        elif not self.pages.find(words):
            self.pages.moveCursor(QTextCursor.MoveOperation.Start)
            self.pages.find(words)
