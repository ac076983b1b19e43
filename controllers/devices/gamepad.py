"""Driving with a gamepad's left stick, read through SDL on a thread of its own."""

import logging
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.devices.manual import Grip
from lobula.controllers.pacing import Moment, now
from lobula.drivers.device import Actuator
from lobula.drivers.errors import LobulaError, explain

_POLL_S = 0.02
_DEAD_ZONE = 0.15
_FULL_AXIS = 32767
_log = logging.getLogger(__name__)


@contextmanager
def sdl_joysticks() -> Iterator[Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it announces where it found its library
            import sdl2
    except ImportError as error:
        raise LobulaError("A gamepad needs Lobula's `gamepad` extra.") from error
    sdl2.SDL_SetHint(b"SDL_NO_SIGNAL_HANDLERS", b"1")
    sdl2.SDL_SetHint(b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", b"1")  # it has no window of its own
    if sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_JOYSTICK):
        raise LobulaError(f"Gamepads cannot be read: {sdl2.SDL_GetError().decode()}.")
    sdl2.SDL_JoystickEventState(sdl2.SDL_IGNORE)
    try:
        yield sdl2
    finally:
        sdl2.SDL_QuitSubSystem(sdl2.SDL_INIT_JOYSTICK)


def _beyond_dead_zone(right: float, forward: float) -> tuple[float, float]:
    reach = math.hypot(right, forward)
    scale = (min(reach, 1.0) - _DEAD_ZONE) / (1 - _DEAD_ZONE) / reach if reach > _DEAD_ZONE else 0
    return right * scale, forward * scale


class Gamepad:
    """It drives only after its stick has been seen at rest, since anything last changed."""

    def __init__(self, target: Callable[[], Connection | None]) -> None:
        self.status = ""
        self.window_has_focus = False
        self._target = target
        self._grip: Grip | None = None
        self._armed_for: Connection | None = None
        self._armed_at: Moment | None = None
        self._thread: threading.Thread | None = None
        self._off = threading.Event()

    @property
    def enabled(self) -> bool:
        return self._thread is not None and self._thread.is_alive() and not self._off.is_set()

    def enable(self, wanted: bool) -> None:
        self._off.set()
        if wanted:
            self._off, self.status = threading.Event(), "Starting…"
            arguments = (self._thread, self._off)
            self._thread = threading.Thread(target=self._run, args=arguments, name="gamepad")
            self._thread.start()

    def close(self) -> None:
        self.enable(False)
        if self._thread:
            self._thread.join()

    def _run(self, earlier: threading.Thread | None, off: threading.Event) -> None:
        if earlier:
            earlier.join()
        try:
            with sdl_joysticks() as sdl:
                self._poll(sdl, off)
            self.status = ""
        except Exception as error:
            self.status = explain(error, _log)
        finally:
            self._steer(None)

    def _poll(self, sdl: Any, off: threading.Event) -> None:
        stick = None
        while not off.wait(_POLL_S):
            sdl.SDL_JoystickUpdate()
            if stick and not sdl.SDL_JoystickGetAttached(stick):
                sdl.SDL_JoystickClose(stick)
                stick = None
                self._steer(None)
            elif stick:
                right, back = (sdl.SDL_JoystickGetAxis(stick, axis) / _FULL_AXIS for axis in (0, 1))
                self._steer(_beyond_dead_zone(right, -back))
                self.status = (sdl.SDL_JoystickName(stick) or b"Gamepad").decode(errors="replace")
            elif sdl.SDL_NumJoysticks() > 0:
                stick = sdl.SDL_JoystickOpen(0)
            else:
                self.status = "None is plugged in."

    def _steer(self, position: tuple[float, float] | None) -> None:
        connection = self._target() if position and self.window_has_focus else None
        live = connection and connection.state is LinkState.CONNECTED and connection.offered
        is_armed = connection is self._armed_for and not (
            connection and connection.arbiter.revoked_since(self._armed_at)
        )
        if connection and live and position and any(position) and is_armed:
            actuator = Actuator.DRIVE if Actuator.DRIVE in live.actuators else Actuator.PAN_TILT
            if actuator in live.actuators:
                self._grip = self._grip or Grip(
                    connection.arbiter, actuator, live.turns_on_the_spot
                )
                self._grip.push(*position)
            return
        if self._grip:
            self._grip.let_go()
        self._grip, self._armed_at = None, now()
        self._armed_for = connection if live and position == (0, 0) else None
