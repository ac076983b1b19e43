"""Surveillance."""

from lobula.app.commands.surveillance import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout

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
    commands=(commands,),
    takes_recordings_in="Surveillance",
    starts_with_window=True,
)
