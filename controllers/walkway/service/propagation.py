"""Carrying labels through a video: into mask files, or into drafts that the user reviews."""

import contextlib
import itertools
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from lobula.controllers.outputs import Outputs
from lobula.controllers.pretrained.catalogue import ModelUnavailable
from lobula.controllers.pretrained.sam import VideoSam
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.propagation import (
    SETTINGS,
    Carried,
    Carrier,
    FlowCarrier,
    SamCarrier,
)
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import DRAFTS, Label, State, is_suggestion
from lobula.controllers.walkway.store.label_store import Photo
from lobula.controllers.walkway.store.mask_series import MaskSeries
from lobula.controllers.walkway.store.sources import open_playback
from lobula.controllers.workspace import Workspace
from lobula.drivers.cameras.files import pictures_in
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.errors import LobulaError, UnreadableImage

MOST_EMPTY_FRAMES = 15
"""After so many in a row SAM recalls only the labelled frame, and the scene has likely changed."""

Item = TypeVar("Item")
Result = TypeVar("Result")


class Labels(Protocol):
    """A collection's labels, which the user may be editing meanwhile. Both methods may block."""

    def label_of(self, photo: Photo) -> Label | None: ...

    def swap(self, photo: Photo, seen: Label | None, label: Label | None) -> bool:
        """Put `label` in the place of `seen`. False if that is no longer the photo's label."""


@dataclass
class CarryingSummary:
    """What came of carrying. Frames are counted from the labelled one."""

    lacking: str = ""
    """Why optical flow was used, if it was."""
    frames: int = 0
    unsure: list[int] = field(default_factory=list)
    lost: list[int] = field(default_factory=list)
    gave_up: bool = False

    def add(self, frame: int, state: State) -> None:
        self.frames += 1
        if state is State.UNSURE:
            self.unsure.append(frame)
        elif state is State.LOST:
            self.lost.append(frame)


class _Frame(NamedTuple):
    photo: Photo
    view: Any


def propagate(
    workspace: Workspace, video: Path, mask: Path, out: Path, report: Report
) -> CarryingSummary:
    """Write a mask for every frame, from that of the first."""
    series = MaskSeries(mask, out, Outputs(workspace, video, mask))
    with contextlib.closing(open_playback(video)) as playback:
        readings = pictures_in(playback)
        if (first := next(readings, None)) is None:
            raise LobulaError(f"{video.name} holds no pictures.")
        series.check_size(*first.image.shape[:2])
        carrier, lacking = open_carrier(report)
        summary = CarryingSummary(lacking)
        views = _ahead(
            lambda reading: (reading.time_s, carrier.look(reading.image)),
            itertools.chain([first], readings),
        )
        with contextlib.closing(views):
            for frame, (time_s, view) in enumerate(views):
                report(Progress(time_s, playback.duration_s, f"Carrying to frame {frame}"))
                if frame == 0:
                    carrier.begin(view, series.objects)
                    carried = Carried(series.objects)
                else:
                    carried = carrier.step(view)
                series.write(frame, carried.objects)
                summary.add(frame, _state_of(carried))
    series.remove_from(summary.frames)
    return summary


def carry(
    collection: Collection,
    labels: Labels,
    names: Sequence[str],
    class_ids: Container[int],
    report: Report,
) -> CarryingSummary:
    """Make drafts from the label of the first name for the others, in their order.

    A label of the user's own on the way is left as it is, and is what is carried from there on.
    """
    source = labels.label_of(collection.photo(names[0]))
    if source is None or not source.only(class_ids).class_ids:
        raise LobulaError(f"{names[0]} has no objects to carry. Label it first.")
    carrier, lacking = open_carrier(report)
    summary, empty_frames = CarryingSummary(lacking), 0

    def look(name: str) -> _Frame:
        picture = read_photo((photo := collection.photo(name, afresh=True)).path)
        photo.check()
        return _Frame(photo, carrier.look(picture))

    def look_if_readable(name: str) -> _Frame | None:
        with contextlib.suppress(UnreadableImage):  # the panel lists those
            return look(name)
        return None

    source = source.only(class_ids)
    carrier.begin(look(names[0]).view, source.objects)
    with contextlib.closing(_ahead(look_if_readable, names[1:])) as frames:
        for place, frame in enumerate(frames, 1):
            note = f"Carrying to frame {place} of {len(names) - 1}"
            if lacking:
                note += ", by optical flow alone"
            report(Progress(place - 1, len(names) - 1, note))
            if frame is None:
                continue
            seen = labels.label_of(frame.photo)
            if seen and not is_suggestion(seen):
                source, empty_frames = seen.only(class_ids), 0
                carrier.begin(frame.view, source.objects)
            elif source.class_ids:
                carried = carrier.step(frame.view)
                draft = Label(carried.objects, source.class_ids, _state_of(carried))
                if labels.swap(frame.photo, seen, draft.only(class_ids)):
                    summary.add(place, draft.state)
                empty_frames = 0 if carried.objects.any() else empty_frames + 1
                if empty_frames == MOST_EMPTY_FRAMES:
                    summary.gave_up = True
                    break
    return summary


def accept_drafts(
    collection: Collection, labels: Labels, states: Container[State], report: Report
) -> tuple[int, int]:
    """Accept the drafts that are in these states. Returns how many it accepted, and left."""
    accepted = left = 0
    for photo, draft in _drafts(collection, labels, report):
        # An empty one would say that there is nothing to see, which only the user can tell.
        if draft.state not in states or not draft.objects.any():
            left += 1
        elif labels.swap(photo, draft, replace(draft, state=State.DONE)):
            accepted += 1
    return accepted, left


def discard_drafts(collection: Collection, labels: Labels, report: Report) -> int:
    """Returns how many there were."""
    drafts = _drafts(collection, labels, report)
    return sum(labels.swap(photo, draft, None) for photo, draft in drafts)


def open_carrier(report: Report) -> tuple[Carrier[Any], str]:
    """The best that can be had, and what to tell the user if that is not SAM."""
    try:
        return SamCarrier(VideoSam(SETTINGS.sam_size_px, report=report)), ""
    except ModelUnavailable as error:
        return FlowCarrier(), (
            "Masks were carried by optical flow alone, which drifts, and cannot find an object "
            f"again once it was hidden. {error}"
        )


def _state_of(carried: Carried) -> State:
    if carried.lost:
        return State.LOST
    return State.UNSURE if carried.unsure else State.CARRIED


def _drafts(
    collection: Collection, labels: Labels, report: Report
) -> Iterator[tuple[Photo, Label]]:
    photos = [photo for photo, (state, _) in collection.labelled(report) if state in DRAFTS]
    for place, photo in enumerate(photos):
        report(Progress(place, len(photos), f"Draft {place + 1} of {len(photos)}"))
        if (label := labels.label_of(photo)) and label.state in DRAFTS:
            yield photo, label


def _ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result]:
    """As `map`, but the next result is worked out while the caller uses this one."""
    with ThreadPoolExecutor(1, "look ahead") as pool:
        earlier = None
        for item in items:
            later = pool.submit(function, item)
            if earlier:
                yield earlier.result()
            earlier = later
        if earlier:
            yield earlier.result()
