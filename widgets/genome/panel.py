"""Look into one network, change it, and see at once what the change does."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSplitter

from lobula.controllers.evolution.controller.editor import RETEST_TRIALS
from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.controllers.evolution.controller.state import OpenGenome
from lobula.controllers.evolution.service.request import RunRequest
from lobula.drivers.bodies import TITLES
from lobula.resources import GENOMES
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.genome.activity import ActivityView
from lobula.widgets.genome.circuit import Circuit
from lobula.widgets.genome.matrix import Matrix
from lobula.widgets.views.controls import (
    NoticeLabel,
    boxed,
    button,
    choose_path,
    column,
    menu_button,
    readout,
    relabel,
    row,
)
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.table import Table

if TYPE_CHECKING:
    from lobula.controllers.evolution.store.genome import Genome

_GENOME_FILES = "Genomes (*.json)"
_HEADINGS = {
    "Retest": f"Both genomes get the same {RETEST_TRIALS} new trials, in the standard room",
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
        self.notice = NoticeLabel()
        self.matrix = Matrix(controller)
        self.circuit = Circuit()
        self.matrix.neuron_chosen.connect(self._show_circuit)
        self.circuit.neuron_clicked.connect(self.matrix.choose)
        self.scores = Table(_HEADINGS, ("Reference", "0.000 ± 0.000", "000 mm/s", "No contact"))
        self.scores.set_visible_rows(2)
        self.activity = ActivityView()
        self.live = OrEmpty(
            self.activity,
            "Run the genome to see its spikes and membrane potentials.",
            "Run it",
            controller.fly,
        )

        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(self.matrix)
        wiring = QSplitter(childrenCollapsible=False)
        wiring.addWidget(scroller)
        wiring.addWidget(self.circuit)
        wiring.setSizes([680, 320])
        parts = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        parts.addWidget(boxed(column(wiring, self.scores)))
        parts.addWidget(self.live)
        parts.setSizes([620, 380])
        self.stack = OrEmpty(
            parts,
            "Shows an evolved network's wiring and spikes, and lets you change it gene by gene.",
            "Evolve a Khepera pilot",
            lambda: controller.evolve(RunRequest("sim://khepera")),
        )
        self.setLayout(layout := column(self._make_buttons(), self.notice, self.stack))
        layout.setStretch(2, 1)

    def _make_buttons(self) -> QHBoxLayout:
        self.run = button("Run", "play", "Let this genome steer the device", self._run_or_stop)
        self.undo = button(
            "Undo", "undo", "Go back one edit or genome (Ctrl+Z)", self._controller.undo
        )
        self.undo.setShortcut(QKeySequence(QKeySequence.StandardKey.Undo))
        self.compare, menu = menu_button("Compare", "compare", "Choose a reference genome")
        self.pin = menu.addAction("Keep this one as the reference for others", self._pin)
        self.pin_file = menu.addAction("Use a genome file as the reference…", self._pick_reference)
        self.unpin = menu.addAction("Drop the reference", lambda: self._controller.pin(None))
        self.import_button = button("Import…", "import", "Open a genome file", self._pick_import)
        self.starters, menu = menu_button("", "gift", "Open a ready-made pilot")
        for robot, title in TITLES.items():
            path = GENOMES / f"{robot}.json"
            menu.addAction(
                f"The ready-made {title} pilot", partial(self._controller.import_genome, path)
            )
        self.export = button("Export…", "export", "Save this genome, as edited", self._pick_export)
        buttons = row(
            self.name,
            self.run,
            self.undo,
            self.compare,
            self.starters,
            self.import_button,
            self.export,
        )
        buttons.setStretch(0, 1)
        return buttons

    def refresh(self) -> None:
        controller, state = self._controller, self._controller.state
        opened = state.opened
        self.stack.show_content(opened is not None, "Evolving…" if self._controller.busy else "")
        self.notice.display(state.notice or controller.pilot_notice)
        self.undo.setEnabled(len(state.undo_stack) > 1)
        for control in (self.run, self.compare, self.export):
            control.setEnabled(opened is not None)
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
        activity = state.pilot.activity if state.pilot and flying else None
        self.live.show_content(activity is not None, "Starting…" if flying else "")
        if activity and self._activity.changed(activity, self.matrix.neuron):
            threshold = opened.genome.recipe.network.threshold
            self.activity.display(activity, self.matrix.neuron, threshold)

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
        if self._controller.flying_here == self.matrix.genome:
            self._controller.stop_job()
        else:
            self._controller.fly()

    def _pin(self) -> None:
        self._controller.pin(self.matrix.genome)

    def _pick_reference(self) -> None:
        choose_path(self, "Compare with a genome", self._controller.pin_file, _GENOME_FILES)

    def _pick_import(self) -> None:
        choose_path(self, "Import a genome", self._controller.import_genome, _GENOME_FILES)

    def _pick_export(self) -> None:
        choose_path(
            self, "Export the genome", self._controller.export_genome, _GENOME_FILES, "genome.json"
        )
