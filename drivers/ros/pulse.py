"""Whether a robot's programs are still there. DDS itself takes 10 s or more to give one up."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable
from uuid import UUID

LOST_AFTER_S = 0.7
ANSWER_S = 0.4
"""How long a program has to answer a roll call."""

_CALL_AFTER_S = 0.2
_DOUBT_S = 0.25
"""For this long before it is lost, a program is overdue."""
_SILENT_GAPS, _WINDOW = 2.5, 10


class _Program:
    def __init__(self, now_s: float) -> None:
        self.heard_s = self.called_s = now_s
        self.answers_calls = False
        self.arrivals_s: deque[float] = deque(maxlen=_WINDOW)

    @property
    def longest_silence_s(self) -> float:
        """One that answers no roll calls, as under micro-ROS, is judged by its own pace."""
        if self.answers_calls:
            return LOST_AFTER_S
        gaps_s = (later - earlier for earlier, later in itertools.pairwise(self.arrivals_s))
        return max(LOST_AFTER_S, _SILENT_GAPS * max(gaps_s, default=math.inf))


class Pulse:
    """Any message is a sign of life, and a program that has nothing to say is asked for one."""

    def __init__(
        self, programs: Iterable[UUID], call_roll: Callable[[], None], now_s: float
    ) -> None:
        self._programs = {program: _Program(now_s) for program in programs}
        self._call_roll = call_roll
        call_roll()

    def note(self, program: UUID | None, now_s: float, is_answer: bool = False) -> None:
        if program and (known := self._programs.get(program)):
            known.heard_s = now_s
            known.answers_calls |= is_answer
            known.arrivals_s.append(now_s)

    def is_lost(self, now_s: float) -> bool:
        """To be asked often, since it also calls the roll when that is due."""
        due = []
        for known in self._programs.values():
            silence_s, is_called = now_s - known.heard_s, known.called_s >= known.heard_s
            if not is_called and silence_s > _CALL_AFTER_S:
                due.append(known)
            elif silence_s > known.longest_silence_s and now_s - known.called_s > ANSWER_S:
                return True
        self._call(due, now_s)
        return False

    def is_overdue(self, now_s: float) -> bool:
        programs = self._programs.values()
        return any(now_s - e.heard_s > e.longest_silence_s - _DOUBT_S for e in programs)

    def ask(self, now_s: float) -> None:
        """For a sign of life from all, without waiting until they have been silent."""
        self._call([e for e in self._programs.values() if e.called_s < e.heard_s], now_s)

    def all_heard_since(self, time_s: float) -> bool:
        return all(known.heard_s > time_s for known in self._programs.values())

    @property
    def is_prompt(self) -> bool:
        """Whether all of them can be expected to give a sign of life within a moment."""
        return all(known.longest_silence_s == LOST_AFTER_S for known in self._programs.values())

    def _call(self, programs: list[_Program], now_s: float) -> None:
        for known in programs:
            known.called_s = now_s
        if any(known.answers_calls for known in programs):
            self._call_roll()
