"""The choices that start a run."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QRegularExpression
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QSpinBox, QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.evolution.controller.drafts import DraftEditor
from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.controllers.evolution.method.limits import MAX_RUNS
from lobula.controllers.evolution.service.request import RunRequest, simulator_address
from lobula.controllers.evolution.store.catalogue import (
    DEFAULT_RECIPE,
    RECIPE_NAMES,
    default_recipe,
    recipe_path,
)
from lobula.drivers.bodies import BODIES, TITLES
from lobula.drivers.device import Actuator
from lobula.drivers.sim.catalogue import simulated_robot
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import (
    STRETCH,
    boxed,
    button,
    choose_path,
    column,
    label,
    menu_button,
    plain_title,
    row,
    tipped,
    toggle_button,
)


def _number_field(placeholder: str, tip: str) -> QLineEdit:
    field = tipped(QLineEdit(placeholderText=placeholder), tip)
    field.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,10}"), field))
    field.setFixedWidth(field.fontMetrics().horizontalAdvance("000000000"))
    return field


def _number_in(field: QLineEdit) -> int | None:
    return int(field.text()) if field.text() else None


def _is_a_real_robot(connection: Connection) -> bool:
    drives = connection.offered and Actuator.DRIVE in connection.offered.actuators
    return bool(drives and connection.is_real_robot)


class RunSetup(QWidget):
    """The fields of a `RunRequest`, and the Evolve button."""

    def __init__(self, controller: EvolutionController, show_panel: Callable[[str], None]) -> None:
        super().__init__()
        self._station, self._controller = controller.station, controller
        self._robots: list[str | Connection] = []
        self._device = Latest()
        self._room: Path | None = None
        self._estimated: RunRequest | None = None
        self._show_panel, self._usual_recipe = show_panel, DEFAULT_RECIPE
        self._saved_recipes, self._saved_rooms = Latest(), Latest()
        self.robot = tipped(QComboBox(), "A simulated robot, or a real one that is connected")
        self.robot.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.room, menu = menu_button("Standard room", "floor-plan", "Where the trials are held")
        menu.addAction("The standard room", lambda: self._use_room(None))
        self.room_file = menu.addAction("A room file…", self._pick_room)
        self.edit_room = menu.addAction("Draw or change a room", self._edit_room)
        self.recipe = tipped(QComboBox(), "The network, trials, selection and fitness")
        for name in RECIPE_NAMES:
            self.recipe.addItem(name, name)
        self.open_recipe = button("", "folder-open", "Use a recipe file", self._pick_recipe)
        self.edit_recipe = button("", "pencil", "Change this recipe", self._edit_recipe)
        self.seed = _number_field("new", "The same seed gives the same run")
        self.generations = _number_field("recipe's", "How many generations to breed")
        self.runs = tipped(QSpinBox(minimum=1, maximum=MAX_RUNS), "Repeat over this many seeds")
        self.inherit = tipped(QCheckBox(), "Take over the last population of the run that is open")
        self.unattended = tipped(
            QCheckBox("Unattended"),
            "After a lost link or a low battery, the robot starts moving again by itself",
        )
        self.estimate = label(wrap=True)
        self.evolve = button("Evolve", "dna", "Start a run, and watch its best drive", self.start)
        self.evolve.setDefault(True)
        for field in (self.seed, self.generations):
            field.returnPressed.connect(self._start_if_simulated)
        robot = (label("Robot"), self.robot, self.room, self.unattended)
        recipe = (label("Recipe"), self.recipe, self.open_recipe, self.edit_recipe)
        numbers = (label("Seed"), self.seed, label("Generations"), self.generations)
        details = boxed(row(*recipe, *numbers, label("Runs"), self.runs, STRETCH))
        self.options = toggle_button("Options", "tune", "The recipe, and how long to breed")
        self.options.toggled.connect(details.setVisible)
        details.hide()
        what = row(*robot, self.options, self.inherit, STRETCH, self.evolve)
        self.setLayout(layout := column(what, details, self.estimate))
        layout.setContentsMargins(0, 0, 0, 0)
        self.refresh()

    @property
    def chosen_robot(self) -> str | Connection:
        """A simulated robot's name, or a real robot."""
        return self._robots[self.robot.currentIndex()]

    @property
    def request(self) -> RunRequest:
        robot, shown = self.chosen_robot, self._controller.state.view.shown
        return RunRequest(
            robot=simulator_address(robot, self._room) if isinstance(robot, str) else robot,
            recipe=self.recipe.currentData(),
            seed=_number_in(self.seed),
            generations=_number_in(self.generations),
            runs=self.runs.value(),
            start_from=shown.id if shown and self.inherit.isChecked() else None,
            unattended=self.unattended.isChecked(),
        )

    def start(self) -> None:
        self._follow_robot()
        self._controller.evolve(self.request)
        self.inherit.setChecked(False)  # the open run is about to be another

    def _start_if_simulated(self) -> None:
        """Only the button sets a real robot moving."""
        if isinstance(self.chosen_robot, str):
            self.start()

    def refresh(self) -> None:
        self._list_robots()
        self._follow_robot()
        if self._saved_recipes.changed(saved := self._controller.recipe.state.saved) and saved:
            self._use(saved[-1])
        if self._saved_rooms.changed(saved := self._controller.room.state.saved) and saved:
            self._use_room(saved[-1])
        request, shown = self.request, self._controller.state.view.shown
        is_real = isinstance(request.robot, Connection)
        self.room.setHidden(is_real)
        self.unattended.setVisible(is_real)
        self.estimate.setVisible(is_real)
        self.inherit.setVisible(bool(shown and shown.generations_done))
        self.inherit.setText(f"Start from run {shown.id}" if shown else "")
        if isinstance(request.robot, Connection) and request != self._estimated:
            self._estimated = request
            self._controller.ask_estimate(request, request.robot)
        if (estimate := self._controller.state.estimate) and estimate[0] == request:
            self.estimate.setText(estimate[1])

    def _list_robots(self) -> None:
        real = filter(_is_a_real_robot, self._station.connections)
        robots: list[str | Connection] = [*BODIES, *real]
        chosen = self.chosen_robot if self._robots else None
        current = self._station.current
        if self._device.changed(current, current in robots) and current:
            chosen = current if current in robots else simulated_robot(current.address) or chosen
        if robots != self._robots:
            self._robots = robots
            self.robot.clear()
            for each in robots:
                self.robot.addItem(
                    f"Simulated {TITLES[each]}" if isinstance(each, str) else f"Real {each.name}"
                )
        if not self.robot.view().isVisible():
            self.robot.setCurrentIndex(robots.index(chosen) if chosen in robots else 0)

    def _pick_room(self) -> None:
        choose_path(self, "Use a room file", self._use_room, "Rooms (*.toml)")

    def _use_room(self, path: Path | None) -> None:
        self._room = path
        self.room.setText(plain_title(path.name) if path else "Standard room")

    def _pick_recipe(self) -> None:
        choose_path(self, "Use a recipe file", self._use, "Recipes (*.toml)")

    def _edit_recipe(self) -> None:
        self._edit(self._controller.recipe, recipe_path(self.recipe.currentData()), "Recipe")

    def _edit_room(self) -> None:
        self._edit(self._controller.room, self._room, "Room")

    def _edit(self, editor: DraftEditor, path: Path | None, panel: str) -> None:
        """Changes that are not yet saved stay in view."""
        if path and not ((draft := editor.state.draft) and draft.is_changed):
            editor.open(path)
        self._show_panel(panel)

    def _follow_robot(self) -> None:
        """A rover needs a recipe of its own, and the other robots cannot use that one."""
        robot = self.chosen_robot
        usual = default_recipe(robot) if isinstance(robot, str) else DEFAULT_RECIPE
        if usual != self._usual_recipe:
            self._usual_recipe = usual
            self.recipe.setCurrentText(usual)

    def _use(self, path: Path) -> None:
        if self.recipe.findData(str(path)) < 0:
            self.recipe.addItem(path.name, str(path))
        self.recipe.setCurrentIndex(self.recipe.findData(str(path)))
