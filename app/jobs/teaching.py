"""Teaching by demonstration."""

from lobula.app.commands.teaching import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout, Opening
from lobula.resources import PICTURES
from lobula.widgets.views import file_kinds

JOB = JobDeclaration(
    controller="lobula.controllers.teaching.controller:TeachingController",
    panels={"Teaching": "lobula.widgets.teaching.panel:TeachingPanel"},
    layout=Layout(
        "Teach",
        "school",
        "Drive a task or walk a route, and have the robot repeat it",
        columns={(("Teaching",),): 70, (("Arena", "Connection"),): 30},
        drives=True,
        revision=3,
    ),
    summary="Drive a task three times, or walk a route with a phone, and the robot repeats it.",
    picture=PICTURES / "teach.png",
    manual_page="teaching.md",
    openings=(
        Opening(
            "Learn a route from a video", file_kinds.FILMS, lambda job, path: job.learn_walk(path)
        ),
        Opening("Open a taught skill", file_kinds.SKILLS, lambda job, path: job.load_skill(path)),
    ),
    commands=(commands,),
    takes_recordings_in="Teaching",
)
