"""From the shapes in a label file to pixels."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from pycocotools import mask as coco_mask

from lobula.controllers.walkway.method.class_table import is_background
from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.objects import MOST_OBJECTS
from lobula.controllers.walkway.store.formats.annotations import (
    ClassIds,
    ForeignLabel,
    Size,
)
from lobula.controllers.walkway.store.label import Label, State

Points = npt.NDArray[np.float64]
"""A row of x and y for each, in pixels."""

_FARTHEST_SIDES = 10
_ELLIPSE_CORNERS = 180


class MaskPatch(NamedTuple):
    """The part of a mask that holds a shape, so that a small shape costs little."""

    top: int
    left: int
    pixels: Mask

    @staticmethod
    def around(points: Points, size: Size, margin_px: float = 1) -> "MaskPatch":
        """An empty one, within the picture."""
        if not np.isfinite(points).all():
            raise ValueError("a point that is not a number")
        low, high = points.min(axis=0) - margin_px, points.max(axis=0) + margin_px + 1
        left, top = np.maximum(low, 0).tolist()
        right, bottom = np.minimum(high, size[::-1]).tolist()
        is_far = max(-low.min(), high.max()) > _FARTHEST_SIDES * max(size) + margin_px
        if is_far or right <= left or bottom <= top:
            raise ValueError("a shape outside its picture")
        shape = int(bottom) - int(top), int(right) - int(left)
        return MaskPatch(int(top), int(left), np.zeros(np.maximum(shape, 1), bool))

    def within(self, size: Size) -> "MaskPatch":
        """Without what lies outside the picture."""
        top, left = max(self.top, 0), max(self.left, 0)
        pixels = self.pixels[top - self.top :, left - self.left :]
        if top >= size[0] or left >= size[1] or not pixels.size:
            raise ValueError("a shape outside its picture")
        return MaskPatch(top, left, pixels[: size[0] - top, : size[1] - left])


class Shape(NamedTuple):
    """An object, or a part of one."""

    class_name: str
    draw: Callable[[Size], MaskPatch] | None
    """None for a box or the like, which has no outline."""
    group: Hashable = None
    """Shapes of one class with the same group are one object."""


def label_of_shapes(
    file: Path,
    names: tuple[str, ...],
    shapes: Sequence[Shape],
    size: Size | None,
    in_order: bool = False,
    subset: str | None = None,
    embedded: Callable[[], bytes] | None = None,
) -> ForeignLabel:
    """With `in_order`, a later shape covers an earlier one, whether or not its class is taken.

    Otherwise a smaller shape covers a larger one, and only among the classes that are taken.
    """
    if len(shapes) > MOST_OBJECTS:
        raise ValueError(f"over {MOST_OBJECTS:,} shapes on one photo")
    return ForeignLabel(
        file,
        names,
        partial(_paint, shapes, size, in_order),
        tuple({shape.class_name for shape in shapes if shape.draw}),
        tuple({shape.class_name for shape in shapes if not shape.draw}),
        subset,
        embedded,
    )


def _paint(
    shapes: Sequence[Shape], stated: Size | None, in_order: bool, ids: ClassIds, photo: Size
) -> Label:
    size = stated or photo
    owners, areas = np.zeros(size, np.uint16), np.full(len(shapes) + 1, np.inf)
    objects: dict[tuple[str, Hashable], int] = {}
    numbers = np.zeros(len(shapes) + 1, np.uint16)
    for place, (name, draw, group) in enumerate(shapes, 1):
        if name in ids:
            key = name, (place,) if group is None else group
            numbers[place] = objects.setdefault(key, len(objects) + 1)
        if draw is None:
            if name in ids:
                raise ValueError(f"'{name}' has a box with no outline")
        elif name in ids or in_order or is_background(name):
            top, left, pixels = draw(size).within(size)
            window = owners[top : top + len(pixels), left : left + pixels.shape[1]]
            if not in_order:
                areas[place] = np.count_nonzero(pixels)
                pixels = pixels & (areas >= areas[place])[window]
            window[pixels] = place
    return Label(numbers[owners], tuple(ids[name] for name, _ in objects), State.DONE)


def corners(numbers: Any) -> Points:
    """Of a polygon in pixels, from pairs or from x, y, x, y and so on."""
    flat = np.asarray(numbers, np.float64).ravel()
    if len(flat) % 2 or len(flat) < 6:
        raise ValueError(f"a polygon of {len(flat)} numbers, which are not three or more points")
    if 0 < np.abs(flat).max() <= 1:
        raise ValueError("points from 0 to 1, where pixels are expected")
    return flat.reshape(-1, 2)


def filled(polygons: Sequence[Points], size: Size, with_holes: bool = True) -> MaskPatch:
    """As COCO fills them. `with_holes`, one that lies wholly inside another is a hole in it."""
    top, left, pixels = MaskPatch.around(np.concatenate(polygons), size)
    covered = pixels.copy()
    moved = [(polygon - (left, top)).ravel().tolist() for polygon in polygons]
    encoded: Any = coco_mask.frPyObjects(moved, *pixels.shape)
    for each in sorted(encoded, key=lambda each: -int(coco_mask.area(each))):
        part = from_coco_runs(each["counts"].decode(), pixels.shape)
        pixels = pixels ^ part if with_holes and covered[part].all() else pixels | part
        covered |= part
    return MaskPatch(top, left, pixels)


def ellipse(centre: Sequence[float], radii: Sequence[float], turn_deg: float) -> Points:
    """Turned clockwise."""
    ring = np.exp(2j * np.pi * np.arange(_ELLIPSE_CORNERS) / _ELLIPSE_CORNERS)
    ring = (radii[0] * ring.real + 1j * radii[1] * ring.imag) * np.exp(1j * np.radians(turn_deg))
    return np.asarray(np.column_stack([ring.real, ring.imag]) + centre)


def from_runs(lengths: Sequence[int], size: Size) -> Mask:
    """From runs along the rows, of background and of the shape by turns."""
    if min(lengths, default=0) < 0 or sum(lengths) != size[0] * size[1]:
        raise ValueError(f"runs of {sum(lengths):,} pixels in a mask of {size[0] * size[1]:,}")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(size)


def from_coco_runs(counts: str | Sequence[int], size: Sequence[int]) -> Mask:
    """They go down the columns. pycocotools would decode runs that are too short into noise."""
    lengths = _unpacked(counts) if isinstance(counts, str) else counts
    return from_runs(lengths, (size[1], size[0])).T


def _unpacked(text: str) -> list[int]:
    """Each character holds five bits, and each run after the third is a difference."""
    lengths: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or shift > 30:
            raise ValueError("runs that cannot be decoded")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            if code & 16:
                value -= 1 << shift
            lengths.append(value + lengths[-2] if len(lengths) > 2 else value)
            value = shift = 0
    return lengths
