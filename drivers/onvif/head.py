"""A camera's pan-tilt-zoom head: what it can do, and the requests that move it."""

import contextlib
import math
import re
from collections.abc import Callable
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from lobula.drivers.device import STOP, Command
from lobula.drivers.onvif.media import MediaProfile
from lobula.drivers.onvif.messages import number, one_line, text_at
from lobula.drivers.onvif.session import CameraFault, OnvifSession

MOVE_TIMEOUT_S = 1
"""Few cameras take less, or a fraction."""

Send = Callable[[str, str], Element]
"""A session's `call` or `ask`."""

_MOST_PRESETS = 300
_SPACES = "http://www.onvif.org/ver10/tptz"
_DURATION = re.compile(r"PT(?:(\d{1,4})H)?(?:(\d{1,4})M)?(?:(\d{1,4}(?:\.\d+)?)S)?")


class HeadStatus(NamedTuple):
    """What a camera says of its head. Cheap ones leave parts out, or never change them."""

    angles_deg: tuple[float, float] | None
    zoom_percent: float | None
    is_moving: bool


def duration_s(text: str) -> float:
    """Of XML's `PT1.5S`. 0 for anything else."""
    found = _DURATION.fullmatch(text)
    hours, minutes, seconds = map(float, found.groups("0")) if found else (0.0, 0.0, 0.0)
    return hours * 3600 + minutes * 60 + seconds


def _presets(reply: Element) -> dict[str, str]:
    tokens: dict[str, str] = {}
    for preset in reply.findall("Preset")[:_MOST_PRESETS]:
        if token := preset.get("token"):
            name = one_line(text_at(preset, "Name")) or f"Preset {one_line(token)}"
            tokens[f"{name} ({one_line(token)})" if name in tokens else name] = token
    return tokens


class Head:
    """It holds no connection, so any thread can use it with a session of its own."""

    def __init__(
        self, session: OnvifSession, profile: MediaProfile, travel_deg: tuple[float, float]
    ) -> None:
        assert profile.motors is not None
        self._profile = f"<tptz:ProfileToken>{escape(profile.token)}</tptz:ProfileToken>"
        self._travel_deg = travel_deg
        token = escape(profile.motors.get("token", ""))
        options = session.ask_if_offered(
            "tptz:GetConfigurationOptions",
            f"<tptz:ConfigurationToken>{token}</tptz:ConfigurationToken>",
        )
        self.turns, self.zooms = (
            options.find(f".//Continuous{part}VelocitySpace") is not None
            or profile.motors.find(f"DefaultContinuous{part}VelocitySpace") is not None
            for part in ("PanTilt", "Zoom")
        )
        least_s = duration_s(text_at(options, ".//PTZTimeout/Min"))
        self.timeout_s = max(math.ceil(least_s), MOVE_TIMEOUT_S)
        self.presets = _presets(session.ask_if_offered("tptz:GetPresets", self._profile))
        """Their tokens, by name."""

    def request_for(self, command: Command) -> tuple[str, str]:
        if command.preset:
            token = escape(self.presets[command.preset])
            return "tptz:GotoPreset", f"{self._profile}<tptz:PresetToken>{token}</tptz:PresetToken>"
        velocity = ""
        if self.turns:
            space = f"{_SPACES}/PanTiltSpaces/VelocityGenericSpace"
            velocity += (
                f'<tt:PanTilt x="{command.pan:.3f}" y="{command.tilt:.3f}" space="{space}"/>'
            )
        if self.zooms:
            space = f"{_SPACES}/ZoomSpaces/VelocityGenericSpace"
            velocity += f'<tt:Zoom x="{command.zoom:.3f}" space="{space}"/>'
        return "tptz:ContinuousMove", (
            f"{self._profile}<tptz:Velocity>{velocity}</tptz:Velocity>"
            f"<tptz:Timeout>PT{self.timeout_s}S</tptz:Timeout>"
        )

    def stop(self, send: Send) -> None:
        """A camera that declines `Stop` is given a speed of nothing, which means the same."""
        parts = "".join(
            f"<tptz:{part}>{str(has).lower()}</tptz:{part}>"
            for part, has in (("PanTilt", self.turns), ("Zoom", self.zooms))
        )
        try:
            send("tptz:Stop", self._profile + parts)
        except CameraFault:
            send(*self.request_for(STOP))

    def status(self, send: Send) -> HeadStatus:
        reply = Element("Nothing")
        with contextlib.suppress(CameraFault):
            reply = send("tptz:GetStatus", self._profile)
        zoom, zoom_percent = reply.find(".//Position/Zoom"), None
        if zoom is not None and (share := number(zoom.get("x"))) is not None and 0 <= share <= 1:
            zoom_percent = 100 * share
        is_moving = any(each.text == "MOVING" for each in reply.iterfind(".//MoveStatus/*"))
        return HeadStatus(self._angles_deg(reply), zoom_percent, is_moving)

    def _angles_deg(self, reply: Element) -> tuple[float, float] | None:
        if (position := reply.find(".//Position/PanTilt")) is None:
            return None
        x, y = number(position.get("x")), number(position.get("y"))
        if x is None or y is None or max(abs(x), abs(y)) > 1:
            return None
        return x * self._travel_deg[0] / 2, y * self._travel_deg[1] / 2
