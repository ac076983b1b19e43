"""Runs a copy of the robot's program on gpiozero's mock pins, and prints every level that is set.

picamera2 exists only on a Raspberry Pi, so it is left out, as on a rover with no camera.
"""

import json
import os
import runpy
import sys

from gpiozero.pins.mock import MockPWMPin

os.environ.update(GPIOZERO_PIN_FACTORY="mock", GPIOZERO_MOCK_PIN_CLASS="mockpwmpin")
set_state = MockPWMPin._set_state


def printing(pin, level):
    set_state(pin, level)
    os.write(1, json.dumps({pin.info.name: float(level)}).encode() + b"\n")


MockPWMPin._set_state = printing
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
