"""What a panel shows before it has anything to show."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from lobula.widgets.views.controls import STRETCH, boxed, button, column, label, row


class OrEmpty(QStackedWidget):
    """The content, or else what it is for and one button that starts it."""

    def __init__(
        self, content: QWidget, purpose: str, action_text: str, action: Callable[[], object]
    ) -> None:
        super().__init__()
        self._purpose = purpose
        self._text = label(purpose, wrap=True)
        self._text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.start = button(action_text, "play", purpose, action)
        self._choices = row(STRETCH, self.start, STRETCH)
        self._buttons = boxed(self._choices)
        self.addWidget(boxed(column(STRETCH, self._text, self._buttons, STRETCH)))
        self.addWidget(content)

    def add_choice(self, other_button: QWidget) -> None:
        self._choices.insertWidget(self._choices.count() - 1, other_button)

    def show_content(self, has_content: bool, waiting_for: str = "") -> None:
        """While something is on its way, the text says so and the button is hidden."""
        self.setCurrentIndex(has_content)
        self._text.setText(waiting_for or self._purpose)
        self._buttons.setHidden(bool(waiting_for))
