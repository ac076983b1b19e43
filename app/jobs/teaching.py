"""Teaching by demonstration."""

from lobula.app.commands.teaching import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout

JOB = JobDeclaration(
    controller="lobula.controllers.teaching.controller:TeachingController",
    panels={"Teaching": "lobula.widgets.teaching.panel:TeachingPanel"},
    layout=Layout(
        "Teach",
        "school",
        "Drive a task or walk a route, and have the robot repeat it",
        columns={(("Teaching",),): 70, (("Arena",), ("Camera", "Connection")): 30},
        heights={"Arena": 40, "Camera": 60},
        drives=True,
        revision=2,
    ),
    commands=(commands,),
    takes_recordings_in="Teaching",
)
