"""Evolved spiking pilots."""

from lobula.app.commands.evolution import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout

JOB = JobDeclaration(
    controller="lobula.controllers.evolution.controller.evolution:EvolutionController",
    panels={
        "Evolution": "lobula.widgets.evolution.panel:EvolutionPanel",
        "Genome": "lobula.widgets.genome.panel:GenomePanel",
    },
    layout=Layout(
        "Evolve",
        "dna",
        "Evolve pilots, and look inside them",
        columns={(("Evolution", "Genome"),): 64, (("Arena",), ("Camera", "Connection")): 36},
        heights={"Arena": 54, "Camera": 46},
        is_first=True,
    ),
    commands=(commands,),
    keys={
        "In the Genome panel": {
            "Arrows": "Choose a weight",
            "+, −, Enter": "Raise, lower or toggle it",
            "Ctrl+Z": "Undo",
        }
    },
    starts_with_window=True,
)
