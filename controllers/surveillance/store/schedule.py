"""The hours of the week in which a camera tells of its alarms."""

import re
from datetime import datetime
from typing import NamedTuple

from lobula.drivers.errors import LobulaError

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

_DAY_MINUTES = 24 * 60
_DAY = f"(?:{'|'.join(DAYS)})"
_DAY_RANGE = rf"{_DAY}(?:-{_DAY})?"
_TIME = r"(?:[01]?\d|2[0-3]):[0-5]\d|24:00"
_PERIOD = re.compile(
    rf"(?P<days>{_DAY_RANGE}(?:,{_DAY_RANGE})*)? ?(?:(?P<start>{_TIME})-(?P<end>{_TIME}))?", re.I
)


class Period(NamedTuple):
    """Some hours on some days. One that passes midnight belongs to the day on which it starts."""

    days: frozenset[int]
    start_minute: int
    minutes: int

    def includes(self, moment: datetime) -> bool:
        minute = moment.weekday() * _DAY_MINUTES + moment.hour * 60 + moment.minute
        starts = (day * _DAY_MINUTES + self.start_minute for day in self.days)
        return any((minute - start) % (len(DAYS) * _DAY_MINUTES) < self.minutes for start in starts)


def periods_in(schedule: str) -> list[Period]:
    """From text such as `Mon-Fri 22:00-06:00; Sat,Sun`. Raises `LobulaError` for any other."""
    tidy = re.sub(r" ?([-,;]) ?", r"\1", " ".join(schedule.replace("–", "-").split()))
    return [_period(part) for part in tidy.split(";") if part]


def is_scheduled(schedule: str, moment: datetime) -> bool:
    """An empty schedule is always."""
    periods = periods_in(schedule)
    return not periods or any(period.includes(moment) for period in periods)


def _period(text: str) -> Period:
    if not (found := _PERIOD.fullmatch(text)):
        raise LobulaError(f"'{text}' is no schedule. Write it like Mon-Fri 22:00-06:00; Sat,Sun.")
    days: set[int] = set()
    for span in (found["days"] or "Mon-Sun").title().split(","):
        first, last = DAYS.index(span[:3]), DAYS.index(span[-3:])
        days.update((first + step) % len(DAYS) for step in range((last - first) % len(DAYS) + 1))
    start, end = _minute(found["start"] or "0:00"), _minute(found["end"] or "0:00")
    return Period(frozenset(days), start, (end - start) % _DAY_MINUTES or _DAY_MINUTES)


def _minute(time: str) -> int:
    hour, minute = time.split(":")
    return int(hour) * 60 + int(minute)
