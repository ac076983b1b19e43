"""Surveillance."""

from lobula.app.commands.surveillance import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout, Opening
from lobula.resources import PICTURES
from lobula.widgets.views import file_kinds

JOB = JobDeclaration(
    controller="lobula.controllers.surveillance.controller:SurveillanceController",
    panels={
        "Surveillance": "lobula.widgets.surveillance.panel:SurveillancePanel",
        "Alarms": "lobula.widgets.surveillance.alarm_list:AlarmsPanel",
    },
    layout=Layout(
        "Watch",
        "cctv",
        "Learn a scene, and be told of intruders",
        columns={(("Surveillance",),): 69, (("Alarms", "Arena", "Connection"),): 31},
    ),
    summary="Have cameras learn their scenes, and tell you of people, vehicles and animals.",
    picture=PICTURES / "watch.png",
    manual_page="surveillance.md",
    openings=(
        Opening(
            "Watch a video for intruders",
            file_kinds.FILMS,
            lambda job, path: job.take_recording(path),
        ),
    ),
    commands=(commands,),
    keys={
        "In the list of alarms": {
            "Up, Down": "Show a newer or an older alarm",
            "A, F": "Acknowledge it or call it false, and go on",
            "K": "Keep it, or let it go",
            "P, Left, Right": "Pause its clip, or skip back or forward",
        }
    },
    takes_recordings_in="Surveillance",
    starts_with_window=True,
)
