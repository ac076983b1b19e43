"""DonkeyCar's own loop and drive train around our part. It prints each new pulse.

SIGUSR1 hangs the loop for 2 s, and SIGUSR2 makes a part fail.
"""

import json
import os
import signal
import sys
import time

import donkeycar
import numpy as np
from donkeycar.parts.actuator import PWMSteering, PWMThrottle


class Channel:
    def __init__(self, name):
        self.name, self.last = name, None

    def set_pulse(self, pulse):
        # A forked process cannot know what the board holds now.
        if (pulse, os.getpid()) != self.last:
            self.last = pulse, os.getpid()
            os.write(1, json.dumps({self.name: pulse}).encode() + b"\n")
        time.sleep(0.005)  # as the bus would take


class Camera:
    def run(self):
        return np.full((120, 160, 3), (250, 0, 0), np.uint8)


class Autopilot:
    def run(self):
        return -0.2, 0.9


sys.path.insert(0, sys.argv[1])
import lobula_rover  # noqa: E402

signal.signal(signal.SIGUSR1, lambda *_: (time.sleep(2), os.write(1, b'{"woke": 1}\n')))
signal.signal(signal.SIGUSR2, lambda *_: 1 / 0)
car = donkeycar.Vehicle()
car.add(Camera(), outputs=["cam/image_array"])
car.add(Autopilot(), outputs=["steering", "throttle"])
part = lobula_rover.add_to_donkeycar(car, listen="127.0.0.1", port=0)
car.add(PWMSteering(Channel("steering"), 460, 290), inputs=["steering"], threaded=True)
car.add(PWMThrottle(Channel("throttle"), 500, 220, 370), inputs=["throttle"], threaded=True)
print(f"Waiting for Lobula on port {part.server.port}.", flush=True)
car.start(rate_hz=20)
