"""Labelling and following walkways."""

from lobula.app.commands.walkway import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout, Opening
from lobula.resources import PICTURES
from lobula.widgets.views import file_kinds

JOB = JobDeclaration(
    controller="lobula.controllers.walkway.controller.walkway:WalkwayController",
    panels={"Walkway": "lobula.widgets.walkway.panel:WalkwayPanel"},
    layout=Layout(
        "Label",
        "walk",
        "Label photos, train on them, and follow a path",
        columns={(("Walkway", "Video", "Connection"),): 100},
        revision=3,
    ),
    summary="Mark paths in photos by clicking, train a model on them, and let a robot follow it.",
    picture=PICTURES / "label.png",
    manual_page="walkway.md",
    openings=(
        Opening("Label a folder of photos", None, lambda job, path: job.open(path)),
        Opening("Label a video or recording", file_kinds.FILMS, lambda job, path: job.open(path)),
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
