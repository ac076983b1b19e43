"""Evolved spiking pilots."""

from lobula.app.commands.evolution import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout, Opening
from lobula.resources import PICTURES
from lobula.widgets.views import file_kinds

JOB = JobDeclaration(
    controller="lobula.controllers.evolution.controller.evolution:EvolutionController",
    panels={
        "Evolution": "lobula.widgets.evolution.panel:EvolutionPanel",
        "Genome": "lobula.widgets.genome.panel:GenomePanel",
        "Recipe": "lobula.widgets.evolution.recipe_panel:RecipePanel",
        "Room": "lobula.widgets.evolution.room_panel:RoomPanel",
    },
    layout=Layout(
        "Evolve",
        "dna",
        "Evolve pilots, and look inside them",
        columns={
            (("Evolution", "Genome", "Recipe", "Room"),): 64,
            (("Arena",), ("Camera", "Connection")): 36,
        },
        heights={"Arena": 54, "Camera": 46},
        revision=2,
    ),
    summary="Breed a small network that steers a robot around walls and furniture by its camera.",
    picture=PICTURES / "evolve.png",
    manual_page="evolution.md",
    openings=(
        Opening(
            "Open a pilot", file_kinds.GENOMES, lambda job, path: job.import_genome(path), "Genome"
        ),
    ),
    commands=(commands,),
    keys={
        "In the Genome panel": {
            "Arrows": "Choose a weight",
            "+, −, Enter": "Raise, lower or toggle it",
            "Ctrl+Z": "Undo",
        },
        "In the Room panel": {
            "Arrows": "Move the chosen corner or obstacle",
            "Delete": "Remove it",
            "Ctrl+Z": "Undo",
        },
    },
)
