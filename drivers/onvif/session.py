"""Requests to one camera's services, signed by its own clock."""

import base64
import contextlib
import os
import re
import time
from collections import deque
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import httpx

from lobula.drivers.address import Address, Login
from lobula.drivers.cameras.web import WebClient
from lobula.drivers.errors import DeviceError, Refused
from lobula.drivers.onvif import messages
from lobula.drivers.onvif.messages import DEVICE_PATH, NAMESPACES, BadXml, one_line, text_at

TIMEOUT_S = 5.0
TIME_REQUEST = "tds:GetSystemDateAndTime"

_BUSY_PAUSE_S = 0.35
_CLOCK_SLACK_S = 3.0  # cameras allow 5 s or more, and tell the time in whole seconds
_REPLIES_KEPT = 50
_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
_REFUSAL = re.compile(r"not ?authori[sz]ed|FailedAuthentication|InvalidSecurity", re.IGNORECASE)
_WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss"


class CameraFault(DeviceError):
    """The camera answered that it cannot do this."""


class CameraBusy(DeviceError):
    """The camera answered that it cannot do this now."""


def _security_header(login: Login, time_s: float) -> str:
    nonce = os.urandom(16)
    created = datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return (
        f'<wsse:Security xmlns:wsse="{_WSS}-wssecurity-secext-1.0.xsd" '
        f'xmlns:wsu="{_WSS}-wssecurity-utility-1.0.xsd"><wsse:UsernameToken>'
        f"<wsse:Username>{escape(login.name)}</wsse:Username>"
        f'<wsse:Password Type="{_WSS}-username-token-profile-1.0#PasswordDigest">'
        f"{messages.password_digest(nonce, created, login.password)}</wsse:Password>"
        f'<wsse:Nonce EncodingType="{_WSS}-soap-message-security-1.0#Base64Binary">'
        f"{base64.b64encode(nonce).decode()}</wsse:Nonce>"
        f"<wsu:Created>{created}</wsu:Created></wsse:UsernameToken></wsse:Security>"
    )


def _told_time_s(response: httpx.Response) -> float | None:
    """A camera that wants a password even for its time still dates its refusal."""
    told = None
    with contextlib.suppress(ValueError, OverflowError):
        told = parsedate_to_datetime(response.headers.get("Date", "")).replace(tzinfo=UTC)
    with contextlib.suppress(BadXml, ValueError, OverflowError):
        reply = messages.parse(response.content)
        year, month, day, hour, minute, second = (
            int(text_at(reply, f".//UTCDateTime/*/{part}"))
            for part in ("Year", "Month", "Day", "Hour", "Minute", "Second")
        )
        told = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return told.timestamp() if told and 1970 <= told.year < 3000 else None


class CameraEndpoint:
    """What all threads know of one camera: where its services are, its clock, and its pace."""

    def __init__(self, address: Address) -> None:
        self.login = address.login
        place, _, path = address.with_login(None).target.partition("/")
        self._host, self._port = Address(address.protocol, place).host_and_port(_PORTS["http"])
        self.place = f"{self._host}:{self._port}"
        self.services = {"tds": f"http://{self.place}{f'/{path}' if path else DEVICE_PATH}"}
        """Their URLs, by the prefix of their requests."""
        self.clock_ahead_s = 0.0
        self.heard_s = time.monotonic()
        """When the last reply or picture came."""
        self._reply_times_s: deque[float] = deque([0.0], maxlen=_REPLIES_KEPT)
        self._own_port: int | None = None

    @property
    def slowest_reply_s(self) -> float:
        return max(self._reply_times_s.copy())

    def note_reply(self, asked_s: float) -> None:
        self.heard_s = time.monotonic()
        self._reply_times_s.append(self.heard_s - asked_s)

    def locate(self, capabilities: Element) -> None:
        with contextlib.suppress(ValueError, KeyError):
            own = urlsplit(text_at(capabilities, "*/Device/XAddr"))
            self._own_port = own.port or _PORTS[own.scheme]
        for prefix, service in (("trt", "Media"), ("tptz", "PTZ")):
            url = self.reachable(text_at(capabilities, f"*/{service}/XAddr"))
            if url.startswith("http"):
                self.services[prefix] = url

    def reachable(self, url: str) -> str:
        """A URL that the camera gave, on the host that we reached. Empty if it is of no use.

        Behind a router, or after a change of address, a camera names a host that is not itself.
        """
        try:
            parts = urlsplit(url)
            usual_port = _PORTS[parts.scheme]
            scheme, port = parts.scheme, parts.port or usual_port
        except (ValueError, KeyError):
            return ""
        if port == self._own_port:
            scheme, port = scheme.removesuffix("s"), self._port
        query = f"?{parts.query}" if parts.query else ""
        return f"{scheme}://{self._host}:{port}{parts.path or '/'}{query}"

    def signed(self, url: str) -> Address:
        """A reachable URL with the login. Parsed as typed, an "@" could move its host."""
        scheme, _, rest = url.partition("://")
        place, _, path = rest.partition("/")
        return Address(scheme, f"{Address(scheme, place).with_login(self.login).target}/{path}")


class OnvifSession:
    """One thread's connection to a camera. Requests block, and raise `DeviceError`."""

    def __init__(self, endpoint: CameraEndpoint) -> None:
        self.endpoint = endpoint
        self._client = WebClient(endpoint.login, messages.MOST_BYTES)

    def set_clock(self) -> bool:
        """Whether the camera's clock was not where we took it to be."""
        endpoint = self.endpoint
        if (told_s := _told_time_s(self._post(TIME_REQUEST, "", ""))) is None:
            return False
        before_s, endpoint.clock_ahead_s = endpoint.clock_ahead_s, told_s - time.time()
        return abs(endpoint.clock_ahead_s - before_s) > _CLOCK_SLACK_S

    def call(self, request: str, content: str = "") -> Element:
        """Such as `trt:GetProfiles`. A refused password is tried again only by a new clock."""
        try:
            return self._call(request, content)
        except Refused:
            if not (self.endpoint.login and self.set_clock()):
                raise
        return self._call(request, content)

    def ask(self, request: str, content: str = "") -> Element:
        """Like `call`, but it waits for a busy camera."""
        deadline_s = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline_s:
            with contextlib.suppress(CameraBusy):
                return self.call(request, content)
            time.sleep(_BUSY_PAUSE_S)
        return self.call(request, content)

    def ask_if_offered(self, request: str, content: str = "") -> Element:
        """The reply is empty where the camera, or this account, cannot do it."""
        with contextlib.suppress(CameraFault, Refused):
            return self.ask(request, content)
        return Element("Nothing")

    def close(self) -> None:
        self._client.close()

    def _call(self, request: str, content: str) -> Element:
        login, camera = self.endpoint.login, f"The camera at {self.endpoint.place}"
        header = _security_header(login, time.time() + self.endpoint.clock_ahead_s) if login else ""
        response, reply = self._post(request, content, header), None
        with contextlib.suppress(BadXml):
            reply = messages.parse(response.content).find("Body/*")
        fault = " ".join(reply.itertext()) if reply is not None and reply.tag == "Fault" else None
        if response.status_code in (401, 403) or _REFUSAL.search(fault or ""):
            raise self._refusal()
        if response.status_code in (429, 503):
            raise CameraBusy(f"{camera} is too busy to answer. Close other programs that use it.")
        if reply is None:
            raise CameraFault(f"{camera} does not answer in ONVIF. Check the port.")
        if fault is not None:
            reason = one_line(text_at(reply, "Reason/Text")).rstrip(".") or "it gives no reason"
            raise CameraFault(f"{camera} declines {request.partition(':')[2]}: {reason}.")
        return reply

    def _refusal(self) -> Refused:
        place = self.endpoint.place
        if self.endpoint.login:
            return Refused(
                f"The camera at {place} refuses that name and password. Many cameras need an "
                "ONVIF user to be added in their own settings."
            )
        return Refused(
            f"The camera at {place} wants a name and a password, "
            f"as in onvif://NAME:PASSWORD@{place}."
        )

    def _post(self, request: str, content: str, header: str) -> httpx.Response:
        endpoint, (prefix, name) = self.endpoint, request.split(":")
        text = messages.envelope(f"<{request}>{content}</{request}>", header)
        kind = f'application/soap+xml; charset=utf-8; action="{NAMESPACES[prefix]}/{name}"'
        asked_s = time.monotonic()
        try:
            response = self._client.post(endpoint.services[prefix], text, kind, TIMEOUT_S)
        except (httpx.DecodingError, httpx.InvalidURL, UnicodeError):
            raise CameraFault(
                f"The camera at {endpoint.place} does not answer in ONVIF. Check the port."
            ) from None
        except httpx.HTTPError:
            raise DeviceError(
                f"The camera at {endpoint.place} does not answer. Check its power and the "
                "network, and that ONVIF is switched on at that port."
            ) from None
        endpoint.note_reply(asked_s)
        return response
