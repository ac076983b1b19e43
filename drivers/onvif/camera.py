"""`onvif://HOST:PORT`: a network camera, with its pan, tilt, zoom and presets."""

import logging
import math
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from typing import Self

from lobula.drivers.address import Address
from lobula.drivers.device import (
    AT_PRESET,
    PAN,
    TILT,
    ZOOM,
    Actuator,
    Command,
    Description,
    Device,
    Reading,
)
from lobula.drivers.errors import DeviceError, Refused
from lobula.drivers.onvif.feed import PictureFeed
from lobula.drivers.onvif.head import MOVE_TIMEOUT_S, Head, HeadStatus
from lobula.drivers.onvif.media import MediaProfile, PictureSource, profiles_of, usual_profile
from lobula.drivers.onvif.messages import one_line, text_at
from lobula.drivers.onvif.monitor import Monitor
from lobula.drivers.onvif.motors import MOVE_GAP_S, Motors
from lobula.drivers.onvif.reckoning import Reckoning
from lobula.drivers.onvif.session import CameraBusy, CameraEndpoint, CameraFault, OnvifSession

_MOVING_POLL_S, _RESTING_POLL_S = 0.004, 0.02  # how long a new command may wait for `attend`
_MOVING_STATUS_S, _RESTING_STATUS_S = 0.5, 1.0
_STOP_PATIENCES = 2  # a move in flight, and then the stop
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeadFacts:
    """What ONVIF does not tell of a camera. The defaults are those of a usual small dome."""

    travel_deg: tuple[float, float]
    top_deg_s: float
    view_deg: float | None
    picture_delay_s: float
    most_zoom: float

    @classmethod
    def at(cls, address: Address) -> Self:
        return cls(
            (
                address.whole_number("pan", 1, 360) or 360,
                address.whole_number("tilt", 1, 360) or 90,
            ),
            address.whole_number("speed", 1, 1000) or 60,
            address.whole_number("view", 1, 179),
            (address.whole_number("delay", 1, 5000) or 150) / 1000,
            address.whole_number("zoom", 1, 100) or 1,
        )


def _chosen(address: Address, profiles: list[MediaProfile]) -> MediaProfile:
    number = address.whole_number("stream", 1, len(profiles))
    return profiles[number - 1] if number else usual_profile(profiles)


def _name_of(session: OnvifSession) -> str:
    facts = session.ask_if_offered("tds:GetDeviceInformation")
    model = one_line(f"{text_at(facts, 'Manufacturer')} {text_at(facts, 'Model')}")
    return f"{model or 'Camera'} at {session.endpoint.place}"


def _stopped_head(
    session: OnvifSession, profiles: list[MediaProfile], facts: HeadFacts
) -> Head | None:
    """None for a camera that cannot be moved, or not by this account."""
    profile = next((each for each in profiles if each.motors is not None), None)
    if profile is None or "tptz" not in session.endpoint.services:
        return None
    head = Head(session, profile, facts.travel_deg)
    if not (head.turns or head.zooms):
        return None
    try:
        head.stop(session.ask)
    except (CameraFault, Refused):
        _log.warning(
            "The camera at %s takes no stop from this user, so it will not be moved.",
            session.endpoint.place,
        )
        return None
    return head


class OnvifCamera(Device):
    """Other threads talk to the camera, so however late it answers, `read` keeps attending."""

    def __init__(self, address: Address) -> None:
        address.allow("stream", "pan", "tilt", "speed", "view", "delay", "zoom")
        facts, self._endpoint = HeadFacts.at(address), CameraEndpoint(address)
        self._motors: Motors | None = None
        self._feed: PictureFeed | None = None
        self._has_pictures = False
        with ExitStack() as unless_ready:
            session = unless_ready.enter_context(closing(OnvifSession(self._endpoint)))
            session.set_clock()
            every_service = "<tds:Category>All</tds:Category>"
            self._endpoint.locate(session.ask("tds:GetCapabilities", every_service))
            profiles = profiles_of(session)
            profile = _chosen(address, profiles)
            self._head = _stopped_head(session, [profile, *profiles], facts)
            self._source = PictureSource(session, profile)
            self.description = Description(
                _name_of(session),
                rate_hz=None,
                has_camera=True,
                field_of_view_deg=facts.view_deg,
                streams=tuple(each.title for each in profiles),
                stream_number=profiles.index(profile) + 1,
            )
            if self._head:
                self._start_motors(self._head, session, facts)
                session = OnvifSession(self._endpoint)
            self._monitor = Monitor(session, self._ask_status, self._status_gap_s)
            unless_ready.pop_all()

    @property
    def is_stopping(self) -> bool:
        return bool(self._motors and self._motors.may_be_moving)

    def write(self, command: Command) -> None:
        if not (self._head and self._motors):
            return
        if command.preset in self._head.presets:
            self._motors.want(Command(preset=command.preset))
        else:
            self._motors.want(Command(pan=command.pan, tilt=command.tilt, zoom=command.zoom))

    def confirm_stop(self) -> None:
        patience_s = _STOP_PATIENCES * self._monitor.patience_s
        if self._motors and not self._motors.wait_stopped(patience_s):
            raise DeviceError(f"The camera at {self._endpoint.place} did not confirm the stop.")

    def read(self) -> Reading:
        # Opened only now, since a guardian needs no pictures.
        self._feed = self._feed or PictureFeed(self._source, self._endpoint)
        motors, picture = self._motors, None
        while picture is None:
            self.attend()
            self._monitor.check(is_starting=not self._has_pictures)
            if motors:
                motors.attend()
                if motors.error:
                    raise motors.error
            picture = self._feed.take(_MOVING_POLL_S if self.is_stopping else _RESTING_POLL_S)
        self._has_pictures = True
        return Reading(picture.image, motors.sensors() if motors else {}, footage=picture.footage)

    def close(self) -> None:
        for part in (self._motors, self._monitor, self._feed):
            if part:
                part.close()

    def _start_motors(self, head: Head, session: OnvifSession, facts: HeadFacts) -> None:
        """The session goes on to carry the stops, since it has the camera's digest challenge."""
        asked_s, status = time.monotonic(), head.status(session.ask)
        self.description = self._with_head(head, status, facts, time.monotonic() - asked_s)
        reckoning = Reckoning(facts.top_deg_s, facts.travel_deg)
        self._motors = Motors(head, session, reckoning, max(facts.travel_deg) / facts.top_deg_s)
        self._motors.note(status, asked_s)

    def _with_head(
        self, head: Head, status: HeadStatus, facts: HeadFacts, reply_s: float
    ) -> Description:
        actuators = {Actuator.PAN_TILT: head.turns, Actuator.ZOOM: head.zooms}
        sensors = {
            PAN: head.turns,
            TILT: head.turns,
            ZOOM: head.zooms and status.zoom_percent is not None,
            AT_PRESET: bool(head.presets),
        }
        share = 0.5 if status.angles_deg else 1.0
        return replace(
            self.description,
            actuators=frozenset(each for each, has in actuators.items() if has),
            sensors=tuple(each for each, has in sensors.items() if has),
            has_watchdog=head.timeout_s <= MOVE_TIMEOUT_S,
            top_turn_deg_s=facts.top_deg_s,
            reach_deg=tuple((-share * travel, share * travel) for travel in facts.travel_deg),
            # The angles are those that have been ordered, so the picture is later than they are.
            picture_delay_s=max(MOVE_GAP_S, reply_s) + reply_s / 2 + facts.picture_delay_s,
            most_zoom=facts.most_zoom,
            presets=tuple(head.presets),
        )

    def _ask_status(self, session: OnvifSession) -> None:
        if self._head and self._motors:
            asked_s = time.monotonic()
            with suppress(CameraBusy):
                self._motors.note(self._head.status(session.call), asked_s)
        else:
            session.set_clock()

    def _status_gap_s(self) -> float:
        if self._motors is None:
            return math.inf
        return _MOVING_STATUS_S if self._motors.may_be_moving else _RESTING_STATUS_S
