"""The table of alarms in the workspace."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from lobula.controllers.outputs import Outputs
from lobula.controllers.surveillance.store.alarms import (
    HEARD_WITHIN_S,
    Alarm,
    AlarmFilter,
    AlarmKind,
    ClipBox,
    clip_path,
)
from lobula.controllers.workspace import Workspace
from lobula.drivers.files import as_cell

PAGE = 200

_DAY_S = 24 * 3600
_RELEASED_HEADINGS = "time,camera,kind,seconds,score,acknowledged,false,kept,clip"
_HEADINGS = f"{_RELEASED_HEADINGS},label,zones,position_s", _RELEASED_HEADINGS
_COLUMNS = [each.name for each in fields(Alarm)]
_FLAGS = [each.name for each in fields(Alarm) if each.type is bool]


def _alarm(row: tuple[Any, ...]) -> Alarm:
    values: dict[str, Any] = dict(zip(_COLUMNS, row, strict=True))
    values |= {name: bool(values[name]) for name in _FLAGS}
    values |= {
        "kind": AlarmKind(values["kind"]),
        "place": json.loads(values["place"]),
        "zones": tuple(json.loads(values["zones"])),
    }
    return Alarm(**values)


class AlarmTable:
    """The alarms in the database, for one thread. Every method blocks on the disk."""

    def __init__(self, workspace: Workspace, database: sqlite3.Connection) -> None:
        self._workspace, self._database = workspace, database

    def save(self, alarm: Alarm) -> None:
        """A second time, it leaves alone what the user may have marked meanwhile."""
        values = vars(alarm) | {"place": json.dumps(alarm.place), "zones": json.dumps(alarm.zones)}
        sources = {name: f":{name}" for name in _COLUMNS} | {
            "told": "iif(:told, (SELECT coalesce(max(told), 0) + 1 FROM alarms), 0)",
            "counted_s": "(SELECT counted_s FROM retention_clock)",
        }
        growing = ("seconds", "score", "place", "thumbnail", "open_at_s", "label", "zones")
        on_telling = ("told", "owed_to_webhook", "owed_to_phone")
        updates = [
            *(f"{name} = excluded.{name}" for name in growing),
            *(f"{name} = iif(told, {name}, excluded.{name})" for name in on_telling),
        ]
        self._database.execute(
            f"INSERT INTO alarms ({', '.join(sources)}) VALUES ({', '.join(sources.values())}) "
            f"ON CONFLICT (key) DO UPDATE SET {', '.join(updates)}",
            values,
        )

    def note_clip(self, key: str, size: int, boxes: Sequence[ClipBox]) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO clip_boxes SELECT alarms.key, json_extract(value, '$[0]'), "
            "json_extract(value, '$[1]') FROM alarms, json_each(?) WHERE alarms.key = ?",
            (json.dumps(boxes), key),
        )
        self._database.execute("UPDATE alarms SET clip_bytes = ? WHERE key = ?", (size, key))

    def boxes(self, key: str) -> tuple[ClipBox, ...]:
        query = "SELECT time_s, shares FROM clip_boxes WHERE alarm = ? ORDER BY time_s"
        rows = self._database.execute(query, (key,))
        return tuple(ClipBox(time_s, tuple(json.loads(shares))) for time_s, shares in rows)

    def matching(self, wanted: AlarmFilter) -> Iterator[Alarm]:
        """The oldest first."""
        clause, values = wanted.clause
        return self._where(f"{clause} ORDER BY id", *values)

    def page(self, wanted: AlarmFilter, number: int) -> tuple[Alarm, ...]:
        """The newest first."""
        clause, values = wanted.clause
        chosen = f"SELECT id FROM alarms WHERE {clause} ORDER BY id DESC LIMIT {PAGE} OFFSET ?"
        return tuple(self._where(f"id IN ({chosen}) ORDER BY id DESC", *values, number * PAGE))

    def settled_among(self, keys: list[str]) -> set[str]:
        """Those that are acknowledged, and outages that are over."""
        rows = self._database.execute(
            "SELECT key FROM alarms WHERE key IN (SELECT value FROM json_each(?)) "
            "AND (acknowledged OR (kind IN (?, ?) AND open_at_s IS NULL))",
            (json.dumps(keys), AlarmKind.LOST, AlarmKind.DARK),
        )
        return {key for (key,) in rows}

    def count(self, wanted: AlarmFilter) -> int:
        clause, values = wanted.clause
        found = self._database.execute(f"SELECT count(*) FROM alarms WHERE {clause}", values)
        return int(found.fetchone()[0])

    def camera_names(self) -> tuple[str, ...]:
        rows = self._database.execute("SELECT DISTINCT camera_name FROM alarms ORDER BY 1")
        return tuple(name for (name,) in rows)

    def zone_names(self) -> set[str]:
        rows = self._database.execute("SELECT DISTINCT zones FROM alarms")
        return {name for (zones,) in rows for name in json.loads(zones)}

    def last_told(self) -> int:
        return int(self._database.execute("SELECT max(told) FROM alarms").fetchone()[0] or 0)

    def told_after(self, last_told: int) -> list[Alarm]:
        """Those that are not acknowledged yet."""
        return list(self._where(f"told > ? AND +acknowledged = 0 LIMIT {PAGE}", last_told))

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

    def owed_to(self, outlet: str, camera: str) -> list[Alarm]:
        """The outlet is `webhook` or `phone`."""
        owed = f"(owed_to_webhook OR owed_to_phone) AND owed_to_{outlet}"
        return list(self._where(f"{owed} AND camera = ? ORDER BY id", camera))

    def note_delivered(self, outlet: str, key: str) -> None:
        self._database.execute(f"UPDATE alarms SET owed_to_{outlet} = 0 WHERE key = ?", (key,))

    def prune(self, keep_days: float, keep_bytes: float) -> None:
        """Old alarms go, and then the oldest clips until the rest fit. What is kept never goes."""
        database, now_s = self._database, time.time()
        spare = f"kept = 0 AND coalesce(open_at_s, 0) < {now_s - HEARD_WITHIN_S}"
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
                    clip_path(self._workspace, key).unlink()
        database.execute(
            f"DELETE FROM clip_boxes WHERE alarm IN (SELECT key FROM alarms WHERE {over})"
        )
        database.execute(
            "DELETE FROM watches WHERE to_s < ? AND counted_s < ?",
            (now_s - keep_s, counted_s - keep_s),
        )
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
        with Outputs(self._workspace).writing_csv(path, *_HEADINGS) as write:
            for each in self.matching(wanted):
                write(
                    each.facts["time"],
                    as_cell(each.camera_name),
                    each.kind,
                    f"{each.seconds:.1f}",
                    f"{each.score:.2f}",
                    *map(int, (each.acknowledged, each.is_false, each.kept)),
                    each.clip(self._workspace) if each.clip_bytes else "",
                    each.label,
                    as_cell("; ".join(each.zones)),
                    "" if each.position_s is None else f"{each.position_s:.2f}",
                )
        return self.count(wanted)

    def _where(self, clause: str, *values: object) -> Iterator[Alarm]:
        query = f"SELECT {', '.join(_COLUMNS)} FROM alarms WHERE {clause}"
        return map(_alarm, self._database.execute(query, values))
