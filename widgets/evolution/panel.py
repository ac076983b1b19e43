"""Start and follow runs of evolution, and pick individuals from them."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.evolution.curves import Curves
from lobula.widgets.evolution.population import Population
from lobula.widgets.evolution.run_list import RunList
from lobula.widgets.evolution.setup import RunSetup
from lobula.widgets.views.controls import NoticeLabel, button, column
from lobula.widgets.views.deferred import Deferred
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.task_bar import TaskBar
from lobula.widgets.views.throttle import Throttle

_PLOT_EVERY_S = 0.2


class EvolutionPanel(Panel):
    """The choices for a run, its progress, its curves and its individuals."""

    def __init__(self, controller: EvolutionController) -> None:
        super().__init__()
        self._controller = controller
        self._latest, self._plotting = Latest(), Throttle(_PLOT_EVERY_S)
        self.setup = RunSetup(controller, self.wants_panel.emit)
        self.task_bar = TaskBar(pausable=True)
        self.notice = NoticeLabel(reserved_lines=2)
        self.curves = Deferred(Curves)
        self.runs = RunList(controller, lambda: self.setup.request)
        self.population = Population(controller, lambda: self.wants_panel.emit("Genome"))

        tables = QSplitter(childrenCollapsible=False, handleWidth=10)
        tables.addWidget(self.runs)
        tables.addWidget(self.population)
        tables.setSizes([540, 460])
        results = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        results.addWidget(self.curves)
        results.addWidget(tables)
        results.setSizes([620, 380])
        self.stack = OrEmpty(
            results,
            "Breeds small spiking networks that steer a robot through a room by its camera.\n"
            "While it runs, the best network so far drives the simulated robot.",
            "Evolve a pilot",
            self.setup.start,
        )
        self.starter = button(
            "Watch a ready-made pilot", "eye", "Run one that ships with Lobula", self._fly_starter
        )
        self.stack.add_choice(self.starter)
        self.setLayout(layout := column(self.setup, self.task_bar, self.stack, self.notice))
        layout.setStretch(2, 1)

    def _fly_starter(self) -> None:
        robot = self.setup.chosen_robot
        self._controller.fly_starter(robot if isinstance(robot, str) else "khepera")

    def refresh(self) -> None:
        controller, state = self._controller, self._controller.state
        self.setup.refresh()
        self.setup.setHidden(controller.busy)
        self.task_bar.follow(controller.task)
        self.notice.display(state.notice or controller.pilot_notice)
        self.stack.show_content(bool(state.view.shown), "Starting…" if controller.busy else "")
        self.runs.display(state)
        self.population.display(state.view)
        is_due = state.view.shown and (not controller.busy or self._plotting.passes())
        if is_due and self._latest.changed(state.view):
            self.curves.content.display(state.view)
