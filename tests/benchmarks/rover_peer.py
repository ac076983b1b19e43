"""The Raspberry Pi's program on loopback, with 1080p pictures that are compressed beforehand."""

import itertools
import threading
import time

import cv2
import numpy as np

from lobula.resources.firmware.lobula_rover import NewestPicture, RoverServer

KEY = bytes(16)
PICTURES_HZ = 15


def serve():
    """It prints its port, and then the time of each start and stop."""
    scenes = np.random.default_rng(0).integers(0, 256, (3, 135, 240, 3), np.uint8)
    jpegs = [cv2.imencode(".jpg", cv2.resize(each, (1920, 1080)))[1].tobytes() for each in scenes]
    camera, was_moving = NewestPicture(to_jpeg=bytes), False

    def set_motors(*speeds):
        nonlocal was_moving
        if any(speeds) != was_moving:
            was_moving = any(speeds)
            print(int(was_moving), time.monotonic(), flush=True)

    server = RoverServer(KEY, set_motors, camera, "Bench", listen="127.0.0.1", port=0)
    print(server.port, flush=True)
    threading.Thread(target=server.serve, daemon=True).start()
    for jpeg in itertools.cycle(jpegs):
        camera.offer(jpeg)
        time.sleep(1 / PICTURES_HZ)


if __name__ == "__main__":
    serve()
