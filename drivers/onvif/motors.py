"""Sends commands to a head that takes few of them and answers late, and keeps nobody waiting."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from lobula.drivers.device import AT_PRESET, PAN, STOP, TILT, ZOOM, Command
from lobula.drivers.errors import DeviceError, Refused
from lobula.drivers.onvif.head import Head, HeadStatus
from lobula.drivers.onvif.reckoning import Pair, Reckoning
from lobula.drivers.onvif.session import OnvifSession

MOVE_GAP_S = 0.3
"""Between one move and the next. A stop does not wait for it."""

_FORSAKEN_S = 0.5
_FAILING_S, _STOP_RETRY_S = 2.0, 0.1
_SETTING_OFF_S = 0.8  # before a head that is still can be taken to have arrived


def _rates(command: Command) -> Pair:
    return np.array([command.pan, command.tilt], float)


class Motors:
    """Moves and stops each have a thread and a connection, so a stop passes a move in flight.

    The two may then arrive in either order, so the stop is sent again after that move's reply.
    """

    def __init__(
        self, head: Head, stops: OnvifSession, reckoning: Reckoning, crossing_s: float
    ) -> None:
        """The head is at rest. `crossing_s` is how long it takes from one end to the other."""
        self.error: DeviceError | None = None
        self._head, self._reckoning, self._crossing_s = head, reckoning, crossing_s
        self._endpoint, self._news = stops.endpoint, threading.Condition()
        self._wanted = self._taken = STOP
        self._attended_s = self._sent_s = self._taken_s = -math.inf
        self._failing_since_s = math.inf
        self._stop_is_owed = self._move_in_flight = self._stop_in_flight = self._closing = False
        self._status = HeadStatus(None, None, is_moving=False)
        self._tells_motion = self._has_settled = False
        for send, session in (
            (self._send_moves, OnvifSession(stops.endpoint)),
            (self._send_stops, stops),
        ):
            threading.Thread(target=send, args=(session,), name="motors", daemon=True).start()

    @property
    def may_be_moving(self) -> bool:
        with self._news:
            return self._stop_is_owed or self._move_in_flight or self._stop_in_flight

    def want(self, command: Command) -> None:
        with self._news:
            self.attend()
            if command != self._wanted:
                self._wanted = command
                self._reckoning.order(self._attended_s, _rates(command))
                self._news.notify_all()

    def attend(self) -> None:
        """A move is renewed only while the thread that ordered it keeps calling this."""
        self._attended_s = time.monotonic()

    def wait_stopped(self, timeout_s: float) -> bool:
        with self._news:
            return self._news.wait_for(lambda: not self.may_be_moving, timeout_s)

    def note(self, status: HeadStatus, asked_s: float) -> None:
        with self._news:
            if status.angles_deg:
                self._reckoning.report(asked_s, time.monotonic(), np.array(status.angles_deg))
            self._tells_motion |= status.is_moving
            if self._reckoning.is_reported:
                is_still = status[:2] == self._status[:2]
            else:
                is_still = self._tells_motion and not status.is_moving
            self._has_settled = is_still and asked_s > self._taken_s + _SETTING_OFF_S
            self._status = status

    def sensors(self) -> dict[str, float]:
        with self._news:
            now_s, sensors = time.monotonic(), {}
            if self._head.turns:
                sensors[PAN.name], sensors[TILT.name] = self._reckoning.angles_deg(now_s).tolist()
            if self._head.zooms and self._status.zoom_percent is not None:
                sensors[ZOOM.name] = self._status.zoom_percent
            if self._head.presets:
                sensors[AT_PRESET.name] = float(self._is_at_preset(now_s))
            return sensors

    def close(self) -> None:
        """The threads end by themselves, once any request in flight has."""
        with self._news:
            self._closing = True
            self._news.notify_all()

    def _is_at_preset(self, now_s: float) -> bool:
        if not self._wanted.preset or self._taken != self._wanted:
            return False
        if self._reckoning.is_reported or self._tells_motion:
            return self._has_settled
        return now_s > self._taken_s + self._crossing_s

    def _send_moves(self, session: OnvifSession) -> None:
        with closing(session):
            while move := self._next_move():
                self._deliver(move, partial(session.call, *self._head.request_for(move)))
                with self._news:
                    self._move_in_flight, self._stop_is_owed = False, True
                    self._news.notify_all()

    def _next_move(self) -> Command | None:
        with self._news:
            while not self._closing:
                now_s, move = time.monotonic(), self._wanted
                if move != STOP and now_s > self._attended_s + _FORSAKEN_S:
                    self._wanted = STOP
                    self._reckoning.order(now_s, _rates(STOP))
                    self._news.notify_all()
                elif move == STOP or self._stop_in_flight:
                    self._news.wait()
                elif move.preset and move == self._taken:
                    self._news.wait(MOVE_GAP_S)
                elif now_s < self._sent_s + MOVE_GAP_S:
                    self._news.wait(self._sent_s + MOVE_GAP_S - now_s)
                else:
                    move = self._standing_for(move, now_s)
                    self._sent_s, self._move_in_flight, self._stop_is_owed = now_s, True, True
                    return move
        return None

    def _standing_for(self, wanted: Command, now_s: float) -> Command:
        """One move in place of all the commands since the last, which makes the same turn."""
        if not (wanted.pan or wanted.tilt):
            return wanted
        if self._taken == STOP:
            lasting_s = max(MOVE_GAP_S, self._endpoint.slowest_reply_s)
            rates = self._reckoning.first_rates(_rates(wanted), lasting_s)
        else:
            rates = self._reckoning.mean_rates(self._sent_s, now_s)
        return replace(wanted, pan=float(rates[0]), tilt=float(rates[1]))

    def _send_stops(self, session: OnvifSession) -> None:
        with closing(session):
            while self._next_stop():
                is_delivered = self._deliver(STOP, lambda: self._head.stop(session.call))
                with self._news:
                    self._stop_in_flight = False
                    self._stop_is_owed |= not is_delivered
                    self._news.notify_all()
                    if isinstance(self.error, Refused):
                        self._news.wait_for(lambda: self._closing)
                if not is_delivered:
                    time.sleep(_STOP_RETRY_S)

    def _next_stop(self) -> bool:
        with self._news:
            self._news.wait_for(
                lambda: self._closing or (self._wanted == STOP and self._stop_is_owed)
            )
            if not self._closing:
                self._stop_is_owed, self._stop_in_flight = False, True
            return not self._closing

    def _deliver(self, command: Command, send: Callable[[], object]) -> bool:
        sent_s = time.monotonic()
        try:
            send()
        except DeviceError as error:
            with self._news:
                self._failing_since_s = min(self._failing_since_s, sent_s)
                has_lasted = time.monotonic() > self._failing_since_s + _FAILING_S
                if has_lasted or isinstance(error, Refused):
                    self.error = error
            return False
        with self._news:
            self._taken, self._taken_s = command, time.monotonic()
            self._failing_since_s, self._has_settled = math.inf, False
            lasting_s = max(MOVE_GAP_S, self._taken_s - sent_s)
            self._reckoning.obeyed(sent_s, self._taken_s, _rates(command), lasting_s)
        return True
