"""A camera's streams, and the choice among them."""

import logging
from dataclasses import dataclass
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from lobula.drivers.cameras.snapshots import Snapshots
from lobula.drivers.cameras.stream import Stream
from lobula.drivers.device import Device
from lobula.drivers.errors import DeviceError, Refused
from lobula.drivers.onvif.messages import number, one_line, text_at
from lobula.drivers.onvif.session import OnvifSession

_MOST_PROFILES = 32
_USUAL_MOST_PIXELS = 1920 * 1088
_OVER_RTSP = (
    "<trt:StreamSetup><tt:Stream>RTP-Unicast</tt:Stream>"
    "<tt:Transport><tt:Protocol>RTSP</tt:Protocol></tt:Transport></trt:StreamSetup>"
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MediaProfile:
    """ONVIF's name for one of a camera's streams, with the settings of the motors behind it."""

    token: str
    title: str
    pixels: int
    motors: Element | None


def _profile(element: Element) -> MediaProfile:
    token = element.get("token", "")
    width, height = (
        round(number(text_at(element, f"VideoEncoderConfiguration/Resolution/{side}")) or 0)
        for side in ("Width", "Height")
    )
    name = one_line(text_at(element, "Name") or token)
    title = f"{name}, {width} × {height}" if width and height else name
    return MediaProfile(token, title, width * height, element.find("PTZConfiguration"))


def profiles_of(session: OnvifSession) -> list[MediaProfile]:
    found = []
    if "trt" in session.endpoint.services:
        found = session.ask("trt:GetProfiles").findall("Profiles")
    if not found:
        raise DeviceError(f"The camera at {session.endpoint.place} offers no Profile S stream.")
    return [_profile(each) for each in found[:_MOST_PROFILES]]


def usual_profile(profiles: list[MediaProfile]) -> MediaProfile:
    """The largest up to 1080p, which any laptop can decode in time, or else the smallest."""
    sized = [each for each in profiles if each.pixels] or profiles
    if modest := [each for each in sized if each.pixels <= _USUAL_MOST_PIXELS]:
        return max(modest, key=lambda each: each.pixels)
    return min(sized, key=lambda each: each.pixels)


class PictureSource:
    """Where a profile's pictures are to be had."""

    def __init__(self, session: OnvifSession, profile: MediaProfile) -> None:
        self._endpoint = endpoint = session.endpoint

        def url_from(request: str, setup: str = "") -> str:
            token = f"<trt:ProfileToken>{escape(profile.token)}</trt:ProfileToken>"
            reply = session.ask_if_offered(request, setup + token)
            return endpoint.reachable(text_at(reply, "MediaUri/Uri"))

        self._stream = url_from("trt:GetStreamUri", _OVER_RTSP)
        self._snapshots = url_from("trt:GetSnapshotUri")
        if not (self._stream or self._snapshots):
            raise DeviceError(
                f"The camera at {endpoint.place} gives neither a stream nor snapshots for "
                f"{profile.title}. Check the rights of its ONVIF user."
            )

    def open(self) -> Device:
        """The stream, or else snapshots. Blocks, and raises `DeviceError`."""
        if self._stream:
            try:
                return Stream(self._endpoint.signed(self._stream))
            except DeviceError as error:
                if isinstance(error, Refused) or not self._snapshots:
                    raise
                _log.warning("%s Its snapshots are used instead.", error)
        return Snapshots(self._snapshots, self._endpoint.login, self._endpoint.place)
