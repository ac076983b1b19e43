"""Asks a camera where its head is, and tells a silent camera from a slow one."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from lobula.drivers.errors import DeviceError, Refused
from lobula.drivers.onvif.session import TIMEOUT_S, CameraEndpoint, OnvifSession

_QUIET_S = 0.2
_LEAST_SILENCE_S, _SLOW_REPLIES = 0.75, 1.5
_TICK_S, _LONGEST_TICK_S = 0.05, 0.1
_MOST_FAILURES = 3


class Monitor:
    """It asks whenever that is due, and also as soon as the camera has been quiet for a moment."""

    def __init__(
        self,
        session: OnvifSession,
        ask: Callable[[OnvifSession], object],
        gap_s: Callable[[], float],
    ) -> None:
        self._endpoint: CameraEndpoint = session.endpoint
        self._ask, self._gap_s = ask, gap_s
        self._error: DeviceError | None = None
        self._silent_s, self._checked_s = 0.0, time.monotonic()
        self._closing = threading.Event()
        threading.Thread(target=self._run, args=(session,), name="monitor", daemon=True).start()

    @property
    def patience_s(self) -> float:
        until_asking_s = _QUIET_S + _TICK_S
        return max(
            _LEAST_SILENCE_S, until_asking_s + _SLOW_REPLIES * self._endpoint.slowest_reply_s
        )

    def check(self, is_starting: bool) -> None:
        """Raises `DeviceError` if the link is lost. Starting a stream may hold a camera up."""
        now_s, endpoint = time.monotonic(), self._endpoint
        # Time in which we were held up ourselves is not the camera's silence.
        waited_s = min(now_s - self._checked_s, _LONGEST_TICK_S)
        self._silent_s = min(self._silent_s + waited_s, now_s - endpoint.heard_s)
        self._checked_s = now_s
        if self._error:
            raise self._error
        if self._silent_s > (TIMEOUT_S if is_starting else self.patience_s):
            raise DeviceError(
                f"The camera at {endpoint.place} has fallen silent. Check its power and network."
            )

    def close(self) -> None:
        self._closing.set()

    def _run(self, session: OnvifSession) -> None:
        asked_s, failures = time.monotonic(), 0
        with closing(session):
            while not (self._closing.wait(_TICK_S) or self._error):
                now_s = time.monotonic()
                is_quiet = now_s > max(self._endpoint.heard_s, asked_s) + _QUIET_S
                if not (is_quiet or now_s > asked_s + self._gap_s()):
                    continue
                asked_s = now_s
                try:
                    self._ask(session)
                    failures = 0
                except DeviceError as error:
                    failures += 1
                    if failures >= _MOST_FAILURES or isinstance(error, Refused):
                        self._error = error
