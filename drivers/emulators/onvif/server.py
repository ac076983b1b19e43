"""Serves the emulated camera on a loopback port: SOAP, snapshots and an MJPEG stream."""

import contextlib
import socket
import threading
import time
from collections.abc import Collection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree.ElementTree import Element

import cv2

from lobula.drivers.device import Image
from lobula.drivers.emulators.catalogue import OnvifQuirk, OnvifScene
from lobula.drivers.emulators.onvif.dome import Dome
from lobula.drivers.emulators.onvif.passwords import PasswordCheck
from lobula.drivers.emulators.onvif.responder import ProbeResponder, joined_on_loopback
from lobula.drivers.emulators.onvif.services import PROFILES, OnvifServices, SoapFault
from lobula.drivers.emulators.wire import LOOPBACK, Emulator, port_in_use
from lobula.drivers.onvif import messages
from lobula.drivers.onvif.messages import DEVICE_PATH, BadXml
from lobula.drivers.onvif.search import GROUP
from lobula.drivers.sim.gimbal_device import MOST_ZOOM

_LATE_S = 0.4
_COMMAND_GAP_S = 0.25
_COMMANDS = ("ContinuousMove", "GotoPreset", "Stop")
_VIEW_DEG = 60
_SOAP = "application/soap+xml; charset=utf-8"


def _fault(code: str) -> str:
    return (
        "<s:Fault><s:Code><s:Value>s:Sender</s:Value>"
        f"<s:Subcode><s:Value>ter:{code}</s:Value></s:Subcode></s:Code>"
        f'<s:Reason><s:Text xml:lang="en">{code}</s:Text></s:Reason></s:Fault>'
    )


class OnvifEmulator(Emulator):
    """A pan-tilt-zoom camera with two streams and three presets."""

    def __init__(
        self,
        scene: OnvifScene = OnvifScene.ROOM,
        quirks: Collection[OnvifQuirk] = (),
        port: int = 0,
        seed: int | None = None,
    ) -> None:
        self.quirks, self.passwords = frozenset(quirks), PasswordCheck()
        self.late_s = _LATE_S if OnvifQuirk.LATE in quirks else 0.0
        self._commanded_s = 0.0
        with contextlib.ExitStack() as parts:
            self.dome = dome = parts.enter_context(contextlib.closing(Dome(scene, seed)))
            try:
                server = parts.enter_context(_CameraServer(self, port))
            except OSError as error:
                raise port_in_use(port, error) from error
            self.port = server.server_port
            self.services = OnvifServices(dome, quirks, f"{LOOPBACK}:{self.port}")
            if OnvifQuirk.DISCOVERABLE in quirks:
                try:
                    listener = joined_on_loopback(GROUP)
                except OSError as error:
                    raise port_in_use(GROUP[1], error) from error
                parts.callback(ProbeResponder(listener, self.services.url + DEVICE_PATH).close)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            parts.callback(server.hang_up)
            self._parts = parts.pop_all()
        pan, tilt = 2 * dome.reach_deg
        options = f"pan={pan:.0f}&tilt={tilt:.0f}&speed={dome.top_deg_s:.0f}&view={_VIEW_DEG}"
        self.address = f"onvif://{LOOPBACK}:{self.port}?{options}&zoom={MOST_ZOOM:.0f}"

    def answer(self, path: str, message: Element) -> tuple[int, str]:
        """The HTTP status, and the SOAP body. A late camera acts halfway through its delay."""
        time.sleep(self.late_s / 2)
        try:
            return self._obey(path, message)
        except SoapFault as fault:
            return 400, _fault(str(fault))
        finally:
            time.sleep(self.late_s / 2)

    def jpeg(self, picture: Image, profile: str) -> bytes:
        share = 1 / PROFILES[profile]
        shrunk = cv2.resize(picture, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", cv2.cvtColor(shrunk, cv2.COLOR_RGB2BGR))[1].tobytes()

    def close(self) -> None:
        self._parts.close()

    def _obey(self, path: str, message: Element) -> tuple[int, str]:
        if (request := message.find("Body/*")) is None:
            raise SoapFault("WellFormed")
        needs_token = OnvifQuirk.PASSWORD in self.quirks and not _is_open_to_all(message)
        if needs_token and not self.passwords.takes_token(message, self.services.time_s):
            raise SoapFault("NotAuthorized")
        if OnvifQuirk.FEW_COMMANDS in self.quirks and request.tag in _COMMANDS:
            if time.monotonic() < self._commanded_s + _COMMAND_GAP_S:
                return 503, _fault("Action")
            self._commanded_s = time.monotonic()
        return 200, self.services.answer(path, request)


def _is_open_to_all(message: Element) -> bool:
    return message.find("Body/GetSystemDateAndTime") is not None


class _CameraServer(ThreadingHTTPServer):
    def __init__(self, camera: OnvifEmulator, port: int) -> None:
        self.camera = camera
        self.clients: set[socket.socket] = set()
        super().__init__((LOOPBACK, port), _CameraHandler)

    def hang_up(self) -> None:
        self.shutdown()
        for client in self.clients.copy():
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


class _CameraHandler(BaseHTTPRequestHandler):
    server: _CameraServer
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self) -> None:
        self.server.clients.add(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.clients.remove(self.connection)

    def do_POST(self) -> None:
        camera, size = self.server.camera, self.headers.get("Content-Length", "")
        if not (size.isdecimal() and int(size) <= messages.MOST_BYTES):
            self.send_error(413)
            return
        try:
            message = messages.parse(self.rfile.read(int(size)))
        except BadXml:
            self.send_error(400)
            return
        needs_digest = OnvifQuirk.DIGEST in camera.quirks and not _is_open_to_all(message)
        if not (needs_digest and self._refuses()):
            status, body = camera.answer(self.path, message)
            self._send(status, messages.envelope(body).encode(), {"Content-Type": _SOAP})

    def do_GET(self) -> None:
        camera, (kind, _, profile) = self.server.camera, self.path[1:].partition("/")
        if camera.quirks & {OnvifQuirk.PASSWORD, OnvifQuirk.DIGEST} and self._refuses():
            return
        if profile in PROFILES and kind == "snapshot":
            picture = camera.jpeg(camera.dome.next_picture(), profile)
            self._send(200, picture, {"Content-Type": "image/jpeg"})
        elif profile in PROFILES and kind == "stream":
            self._stream(profile)
        else:
            self.send_error(404)

    def log_message(self, *_: object) -> None:
        """Several requests a second are no news."""

    def _refuses(self) -> bool:
        passwords, given = self.server.camera.passwords, self.headers.get("Authorization", "")
        if passwords.takes_digest(self.command, self.path, given):
            return False
        self._send(401, b"", {"WWW-Authenticate": passwords.challenge})
        return True

    def _send(self, status: int, content: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, profile: str) -> None:
        """Until the client, or the server, hangs up."""
        camera = self.server.camera
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=picture")
        self.send_header("Connection", "close")
        self.end_headers()
        while True:
            picture = camera.jpeg(camera.dome.next_picture(), profile)
            head = f"--picture\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}"
            self.wfile.write(f"{head}\r\n\r\n".encode() + picture + b"\r\n")
