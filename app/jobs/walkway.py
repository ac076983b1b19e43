"""Labelling and following walkways."""

from lobula.app.commands.walkway import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout

JOB = JobDeclaration(
    controller="lobula.controllers.walkway.controller.walkway:WalkwayController",
    panels={"Walkway": "lobula.widgets.walkway.panel:WalkwayPanel"},
    layout=Layout(
        "Label",
        "walk",
        "Label walkways, train on them, and follow the path",
        columns={(("Walkway",),): 73, (("Arena",), ("Camera", "Connection")): 27},
        heights={"Arena": 45, "Camera": 55},
    ),
    commands=(commands,),
    keys={
        "While labelling": {
            "C, B, E, P": "Clicks, brush, eraser, polygon",
            "[, ]": "A smaller or larger brush",
            "Enter, Esc": "Close or drop the polygon being drawn",
            "F": "Fit the photo",
            "Ctrl+Z, Ctrl+Y": "Undo, redo",
            "Enter, N": "Accept the mask, or accept that there is no walkway",
            "A, D, U": "The photo before, the next, the least certain",
            "V": "Carry over the last mask",
            "←, ↑, →": "Sort as left, straight or right",
        }
    },
)
