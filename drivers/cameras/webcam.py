"""`camera://N`: a built-in or USB camera."""

import sys

import cv2
import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import Description, Device, Reading
from lobula.drivers.errors import DeviceError

BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)

_ABSENT_CAMERA = 99
_USUAL_SIZE = (640, 480)


def ask_for_permission() -> None:
    """Call it on the main thread before a camera is opened: macOS asks its user from no other.

    OpenCV asks before it looks for the camera, so one that is absent does, and none lights up.
    """
    if sys.platform == "darwin":
        cv2.VideoCapture(_ABSENT_CAMERA, BACKEND).release()


class Webcam(Device):
    """Any thread may open it, once `ask_for_permission` has been called."""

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
            self._ask_for_size(width, height)
        self.description = Description(f"Camera {number}", rate_hz=None, has_camera=True)

    def _ask_for_size(self, width: int | None, height: int | None) -> None:
        """A size takes effect only once both sides are set, so a missing one keeps the shape."""
        capture = self._capture
        shape = (capture.get(cv2.CAP_PROP_FRAME_WIDTH) or _USUAL_SIZE[0]) / (
            capture.get(cv2.CAP_PROP_FRAME_HEIGHT) or _USUAL_SIZE[1]
        )
        # Uncompressed, USB 2 carries 720p at only 10 frames a second. V4L2 picks among the sizes
        # of the format that is set, and DirectShow forgets the format when the size is set.
        compressed = cv2.VideoWriter.fourcc(*"MJPG")
        capture.set(cv2.CAP_PROP_FOURCC, compressed)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width or round((height or 0) * shape))
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height or round((width or 0) / shape))
        capture.set(cv2.CAP_PROP_FOURCC, compressed)

    def read(self) -> Reading:
        arrived, frame = self._capture.read()
        if not arrived:
            raise DeviceError("The camera sends no pictures. Check its cable.")
        return Reading(np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8))

    def close(self) -> None:
        self._capture.release()
