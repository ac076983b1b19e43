"""The choices that start a run."""

from pathlib import Path

from PySide6.QtCore import QRegularExpression
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from controllers.evolution.catalogue import RECIPE_NAMES
from controllers.evolution.controller import EvolutionController
from drivers.sim.bodies import BODIES, TITLES
from widgets.views.controls import STRETCH, button, choose_path, label, row, tipped

_RECIPE_FILES = "Recipes (*.toml)"


def _number_field(placeholder: str, tip: str) -> QLineEdit:
    field = tipped(QLineEdit(placeholderText=placeholder), tip)
    field.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,10}"), field))
    field.setFixedWidth(field.fontMetrics().horizontalAdvance("000000000"))
    return field


def _number_in(field: QLineEdit) -> int | None:
    return int(field.text()) if field.text() else None


class RunSetup(QWidget):
    def __init__(self, controller: EvolutionController) -> None:
        super().__init__()
        self._controller = controller
        self.robot = tipped(QComboBox(), "The simulated robot to evolve a pilot for")
        for name in BODIES:
            self.robot.addItem(TITLES[name], name)
        self.recipe = tipped(QComboBox(), "The network, trials, selection and fitness")
        for name in RECIPE_NAMES:
            self.recipe.addItem(name, name)
        self.open_recipe = button("", "folder-open", "Use a recipe file", self._pick_recipe)
        self.copy_recipe = button("", "content-copy", "Save a copy to change", self._pick_copy)
        self.seed = _number_field("new", "The same seed gives the same run")
        self.generations = _number_field("recipe's", "How many generations to breed")
        self.evolve = button("Evolve", "dna", "Start a run, then watch its best", self.start)
        self.evolve.setDefault(True)
        for field in (self.seed, self.generations):
            field.returnPressed.connect(self.start)
        layout = row(
            *(label("Robot"), self.robot),
            *(label("Recipe"), self.recipe, self.open_recipe, self.copy_recipe),
            *(label("Seed"), self.seed, label("Generations"), self.generations),
            *(STRETCH, self.evolve),
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def start(self) -> None:
        self._controller.evolve(
            self.robot.currentData(),
            self.recipe.currentData(),
            _number_in(self.seed),
            _number_in(self.generations),
        )

    def _pick_recipe(self) -> None:
        choose_path(self, "Use a recipe file", self._use, _RECIPE_FILES)

    def _pick_copy(self) -> None:
        choose_path(self, "Save a copy", self._copy, _RECIPE_FILES, save_as="my-recipe.toml")

    def _copy(self, path: Path) -> None:
        self._controller.copy_recipe(self.recipe.currentData(), path)
        self._use(path)

    def _use(self, path: Path) -> None:
        if self.recipe.findData(str(path)) < 0:
            self.recipe.addItem(path.name, str(path))
        self.recipe.setCurrentIndex(self.recipe.findData(str(path)))
