"""Operating a device by hand, and the panels that show any device."""

from lobula.app.commands.driving import commands
from lobula.app.jobs.declaration import JobDeclaration, Layout

JOB = JobDeclaration(
    controller="lobula.controllers.driving.controller:DrivingController",
    panels={
        "Connection": "lobula.widgets.connection.panel:ConnectionPanel",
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
            (("Camera",), ("Sensors",)): 43,
            (("Arena",), ("Log",)): 28,
        },
        heights={"Camera": 64, "Sensors": 36, "Arena": 55, "Log": 45},
    ),
    commands=(commands,),
    keys={
        "On a stick, once you have clicked it": {
            "W, A, S, D or the arrows": "Drive, or turn the camera"
        }
    },
    starts_with_window=True,
)
