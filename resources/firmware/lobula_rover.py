"""Lets Lobula drive a Raspberry Pi rover or a DonkeyCar, and see through its camera.

It needs Python 3.9 or later, and the file lobula_rover.key beside it.

    Two motors:   python3 lobula_rover.py --left 17 18 --right 22 23
    A PiTanq:     python3 lobula_rover.py --pitanq
    A DonkeyCar:  in manage.py, on the line before `add_drivetrain(V, cfg)`:
                  import lobula_rover; lobula_rover.add_to_donkeycar(V)
"""

from __future__ import annotations

import argparse
import binascii
import collections
import contextlib
import hmac
import io
import json
import logging
import os
import re
import select
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

PORT = 7580
EVERY_NETWORK = "0.0.0.0"
KEY_FILE = Path(__file__).with_suffix(".key")
WATCHDOG_S = 0.5
PITANQ_PINS = ("BOARD36", "BOARD32"), ("BOARD40", "BOARD38")

_END = b"\xc0"
_HELLO, _DESCRIBE, _SET, _READ, _PICTURE, _FIND, _REFUSAL = b"HDSRPF!"
_NO_KEY, _LATE, _OTHER_STATION, _STALLED = range(1, 5)
_NONCE_BYTES, _COUNT_BYTES, _TAG_BYTES, _FIND_BYTES = 16, 8, 16, 256
_TICK_S, _PICTURE_WAIT_S, _LATE_S, _IDLE_S = 0.02, 0.2, 1.0, 30.0
_MOST_STRANGERS, _STRANGER_S, _MOST_REQUEST_BYTES = 32, 5.0, 1024
_JPEG_QUALITY = 80
_MOTOR_INPUTS = (["throttle"], ["left/throttle"], ["right/throttle"], ["steering", "throttle"])
_log = logging.getLogger("lobula_rover")


class SetUpError(Exception):
    """The program cannot start. The message says what to do."""


class _Dismissal(Exception):
    """Ends a connection, for the reason that is its argument."""


def _frame(body: bytes) -> bytes:
    body += binascii.crc_hqx(body, 0xFFFF).to_bytes(2, "big")
    return _END + body.replace(b"\xdb", b"\xdb\xdd").replace(_END, b"\xdb\xdc") + _END


def _body(frame: bytes) -> bytes:
    """Its kind, sequence number and payload. Empty if it is damaged."""
    body = frame.strip(_END).replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", b"\xdb")
    return body[:-2] if len(body) >= 4 and not binascii.crc_hqx(body, 0xFFFF) else b""


def _reply_head(request: bytes) -> bytes:
    return bytes([request[0] | 0x20, request[1]])


def jpeg_of_rgb(image: Any) -> bytes:
    import PIL.Image  # picamera2 and DonkeyCar both bring it

    PIL.Image.fromarray(image).save(jpeg := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return jpeg.getvalue()


class NewestPicture:
    """A camera's newest picture. It is compressed only if a station asks for it."""

    def __init__(self, to_jpeg: Callable[[Any], bytes] = jpeg_of_rgb) -> None:
        self.to_jpeg = to_jpeg
        self._image: Any = None
        self._offered_s = 0.0
        self._news = threading.Condition()

    def offer(self, image: Any) -> None:
        with self._news:
            if image is not self._image:
                self._image, self._offered_s = image, time.monotonic()
                self._news.notify_all()

    def after(self, moment_s: float) -> tuple[bytes, float]:
        """A newer one than that, and its moment. With none in a short while, no bytes."""
        with self._news:
            is_new = self._news.wait_for(lambda: self._offered_s > moment_s, _PICTURE_WAIT_S)
            image, offered_s = self._image, self._offered_s
        return (self.to_jpeg(image), offered_s) if is_new else (b"", moment_s)


class _Caller:
    """One connection. It is a stranger's until it has signed a request with the key."""

    def __init__(self, link: socket.socket, host: str, key: bytes) -> None:
        self.link, self.host = link, host
        self.is_stranger, self.is_late, self.dismissal = True, False, 0
        self.opened_s = self.pictured_s = self._heard_s = time.monotonic()
        self._key, self._challenge = key, os.urandom(_NONCE_BYTES)
        self._session_key, self._count = b"", bytes(_COUNT_BYTES)

    def converse(self, answer: Callable[[_Caller, int, bytes], bytes | None]) -> None:
        self.link.settimeout(_IDLE_S)
        self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for request in self._requests():
            if request[0] == _HELLO and self.is_stranger:
                self._session_key = hmac.digest(self._key, self._challenge + request[2:], "sha256")
                self.link.sendall(_frame(_reply_head(request) + self._challenge))
                continue
            try:
                reply = answer(self, request[0], self._checked_payload(request))
            except _Dismissal as dismissal:
                self.link.sendall(_frame(bytes([_REFUSAL, request[1], *dismissal.args])))
                return
            if reply is not None:
                signed = _reply_head(request) + reply + self._count
                self.link.sendall(_frame(signed + self._tag(signed)))

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self.link.shutdown(socket.SHUT_RDWR)

    def _requests(self) -> Iterator[bytes]:
        unframed, received_bytes = b"", 0
        while data := self.link.recv(_MOST_REQUEST_BYTES):
            *frames, unframed = (unframed[-_MOST_REQUEST_BYTES:] + data).split(_END)
            yield from filter(None, map(_body, frames))
            received_bytes += len(data)
            if self.is_stranger and received_bytes > _MOST_REQUEST_BYTES:
                return

    def _checked_payload(self, request: bytes) -> bytes:
        signed, tag = request[:-_TAG_BYTES], request[-_TAG_BYTES:]
        count = signed[-_COUNT_BYTES:]
        is_genuine = self._session_key and hmac.compare_digest(tag, self._tag(signed))
        if not is_genuine or count <= self._count:
            raise _Dismissal(_NO_KEY)
        now_s = time.monotonic()
        self.is_late |= now_s - self._heard_s > _LATE_S
        self.is_stranger, self._count, self._heard_s = False, count, now_s
        return signed[2:-_COUNT_BYTES]

    def _tag(self, signed: bytes) -> bytes:
        return hmac.digest(self._session_key, signed, "sha256")[:_TAG_BYTES]


class RoverServer:
    """Speaks version 2 of the Lobula protocol, to stations that have the key."""

    def __init__(
        self,
        key: bytes,
        set_motors: Callable[[float, float], None],
        camera: NewestPicture | None,
        name: str,
        turns_on_the_spot: bool = True,
        listen: str = EVERY_NETWORK,
        port: int = PORT,
    ) -> None:
        """`set_motors` takes the left and right speed, from -1 to 1."""
        self._key, self._set_motors, self._camera, self._name = key, set_motors, camera, name[:60]
        self._description = {
            "version": 2,
            "name": self._name,
            "watchdog_ms": round(WATCHDOG_S * 1000),
            "rate_hz": 20,
            "motors": ["left", "right"],
            "turns_on_the_spot": turns_on_the_spot,
            "camera": camera is not None,
        }
        self._lock = threading.RLock()
        self._callers: list[_Caller] = []
        self._driver: _Caller | None = None
        """Whose command is moving the motors."""
        self._commanded_s, self._closed = 0.0, False
        try:
            with contextlib.ExitStack() as unless_ready:
                self._listener = unless_ready.enter_context(socket.create_server((listen, port)))
                self.port: int = self._listener.getsockname()[1]
                self._beacon = unless_ready.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                self._beacon.bind((listen, self.port))
                unless_ready.pop_all()
        except (OSError, OverflowError) as error:
            raise SetUpError(f"Port {port} of {listen} cannot be served: {error}.") from error
        self._listener.setblocking(False)
        self._beacon.setblocking(False)

    def serve(self) -> None:
        """Until `close`. However it ends, the motors stop."""
        with self._listener, self._beacon, contextlib.closing(self):
            while not self._closed:
                ready, _, _ = select.select([self._listener, self._beacon], [], [], _TICK_S)
                with contextlib.suppress(OSError):  # one caller's fault is nobody else's
                    if self._listener in ready:
                        self._admit()
                    if self._beacon in ready:
                        self._answer_search()
                with self._lock:
                    if self._driver and time.monotonic() - self._commanded_s > WATCHDOG_S:
                        self.stop()
                    self._turn_away_strangers()

    def stop(self, dismissal: int = 0) -> None:
        """With a reason, whoever was driving loses its connection, so that it does not resume."""
        with self._lock:
            if self._driver:
                self._driver.dismissal = dismissal
            self._set_motors(0.0, 0.0)
            self._driver = None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self.stop()
            for caller in self._callers:
                caller.hang_up()

    def _admit(self) -> None:
        link, (host, _) = self._listener.accept()
        with self._lock:
            self._callers.append(caller := _Caller(link, host, self._key))
        threading.Thread(target=self._attend, args=(caller,), daemon=True).start()

    def _turn_away_strangers(self) -> None:
        """In a crowd the host with most connections loses one, so the owner always gets in."""
        strangers = [caller for caller in self._callers if caller.is_stranger]
        unwanted = {each for each in strangers if time.monotonic() - each.opened_s > _STRANGER_S}
        if len(strangers) > _MOST_STRANGERS:
            crowds = collections.Counter(each.host for each in strangers)
            unwanted.add(max(strangers, key=lambda each: crowds[each.host]))
        for caller in unwanted:
            self._callers.remove(caller)
            caller.hang_up()

    def _answer_search(self) -> None:
        """A reply is never longer than its request, so it cannot be used to flood a third party."""
        datagram, sender = self._beacon.recvfrom(_MOST_REQUEST_BYTES)
        request = _body(datagram)
        if len(request) >= _FIND_BYTES and request[0] == _FIND:
            self._beacon.sendto(_frame(_reply_head(request) + self._name.encode()), sender)

    def _attend(self, caller: _Caller) -> None:
        try:
            with contextlib.suppress(OSError):
                caller.converse(self._answer)
        finally:
            with self._lock, caller.link:
                if self._driver is caller:
                    self.stop()
                if caller in self._callers:
                    self._callers.remove(caller)

    def _answer(self, caller: _Caller, kind: int, payload: bytes) -> bytes | None:
        if kind == _SET and len(payload) in (0, 4):
            powers = struct.unpack("<2h", payload) if payload else (0, 0)
            self._obey(caller, *(max(-1.0, min(power / 1000, 1.0)) for power in powers))
            return b""
        if kind == _PICTURE and self._camera:
            jpeg, caller.pictured_s = self._camera.after(caller.pictured_s)
            return jpeg
        if kind == _DESCRIBE:
            return json.dumps(self._description).encode()
        return b"" if kind == _READ else None

    def _obey(self, caller: _Caller, left: float, right: float) -> None:
        with self._lock:
            if self._closed:
                return
            if caller.dismissal:
                raise _Dismissal(caller.dismissal)
            if self._driver not in (None, caller):
                self.stop(_OTHER_STATION)
            if not (left or right):
                caller.is_late = False
                self.stop()
            elif caller.is_late:  # it may have waited in the network, long after its sender gave up
                raise _Dismissal(_LATE)
            else:
                self._driver, self._commanded_s = caller, time.monotonic()
                self._set_motors(left, right)


def _read_key() -> bytes:
    try:
        text = KEY_FILE.read_bytes().strip()
        if KEY_FILE.stat().st_mode & 0o077:  # copying may have opened it to other users
            KEY_FILE.chmod(0o600)
    except OSError as error:
        raise SetUpError(
            f"{KEY_FILE} cannot be used: {error.strerror}. Copy it here along with this program."
        ) from error
    if not re.fullmatch(rb"[0-9a-fA-F]{32}", text):
        raise SetUpError(f"{KEY_FILE} holds no key. Make one with `lobula rover`.")
    return binascii.unhexlify(text)


def _treat_signals_as_ctrl_c() -> None:
    """They would end or suspend Python at once, with the motors still running."""
    if sys.platform == "win32":
        raise SetUpError("This program runs on the robot, and needs Linux.")
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


@contextlib.contextmanager
def _guarding(stop: Callable[[], None]) -> Iterator[None]:
    """Motors keep their speed after a kill or a crash, so a second process then calls `stop`."""
    if sys.platform == "win32":
        raise SetUpError("This program runs on the robot, and needs Linux.")
    reading, writing = os.pipe()
    if not os.fork():
        try:
            os.setsid()
            os.close(writing)
            if not os.read(reading, 1):
                stop()
        finally:
            os._exit(0)
    try:
        yield
    finally:
        os.write(writing, b"stopped")


def steering_and_throttle(left: float, right: float) -> tuple[float, float]:
    """The faster wheel gives the throttle. With the other at rest, the steering is at full lock."""
    if left * right < 0 or not (left or right):
        return 0.0, 0.0
    return (left - right) / (left + right), max(left, right, key=abs)


class LobulaPart:
    """A threaded part of a DonkeyCar: pictures in, steering and throttle out."""

    def __init__(self, vehicle: Any, name: str, listen: str, port: int) -> None:
        self._vehicle, self._camera = vehicle, NewestPicture()
        self._output, self._looped_s = (0.0, 0.0), 0.0
        self._ended = threading.Event()
        self.server = RoverServer(_read_key(), self._steer, self._camera, name, False, listen, port)

    def update(self) -> None:
        """The drive train holds its last throttle if the loop hangs, so this watches the loop."""
        threading.Thread(target=self.server.serve, daemon=True).start()
        while not self._ended.wait(_TICK_S):
            if time.monotonic() - self._looped_s > WATCHDOG_S:
                self.server.stop(_STALLED)
                _cut_throttle(self._vehicle)

    def run_threaded(self, image: Any) -> tuple[float, float]:
        self._looped_s = time.monotonic()
        if image is not None:
            self._camera.offer(image)
        return self._output

    def shutdown(self) -> None:
        self._ended.set()
        self.server.close()
        _cut_throttle(self._vehicle)

    def _steer(self, left: float, right: float) -> None:
        self._output = steering_and_throttle(left, right)


def _cut_throttle(vehicle: Any, threads_run: bool = True) -> None:
    for entry in _motor_parts(vehicle):
        part = entry["part"]
        try:
            run = part.run_threaded if threads_run and entry.get("thread") else part.run
            run(*(0.0 for _ in entry["inputs"]))
        except Exception:
            _log.exception("A motor could not be stopped.")


def _motor_parts(vehicle: Any) -> list[dict[str, Any]]:
    return [
        each for each in vehicle.parts if each["inputs"] in _MOTOR_INPUTS and not each["outputs"]
    ]


def add_to_donkeycar(
    vehicle: Any, name: str = "", listen: str = EVERY_NETWORK, port: int = PORT
) -> LobulaPart:
    """Call it just before the drive train is added. From then on, only Lobula drives the car."""
    if _motor_parts(vehicle):
        raise SetUpError("Call add_to_donkeycar before add_drivetrain, or Lobula cannot drive.")
    part = LobulaPart(vehicle, name or socket.gethostname(), listen, port)
    vehicle.add(part, inputs=["cam/image_array"], outputs=["steering", "throttle"], threaded=True)
    # The guard is made as the car starts: it has the drive train, and no thread holds the bus yet.
    vehicle.start = _guarding(lambda: _cut_throttle(vehicle, threads_run=False))(vehicle.start)
    _treat_signals_as_ctrl_c()
    return part


@contextlib.contextmanager
def _motors_on(pins: Sequence[Sequence[str]]) -> Iterator[Callable[[float, float], None]]:
    """Each motor has a forward pin, a backward pin, and perhaps one that enables it."""
    import gpiozero

    def set_motors(*speeds: float) -> None:
        for motor, speed in zip(motors, speeds):
            motor.value = speed

    with contextlib.ExitStack() as opened:
        try:
            motors = [
                opened.enter_context(
                    gpiozero.Motor(**dict(zip(("forward", "backward", "enable"), each)))
                )
                for each in pins
            ]
        except Exception as error:  # each pin library has errors of its own
            raise SetUpError(f"The motors' pins cannot be used: {error}.") from error
        opened.callback(set_motors, 0.0, 0.0)
        yield set_motors


def _switch_off(pins: Sequence[Sequence[str]]) -> None:
    with _motors_on(pins) as set_motors:
        set_motors(0.0, 0.0)


def _load_gpiozero() -> None:
    """Ahead of time, so that a stop does not wait for it."""
    try:
        import gpiozero  # noqa: F401
    except ImportError as error:
        raise SetUpError("gpiozero is missing. Run `sudo apt install python3-gpiozero`.") from error


def _pi_camera(size: tuple[int, int]) -> tuple[Callable[[], Any], NewestPicture]:
    from picamera2 import Picamera2

    camera = Picamera2()
    # Its "BGR888" puts red first in memory.
    camera.configure(camera.create_video_configuration({"size": size, "format": "BGR888"}))
    camera.start()
    return camera.capture_array, NewestPicture()


def _usb_camera(size: tuple[int, int], number: int) -> tuple[Callable[[], Any], NewestPicture]:
    import cv2

    camera = cv2.VideoCapture(number)
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])

    def capture() -> Any:
        was_read, image = camera.read()
        if not was_read:
            raise OSError(f"camera {number} gives no picture")
        return image

    def to_jpeg(image: Any) -> bytes:
        return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()

    capture()
    return capture, NewestPicture(to_jpeg)


def _start_camera(choice: str, size: tuple[int, int]) -> NewestPicture | None:
    problems = []
    for each in {"any": ["pi", "0"], "none": []}.get(choice, [choice]):
        try:
            capture, newest = _pi_camera(size) if each == "pi" else _usb_camera(size, int(each))
        except Exception as error:  # a library may be missing, and each has errors of its own
            problems.append(f"Camera {each} cannot be opened: {error}.")
        else:
            threading.Thread(target=_film, args=(capture, newest), daemon=True).start()
            return newest
    if choice not in ("any", "none"):
        raise SetUpError(problems[0])
    _log.info(" ".join([*problems, "The rover has no camera."]))
    return None


def _film(capture: Callable[[], Any], newest: NewestPicture) -> None:
    try:
        while True:
            newest.offer(capture())
    except Exception as error:
        _log.error("The camera has failed: %s. Check it, and start this program again.", error)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    pins = "GPIO numbers: forward, backward, and any that enables the motor"
    parser.add_argument("--left", nargs="+", default=[], metavar="PIN", help=pins)
    parser.add_argument("--right", nargs="+", default=[], metavar="PIN", help=pins)
    parser.add_argument("--pitanq", action="store_true", help="use a PiTanq's pins")
    parser.add_argument("--camera", default="any", help="pi, a USB camera's number, none or any")
    parser.add_argument("--size", nargs=2, type=int, default=(640, 480), metavar=("W", "H"))
    parser.add_argument("--name", default="", help="default: the host's name")
    parser.add_argument("--listen", default=EVERY_NETWORK, metavar="ADDRESS")
    parser.add_argument("--port", type=int, default=PORT)
    options = parser.parse_args()
    if options.pitanq and not (options.left or options.right):
        options.left, options.right = PITANQ_PINS
    elif options.pitanq or not {len(options.left), len(options.right)} <= {2, 3}:
        parser.error("give either --pitanq, or --left and --right with two or three pins each")
    if not re.fullmatch(r"pi|any|none|\d+", options.camera):
        parser.error("--camera must be pi, a USB camera's number, none or any")
    return options


def main() -> None:
    options = _options()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    pins, name = (options.left, options.right), options.name or socket.gethostname()
    try:
        key = _read_key()
        _load_gpiozero()
        guard = _guarding(lambda: _switch_off(pins))
        with contextlib.suppress(KeyboardInterrupt), guard, _motors_on(pins) as motors:
            _treat_signals_as_ctrl_c()
            camera = _start_camera(options.camera, tuple(options.size))
            server = RoverServer(key, motors, camera, name, True, options.listen, options.port)
            _log.info("Waiting for Lobula on port %d. Ctrl+C ends this program.", server.port)
            server.serve()
    except SetUpError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
