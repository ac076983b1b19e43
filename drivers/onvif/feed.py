"""Pictures on a thread of their own, so that no stop waits for one to be fetched or decoded."""

import contextlib
import queue
import threading
import time

from lobula.drivers.device import Reading
from lobula.drivers.errors import DeviceError
from lobula.drivers.onvif.media import PictureSource
from lobula.drivers.onvif.session import CameraEndpoint


class PictureFeed:
    """Keeps the newest picture alone."""

    def __init__(self, source: PictureSource, endpoint: CameraEndpoint) -> None:
        self._source, self._endpoint = source, endpoint
        self._newest: queue.Queue[Reading | Exception] = queue.Queue(maxsize=1)
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="pictures", daemon=True)
        self._thread.start()

    def take(self, timeout_s: float) -> Reading | None:
        """Raises what ended the pictures."""
        try:
            newest = self._newest.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if isinstance(newest, Exception):
            self._offer(newest)
            raise newest
        return newest

    def close(self) -> None:
        """The thread ends by itself, once the camera answers or its time is up."""
        self._closing = True

    def _run(self) -> None:
        try:
            with contextlib.closing(self._source.open()) as camera:
                camera.attend = self._check_wanted
                while True:
                    reading = camera.read()
                    self._endpoint.heard_s = time.monotonic()
                    self._offer(reading)
        except Exception as error:
            self._offer(error)

    def _offer(self, newest: Reading | Exception) -> None:
        with contextlib.suppress(queue.Empty):
            self._newest.get_nowait()
        self._newest.put(newest)

    def _check_wanted(self) -> None:
        if self._closing:
            raise DeviceError("The camera was disconnected.")
