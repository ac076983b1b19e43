"""The button that snoozes one camera, or all."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QPushButton

from lobula.controllers.surveillance.store.settings import LONGEST_SNOOZE_S
from lobula.widgets.views.controls import menu_button, relabel

_SNOOZES_S = {
    "For 10 minutes": 600,
    "For an hour": 3600,
    "For 8 hours": LONGEST_SNOOZE_S,
    "End the snooze": 0,
}


def snooze_button(whom: str, snooze: Callable[[float], None]) -> QPushButton:
    result, menu = menu_button(
        "Snooze", "sleep", f"Alarms of {whom} are still listed. You are told only if it cannot see"
    )
    for text, seconds in _SNOOZES_S.items():
        menu.addAction(text, partial(snooze, seconds))
    return result


def show_snooze(button: QPushButton, is_snoozed: bool) -> None:
    relabel(button, *(("Snoozed", "bell-off") if is_snoozed else ("Snooze", "sleep")))
