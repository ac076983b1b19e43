"""The Learn tab: episodes, the learning curve, and the comparison."""

import math
from functools import partial

import numpy as np
from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from lobula.controllers.gimbal.controller import GimbalController
from lobula.controllers.gimbal.method.steering import Errors, rms
from lobula.controllers.gimbal.store.policies import RECIPE_NAMES
from lobula.widgets.dock import Latest
from lobula.widgets.views.bars import Bars
from lobula.widgets.views.controls import (
    button,
    choose_path,
    column,
    menu_button,
    readout,
    row,
    tipped,
)
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, RED

TITLES = {"nfq": "Learned", "open-loop": "Open loop", "pid": "PID"}

_HEADROOM = 1.25
_ONNX = "ONNX (*.onnx)"


def _bar(result: tuple[str, Errors]) -> tuple[str, float]:
    name, errors_deg = result
    if np.isnan(errors_deg).any():
        return f"{TITLES[name]}: cut short", math.inf
    return f"{TITLES[name]} {rms(errors_deg):.2f}°", rms(errors_deg)


class LearnTab(QWidget):
    """Starts learning and comparing, and shows their results."""

    def __init__(self, controller: GimbalController) -> None:
        super().__init__()
        self._station, self._controller = controller.station, controller
        self._curve, self._comparison = Latest(), Latest()
        self.recipe = tipped(QComboBox(), "The network, and what it remembers")
        self.recipe.addItems([name.capitalize() for name in RECIPE_NAMES])
        self.recipe.activated.connect(lambda place: controller.choose_recipe(RECIPE_NAMES[place]))
        self.episodes = tipped(
            QSpinBox(suffix=" episodes", minimum=1, maximum=1000, value=30),
            "Each lasts up to 10 s, and adds to the earlier ones",
        )
        self.learn = button(
            "Learn", "school", "The gimbal moves by itself about the target", self._learn
        )
        self.more, menu = menu_button(
            "Policy", "file-outline", "Fit again, start over, open or save"
        )
        menu.addAction("Fit the stored episodes again", lambda: self._learn(0))
        menu.addAction("Start over", self._start_over)
        menu.addAction("Open…", self._open)
        menu.addAction("Save as…", self._save)
        self.status = readout()
        self.plot = Plot(
            "Episode",
            "Error, % of width",
            "The RMS distance of the target from the aim, while exploring",
        )
        self._errors = self.plot.line("Error", BLUE)
        self._losses = self.plot.dots("Target lost", RED)
        self.compare = button(
            "Compare", "scale-balance", "Give all three controllers the same paths", self._compare
        )
        self.result = Bars("RMS error", "Shorter is better", "Press Compare.")
        self.result.setMaximumHeight(5 * self.fontMetrics().height() + 10)
        second = row(self.status, self.compare, self.more)
        second.setStretch(0, 1)
        first = row(self.recipe, self.episodes, self.learn)
        self.setLayout(layout := column(first, second, self.plot, self.result))
        layout.setStretch(2, 1)

    def refresh(self, steers: bool) -> None:
        controller, learning = self._controller, self._controller.state.learning
        for control in (self.recipe, self.episodes, self.learn, self.more):
            control.setEnabled(steers and not controller.busy)
        self.compare.setEnabled(steers and not controller.busy and learning.policy is not None)
        policy, task = learning.policy, controller.task
        self.status.setText(
            f"Policy of {policy.facts.episodes} episodes" if policy else "No policy yet"
        )
        curve = (task and task.progress.details) or learning.curve
        if self._curve.changed(curve):
            errors, lost = np.array(curve, float).reshape(-1, 2).T
            numbers = np.arange(len(errors)) + 1
            self._errors.setData(numbers, errors * 100)
            self._losses.setData(numbers[lost > 0], errors[lost > 0] * 100)
        if self._comparison.changed(results := controller.state.comparison):
            bars = dict(map(_bar, results.items()))
            longest_deg = max(filter(math.isfinite, bars.values()), default=1.0)
            # Only a run that was cut short fills the room, so that it reads as the worst.
            self.result.display(bars, longest_deg * _HEADROOM)

    def _learn(self, episodes: int | None = None) -> None:
        if device := self._station.current:
            self._controller.learn(device, self.episodes.value() if episodes is None else episodes)

    def _start_over(self) -> None:
        if device := self._station.current:
            self._controller.start_over(device)

    def _compare(self) -> None:
        if device := self._station.current:
            self._controller.compare(device)

    def _open(self) -> None:
        if device := self._station.current:
            load = partial(self._controller.load_policy, device)
            choose_path(self, "Open a policy", load, _ONNX)

    def _save(self) -> None:
        choose_path(self, "Save the policy", self._controller.export_policy, _ONNX, "policy.onnx")
