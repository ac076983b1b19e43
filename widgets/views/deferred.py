"""A part of a panel that is made only once it is needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

Content = TypeVar("Content", bound=QWidget)


class Deferred(QWidget, Generic[Content]):
    """For one with plots: each takes 15 ms to make, for which the window would stand still."""

    def __init__(self, make: Callable[[], Content]) -> None:
        super().__init__()
        self._make, self._layout = make, QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)

    @cached_property
    def content(self) -> Content:
        self._layout.addWidget(content := self._make())
        return content

    def showEvent(self, event: QShowEvent) -> None:
        self.content.show()
