"""Cameras that give one picture for each HTTP request."""

import contextlib
import io
import time

import httpx
import numpy as np
import PIL.Image

from lobula.drivers.address import Address, Login
from lobula.drivers.arrivals import Pace
from lobula.drivers.cameras.stream import WRONG_LOGIN, Stream
from lobula.drivers.cameras.web import WebClient
from lobula.drivers.device import Description, Device, Image, Reading
from lobula.drivers.errors import DeviceError, Refused

_LEAST_GAP_S = 0.1
_MOST_BYTES, _MOST_PIXELS = 32 * 2**20, 64 * 2**20


class NoSnapshot(DeviceError):
    """The address gives something other than one picture."""


def _decoded(data: bytes) -> Image | None:
    with contextlib.suppress(OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
        picture = PIL.Image.open(io.BytesIO(data), formats=("JPEG", "PNG"))
        if picture.width * picture.height <= _MOST_PIXELS:
            return np.array(picture.convert("RGB"))
    return None


class Snapshots(Device):
    """Asks for one picture after another, at most ten times a second."""

    def __init__(self, url: str, login: Login | None, place: str) -> None:
        """Messages name it by its `place`, since the URL may hold secrets."""
        self.description = Description(f"Camera at {place}", rate_hz=None, has_camera=True)
        self._url, self._subject = url, f"The camera at {place}"
        self._client, self._pace = WebClient(login, _MOST_BYTES), Pace()
        self._asked_s = 0.0
        try:
            self._first: bytes | None = self._fetch()
        except BaseException:
            self.close()
            raise

    def read(self) -> Reading:
        """A picture that is damaged or missing is asked for again, until pictures are overdue."""
        deadline_s = time.monotonic() + self._pace.longest_silence_s
        while time.monotonic() < deadline_s:
            self.attend()
            data, self._first = self._first, None
            with contextlib.suppress(NoSnapshot):
                if (image := _decoded(data or self._fetch())) is not None:
                    self._pace.note(time.monotonic())
                    return Reading(image)
        raise DeviceError(f"{self._subject} sends no picture that can be read.")

    def close(self) -> None:
        self._client.close()

    def _fetch(self) -> bytes:
        time.sleep(max(self._asked_s + _LEAST_GAP_S - time.monotonic(), 0))
        self._asked_s = time.monotonic()
        try:
            with self._client.get(self._url, self._pace.longest_silence_s) as response:
                if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                    raise Refused(f"{self._subject} cannot be opened: {WRONG_LOGIN}.")
                kind = response.headers.get("Content-Type", "").lower()
                if response.is_success and kind.startswith("image/"):
                    return response.read()
        except (httpx.TimeoutException, httpx.ConnectError):
            raise DeviceError(f"{self._subject} cannot be opened: it does not answer.") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError):
            pass
        raise NoSnapshot(f"{self._subject} gives no picture.")


def open_web_camera(address: Address) -> Device:
    """What an `http://` address sends tells whether it is of snapshots or of a stream."""
    if address.link:
        address.allow()
    with contextlib.suppress(NoSnapshot):
        return Snapshots(address.with_login(None).with_password(), address.login, address.place)
    return Stream(address)
