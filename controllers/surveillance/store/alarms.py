"""Alarms, and the filters that choose among them."""

import bisect
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place

LABELS = {"person": "Person", "vehicle": "Vehicle", "animal": "Animal", "": "Unnamed"}
"""The words for each of the method's labels."""

HEARD_WITHIN_S = 10.0
_ROUNDING_S = 0.005


class AlarmKind(StrEnum):
    """What an alarm is about."""

    INTRUDER = "intruder"
    COVERED = "covered"
    KNOCKED = "knocked"
    LOST = "lost"
    DARK = "dark"
    LIGHT = "light"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    AlarmKind.INTRUDER: "Intruder",
    AlarmKind.COVERED: "Camera covered",
    AlarmKind.KNOCKED: "Camera knocked",
    AlarmKind.LOST: "Stream lost",
    AlarmKind.DARK: "Too dark to see",
    AlarmKind.LIGHT: "Light switched",
}


class ClipBox(NamedTuple):
    """Where an intruder is in its clip, from one moment until the next such."""

    time_s: float
    shares: tuple[float, ...]
    """Left, top, width and height. Empty while it is not seen."""


def box_at(boxes: Sequence[ClipBox], time_s: float) -> tuple[float, ...]:
    place = bisect.bisect(boxes, time_s + _ROUNDING_S, key=lambda box: box.time_s)
    return boxes[place - 1].shares if place else ()


def day_bounds_s(day: date) -> tuple[float, float]:
    """By the local clock."""
    midnight = datetime(day.year, day.month, day.day)
    return midnight.timestamp(), (midnight + timedelta(1)).timestamp()


def clip_path(workspace: Workspace, key: str) -> Path:
    return workspace.folder / Place.CLIPS / f"{key}.mp4"


@dataclass(frozen=True)
class Alarm:
    """One event on one camera, as it is stored."""

    key: str
    camera: str
    """Its address, as it is shown."""
    camera_name: str
    kind: AlarmKind
    started_s: float
    """Since 1970."""
    seconds: float = 0.0
    score: float = 0.0
    place: dict[str, Any] | None = None
    """An intruder's `box`, as shares of its picture, with that picture's `view` and `pose`."""
    thumbnail: bytes = b""
    """A JPEG: an intruder's best picture, cropped, or else the whole picture."""
    clip_bytes: int = 0
    open_at_s: float | None = None
    """When it was last known to be going on."""
    acknowledged: bool = False
    kept: bool = False
    is_false: bool = False
    owed_to_webhook: bool = False
    owed_to_phone: bool = False
    label: str = ""
    zones: tuple[str, ...] = ()
    """The names of those that the intruder has been in."""
    position_s: float | None = None
    """Where it begins in its file, if that is what was watched."""
    told: bool = True
    """False while the settings have kept it quiet."""

    @property
    def is_ongoing(self) -> bool:
        """One whose watcher was killed never gets its end."""
        return self.open_at_s is not None and time.time() - self.open_at_s < HEARD_WITHIN_S

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(self.started_s).astimezone()

    @property
    def title(self) -> str:
        return LABELS[self.label] if self.label else self.kind.words

    @property
    def position(self) -> str:
        """As a video player shows it. Empty unless it is from a file."""
        return "" if self.position_s is None else str(timedelta(seconds=int(self.position_s)))

    @property
    def headline(self) -> str:
        zones = f" in {', '.join(self.zones)}" if self.zones else ""
        position = f" at {self.position}" if self.position else ""
        label = f" ({self.label})" if self.label else ""
        return f"{self.kind.words}{label}{zones}: {self.camera_name}{position}."

    @property
    def facts(self) -> dict[str, object]:
        """For other programs."""
        return {
            "id": self.key,
            "time": self.started.isoformat(timespec="seconds"),
            "camera": self.camera_name,
            "kind": self.kind.value,
            "score": round(self.score, 2),
            "box": self.place["box"] if self.place else None,
            "label": self.label,
            "zones": list(self.zones),
            "position_s": self.position_s,
        }

    def clip(self, workspace: Workspace) -> Path:
        return clip_path(workspace, self.key)


@dataclass(frozen=True)
class AlarmFilter:
    """Which alarms to list."""

    kind: AlarmKind | None = None
    camera_name: str | None = None
    only_new: bool = False
    day: date | None = None
    labels: tuple[str, ...] = ()
    """Intruders with one of these. The empty label stands for those that have no name."""
    zone: str | None = None
    key: str | None = None

    @property
    def clause(self) -> tuple[str, list[object]]:
        terms: dict[str, Sequence[object]] = {"1": ()}
        for column in ("kind", "camera_name", "key"):
            if (value := getattr(self, column)) is not None:
                terms[f"{column} = ?"] = [value]
        if self.only_new:
            terms["acknowledged = 0"] = ()
        if self.day:
            terms["started_s >= ? AND started_s < ?"] = day_bounds_s(self.day)
        if self.labels:
            marks = ", ".join("?" * len(self.labels))
            terms[f"kind = ? AND label IN ({marks})"] = AlarmKind.INTRUDER, *self.labels
        if self.zone is not None:
            terms["zones != '[]' AND ? IN (SELECT value FROM json_each(zones))"] = [self.zone]
        return " AND ".join(terms), [value for values in terms.values() for value in values]
