"""Operating a device by hand, and the panels that show any device."""

from lobula.app.commands import driving, rover
from lobula.app.jobs.declaration import JobDeclaration, Layout, Opening
from lobula.resources import PICTURES
from lobula.widgets.views import file_kinds

JOB = JobDeclaration(
    controller="lobula.controllers.driving.controller:DrivingController",
    panels={
        "Connection": "lobula.widgets.connection.panel:ConnectionPanel",
        "Video": "lobula.widgets.video:VideoPanel",
        "Recordings": "lobula.widgets.recordings:RecordingsPanel",
        "Camera": "lobula.widgets.camera:CameraPanel",
        "Arena": "lobula.widgets.arena:ArenaPanel",
        "Sensors": "lobula.widgets.sensors:SensorsPanel",
        "Log": "lobula.widgets.log:LogPanel",
    },
    layout=Layout(
        "Drive",
        "gamepad-variant",
        "Connect a device and drive it",
        columns={
            (("Connection",),): 29,
            (("Video", "Sensors", "Arena", "Recordings", "Log"),): 71,
        },
        drives=True,
        revision=2,
    ),
    summary="Connect a robot or a camera, drive it with the keys, and record what it sees.",
    picture=PICTURES / "drive.png",
    manual_page="devices.md",
    openings=(
        Opening(
            "Play a video or recording",
            file_kinds.FILMS,
            lambda job, path: job.take_recording(path),
        ),
    ),
    commands=(driving.commands, rover.commands),
    keys={
        "In the Drive, Track and Teach layouts, or on a stick": {
            "W, A, S, D or the arrows": "Drive, or turn the camera"
        }
    },
    starts_with_window=True,
)
