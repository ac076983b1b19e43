"""A PiTanq's web service, with its latching pins, and its camera's MJPEG stream."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import PROXIMITY, Command
from lobula.drivers.emulators.wire import LOOPBACK, Emulator, port_in_use
from lobula.drivers.emulators.world import World

_PINS = {
    "f": ("forward", True),
    "s": ("forward", False),
    "r": ("reverse", True),
    "h": ("reverse", False),
}
_WHOLE_MOVES = {
    "fwd": ("ff", "ss"),
    "back": ("rr", "hh"),
    "left": ("f0", "s0"),
    "right": ("0f", "0s"),
}
_CAMERA_MOVES = {"left": (0, -30), "right": (0, 30), "down": (1, -30), "up": (1, 30)}
_WALK_STEP_S = 0.6
_PICTURE_SIZE = (320, 240)
_BOUNDARY = "boundarydonotcross"


class PiTanqEmulator(Emulator):
    """Serves the robot on one loopback port, and its camera on another."""

    def __init__(self, world: World, port: int = 0) -> None:
        self.world = world
        self.pins = [{"forward": False, "reverse": False} for _ in ("right", "left")]
        self.shorted = False
        """Whether both pins of a track have ever been on at once."""
        self.servos = [375, 375]
        self.walk_step_s: float | None = None
        """While it walks by itself, how long is left of its step."""
        self.closing = False
        try:
            self._servers = [_Server(self, each) for each in (port, 0)]
        except OSError as error:
            raise port_in_use(port, error) from error
        self.port, camera_port = (server.server_port for server in self._servers)
        self.address = f"pitanq://{LOOPBACK}:{self.port}?camera_port={camera_port}"
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, method: str, path: list[str]) -> object:
        """None for a path that the robot does not have."""
        match method, path:
            case "POST", ["motor", letters]:
                return self._switch(letters) if len(letters) > 1 else {"rc": False, "lc": False}
            case "POST", [move, "on" | "off" as state] if move in _WHOLE_MOVES:
                on, off = _WHOLE_MOVES[move]
                self._switch(on if state == "on" else off)
                return {"rc": True}
            case "POST", ["cam", way] if way in _CAMERA_MOVES:
                servo, step = _CAMERA_MOVES[way]
                moves = 150 <= self.servos[servo] + step <= 600
                if moves:
                    self.servos[servo] += step
                return {"rc": moves}
            case "POST", ["walk", "start"]:
                self._switch("ff")
                self.walk_step_s = _WALK_STEP_S
                return {"id": time.strftime("%d%m%Y%H%M%S")}
            case "POST", ["walk", "stop"] if self.walk_step_s is not None:
                self._switch("ff")  # its thread takes one more step, which the reply waits for
                time.sleep(self.walk_step_s)
                self.walk_step_s = None
                return {"rs": True}
            case "POST", ["walk" | "follow", "stop"]:
                return {"rs": True}
            case "POST", ["nav", "stop"]:
                return {"rc": True}  # like the real one with a real GPS, it stops nothing
            case "GET", ["dist"]:
                nearness = self.world.sense().sensors[PROXIMITY[2].name]
                return {"rs": 1 / nearness if nearness else -2}
            case "GET", [fact]:
                facts = {"ping": {"rc": "1"}, "version": {"version": 3.1}, "gps": {}}
                return (facts | {"name": {"name": "pitanq"}}).get(fact)
        return None

    def _switch(self, letters: str) -> dict[str, bool]:
        result = {"r": False, "l": False}
        for side, track, letter in zip("rl", self.pins, letters, strict=False):
            if letter in _PINS:
                pin, track[pin] = _PINS[letter]
                result["r" if pin == "reverse" else side] = True  # the real one's slip
                self.shorted |= all(track.values())
        right, left = (float(track["forward"] - track["reverse"]) for track in self.pins)
        self.world.drive(Command(left, right))
        return result

    def picture(self) -> bytes:
        horizon = self.world.sense().image
        assert horizon is not None
        return cv2.imencode(".jpg", cv2.resize(horizon, _PICTURE_SIZE))[1].tobytes()

    def close(self) -> None:
        self.closing = True
        for server in self._servers:
            server.shutdown()
            server.server_close()


class _Server(ThreadingHTTPServer):
    def __init__(self, robot: PiTanqEmulator, port: int) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self.robot = robot


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        robot = self.server.robot
        with contextlib.suppress(ConnectionError):
            if self.path == "/?action=stream":
                self._stream()
            elif self.path == "/?action=snapshot":
                self._send("image/jpeg", robot.picture())
            elif (reply := robot.answer(self.command, self.path.split("/")[1:])) is None:
                self.send_error(404)
            else:
                self._send("application/json", json.dumps(reply).encode())

    do_POST = do_GET

    def _send(self, kind: str, content: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(content)

    def _stream(self) -> None:
        self._send(f"multipart/x-mixed-replace;boundary={_BOUNDARY}", b"")
        while not self.server.robot.closing:
            picture = self.server.robot.picture()
            head = f"--{_BOUNDARY}\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}"
            self.wfile.write(f"{head}\r\n\r\n".encode() + picture + b"\r\n")
            time.sleep(PERIOD_S)

    def log_message(self, *_: object) -> None:
        """Ten requests a second are no news."""
