"""Carrying labels to other frames, reviewing the drafts, and a video's frame rate."""

from collections import Counter
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.store.frame_rates import FrameRates
from lobula.controllers.walkway.store.label import State
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import boxed, label, menu_button, readout, row, tipped
from lobula.widgets.walkway.label_actions import LabelActions


class VideoBar(QWidget):
    """It takes room only for a video or for drafts. `back` and `forward` are shown elsewhere."""

    def __init__(self, actions: LabelActions) -> None:
        super().__init__()
        self._controller = controller = actions.controller
        self._rates = Latest()
        self._revision: object = None
        self._counts = Counter[State]()
        carrying = controller.carrying
        self.back = actions.button(
            "",
            "rewind",
            "Carry this frame's objects back through the frames before it",
            "Shift+V",
            partial(actions.move, partial(carrying.carry, direction=-1)),
        )
        self.forward = actions.button(
            "Carry",
            "fast-forward",
            "Carry this frame's objects through the frames after it",
            "V",
            partial(actions.move, partial(carrying.carry, direction=1)),
        )
        self.check = actions.button(
            "Check next",
            "alert-circle-outline",
            "Go to the next draft that is unsure or has lost an object",
            "K",
            partial(actions.move, carrying.go_to_doubtful),
        )
        self.drafts, menu = menu_button(
            "Drafts", "check-all", "Carried masks are drafts until you accept them"
        )
        for text, action in (
            ("Accept the sure ones", partial(carrying.accept_drafts, doubtful_too=False)),
            ("Accept unsure and lost ones too", partial(carrying.accept_drafts, doubtful_too=True)),
            ("Discard all", carrying.discard_drafts),
        ):
            menu.addAction(text, partial(actions.move, action))
        self.tally = readout()
        self.rate = tipped(QComboBox(), "Frames that you have labelled are shown at every rate")
        self.rate.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.rate.activated.connect(lambda: controller.choose_rate(self.rate.currentData()))
        self._rate_chooser = boxed(row(label("Frames a second"), self.rate))
        layout = row(self.check, self.drafts, self.tally, self._rate_chooser)
        layout.setStretchFactor(self.tally, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.hide()
        for control in (self.drafts, self.rate):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def display(self, labeller: Labeller) -> None:
        if self._revision != (revision := (labeller, labeller.revision)):
            self._revision = revision
            self._counts = Counter(state for state, _ in labeller.states.values())
        counts, is_idle = self._counts, not self._controller.busy
        sure, unsure, lost = counts[State.CARRIED], counts[State.UNSURE], counts[State.LOST]
        has_drafts = bool(sure or unsure or lost)
        self.tally.setText(f"{sure} sure, {unsure} unsure, {lost} lost" if has_drafts else "")
        self.back.setEnabled(labeller.index > 0)
        self.forward.setEnabled(labeller.index < len(labeller.names) - 1)
        self.check.setEnabled(bool(unsure or lost))
        # Or drafts that the user has not seen would be accepted once the carrying ends.
        self.drafts.setEnabled(has_drafts and is_idle)
        self.rate.setEnabled(is_idle)
        rates = self._controller.state.frame_rates
        self.setVisible(has_drafts or rates is not None)
        if self._rates.changed(rates, is_idle) and is_idle:
            self._show_rates(rates)

    def _show_rates(self, rates: FrameRates | None) -> None:
        self._rate_chooser.setVisible(rates is not None)
        self.rate.clear()
        if rates:
            for rate_hz in rates.choices_hz:
                text = "all" if rate_hz == rates.full_hz else f"{rate_hz:.2g}"
                self.rate.addItem(text, rate_hz)
            self.rate.setCurrentIndex(rates.choices_hz.index(rates.chosen_hz))
