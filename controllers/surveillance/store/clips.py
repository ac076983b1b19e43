"""Each alarm's clip, from some seconds before it to some after, written on a thread of its own."""

import contextlib
import itertools
import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import av

from lobula.controllers.surveillance.store.alarms import ClipBox
from lobula.controllers.surveillance.store.clip_files import LAPSE_GAP_S, ClipFile, StillsEncoder
from lobula.controllers.surveillance.store.pictures import as_jpeg
from lobula.drivers.cameras.packets import JPEG, CodedPicture, Footage, Tape
from lobula.drivers.device import Image

MARGIN_S = 5.0

_BEFORE_S = MARGIN_S + 0.3  # an alarm begins a few pictures after its first sighting
_LEAST_STILL_GAP_S, _STILL_QUALITY = 1 / 16, 90
_MOST_REEL_S, _MOST_REEL_BYTES = 60.0, 64 * 2**20
_MOST_WAITING = 100
_MOST_DRIFT_S = 5.0
_OUTAGE_S = 15.0
"""What came before a longer gap is no part of what follows."""
_MEASURE_EVERY_S = 2.0


class _Reel:
    """The last seconds of a stream, from the key frame before them."""

    def __init__(self) -> None:
        self.packets: deque[CodedPicture] = deque()
        self._keys: deque[CodedPicture] = deque()
        self._bytes = 0

    @property
    def first_key(self) -> CodedPicture | None:
        return self._keys[0] if self._keys else None

    @property
    def is_overfull(self) -> bool:
        span_s = self.packets[-1].shown_s - self.packets[0].shown_s
        return self._bytes > _MOST_REEL_BYTES or (span_s > _MOST_REEL_S and len(self._keys) < 2)

    def add(self, packet: CodedPicture) -> list[CodedPicture]:
        """Returns those that it no longer keeps."""
        if self.packets and packet.shown_s - self.packets[-1].shown_s > _OUTAGE_S:
            self.packets, self._keys, self._bytes = deque(), deque(), 0
        self.packets.append(packet)
        self._bytes += len(packet.data)
        if packet.is_key:
            self._keys.append(packet)
        dropped = []
        while len(self._keys) > 1 and (
            self._keys[1].shown_s <= packet.shown_s - _BEFORE_S or self.is_overfull
        ):
            self._keys.popleft()
            while self.packets[0] is not self._keys[0]:
                dropped.append(self.packets.popleft())
                self._bytes -= len(dropped[-1].data)
        return dropped


@dataclass
class _Take:
    """A clip that is wanted. It has no file until there is a key frame, and room on the disk."""

    file: ClipFile | None = None
    retry_s: float = -math.inf
    boxes: deque[ClipBox] = field(default_factory=lambda: deque(maxlen=1000))
    """Those not stored yet, on the recorder's clock."""
    last_box: ClipBox | None = None


class ClipRecorder:
    """Films one camera. Only `close` blocks, unless it is `patient` and so drops no frame.

    H.264 and H.265 are copied as they come. Any other pictures wait as JPEG until a clip is wanted.
    """

    def __init__(self, grew: Callable[[str, int, list[ClipBox]], None], patient: bool) -> None:
        """`grew` is told each clip's name, size and new boxes now and then."""
        self.error = ""
        self.time_s = -math.inf
        """Of the picture that was offered last, on the clock that `mark` goes by."""
        self._patient, self._writer = patient, _ClipWriter(grew)
        self._tape: Tape | None = None
        self._taken, self._offset_s, self._still_s = -1, 0.0, -math.inf
        self._numbers = itertools.count()
        self._orders: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(_MOST_WAITING)
        self._thread = threading.Thread(target=self._run, name="clips", daemon=True)
        self._thread.start()

    def offer(self, image: Image, time_s: float, footage: Footage | None = None) -> None:
        if footage and footage.image is not image:
            footage = None
        if footage and footage.tape.codec != JPEG and footage.tape is not self._writer.refused:
            self._offer_packets(footage, time_s)
            return
        self.time_s = time_s
        if time_s - self._still_s >= _LEAST_STILL_GAP_S and self._room.acquire(self._patient):
            self._still_s = time_s
            jpegs = footage.tape.after(-1) if footage and footage.tape.codec == JPEG else []
            own = (each.data for each in jpegs if footage and each.shown_s == footage.shown_s)
            data = next(own, None) or as_jpeg(image, _STILL_QUALITY)
            still = CodedPicture(next(self._numbers), data, time_s, time_s, is_key=True)
            self._put_picture(partial(self._writer.add_still, still, (image.shape[1], len(image))))

    def start(self, path: Path) -> None:
        self._orders.put(partial(self._writer.start, path))

    def mark(self, path: Path, time_s: float, shares: Sequence[float]) -> None:
        """Where its intruder is from then on. No shares mean that it is gone."""
        self._orders.put(partial(self._writer.mark, path, ClipBox(time_s, tuple(shares))))

    def finish(self, path: Path) -> None:
        self._orders.put(partial(self._writer.finish, path))

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join()

    def _offer_packets(self, footage: Footage, time_s: float) -> None:
        """The camera's own times are kept, since they are free of the network's jitter."""
        has_leapt = abs(footage.shown_s + self._offset_s - time_s) > _MOST_DRIFT_S
        if footage.tape is not self._tape or has_leapt:
            self._offset_s = time_s - footage.shown_s
        if footage.tape is not self._tape:
            self._tape, self._taken = footage.tape, -1
        self.time_s = footage.shown_s + self._offset_s
        if not self._room.acquire(self._patient):
            return
        packets = []
        for packet in footage.tape.after(self._taken):
            if packet.number != self._taken + 1:
                next(self._numbers)  # so that the clips wait for a key frame
            self._taken = packet.number
            times_s = packet.shown_s + self._offset_s, packet.decoded_s + self._offset_s
            packets.append(CodedPicture(next(self._numbers), packet.data, *times_s, packet.is_key))
        self._put_picture(partial(self._writer.add_packets, packets, footage.tape, footage.size))

    def _put_picture(self, add: Callable[[], None]) -> None:
        self._orders.put(self._room.release)
        self._orders.put(add)

    def _run(self) -> None:
        for order in iter(self._orders.get, None):
            try:
                order()
            except (OSError, av.FFmpegError) as error:
                self.error = f"A clip cannot be saved: {error.strerror}."
                self._writer.abandon()
            if self._writer.is_writing:
                self.error = ""


class _ClipWriter:
    """All that the recorder's thread does."""

    def __init__(self, grew: Callable[[str, int, list[ClipBox]], None]) -> None:
        self._grew = grew
        self.refused: Tape | None = None
        """One whose key frames are too far apart to keep all that lies between."""
        self._takes: dict[Path, _Take] = {}
        self._reel, self._stills = _Reel(), _Reel()
        self._coding: tuple[object, ...] = ()
        self._format: tuple[av.VideoStream, tuple[int, int]] | None = None
        self._encoder: StillsEncoder | None = None
        self._now_s = self._measured_s = -math.inf

    @property
    def is_writing(self) -> bool:
        return any(take.file for take in self._takes.values())

    def add_packets(self, packets: list[CodedPicture], tape: Tape, size: tuple[int, int]) -> None:
        assert tape.template
        if self._changes_to(tape.codec, tape.template.codec_context.extradata, size):
            self._format = tape.template, size
        for packet in packets:
            self._now_s = packet.shown_s
            self._spread(packet)
            if self._reel.is_overfull:
                self.refused, self._reel = tape, _Reel()
        self._attend()

    def add_still(self, still: CodedPicture, size: tuple[int, int]) -> None:
        if self._changes_to(JPEG, size):
            self._encoder = StillsEncoder(size)
            self._format = self._encoder.template, self._encoder.size
        self._now_s, dropped = still.shown_s, self._stills.add(still)
        files = [take.file for take in self._takes.values() if take.file]
        if not all(file.is_lapse(self._now_s) for file in files):
            self._encode(self._stills.packets)
        elif files and self._encoder and (last := self._encoder.last):
            self._encode([each for each in dropped if each.shown_s - last.shown_s > LAPSE_GAP_S])
        self._attend()

    def start(self, path: Path) -> None:
        self._takes[path] = _Take()
        self._attend()

    def mark(self, path: Path, box: ClipBox) -> None:
        if not (take := self._takes.get(path)):
            return
        last, is_lapse = take.last_box, take.file and take.file.is_lapse(box.time_s)
        is_due = not (is_lapse and last) or box.time_s - last.time_s > LAPSE_GAP_S
        if not last or (box.shares != last.shares and (is_due or not box.shares)):
            take.last_box = box
            take.boxes.append(box)

    def finish(self, path: Path) -> None:
        try:
            if (take := self._takes.get(path)) and take.file:
                self._encode(self._stills.packets)
                for packet in self._reel.packets:  # the end of a time-lapse is shown in full
                    take.file.add(packet)
        finally:
            if take := self._takes.pop(path, None):
                self._close(path, take)

    def abandon(self) -> None:
        """Keep what has been written. A clip that has no file yet is tried again."""
        for path, take in list(self._takes.items()):
            if take.file:
                del self._takes[path]
                with contextlib.suppress(OSError, av.FFmpegError):
                    self._close(path, take)

    def _changes_to(self, *coding: object) -> bool:
        """A file holds pictures of one size and coding, so a change ends those that are open."""
        if coding == self._coding:
            return False
        self.abandon()
        self._coding, self._reel, self._stills, self._encoder = coding, _Reel(), _Reel(), None
        return True

    def _encode(self, stills: Sequence[CodedPicture]) -> None:
        for still in stills:
            assert self._encoder
            is_new = not self._encoder.last or still.number > self._encoder.last.number
            if is_new and (packet := self._encoder.encode(still)):
                self._spread(packet)

    def _spread(self, packet: CodedPicture) -> None:
        dropped = self._reel.add(packet)
        for file in (take.file for take in self._takes.values() if take.file):
            if file.is_lapse(packet.shown_s):
                for old in dropped:
                    file.add_to_lapse(old)
            else:
                file.add(packet)

    def _attend(self) -> None:
        measures = self._now_s - self._measured_s > _MEASURE_EVERY_S
        if measures:
            self._measured_s = self._now_s
        for path, take in self._takes.items():
            if not take.file and self._now_s >= take.retry_s:
                self._open(path, take)
            elif take.file and measures:
                self._measure(path, take)

    def _open(self, path: Path, take: _Take) -> None:
        self._encode(self._stills.packets)
        if self._format and (first := self._reel.first_key):
            take.retry_s = self._now_s + MARGIN_S  # a full disk may have room again by then
            file = ClipFile(path, *self._format, first.shown_s)
            for packet in self._reel.packets:
                file.add(packet)
            take.file = file
            self._measure(path, take)

    def _close(self, path: Path, take: _Take) -> None:
        if take.file:
            take.file.close()
            self._measure(path, take)

    def _measure(self, path: Path, take: _Take) -> None:
        assert take.file
        boxes = [box._replace(time_s=box.time_s - take.file.start_s) for box in take.boxes]
        take.boxes.clear()
        self._grew(path.stem, path.stat().st_size, boxes)
