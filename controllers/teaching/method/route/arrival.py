"""When the robot has come to the end of a route."""

import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.route.tuning import TUNING


class Arrival:
    """Reckons where the end lies from every place on the way, since one place is a metre out.

    The robot's way is counted in steps at full pace, and the walker's in usual gaps of key frames.
    """

    def __init__(self, frames: npt.NDArray[np.int64]) -> None:
        gaps = np.diff(frames) / np.median(np.diff(frames))
        self._walked = np.append(0, gaps.clip(max=TUNING.longest_gap).cumsum())
        self._first_key: int | None = None
        self._driven_steps = self._end_steps = 0.0
        self.has_arrived = False

    def note(self, key: int | None, pace: float) -> None:
        """Takes the key frame, or None while it is lost, and its share of the full pace."""
        if key is None:
            self._first_key = None
            return
        if self._first_key is None:
            self._first_key, self._driven_steps = key, 0.0
        walked = max(self._walked[key] - self._walked[self._first_key], 0)
        steps_a_gap = (self._driven_steps + TUNING.usual_steps_a_gap) / (walked + 1)
        end_steps = self._driven_steps + (self._walked[-1] - self._walked[key]) * steps_a_gap
        memory_steps = min(TUNING.arriving_gaps * steps_a_gap, self._driven_steps + 1)
        self._end_steps += (end_steps - self._end_steps) / max(memory_steps, 1)
        is_near = key >= len(self._walked) - 1 - TUNING.place_within
        self.has_arrived = is_near and self._driven_steps >= self._end_steps
        self._driven_steps += pace
