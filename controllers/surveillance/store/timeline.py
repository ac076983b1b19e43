"""When each camera was watched, and when it raised alarms."""

import math
import sqlite3
import time
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

from lobula.controllers.surveillance.store.alarms import (
    HEARD_WITHIN_S,
    AlarmFilter,
    AlarmKind,
    day_bounds_s,
)

_DAY_S = 24 * 3600
_MOST_MARKS, _CROWDED_STEP_S = 2000, 120
_MOST_DAYS = 400


class Span(NamedTuple):
    """A stretch of time, in seconds since 1970."""

    from_s: float
    to_s: float


class Mark(NamedTuple):
    """An alarm on a timeline."""

    key: str
    span: Span
    kind: AlarmKind
    label: str
    acknowledged: bool


@dataclass(frozen=True)
class Lane:
    """One camera's part of a timeline."""

    name: str
    watched: tuple[Span, ...] = ()
    """While it was armed and could see. At any other time, nothing was watching."""
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class Timeline:
    """One day, or else the last 24 hours."""

    span: Span = Span(0, _DAY_S)  # noqa: RUF009  # it is immutable
    lanes: tuple[Lane, ...] = ()
    known_from_s: float = -math.inf
    """Older alarms are from a version that did not note when it watched."""

    def gaps(self, lane: Lane) -> list[Span]:
        """When nothing was watching that camera, up to now."""
        start_s, end_s = max(self.span.from_s, self.known_from_s), min(self.span.to_s, time.time())
        gaps = []
        for watched in lane.watched:
            if watched.from_s > start_s:
                gaps.append(Span(start_s, watched.from_s))
            start_s = max(start_s, watched.to_s)
        is_going_on = lane.watched and abs(time.time() - start_s) < HEARD_WITHIN_S
        return [*gaps, Span(start_s, end_s)] if start_s < end_s and not is_going_on else gaps


class TimelineTable:
    """The stretches of watching in the database. Every method blocks on the disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def note_watched(self, camera: str, camera_name: str, span: Span) -> None:
        """A stretch is noted again as it grows, so a kill leaves it ending about then."""
        self._database.execute(
            "INSERT INTO watches VALUES (?, ?, ?, ?, (SELECT counted_s FROM retention_clock)) "
            "ON CONFLICT DO UPDATE SET to_s = excluded.to_s, counted_s = excluded.counted_s",
            (camera, camera_name, *span),
        )

    def days(self) -> tuple[date, ...]:
        """Those with an alarm, or since a stored watch began. The newest comes first."""
        today, query = date.today(), self._database.execute
        (first_s,) = query("SELECT min(from_s) FROM watches").fetchone()
        count = (today - date.fromtimestamp(first_s or time.time())).days + 1
        days = {today - timedelta(back) for back in range(min(count, _MOST_DAYS))}
        before_s = math.inf
        for _ in range(_MOST_DAYS):
            latest = query("SELECT max(started_s) FROM alarms WHERE started_s < ?", (before_s,))
            if (started_s := latest.fetchone()[0]) is None:
                break
            days.add(day := date.fromtimestamp(started_s))
            before_s = day_bounds_s(day)[0]
        return tuple(sorted(days, reverse=True))

    def read(self, wanted: AlarmFilter, saved_names: list[str]) -> Timeline:
        """A saved camera has a lane even if it was never watched in that time."""
        end_s = math.ceil(time.time() / 60) * 60
        span = Span(*day_bounds_s(wanted.day)) if wanted.day else Span(end_s - _DAY_S, end_s)
        watched: dict[str, list[Span]] = {name: [] for name in saved_names}
        for name, from_s, to_s in self._database.execute(
            "SELECT camera_name, from_s, to_s FROM watches "
            "WHERE to_s >= ? AND from_s < ? ORDER BY from_s",
            span,
        ):
            watched.setdefault(name, []).append(Span(from_s, to_s))
        marks = self._marks(replace(wanted, day=None), span)
        lanes = (
            Lane(name, tuple(watched.get(name, ())), tuple(marks.get(name, ())))
            for name in sorted(watched | marks)
            if wanted.camera_name in (None, name)
        )
        return Timeline(span, tuple(lanes), self._known_from_s())

    def _marks(self, wanted: AlarmFilter, span: Span) -> dict[str, list[Mark]]:
        clause, values = wanted.clause
        found = f"FROM alarms WHERE started_s < ? AND started_s + seconds >= ? AND {clause}"
        values = [span.to_s, span.from_s, *values]
        (count,) = self._database.execute(f"SELECT count(*) {found}", values).fetchone()
        each = f"camera_name, round(started_s / {_CROWDED_STEP_S})" if count > _MOST_MARKS else "id"
        marks: dict[str, list[Mark]] = {}
        for name, key, from_s, seconds, kind, label, acknowledged in self._database.execute(
            "SELECT camera_name, key, started_s, max(seconds), kind, label, acknowledged "
            f"{found} GROUP BY {each}",
            values,
        ):
            mark = Mark(key, Span(from_s, from_s + seconds), AlarmKind(kind), label, acknowledged)
            marks.setdefault(name, []).append(mark)
        return marks

    def _known_from_s(self) -> float:
        (last_s,) = self._database.execute("SELECT watches_from_s FROM retention_clock").fetchone()
        return -math.inf if last_s is None else float(last_s)
