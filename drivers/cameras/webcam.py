"""`camera://N`: a built-in or USB camera."""

import sys

import cv2
import numpy as np

from drivers.address import Address
from drivers.device import Description, Device, Reading
from drivers.errors import DeviceError

BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)


class Webcam(Device):
    def __init__(self, address: Address) -> None:
        address.allow("width", "height")
        number = address.target.rstrip("/")
        if not (number.isdecimal() and int(number) < 100):
            raise address.error("the camera's number must be from 0 to 99, as in camera://0.")
        width, height = (address.whole_number(side, 16, 8192) for side in ("width", "height"))
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._capture = cv2.VideoCapture(int(number), BACKEND)
        if not self._capture.isOpened():
            raise DeviceError(
                f"Camera {number} did not open. Check that it is plugged in, that no other "
                "program is using it, and that your system lets Lobula use cameras."
            )
        if width or height:
            # Uncompressed, USB 2 carries 720p at only 10 frames a second.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        for setting, size in (
            (cv2.CAP_PROP_FRAME_WIDTH, width),
            (cv2.CAP_PROP_FRAME_HEIGHT, height),
        ):
            if size:
                self._capture.set(setting, size)
        self.description = Description(f"Camera {number}", rate_hz=None, has_camera=True)

    def read(self) -> Reading:
        arrived, frame = self._capture.read()
        if not arrived:
            raise DeviceError("The camera sends no pictures. Check its cable.")
        return Reading(np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8))

    def close(self) -> None:
        self._capture.release()
