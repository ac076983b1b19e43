"""What a user sets for surveillance. Every program on the workspace follows it."""

import json
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from lobula.controllers.surveillance.store.alarms import AlarmKind
from lobula.controllers.surveillance.store.schedule import is_scheduled
from lobula.controllers.surveillance.store.zones import NamedZone

SENSITIVITIES = range(1, 10)
USUAL_SENSITIVITY = 5
LONGEST_SNOOZE_S = 8 * 3600
LONGEST_LEAST_S = 600

EVERY_CAMERA = ""

Changes = dict[tuple[str, str], Any]
"""New values, by a camera's address or `EVERY_CAMERA`, and the name of a field."""


def _is_ahead(snoozed_until_s: float) -> bool:
    # A clock that was set back must not prolong a snooze.
    return 0 < snoozed_until_s - time.time() <= LONGEST_SNOOZE_S


@dataclass(frozen=True)
class CameraSettings:
    """The stored choices for one camera. Each field is a row of the database."""

    name: str = ""
    armed: bool = True
    """While it is not, alarms are listed and filmed, and nobody is told."""
    muted_labels: list[str] = field(default_factory=list)
    """Those that tell nobody. Unnamed changes are among them only if the user has put them."""
    least_s: float = 0
    """For how long an intruder must stay before anybody is told."""
    schedule: str = ""
    snoozed_until_s: float = 0
    zones: list[NamedZone] = field(default_factory=list)
    follows: bool = False
    """Its patrol turns after an intruder, and then goes on."""
    removed: bool = False
    """Its watch ends in whichever program holds it, and Home Assistant forgets it."""

    @property
    def is_snoozed(self) -> bool:
        return _is_ahead(self.snoozed_until_s)

    @property
    def is_on_duty(self) -> bool:
        return self.armed and is_scheduled(self.schedule, datetime.now())

    def tells_of(self, label: str) -> bool:
        return label not in self.muted_labels


@dataclass(frozen=True)
class WatchSettings:
    """The stored choices. Each field is a row of the database."""

    mqtt: str = ""
    """Like `webhook` and `phone`, an address as it is shown, or else empty for off."""
    webhook: str = ""
    phone: str = ""
    outlets_revision: float = 0
    """Changes when a password does, which the addresses do not show."""
    keep_days: float = 30
    keep_gb: float = 5
    sound: bool = True
    snoozed_until_s: float = 0
    sensitivities: dict[str, int] = field(default_factory=dict)
    """By camera address."""
    watched: list[str] = field(default_factory=list)
    """The saved cameras, which the window and the service take up when they start."""
    cameras: Mapping[str, CameraSettings] = field(default_factory=dict)
    """By address. These have a table of their own."""

    @property
    def is_snoozed(self) -> bool:
        return _is_ahead(self.snoozed_until_s)

    def of(self, camera: str) -> CameraSettings:
        return self.cameras.get(camera) or CameraSettings()

    def name_of(self, camera: str) -> str:
        return self.of(camera).name or camera

    def why_quiet(self, camera: str) -> str:
        """In a word or two. Empty while the camera tells of intruders."""
        own = self.of(camera)
        if not own.is_on_duty:
            return "off schedule" if own.armed else "disarmed"
        return "snoozed" if self.is_snoozed or own.is_snoozed else ""

    def silences(self, camera: str, kind: AlarmKind) -> bool:
        """A snooze is for comings and goings, and not for a camera that cannot see."""
        if kind in (AlarmKind.DARK, AlarmKind.COVERED):
            return not self.of(camera).is_on_duty
        return kind is AlarmKind.LIGHT or (
            kind is not AlarmKind.LOST and bool(self.why_quiet(camera))
        )

    def changed(self, changes: Changes) -> "WatchSettings":
        own, cameras = {}, dict(self.cameras)
        for (camera, name), value in changes.items():
            if camera == EVERY_CAMERA:
                own[name] = value
            else:
                cameras[camera] = replace(cameras.get(camera, CameraSettings()), **{name: value})
        return replace(self, **own, cameras=cameras)


def read_settings(database: sqlite3.Connection) -> WatchSettings:
    stored: Changes = {}
    for camera, name, text in database.execute(
        "SELECT '', name, value FROM watch_settings "
        "UNION ALL SELECT camera, name, value FROM camera_settings"
    ).fetchall():
        if name in (each.name for each in fields(CameraSettings if camera else WatchSettings)):
            value = json.loads(text)
            stored[camera, name] = (
                [NamedZone(**each) for each in value] if name == "zones" else value
            )
    return WatchSettings().changed(stored)


def write_settings(
    database: sqlite3.Connection, camera: str = EVERY_CAMERA, **changes: object
) -> None:
    for name, value in changes.items():
        row = name, json.dumps(value, default=asdict)
        if camera == EVERY_CAMERA:
            database.execute("INSERT OR REPLACE INTO watch_settings VALUES (?, ?)", row)
        else:
            database.execute(
                "INSERT OR REPLACE INTO camera_settings VALUES (?, ?, ?)", (camera, *row)
            )
