"""One photo being labelled: its edits, and their undoing."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.masks import Mask, above, coverage
from lobula.controllers.walkway.method.prompts import Click
from lobula.controllers.walkway.store.identity import Picture
from lobula.controllers.walkway.store.label import ACCEPTED, Label, State
from lobula.drivers.device import Image

_UNDO_DEPTH = 100

Point = tuple[float, float]


@dataclass(frozen=True)
class _Packed:
    """A label at one bit a pixel."""

    bits: bytes
    state: State
    action: str


class UndoHistory:
    """It outlives the editor, so that undo still works after stepping away and back."""

    def __init__(self) -> None:
        self.past: list[_Packed | None] = []
        self.future: list[_Packed | None] = []
        self._present: tuple[Picture, _Packed | None] | None = None

    def leave(self, picture: Picture, label: Label | None) -> None:
        self._present = picture, _pack(label)

    def resume(self, picture: Picture, label: Label | None) -> None:
        """Undo must not take back what another window did, nor reach another picture."""
        if self._present != (picture, _pack(label)):
            self.past, self.future = [], []

    def offer(self, label: Label | None) -> None:
        """Begin anew, with a label that was refused as the one thing to redo."""
        self.past, self.future = [], [_pack(label)] if label else []


def _pack(label: Label | None) -> _Packed | None:
    bits = zlib.compress(np.packbits(label.objects).tobytes(), 1) if label else b""
    return _Packed(bits, label.state, label.action) if label else None


class MaskEditor:
    """Every change goes to `on_change` at once. Callers hold the labeller's lock."""

    def __init__(
        self,
        name: str,
        picture: Picture,
        photo: Image,
        label: Label | None,
        clicker: Clicker,
        history: UndoHistory,
        on_change: Callable[[Label | None], None],
    ) -> None:
        self.name, self.picture, self.photo, self.history = name, picture, photo, history
        self.label = label and replace(
            label, objects=self._fitted(label.objects > 0).view(np.uint8)
        )
        self.clicker, self._on_change = clicker, on_change
        self.clicks: tuple[Click, ...] = ()
        self.proposal: Mask | None = None
        self._blank = self._base = np.zeros(photo.shape[:2], bool)

    @property
    def mask(self) -> Mask:
        """What is shown."""
        if self.label:
            return self.label.objects.view(bool)
        return self._blank if self.proposal is None else self.proposal

    def improve(self, clicker: Clicker) -> None:
        """Better features have come. Clicks that were made meanwhile are answered anew."""
        self.clicker = clicker
        self.proposal = clicker.suggestion.classes > 0 if clicker.suggestion else None
        if self.clicks and self.label and self.label.state is State.EDITED:
            self._set(Label.of_mask(clicker.mask(self._base, self.clicks, 1), *self.label.status))

    def click(self, x_px: float, y_px: float, on: bool) -> None:
        height, width = self.photo.shape[:2]
        if not (0 <= x_px < width and 0 <= y_px < height):
            return
        if not self.clicks:
            self._base = self.mask
        clicks = (*self.clicks, Click(int(x_px), int(y_px), on))
        self._edit(self.clicker.mask(self._base, clicks, 1))
        self.clicks = clicks

    def paint(self, stroke: Sequence[Point], radius_px: float, on: bool) -> None:
        pixels, points = (
            self.mask.astype(np.uint8),
            np.floor([*stroke, stroke[-1]]).astype(np.int32),
        )
        cv2.polylines(pixels, [points], False, int(on), min(max(round(2 * radius_px), 1), 32767))
        self._edit(pixels.view(bool))

    def fill(self, corners: Sequence[Point], on: bool) -> None:
        pixels = self.mask.astype(np.uint8)
        cv2.fillPoly(pixels, [np.floor(corners).astype(np.int32)], int(on))
        self._edit(pixels.view(bool))

    def carry_over(self, mask: Mask) -> None:
        self._edit(self._fitted(mask))

    def sort(self, action: str) -> None:
        """Choosing its action again takes it back."""
        label = self.label or Label.of_mask(self.mask, State.EDITED)
        self._commit(
            replace(label, action="" if label.action == action else action, imported=False)
        )

    def accept(self) -> bool:
        """False for an empty mask, which is more often a slip than "no walkway here"."""
        if self.label and self.label.state in ACCEPTED:
            return True
        if has_walkway := bool(self.mask.any()):
            self._commit(
                Label.of_mask(self.mask, State.DONE, self.label.action if self.label else "")
            )
        return has_walkway

    def mark_no_walkway(self) -> None:
        self._commit(Label.of_mask(self._blank, State.NO_WALKWAY))

    def undo(self) -> None:
        self._travel(self.history.past, self.history.future)

    def redo(self) -> None:
        self._travel(self.history.future, self.history.past)

    def _travel(self, source: list[_Packed | None], target: list[_Packed | None]) -> None:
        if source:
            target.append(_pack(self.label))
            self.clicks = ()
            self._set(self._unpack(source.pop()))

    def _unpack(self, packed: _Packed | None) -> Label | None:
        if packed is None:
            return None
        bits = np.unpackbits(
            np.frombuffer(zlib.decompress(packed.bits), np.uint8), count=self._blank.size
        )
        return Label.of_mask(
            bits.reshape(self._blank.shape).view(bool), packed.state, packed.action
        )

    def _fitted(self, mask: Mask) -> Mask:
        size = self.photo.shape[:2]
        return mask if mask.shape == size else above(coverage(mask, *mask.shape), 0.5, *size)

    def _edit(self, mask: Mask) -> None:
        stays_done = self.label and self.label.state is State.DONE and mask.any()
        action = self.label.action if self.label else ""
        self._commit(Label.of_mask(mask, State.DONE if stays_done else State.EDITED, action))

    def _commit(self, label: Label) -> None:
        self.history.past = [*self.history.past[-_UNDO_DEPTH:], _pack(self.label)]
        self.history.future, self.clicks = [], ()
        self._set(label)

    def _set(self, label: Label | None) -> None:
        self.label = label
        self._on_change(label)
