"""Runs ipycam's virtual camera before a fixed pattern, and prints its state for each line given."""

import json
import sys
import threading

import numpy as np
from ipycam import CameraConfig, IPCamera

camera = IPCamera(
    CameraConfig(
        name="Porch",
        username="admin",
        password="p@ss word",
        main_width=320,
        main_height=240,
        main_fps=15,
        sub_width=160,
        sub_height=120,
        sub_fps=15,
        show_timestamp=False,
    )
)
pattern = np.zeros((240, 320, 3), np.uint8)
pattern[90:150, 130:190] = (0, 0, 255)  # a red square, in OpenCV's order


def film():
    while True:
        camera.stream(pattern)


camera.start()
camera.ptz.absolute_move(0.5, -0.25, 0.2)
camera.ptz.set_preset("7", "Gate")
camera.ptz.absolute_move(0, 0, 0)
threading.Thread(target=film, daemon=True).start()
for _ in sys.stdin:
    print("state", json.dumps(camera.ptz.get_status()), flush=True)
camera.stop()
