"""Stand-ins for hardware, which real drivers talk to in bytes."""

import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

from lobula.drivers.emulators.catalogue import new_firmware, new_world
from lobula.drivers.emulators.pitanq import PiTanqEmulator
from lobula.drivers.emulators.wire import TcpWire, TerminalWire


class EmulatedRobot:
    """One robot, whose cable can be pulled out and plugged in again."""

    def __init__(self, name, path, tcp=False, paced=True, lockstep=False, baud=None, world=None):
        self.world = world or new_world(name, seed=1, lockstep=lockstep)
        self.firmware = None if name == "pitanq" else new_firmware(name, self.world)
        if baud:
            self.firmware.baud = baud
        if name == "epuck":
            self.firmware.calibration_s = 0
        self.heard = []
        """Every command that has reached its motors."""
        drive = self.world.drive
        self.world.drive = lambda *order: (self.heard.append(order[0]), drive(*order))
        self._path, self._tcp, self._paced = path, tcp, paced
        self.wire, self._port = None, 0
        self.plug_in()
        self.address = self.wire.address

    def plug_in(self):
        if self.firmware is None:
            self.wire = PiTanqEmulator(self.world, self._port)
        elif self._tcp:
            self.wire = TcpWire(self.firmware, self._port, self._paced)
        else:
            self.wire = TerminalWire(self.firmware, self._path, self._paced)
        self._port = getattr(self.wire, "port", 0)

    def unplug(self):
        if self.wire:
            self.wire.close()
        self.wire = None

    def spoil_once(self, spoil, when=lambda reply: True):
        def tamper(reply):
            if not when(reply):
                return reply
            self.wire.tamper = lambda reply: reply
            return spoil(reply)

        self.wire.tamper = tamper

    @property
    def moving(self):
        return bool(self.world.command.left or self.world.command.right)


def numbered_picture(number, size=(64, 48)):
    """Its number is written in its first eight columns of blocks."""
    bits = (number >> np.arange(8) & 1).astype(np.uint8) * 255
    return cv2.resize(bits[None], size, interpolation=cv2.INTER_NEAREST)


def number_in(image):
    middles = (np.arange(8) * 2 + 1) * image.shape[1] // 16
    return int((image[image.shape[0] // 2, middles, 0] > 128) @ (1 << np.arange(8)))


class MjpegServer(ThreadingHTTPServer):
    """`mode` may become "refusing", or "silent" or "repeat": two ways for a camera to freeze."""

    def __init__(self, rate_hz=30, picture=numbered_picture):
        super().__init__(("127.0.0.1", 0), _MjpegHandler)
        self.mode, self.sent, self.period_s, self.picture = "live", 0, 1 / rate_hz, picture
        self.address = f"http://127.0.0.1:{self.server_port}/?action=stream"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.mode = "closed"
        self.shutdown()
        self.server_close()


class _MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.mode == "refusing":
            server.sent += 1
            self.send_error(401)
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            while server.mode != "closed":
                time.sleep(server.period_s - time.monotonic() % server.period_s)
                server.sent += server.mode == "live"
                if server.mode != "silent":
                    data = cv2.imencode(".jpg", server.picture(server.sent % 256))[1].tobytes()
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                    self.wfile.write(head % len(data) + data + b"\r\n")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def virtual_gamepad():
    """SDL's own virtual joystick. Yields functions that tilt its stick, and that unplug it."""
    from lobula.controllers.devices.gamepad import sdl_joysticks

    with sdl_joysticks() as sdl:
        index = sdl.SDL_JoystickAttachVirtual(sdl.SDL_JOYSTICK_TYPE_GAMECONTROLLER, 2, 4, 0)
        stick = sdl.SDL_JoystickOpen(index)

        def tilt(right, forward):
            for axis, value in enumerate((right, -forward)):
                sdl.SDL_JoystickSetVirtualAxis(stick, axis, round(value * 32767))

        yield tilt, lambda: sdl.SDL_JoystickDetachVirtual(index)


@contextlib.contextmanager
def answering(reply):
    """A web server whose function gives each request its status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = reply(self)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
