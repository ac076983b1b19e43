"""Tracking with a gimbal."""

from lobula.app.commands import gimbal, track
from lobula.app.jobs.declaration import JobDeclaration, Layout, Opening
from lobula.resources import PICTURES
from lobula.widgets.views import file_kinds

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
    summary="Click on something, and a camera on a gimbal keeps it in the middle of the picture.",
    picture=PICTURES / "track.png",
    manual_page="tracking.md",
    openings=(
        Opening(
            "Track something in a video",
            file_kinds.FILMS,
            lambda job, path: job.take_recording(path),
        ),
    ),
    commands=(track.commands, gimbal.commands),
    takes_targets_in="Gimbal",
)
