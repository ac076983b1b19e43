"""The emulated camera's device, media and PTZ services."""

import math
import time
from collections.abc import Collection
from xml.etree.ElementTree import Element

from lobula.drivers.emulators.catalogue import OnvifQuirk
from lobula.drivers.emulators.onvif.dome import Dome, Triple
from lobula.drivers.onvif.head import duration_s
from lobula.drivers.onvif.messages import DEVICE_PATH, number, text_at

PRESETS: dict[str, Triple] = {"Home": (0, 0, 0), "Left": (-0.5, 0, 0), "Close-up": (0.3, -0.2, 0.5)}
PROFILES = {"main": 1, "small": 2}
"""By how much each shrinks the picture."""

_CLOCK_BEHIND_S = 400 * 24 * 3600
_DEFAULT_TIMEOUT_S = 60
_WRONG_PLACE = "127.0.0.99:8899"  # nothing is there, and it is not beyond this computer
_SPACES = "http://www.onvif.org/ver10/tptz"
_MOTORS = (
    '<tt:PTZConfiguration token="dome"><tt:Name>Dome</tt:Name><tt:UseCount>2</tt:UseCount>'
    "<tt:NodeToken>dome</tt:NodeToken><tt:DefaultContinuousPanTiltVelocitySpace>"
    f"{_SPACES}/PanTiltSpaces/VelocityGenericSpace</tt:DefaultContinuousPanTiltVelocitySpace>"
    f"<tt:DefaultContinuousZoomVelocitySpace>{_SPACES}/ZoomSpaces/VelocityGenericSpace"
    "</tt:DefaultContinuousZoomVelocitySpace>"
    f"<tt:DefaultPTZTimeout>PT{_DEFAULT_TIMEOUT_S}S</tt:DefaultPTZTimeout></tt:PTZConfiguration>"
)


class SoapFault(Exception):
    """Its text is ONVIF's code for what is wrong with a request."""


def _fields(prefix: str, **values: object) -> str:
    return "".join(f"<{prefix}:{name}>{value}</{prefix}:{name}>" for name, value in values.items())


def _speed(request: Element, part: str, axis: str) -> float:
    element = request.find(f"Velocity/{part}")
    speed = 0.0 if element is None else number(element.get(axis))
    if speed is None or abs(speed) > 1:
        raise SoapFault("InvalidArgVal")
    return speed


class OnvifServices:
    """From a request's element to the XML of its reply."""

    def __init__(self, dome: Dome, quirks: Collection[OnvifQuirk], place: str) -> None:
        self._dome, self._quirks = dome, quirks
        self.url = f"http://{_WRONG_PLACE if OnvifQuirk.WRONG_HOST in quirks else place}"
        self.clock_behind_s = _CLOCK_BEHIND_S if OnvifQuirk.WRONG_CLOCK in quirks else 0

    @property
    def time_s(self) -> float:
        return time.time() - self.clock_behind_s

    def answer(self, path: str, request: Element) -> str:
        """Raises `SoapFault`."""
        services = {
            DEVICE_PATH: ("tds", self._device),
            "/onvif/media": ("trt", self._media),
            "/onvif/ptz": ("tptz", self._ptz),
        }
        if path in services:
            prefix, service = services[path]
            if (content := service(request)) is not None:
                return _fields(prefix, **{f"{request.tag}Response": content})
        raise SoapFault("ActionNotSupported")

    def _device(self, request: Element) -> str | None:
        match request.tag:
            case "GetSystemDateAndTime":
                now = time.gmtime(self.time_s)
                moment = _fields(
                    "tt",
                    Time=_fields("tt", Hour=now.tm_hour, Minute=now.tm_min, Second=now.tm_sec),
                    Date=_fields("tt", Year=now.tm_year, Month=now.tm_mon, Day=now.tm_mday),
                )
                clock = _fields(
                    "tt", DateTimeType="Manual", DaylightSavings="false", UTCDateTime=moment
                )
                return _fields("tds", SystemDateAndTime=clock)
            case "GetDeviceInformation":
                return _fields(
                    "tds",
                    Manufacturer="Emulated",
                    Model="dome",
                    FirmwareVersion=1,
                    SerialNumber=1,
                    HardwareId=1,
                )
            case "GetCapabilities":
                paths = {"Device": DEVICE_PATH, "Media": "/onvif/media"}
                if OnvifQuirk.FIXED not in self._quirks:
                    paths["PTZ"] = "/onvif/ptz"
                places = {name: _fields("tt", XAddr=self.url + at) for name, at in paths.items()}
                return _fields("tds", Capabilities=_fields("tt", **places))
        return None

    def _media(self, request: Element) -> str | None:
        match request.tag:
            case "GetProfiles":
                return "".join(self._profile("Profiles", token) for token in PROFILES)
            case "GetProfile":
                return self._profile("Profile", self._token(request))
            case "GetStreamUri" if OnvifQuirk.SNAPSHOTS_ONLY not in self._quirks:
                return self._media_uri(f"/stream/{self._token(request)}")
            case "GetSnapshotUri":
                return self._media_uri(f"/snapshot/{self._token(request)}")
        return None

    def _ptz(self, request: Element) -> str | None:
        if request.tag == "GetConfigurationOptions":
            limits = _fields("tt", Min="PT1S", Max=f"PT{_DEFAULT_TIMEOUT_S}S")
            options = _fields("tt", Spaces="", PTZTimeout=limits)
            return _fields("tptz", PTZConfigurationOptions=options)
        self._token(request)
        match request.tag:
            case "ContinuousMove":
                timeout_s = duration_s(text_at(request, "Timeout")) or _DEFAULT_TIMEOUT_S
                pan, tilt = (_speed(request, "PanTilt", axis) for axis in "xy")
                is_endless = OnvifQuirk.NO_TIMEOUT in self._quirks
                speeds = pan, tilt, _speed(request, "Zoom", "x")
                self._dome.move(speeds, math.inf if is_endless else timeout_s)
            case "Stop":
                self._dome.move((0, 0, 0), 0)
            case "GotoPreset":
                goals = {str(token): goal for token, goal in enumerate(PRESETS.values(), 1)}
                if (token := text_at(request, "PresetToken")) not in goals:
                    raise SoapFault("InvalidArgVal")
                self._dome.go_to(goals[token])
            case "GetPresets":
                return "".join(
                    f'<tptz:Preset token="{token}"><tt:Name>{name}</tt:Name></tptz:Preset>'
                    for token, name in enumerate(PRESETS, 1)
                )
            case "GetStatus" if OnvifQuirk.NO_POSITION not in self._quirks:
                return self._status()
            case _:
                return None
        return ""

    def _token(self, request: Element) -> str:
        if (token := text_at(request, "ProfileToken")) not in PROFILES:
            raise SoapFault("InvalidArgVal")
        return token

    def _media_uri(self, path: str) -> str:
        lasting = {"InvalidAfterConnect": "false", "InvalidAfterReboot": "false", "Timeout": "PT0S"}
        return _fields("trt", MediaUri=_fields("tt", Uri=self.url + path, **lasting))

    def _profile(self, tag: str, token: str) -> str:
        height, width = (side // PROFILES[token] for side in self._dome.picture.shape[:2])
        encoder = _fields(
            "tt",
            Name=token,
            UseCount=1,
            Encoding="JPEG",
            Resolution=_fields("tt", Width=width, Height=height),
            Quality=90,
            RateControl=_fields(
                "tt",
                FrameRateLimit=round(self._dome.rate_hz),
                EncodingInterval=1,
                BitrateLimit=8000,
            ),
        )
        motors = "" if OnvifQuirk.FIXED in self._quirks else _MOTORS
        return (
            f'<trt:{tag} token="{token}"><tt:Name>{token.capitalize()}</tt:Name>'
            f'<tt:VideoEncoderConfiguration token="{token}">{encoder}'
            f"</tt:VideoEncoderConfiguration>{motors}</trt:{tag}>"
        )

    def _status(self) -> str:
        is_fake = OnvifQuirk.FAKE_POSITION in self._quirks
        pan, tilt, zoom = (0, 0, 0) if is_fake else self._dome.position
        motion = "MOVING" if self._dome.is_moving and not is_fake else "IDLE"
        status = _fields(
            "tt",
            Position=f'<tt:PanTilt x="{pan:.3f}" y="{tilt:.3f}"/><tt:Zoom x="{zoom:.3f}"/>',
            MoveStatus=_fields("tt", PanTilt=motion, Zoom=motion),
            UtcTime=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.time_s)),
        )
        return _fields("tptz", PTZStatus=status)
