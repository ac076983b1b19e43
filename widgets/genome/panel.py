"""Look into one network, change it, and see at once what the change does."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSplitter, QTabWidget

from lobula.controllers.evolution.controller.editor import RETEST_TRIALS, robot_for
from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.controllers.evolution.controller.state import OpenGenome
from lobula.controllers.evolution.job.pilot import KEPT_S
from lobula.controllers.evolution.service.request import RunRequest
from lobula.drivers.bodies import TITLES
from lobula.resources import GENOMES
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.evolution.draft_bar import undo_by_key
from lobula.widgets.genome.activity import ActivityView
from lobula.widgets.genome.circuit import Circuit
from lobula.widgets.genome.matrix import Matrix, legend
from lobula.widgets.genome.ranking import RankingView
from lobula.widgets.pilot_controls import PilotControls
from lobula.widgets.views import file_kinds
from lobula.widgets.views.controls import (
    NoticeLabel,
    boxed,
    button,
    choose_path,
    column,
    menu_button,
    plain_title,
    readout,
    relabel,
    row,
)
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.table import Table

if TYPE_CHECKING:
    from lobula.controllers.evolution.store.genome import Genome

_HEADINGS = {
    "Retest": f"Both genomes get the same {RETEST_TRIALS} new trials. A rover's are estimated",
    "Fitness": "The mean, and its standard error",
    "Speed": "Mean forward speed",
    "No contact": "The share of trials in which it touched no wall",
    "Genome": "Genes that differ from the reference are dotted in the matrix",
}


class GenomePanel(Panel):
    """The open genome's wiring, retests and spikes."""

    def __init__(self, controller: EvolutionController) -> None:
        super().__init__()
        self._controller = controller
        self._opened, self._scores, self._activity = Latest(), Latest(), Latest()
        self.name = readout(bold=True)
        self.notice = NoticeLabel(reserved_lines=2)
        self.matrix = Matrix(controller)
        self.circuit = Circuit()
        self.matrix.neuron_chosen.connect(self._show_circuit)
        self.circuit.neuron_clicked.connect(self.matrix.choose)
        self.scores = Table(_HEADINGS, ("Reference", "0.000 ± 0.000", "000 mm/s", "No contact"))
        self.scores.set_visible_rows(2)
        self.ranking = RankingView(controller)
        self.ranking.neuron_chosen.connect(self.matrix.choose)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self._make_activity(), "Spikes")
        self.tabs.addTab(self.ranking, "Ranking")
        self.tabs.addTab(self.circuit, "Circuit")

        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(self.matrix)
        parts = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        parts.addWidget(boxed(column(scroller, legend(), self.scores)))
        parts.addWidget(self.tabs)
        parts.setSizes([580, 420])
        self.stack = OrEmpty(
            parts,
            "Shows an evolved network's wiring and spikes, and lets you change it gene by gene.",
            "Evolve a Khepera pilot",
            lambda: controller.evolve(RunRequest("sim://khepera")),
        )
        self.rover_starter = button("", "robot", "The ready-made pilot for it", self._fly_rover)
        self.stack.add_choice(self.rover_starter)
        self.setLayout(layout := column(self._make_buttons(), self.stack, self.notice))
        layout.setStretch(1, 1)

    def _make_activity(self) -> OrEmpty:
        self.activity, self.pilot_controls = ActivityView(), PilotControls()
        self.clock = readout()
        tip = f"Save the spikes and potentials of the last {KEPT_S} s as a table"
        self.export_spikes = button("Export…", "export", tip, self._pick_spikes)
        (controls := row(self.pilot_controls, self.clock, self.export_spikes)).setStretch(1, 1)
        (layout := column(self.activity, controls)).setStretch(0, 1)
        purpose = "Run the genome to see its spikes and membrane potentials."
        self.live = OrEmpty(boxed(layout), purpose, "Run it", self._controller.fly)
        return self.live

    def _make_buttons(self) -> QHBoxLayout:
        self.run = button("Run", "play", "Let this genome steer the device", self._run_or_stop)
        self.undo = button(
            "Undo", "undo", "Go back one edit or genome (Ctrl+Z)", self._controller.undo
        )
        undo_by_key(self, self._controller.undo)
        self.compare, menu = menu_button("Compare", "compare", "Choose a reference genome")
        self.pin = menu.addAction("Keep this one as the reference for others", self._pin)
        self.pin_file = menu.addAction("Use a genome file as the reference…", self._pick_reference)
        self.unpin = menu.addAction("Drop the reference", lambda: self._controller.pin(None))
        self.import_button = button("Import…", "import", "Open a genome file", self._pick_import)
        self.starters, menu = menu_button("", "gift", "Open a ready-made pilot")
        self.rover_action = menu.addAction("", self._fly_rover)
        for robot, title in TITLES.items():
            path = GENOMES / f"{robot}.json"
            menu.addAction(
                f"The ready-made {title} pilot", partial(self._controller.import_genome, path)
            )
        self.export = button("Export…", "export", "Save this genome, as edited", self._pick_export)
        self.chip, menu = menu_button("Chip", "chip", "Export it as C, for the robot's own chip")
        menu.addAction("An Arduino sketch…", self._pick_sketchbook)
        menu.addAction("One C file, for any chip…", self._pick_c_file)
        buttons = row(
            self.name,
            self.run,
            self.undo,
            self.compare,
            self.starters,
            self.import_button,
            self.export,
            self.chip,
        )
        buttons.setStretch(0, 1)
        return buttons

    def refresh(self) -> None:
        controller, state = self._controller, self._controller.state
        opened = state.opened
        self.stack.show_content(opened is not None, "Evolving…" if self._controller.busy else "")
        self.notice.display(state.notice or controller.pilot_notice)
        self.undo.setEnabled(len(state.undo_stack) > 1)
        for control in (self.run, self.compare, self.export, self.chip):
            control.setEnabled(opened is not None)
        self._offer_rover_pilot()
        if opened is None:
            return
        if self._opened.changed(opened):
            self.name.setText(opened.genome.name)
            self.unpin.setEnabled(opened.reference is not None)
            self.matrix.display(opened.genome, opened.reference)
        if self._scores.changed(opened, state.evaluations):
            rows = self._score_rows(opened)
            self.scores.fill(len(rows), rows.__getitem__, None)

        flying = controller.flying_here == opened.genome
        relabel(self.run, *(("Stop", "stop") if flying else ("Run", "play")))
        self.ranking.display(state)
        self.pilot_controls.follow(state.pilot if flying else None)
        pilot = state.last_pilot  # what led up to a stop can still be looked at
        activity = pilot.activity if pilot and pilot.genome == opened.genome else None
        self.live.show_content(activity is not None, "Starting…" if flying else "")
        if activity and self._activity.changed(activity, self.matrix.neuron):
            threshold, cycle = opened.genome.recipe.network.threshold, activity.cycles[-1]
            self.activity.display(activity, self.matrix.neuron, threshold)
            self.clock.setText(f"At {(cycle.start_ms + len(cycle.spikes)) / 1000:.1f} s")

    def _offer_rover_pilot(self) -> None:
        device = self._controller.station.current
        name = plain_title(device.name) if device and robot_for(device) == "rover" else ""
        for offer in (self.rover_starter, self.rover_action):
            offer.setVisible(bool(name))
            offer.setText(f"Run the rover's pilot on {name}")

    def _fly_rover(self) -> None:
        self._controller.fly_starter("rover", self._controller.station.current)

    def _score_rows(self, opened: OpenGenome) -> list[tuple[str, str, str, str, str]]:
        differences = self.matrix.differences
        remark = ""
        if opened.reference:
            count = "another size" if differences is None else f"genes changed: {differences.sum()}"
            remark = f" ({count})"
        rows = [("This one", *self._score_cells(opened.genome), opened.genome.name + remark)]
        if opened.reference:
            rows.append(("Reference", *self._score_cells(opened.reference), opened.reference.name))
        return rows

    def _score_cells(self, genome: "Genome") -> tuple[str, str, str]:
        if (result := self._controller.state.evaluations.get(genome)) is None:
            return "Testing…", "", ""
        return (
            f"{result.fitness:.3f} ± {result.fitness_error:.3f}",
            f"{result.speed_m_s * 1000:.0f} mm/s",
            f"{result.clean_share:.0%}",
        )

    def _show_circuit(self, neuron: int) -> None:
        if self.matrix.genome:
            self.circuit.display(self.matrix.genome, neuron)

    def _run_or_stop(self) -> None:
        opened = self._controller.state.opened
        if opened and self._controller.flying_here == opened.genome:
            self._controller.stop_job()
        else:
            self._controller.fly()

    def _pin(self) -> None:
        self._controller.pin(self.matrix.genome)

    def _pick_reference(self) -> None:
        choose_path(self, "Compare with a genome", self._controller.pin_file, file_kinds.GENOMES)

    def _pick_import(self) -> None:
        choose_path(self, "Import a genome", self._controller.import_genome, file_kinds.GENOMES)

    def _pick_export(self) -> None:
        choose_path(
            self,
            "Export the genome",
            self._controller.export_genome,
            file_kinds.GENOMES,
            "genome.json",
        )

    def _pick_spikes(self) -> None:
        export = self._controller.export_activity
        choose_path(self, "Export spikes and potentials", export, file_kinds.TABLES, "spikes.csv")

    def _pick_sketchbook(self) -> None:
        export = partial(self._controller.export_for_chip, None)
        choose_path(self, "Choose your Arduino sketchbook", export)

    def _pick_c_file(self) -> None:
        choose_path(self, "Export as C", self._controller.export_for_chip, "C (*.c)", "pilot.c")
