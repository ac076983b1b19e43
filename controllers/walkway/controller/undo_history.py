"""A photo's earlier labels, kept small."""

import zlib
from dataclasses import dataclass

import numpy as np

from lobula.controllers.walkway.method.objects import runs_of
from lobula.controllers.walkway.store.identity import Picture
from lobula.controllers.walkway.store.label import Label, Status

_DEPTH = 100


@dataclass(frozen=True)
class _Packed:
    """A label as runs of equal pixels, which are far quicker to find than to compress it whole."""

    runs: bytes
    size: tuple[int, ...]
    class_ids: tuple[int, ...]
    status: Status
    imported: bool


class UndoHistory:
    """It outlives the editor, so that undo still works after stepping away and back."""

    def __init__(self) -> None:
        self.past: list[_Packed | None] = []
        self.future: list[_Packed | None] = []
        self._present: tuple[Picture, _Packed | None] | None = None

    def record(self, replaced: Label | None) -> None:
        self.past, self.future = [*self.past[-_DEPTH:], _pack(replaced)], []

    def undo(self, present: Label | None) -> Label | None:
        """Only while there is a `past`."""
        self.future.append(_pack(present))
        return _unpack(self.past.pop())

    def redo(self, present: Label | None) -> Label | None:
        """Only while there is a `future`."""
        self.past.append(_pack(present))
        return _unpack(self.future.pop())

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
    if label is None:
        return None
    runs = zlib.compress(np.array(runs_of(label.objects), np.uint32).data, 1)
    return _Packed(runs, label.objects.shape, label.class_ids, label.status, label.imported)


def _unpack(packed: _Packed | None) -> Label | None:
    if packed is None:
        return None
    numbers, lengths = np.frombuffer(zlib.decompress(packed.runs), np.uint32).reshape(2, -1)
    flat = np.repeat(numbers.astype(np.min_scalar_type(len(packed.class_ids))), lengths)
    return Label(flat.reshape(packed.size), packed.class_ids, *packed.status, packed.imported)
