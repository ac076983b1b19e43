"""The Learn tab: episodes, the learning curve, and the comparison."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from lobula.controllers.gimbal.controller import GimbalController
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.steering import EPISODE_S, Trials
from lobula.controllers.gimbal.store.policies import RECIPE_NAMES
from lobula.widgets.dock import Latest
from lobula.widgets.views import file_kinds
from lobula.widgets.views.bars import Bars
from lobula.widgets.views.controls import (
    button,
    choose_path,
    column,
    label,
    menu_button,
    readout,
    row,
    tipped,
)
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, RED

TITLES = {"nfq": "Learned", "open-loop": "Open loop", "pid": "PID", "predictor": "Predictor"}

_HEADROOM = 1.25


def _show(bars: Bars, results: Mapping[str, Trials], figure: Callable[[Trials], float]) -> None:
    values = {}
    for name, result in results.items():
        if result.cut_short:
            values[f"{TITLES[name]}: cut short"] = math.inf
        else:
            values[f"{TITLES[name]} {figure(result):.2f}"] = figure(result)
    # Only a run that was cut short fills the room, so that it reads as the worst.
    bars.display(values, max(filter(math.isfinite, values.values()), default=1.0) * _HEADROOM)


def _status(policy: Policy | None) -> str:
    if policy is None:
        return "No policy yet"
    motion_s = policy.facts.motion_s
    motion = f", {motion_s / 60:.1f} min of motion" if motion_s else ""
    return f"Policy of {policy.facts.episodes} episodes{motion}"


class LearnTab(QWidget):
    """Starts learning and comparing, and shows their results."""

    def __init__(self, controller: GimbalController) -> None:
        super().__init__()
        self._station, self._controller = controller.station, controller
        self._curve, self._comparison = Latest(), Latest()
        self.recipe = tipped(QComboBox(), "How it learns. History is the best")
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
        self.save = menu.addAction("Save as…", self._save)
        self.status = readout()
        self.plot = Plot(
            "Episode",
            "Error, % of width",
            "The RMS distance of the target from the aim, while exploring",
        )
        self._errors = self.plot.line("Error", BLUE)
        self._losses = self.plot.dots("Target lost", RED)
        self.compare = button(
            "Compare", "scale-balance", "Give all the controllers the same paths", self._compare
        )
        self.result = Bars("RMS error, °", "Shorter is better", "Press Compare.")
        self.shake = Bars("Shake, °/s", "The RMS change of the target's speed in the picture")
        for bars in (self.result, self.shake):
            bars.setMaximumHeight(6 * self.fontMetrics().height() + 10)
        second = row(self.status, self.compare, self.more)
        second.setStretch(0, 1)
        self.duration = label()
        first = row(self.recipe, self.episodes, self.duration, self.learn)
        self.setLayout(layout := column(first, second, self.plot, row(self.result, self.shake)))
        layout.setStretch(2, 1)

    def refresh(self, steers: bool) -> None:
        controller, learning = self._controller, self._controller.state.learning
        for control in (self.recipe, self.episodes, self.learn, self.more):
            control.setEnabled(steers and not controller.busy)
        self.compare.setEnabled(steers and not controller.busy and learning.policy is not None)
        self.save.setEnabled(learning.policy is not None)
        task = controller.task
        self.status.setText(_status(learning.policy))
        self.duration.setText(f"{self.episodes.value() * EPISODE_S / 60:.1f} min of motion")
        curve = (task and task.progress.details) or learning.curve
        if self._curve.changed(curve):
            errors, lost = np.array(curve, float).reshape(-1, 2).T
            numbers = np.arange(len(errors)) + 1
            self._errors.setData(numbers, errors * 100)
            self._losses.setData(numbers[lost > 0], errors[lost > 0] * 100)
        if self._comparison.changed(results := controller.state.comparison):
            _show(self.result, results, lambda result: result.rms_error_deg)
            _show(self.shake, results, lambda result: result.shake_deg_s)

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
            choose_path(self, "Open a policy", load, file_kinds.MODELS)

    def _save(self) -> None:
        choose_path(
            self,
            "Save the policy",
            self._controller.export_policy,
            file_kinds.MODELS,
            "policy.onnx",
        )
