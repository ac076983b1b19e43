"""Alarms, and their table in the workspace."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from lobula.controllers.outputs import Outputs
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.files import as_cell

PAGE = 200

_DAY_S = 24 * 3600
_HEARD_WITHIN_S = 10.0
_COLUMNS = (
    "key, camera, camera_name, kind, started_s, seconds, score, place, thumbnail, clip_bytes, "
    "open_at_s, acknowledged, kept, is_false, owed_to_webhook"
)
_FLAGS = ("acknowledged", "kept", "is_false", "owed_to_webhook")


class AlarmKind(StrEnum):
    """What an alarm is about."""

    INTRUDER = "intruder"
    COVERED = "covered"
    KNOCKED = "knocked"
    LOST = "lost"
    LIGHT = "light"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    AlarmKind.INTRUDER: "Intruder",
    AlarmKind.COVERED: "Camera covered",
    AlarmKind.KNOCKED: "Camera knocked",
    AlarmKind.LOST: "Stream lost",
    AlarmKind.LIGHT: "Light switched",
}


def _clip_path(workspace: Workspace, key: str) -> Path:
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
    """A JPEG."""
    clip_bytes: int = 0
    open_at_s: float | None = None
    """When it was last known to be going on."""
    acknowledged: bool = False
    kept: bool = False
    is_false: bool = False
    owed_to_webhook: bool = False

    @property
    def is_ongoing(self) -> bool:
        """One whose watcher was killed never gets its end."""
        return self.open_at_s is not None and time.time() - self.open_at_s < _HEARD_WITHIN_S

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(self.started_s).astimezone()

    @property
    def headline(self) -> str:
        return f"{self.kind.words}: {self.camera_name}."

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
        }

    def clip(self, workspace: Workspace) -> Path:
        return _clip_path(workspace, self.key)


@dataclass(frozen=True)
class AlarmFilter:
    """Which alarms to list."""

    kind: AlarmKind | None = None
    camera_name: str | None = None
    only_new: bool = False

    @property
    def clause(self) -> tuple[str, list[object]]:
        tests = {"kind": self.kind, "camera_name": self.camera_name}
        given = {column: value for column, value in tests.items() if value is not None}
        terms = [f"{column} = ?" for column in given]
        if self.only_new:
            terms.append("acknowledged = 0")
        return " AND ".join(terms) or "1", list(given.values())


def _alarm(row: tuple[Any, ...]) -> Alarm:
    values: dict[str, Any] = dict(zip(_COLUMNS.split(", "), row, strict=True))
    values |= {name: bool(values[name]) for name in _FLAGS}
    values |= {"kind": AlarmKind(values["kind"]), "place": json.loads(values["place"])}
    return Alarm(**values)


class AlarmTable:
    """The alarms in the database, for one thread. Every method blocks on the disk."""

    def __init__(self, workspace: Workspace, database: sqlite3.Connection) -> None:
        self._workspace, self._database = workspace, database

    def save(self, alarm: Alarm) -> None:
        """A second time, it leaves alone what the user may have marked meanwhile."""
        values = vars(alarm) | {"place": json.dumps(alarm.place)}
        self._database.execute(
            f"INSERT INTO alarms ({_COLUMNS}, counted_s) "
            f"VALUES ({', '.join('?' * len(values))}, (SELECT counted_s FROM retention_clock)) "
            "ON CONFLICT (key) DO UPDATE SET seconds = excluded.seconds, score = excluded.score, "
            "place = excluded.place, thumbnail = excluded.thumbnail, "
            "open_at_s = excluded.open_at_s",
            list(values.values()),
        )

    def note_clip(self, key: str, size: int) -> None:
        self._database.execute("UPDATE alarms SET clip_bytes = ? WHERE key = ?", (size, key))

    def page(self, wanted: AlarmFilter, number: int) -> tuple[Alarm, ...]:
        """The newest first."""
        clause, values = wanted.clause
        chosen = f"SELECT id FROM alarms WHERE {clause} ORDER BY id DESC LIMIT {PAGE} OFFSET ?"
        return tuple(self._where(f"id IN ({chosen}) ORDER BY id DESC", *values, number * PAGE))

    def count(self, wanted: AlarmFilter) -> int:
        clause, values = wanted.clause
        found = self._database.execute(f"SELECT count(*) FROM alarms WHERE {clause}", values)
        return int(found.fetchone()[0])

    def camera_names(self) -> tuple[str, ...]:
        rows = self._database.execute("SELECT DISTINCT camera_name FROM alarms ORDER BY 1")
        return tuple(name for (name,) in rows)

    def newest_id(self) -> int:
        return int(self._database.execute("SELECT max(id) FROM alarms").fetchone()[0] or 0)

    def unacknowledged_after(self, newest_id: int) -> list[Alarm]:
        return list(self._where(f"id > ? AND +acknowledged = 0 LIMIT {PAGE}", newest_id))

    def acknowledge(self, key: str) -> None:
        self._database.execute("UPDATE alarms SET acknowledged = 1 WHERE key = ?", (key,))

    def acknowledge_all(self, wanted: AlarmFilter) -> None:
        clause, values = wanted.clause
        self._database.execute(
            f"UPDATE alarms SET acknowledged = 1 WHERE acknowledged = 0 AND {clause}", values
        )

    def keep(self, key: str, kept: bool) -> None:
        self._database.execute("UPDATE alarms SET kept = ? WHERE key = ?", (kept, key))

    def mark_false(self, key: str) -> None:
        self._database.execute(
            "UPDATE alarms SET is_false = 1, acknowledged = 1, teaches = 1 "
            "WHERE key = ? AND is_false = 0",
            (key,),
        )

    def take_lessons(self, camera: str) -> list[Alarm]:
        """The camera's false alarms that its watcher has not learned from yet."""
        lessons = list(self._where("teaches = 1 AND camera = ?", camera))
        for lesson in lessons:
            self._database.execute("UPDATE alarms SET teaches = 0 WHERE key = ?", (lesson.key,))
        return lessons

    def owed_to_webhook(self, camera: str) -> list[Alarm]:
        return list(self._where("owed_to_webhook = 1 AND camera = ? ORDER BY id", camera))

    def note_posted(self, key: str) -> None:
        self._database.execute("UPDATE alarms SET owed_to_webhook = 0 WHERE key = ?", (key,))

    def prune(self, keep_days: float, keep_bytes: float) -> None:
        """Old alarms go, and then the oldest clips until the rest fit. What is kept never goes."""
        database, now_s = self._database, time.time()
        spare = f"kept = 0 AND coalesce(open_at_s, 0) < {now_s - _HEARD_WITHIN_S}"
        keep_s = keep_days * _DAY_S
        counted_s = self._counted_s(now_s, keep_s)
        old = (
            f"{spare} AND started_s + seconds < {now_s - keep_s} "
            f"AND counted_s < {counted_s - keep_s}"
        )
        running = "SELECT id, sum(clip_bytes) OVER (ORDER BY id DESC) AS total FROM alarms"
        sized = f"({running} WHERE clip_bytes AND NOT kept)"
        over = f"{spare} AND id IN (SELECT id FROM {sized} WHERE total > {keep_bytes})"
        # Files first, since a full disk would not take the change to the database.
        for clause in (f"{old} AND clip_bytes", over):
            for (key,) in database.execute(f"SELECT key FROM alarms WHERE {clause}").fetchall():
                with contextlib.suppress(OSError):  # Windows keeps one that is being played
                    _clip_path(self._workspace, key).unlink()
        database.execute(f"UPDATE alarms SET clip_bytes = 0 WHERE {over}")
        database.execute(f"DELETE FROM alarms WHERE {old}")
        database.execute(
            "UPDATE retention_clock SET counted_s = ?, wound_at_s = ?", (counted_s, now_s)
        )

    def _counted_s(self, now_s: float, keep_s: float) -> float:
        """The time that has passed over this workspace, less any leaps of the computer's clock.

        A leap cannot be told from a long pause in use, so that does not age an alarm either.
        """
        stored = self._database.execute("SELECT counted_s, wound_at_s FROM retention_clock")
        counted_s, wound_at_s = stored.fetchone()
        gap_s = 0.0 if wound_at_s is None else now_s - wound_at_s
        return float(counted_s + gap_s if 0 < gap_s < keep_s / 2 else counted_s)

    def export(self, wanted: AlarmFilter, path: Path) -> int:
        clause, values = wanted.clause
        headings = "time,camera,kind,seconds,score,acknowledged,false,kept,clip"
        with Outputs(self._workspace).writing_csv(path, headings) as write:
            for each in self._where(f"{clause} ORDER BY id", *values):
                write(
                    each.facts["time"],
                    as_cell(each.camera_name),
                    each.kind,
                    f"{each.seconds:.1f}",
                    f"{each.score:.2f}",
                    *map(int, (each.acknowledged, each.is_false, each.kept)),
                    each.clip(self._workspace) if each.clip_bytes else "",
                )
        return self.count(wanted)

    def _where(self, clause: str, *values: object) -> Iterator[Alarm]:
        rows = self._database.execute(f"SELECT {_COLUMNS} FROM alarms WHERE {clause}", values)
        return map(_alarm, rows)
