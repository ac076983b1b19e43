"""A pilot for the robot's own chip: what it needs there, and its files."""

from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.evolution.method.recipe import CYCLE_MS
from lobula.controllers.evolution.store.c_source import (
    C_FILE,
    USUAL_FRACTION_BITS,
    c_source,
    fraction_bits,
)
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.outputs import OutputKind, Outputs, first_line
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, write_bytes, write_text
from lobula.resources import PILOT_SKETCH

_SKETCH = OutputKind("pilot's sketch", lambda path: first_line(path) == first_line(PILOT_SKETCH))
_CYCLES_PER_MS = 16_000
_FOR_A_ROVER = "Its eye needs a fast chip with floating point, and 48 KiB of memory."


@dataclass(frozen=True)
class Needs:
    """Of the pilot with its sketch, on an ATmega328P."""

    flash_bytes: int
    memory_bytes: int
    """With the stack."""
    cycles: int
    """Of the processor, from the start of a picture to the motors' command."""

    def __str__(self) -> str:
        return (
            f"{self.flash_bytes / 1024:.1f} KiB of flash, {self.memory_bytes:,} bytes of memory "
            f"and {self.cycles / _CYCLES_PER_MS:.0f} ms for each picture"
        )

    def fit(self, chip: "Needs") -> bool:
        return (
            self.flash_bytes <= chip.flash_bytes
            and self.memory_bytes <= chip.memory_bytes
            and self.cycles <= chip.cycles
        )


UNO = Needs(flash_bytes=30 * 1024, memory_bytes=2048, cycles=CYCLE_MS * _CYCLES_PER_MS)
"""What an Uno or a Nano offers, beside the larger of their bootloaders."""


def needs_of(genome: Genome) -> Needs | None:
    """At most, whatever it sees, by factors measured in simavr. A rover's is far beyond an Uno."""
    if (recipe := genome.recipe).looming:
        return None
    neurons, eyes = recipe.network.neurons, recipe.receptors.photoreceptors
    receptors = recipe.receptor_count(genome.robot)
    # A neuron costs most if its reset only just holds it back, or else if it fires all it can.
    neuron_step = max(900, 630 + 14 * neurons)
    if fraction_bits(genome) != USUAL_FRACTION_BITS:
        neuron_step += 200
    senses = 3000 * eyes + receptors * (450 + 330 * neurons)
    return Needs(
        flash_bytes=8900 + neurons * (neurons + receptors),
        memory_bytes=520 + neurons * (17 + recipe.network.delay_ms) + 6 * receptors + 8 * eyes,
        cycles=200_000 + senses + CYCLE_MS * neurons * neuron_step,
    )


def export_for_chip(
    genome: Genome, outputs: Outputs, c_file: Path | None = None, sketchbook: Path | None = None
) -> str:
    """Write the C file, a sketch's folder with that file in it, or both, and say what was done.

    A sketch that is there already is kept, since it holds the user's pins and constants.
    """
    source, needs, copies, said = c_source(genome), needs_of(genome), [], []
    if c_file:
        copies.append(outputs.file(c_file, C_FILE))
        said.append(f"Saved {c_file}.")
    if sketchbook:
        if needs is None:
            raise LobulaError(
                f"This pilot is too large for an Uno. {_FOR_A_ROVER} Export the C file alone."
            )
        if not needs.fit(UNO):
            raise LobulaError(
                f"This pilot is too large for an Uno or Nano: it needs up to {needs}, and they "
                f"have {UNO}. Evolve one with fewer neurons or receptors, or export the C file "
                "alone for a larger chip."
            )
        sketch = outputs.file(sketchbook / PILOT_SKETCH.stem / PILOT_SKETCH.name, _SKETCH)
        copies.append(outputs.file(sketch.with_name("pilot.c"), C_FILE))
        if sketch.is_file() and sketch.stat().st_size:
            said.append(f"Saved {copies[-1]}, and kept the sketch beside it.")
        else:
            write_bytes(sketch, read_bytes(PILOT_SKETCH))
            said.append(f"Saved {sketch}, with the pilot beside it.")
    for path in copies:
        write_text(path, source)
    if needs is None:
        return " ".join((*said, _FOR_A_ROVER))
    if needs.fit(UNO):
        return " ".join((*said, f"On an Uno or Nano it needs up to {needs}."))
    return " ".join((*said, f"It is too large for an Uno or Nano, where it would need {needs}."))
