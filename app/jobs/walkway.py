"""Labelling and following walkways."""

from lobula.app.commands.walkway import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout

JOB = JobDeclaration(
    controller="lobula.controllers.walkway.controller.walkway:WalkwayController",
    panels={"Walkway": "lobula.widgets.walkway.panel:WalkwayPanel"},
    layout=Layout(
        "Label",
        "walk",
        "Label photos, train on them, and follow a path",
        columns={(("Walkway", "Arena", "Camera", "Connection"),): 100},
        revision=2,
    ),
    commands=(commands,),
    takes_recordings_in="Walkway",
    keys={
        "While labelling": {
            "1 to 9, 0": "Choose a class, or give it to the object that is selected",
            "C, B, E, P, S": "Clicks and boxes, brush, eraser, polygon, select",
            "O": "Start a new object",
            "X, Delete": "Split the object into its parts, or delete it",
            "[, ]": "A smaller or larger brush",
            "Enter, Backspace, Esc": "Close the polygon, take back a corner, or drop it",
            "F": "Fit the photo",
            "Ctrl+Z, Ctrl+Y": "Undo, redo",
            "Enter, N": "Accept the label, or accept that there is nothing to label",
            "A, D, U": "The photo before, the next, the least certain",
            "V, Shift+V": "Carry this frame's objects forward, or back",
            "K": "The next carried frame that needs checking",
            "←, ↑, →": "Sort as left, straight or right",
        }
    },
)
