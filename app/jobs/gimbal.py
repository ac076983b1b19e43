"""Tracking with a gimbal."""

from lobula.app.commands import gimbal, track
from lobula.app.jobs.declaration import JobDeclaration, Layout

JOB = JobDeclaration(
    controller="lobula.controllers.gimbal.controller:GimbalController",
    panels={"Gimbal": "lobula.widgets.gimbal.panel:GimbalPanel"},
    layout=Layout(
        "Track",
        "target",
        "Keep a target in the middle with a gimbal",
        columns={(("Gimbal", "Connection"),): 100},
        drives=True,
    ),
    commands=(track.commands, gimbal.commands),
    takes_targets_in="Gimbal",
)
