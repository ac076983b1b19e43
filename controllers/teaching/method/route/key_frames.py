"""A route: the key frames of one walk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.extractors import Array, PatchModel
from lobula.controllers.teaching.method.route import views
from lobula.controllers.teaching.method.route.matching import is_same_view
from lobula.controllers.teaching.method.route.tuning import TUNING
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

LEAST_KEY_FRAMES, MOST_KEY_FRAMES = 8, 4000

_PREVIEW_PX, _MOST_WHITENED = 240, 300

Codes = npt.NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Route:
    """All that a robot needs to repeat a walk."""

    frames: npt.NDArray[np.int64]
    """The key frames' numbers in the video or the folder, from 0."""
    previews: npt.NDArray[np.bytes_]
    """JPEG files, for the user to see."""
    patches: Codes
    edges: Codes
    """Like `patches`, less the route's mean view, which tells no place from another."""
    ground_offsets: Array
    aspect: float
    whitening: Array

    def __post_init__(self) -> None:
        rows = self.frames, self.previews, self.patches, self.edges, self.ground_offsets
        if not (
            {len(each) for each in rows} == {len(self)}
            and len(self) >= LEAST_KEY_FRAMES
            and self.patches.shape[3:] == self.whitening.shape[1:]
            and self.edges.shape[3:] == (views.DIRECTIONS,)
            and self.aspect > 0
            and np.isfinite(self.ground_offsets).all()
        ):
            raise ValueError("its arrays do not fit each other")

    def __len__(self) -> int:
        return len(self.frames)

    def preview(self, key: int) -> Image | None:
        pixels = cv2.imdecode(np.frombuffer(self.previews[key], np.uint8), cv2.IMREAD_COLOR_RGB)
        return None if pixels is None else np.asarray(pixels, np.uint8)


def _whitening(patches: list[npt.NDArray[np.float16]]) -> Array:
    some = np.array(patches[:: len(patches) // _MOST_WHITENED + 1], np.float32)
    some = some.reshape(-1, some.shape[-1])
    spreads, axes = np.linalg.eigh(some.T @ some / len(some))
    kept = np.s_[-TUNING.channels :]
    return np.asarray(axes[:, kept] / np.sqrt(spreads[kept].clip(0) + 1e-6), np.float32)


def _codes(cells: list[Array]) -> Codes:
    """Agreements are measured against chance, so the scale is free."""
    centred = np.array(cells)
    centred -= centred.sum(axis=0) / (len(centred) + TUNING.mean_view_prior)
    centred *= 127 / (5 * centred.std() + 1e-9)
    return np.asarray(centred.round().clip(-127, 127), np.int8)


def _preview(image: Image) -> bytes:
    scale = min(_PREVIEW_PX / max(image.shape), 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    pixels = small[..., ::-1] if small.ndim == 3 else small
    return cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()


class _Shot(NamedTuple):
    frame: int
    image: Image
    edges: Array
    aspect: float
    """The whole walk's."""


def _shots(walk: Iterable[tuple[int, Image]], name: str) -> Iterator[_Shot]:
    aspect = 0.0
    for frame, whole in walk:
        aspect = aspect or views.aspect_of(whole)
        if not 0.7 < views.aspect_of(whole) / aspect < 1.4:
            raise LobulaError(
                f"Picture {frame + 1} of {name} has another shape than the first. "
                "Hold the phone the same way up for the whole walk."
            )
        edges = views.edges_of(views.levelled(image := views.reduced(whole)), aspect)
        if np.linalg.norm(edges) > 0.5:  # a blank picture shows no place
            yield _Shot(frame, image, edges, aspect)


def _key_shots(shots: Iterator[_Shot]) -> Iterator[_Shot]:
    """Each that differs enough from the one before. The last is moved to where the walk ended."""
    if (key := next(shots, None)) is None:
        return
    shot = key
    for shot in shots:
        if not is_same_view(shot.edges, key.edges, key.aspect):
            yield key
            key = shot
    yield shot


def learn_route(walk: Iterable[tuple[int, Image]], model: PatchModel, name: str) -> Route:
    """From numbered pictures. Only key frames are shown to the model, so a pause costs little."""
    frames, previews, patches, edges, grounds = [], [], [], [], []
    for shot in _key_shots(_shots(walk, name)):
        frames.append(shot.frame)
        if len(frames) > MOST_KEY_FRAMES:
            raise LobulaError(
                f"{name} shows over {MOST_KEY_FRAMES:,} different views, the limit for a route. "
                "Teach it in parts."
            )
        features = views.features_of(views.levelled(shot.image), shot.aspect, model)
        previews.append(_preview(shot.image))
        patches.append(views.contrast(features).astype(np.float16))
        edges.append(shot.edges)
        grounds.append(views.ground_offset(features))
    if len(frames) < LEAST_KEY_FRAMES:
        raise LobulaError(
            f"A route needs at least {LEAST_KEY_FRAMES} different views, and {name} shows "
            f"{len(frames)}. Film while you walk the whole way."
        )
    whitening = _whitening(patches)
    smooth = cv2.blur(np.array(grounds)[:, None], (1, TUNING.ground_keys))
    return Route(
        frames=np.array(frames),
        previews=np.array(previews),
        patches=_codes([views.whitened(each.astype(np.float32), whitening) for each in patches]),
        edges=_codes(edges),
        ground_offsets=np.asarray(smooth.ravel(), np.float32),
        aspect=shot.aspect,
        whitening=whitening,
    )
