"""`camera://N`: a built-in or USB camera."""

import sys

import cv2
import numpy as np

from drivers.address import Address
from drivers.device import Description, Device, Reading
from drivers.errors import DeviceError

_BACKEND = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY


class Webcam(Device):
    def __init__(self, address: Address) -> None:
        address.allow()
        number = address.target.rstrip("/")
        if not (number.isdecimal() and int(number) < 100):
            raise address.error("the camera's number must be from 0 to 99, as in camera://0.")
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._capture = cv2.VideoCapture(int(number), _BACKEND)
        if not self._capture.isOpened():
            raise DeviceError(
                f"Camera {number} did not open. Check that it is plugged in, that no other "
                "program is using it, and that your system lets Lobula use cameras."
            )
        self.description = Description(f"Camera {number}", rate_hz=None, has_camera=True)

    def read(self) -> Reading:
        arrived, frame = self._capture.read()
        if not arrived:
            raise DeviceError("The camera sends no pictures. Check its cable.")
        return Reading(np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8))

    def close(self) -> None:
        self._capture.release()
