"""Each alarm's clip, from some seconds before it to some after, encoded on a thread of its own."""

import contextlib
import queue
import threading
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from lobula.drivers.device import Image

MARGIN_S = 5.0

_WIDTH_PX, _LEAST_GAP_S = 640, 1 / 16
_FULL_RATE_S, _LAPSE_GAP_S = 300.0, 5.0
_MOST_WAITING = 200
_TICK = Fraction(1, 1000)
# In fragments, so that a clip which a kill cuts short still plays.
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}
_QUICK = {"preset": "superfast", "tune": "zerolatency", "crf": "26", "g": "15", "threads": "1"}


def reduced(image: Image, width_px: int) -> Image:
    """In colour, no wider than that, and with even sides."""
    if image.ndim == 2:
        image = np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB))
    while (scale := min(width_px / max(image.shape[:2]), 1.0)) < 0.5:
        image = np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5))
    size = tuple(max(round(side * scale / 2) * 2, 2) for side in image.shape[1::-1])
    return image if size == image.shape[1::-1] else np.asarray(cv2.resize(image, size))


class _Clip:
    def __init__(self, path: Path, first: Image, time_s: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(path), "w", "mp4", _FRAGMENTED)
        self._stream = self._container.add_stream("libx264", 15, _QUICK)
        self._stream.height, self._stream.width = first.shape[:2]
        self._stream.codec_context.time_base = _TICK
        self._start_s, self._last_s = time_s, -np.inf

    def add(self, image: Image, time_s: float, in_full: bool) -> None:
        """Somebody who stays for hours is filmed in time-lapse."""
        in_full |= time_s - self._start_s < _FULL_RATE_S
        if time_s - self._last_s >= (_LEAST_GAP_S / 2 if in_full else _LAPSE_GAP_S):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = round((time_s - self._start_s) / _TICK), _TICK
            self._container.mux(self._stream.encode(frame))
            self._last_s = time_s

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())


class ClipRecorder:
    """Films one camera. Only `close` blocks, unless it is `patient` and so drops no frame."""

    def __init__(self, grew: Callable[[str, int], None], patient: bool) -> None:
        """`grew` is told each clip's name and size now and then."""
        self.error = ""
        self._grew, self._patient = grew, patient
        self._recent: deque[tuple[Image, float]] = deque()
        self._clips: dict[Path, _Clip] = {}
        self._unstarted: dict[Path, float] = {}
        """When each was last tried. A full disk may have room again before its alarm ends."""
        self._orders: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(_MOST_WAITING)
        self._offered_s = self._measured_s = -np.inf
        self._thread = threading.Thread(target=self._run, name="clips", daemon=True)
        self._thread.start()

    def offer(self, image: Image, time_s: float, eventful: bool) -> None:
        if time_s - self._offered_s >= _LEAST_GAP_S and self._room.acquire(self._patient):
            self._offered_s, small = time_s, reduced(image, _WIDTH_PX)
            self._orders.put(lambda: self._add(small, time_s, not eventful))

    def start(self, path: Path) -> None:
        self._orders.put(lambda: self._start(path))

    def finish(self, path: Path) -> None:
        self._orders.put(lambda: self._finish(path))

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join()

    def _run(self) -> None:
        for order in iter(self._orders.get, None):
            try:
                order()
            except (OSError, av.FFmpegError) as error:
                self.error = f"A clip cannot be saved: {error.strerror}."
                for path in list(self._clips):
                    with contextlib.suppress(OSError, av.FFmpegError):
                        self._close(path)

    def _add(self, image: Image, time_s: float, in_full: bool) -> None:
        self._room.release()
        self._recent.append((image, time_s))
        while self._recent[0][1] < time_s - MARGIN_S - 0.5:
            self._recent.popleft()
        measures = time_s - self._measured_s > MARGIN_S
        for path, clip in self._clips.items():
            clip.add(image, time_s, in_full)
            if measures:
                self._measure(path)
                self._measured_s = time_s
        for path, tried_s in list(self._unstarted.items()):
            if time_s - tried_s > MARGIN_S:
                self._start(path)

    def _start(self, path: Path) -> None:
        if self._recent:
            self._unstarted[path] = self._recent[-1][1]
            self._clips[path] = clip = _Clip(path, *self._recent[0])
            for image, time_s in self._recent:
                clip.add(image, time_s, in_full=True)
            self._measure(path)
            self.error = ""
            del self._unstarted[path]

    def _finish(self, path: Path) -> None:
        self._unstarted.pop(path, None)
        self._close(path)

    def _close(self, path: Path) -> None:
        if clip := self._clips.pop(path, None):
            clip.close()
            self._measure(path)

    def _measure(self, path: Path) -> None:
        self._grew(path.stem, path.stat().st_size)
