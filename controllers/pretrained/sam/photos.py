"""Outlining an object in a photo, from clicks, a box or a rough mask."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.networks.model import Array
from lobula.controllers.pretrained.catalogue import SAM
from lobula.controllers.pretrained.loading import load
from lobula.controllers.pretrained.pictures import as_input
from lobula.controllers.pretrained.sam.decoder import Role, define_decoder
from lobula.controllers.pretrained.sam.encoder import define_encoder
from lobula.controllers.progress import Report, unwatched
from lobula.drivers.device import Image

FULL_SIZE_PX = 1024
"""The size that SAM learned at."""
SURE_LOGIT = 10.0
"""What SAM takes for a pixel that is certainly inside."""

_SIZE_STEP_PX = 32
_STABILITY_MARGIN, _LEAST_STABILITY = 0.05, 0.98


class SamPoint(NamedTuple):
    """A pixel of the photo, which is inside the object or outside it."""

    x: float
    y: float
    inside: bool = True


class Encoding(NamedTuple):
    """All that SAM needs of a photo. Its arrays take 8 MB at the full size."""

    coarse: npt.NDArray[np.float16]
    medium: npt.NDArray[np.float16]
    fine: npt.NDArray[np.float16]
    height: int
    width: int


class Masks(NamedTuple):
    """SAM's four answers. The first suits a clear prompt, and the rest read a vague one."""

    logits: Array
    """4 × side × side, stretched over the photo, and positive inside. The side is size_px / 4."""
    ious: Array
    """How well SAM expects each to overlap the object."""
    presence: float
    """Positive if the object is in view."""
    pointers: Array
    """Each answer in brief, for following it through a video."""

    def best(self, multimask: bool) -> int:
        """Which answer SAM's authors would take. They ask for `multimask` after a lone click."""
        sure = np.count_nonzero(self.logits[0] > _STABILITY_MARGIN)
        possible = np.count_nonzero(self.logits[0] > -_STABILITY_MARGIN)
        if not multimask and sure >= _LEAST_STABILITY * possible:
            return 0
        return 1 + int(self.ious[1:].argmax())


def mask_from(logits: Array, height: int, width: int) -> npt.NDArray[np.bool_]:
    return np.asarray(cv2.resize(logits, (width, height), interpolation=cv2.INTER_LINEAR) > 0)


def coverage(mask: npt.NDArray[np.bool_], side: int) -> Array:
    """The share of each pixel of a square that a mask covers, when stretched over it."""
    covered = cv2.resize(mask.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    return np.asarray(covered, np.float32)


class Sam:
    """SAM for photos. Threads may share it. Making one may raise `ModelUnavailable`."""

    def __init__(
        self,
        size_px: int = FULL_SIZE_PX,
        threads: int = 0,
        report: Report = unwatched,
        quantised: bool = True,
    ) -> None:
        """Photos are stretched to a square of `size_px`. Smaller is faster, and less exact."""
        if size_px <= 0 or size_px % _SIZE_STEP_PX:
            raise ValueError(f"SAM's size must be a multiple of {_SIZE_STEP_PX}, not {size_px}.")
        self.size_px = size_px
        self._variant = f"{size_px}-{'int8' if quantised else 'float32'}"
        encoder = partial(define_encoder, size_px=size_px, quantised=quantised)
        self._encoder = load(SAM, f"encoder-{self._variant}", encoder, threads, report)
        decoder = partial(define_decoder, size_px=size_px)
        self._decoder = load(SAM, f"decoder-{size_px}", decoder, threads, report)

    def encode(self, photo: Image) -> Encoding:
        """The slow step, which is needed once for each photo."""
        image = as_input(photo, self.size_px, self.size_px)
        coarse, medium, fine = self._encoder.run({"image": image})
        return Encoding(coarse, medium, fine, *photo.shape[:2])

    def decode(
        self,
        encoding: Encoding,
        clicks: Sequence[SamPoint] = (),
        box: Box | None = None,
        logits: Array | None = None,
    ) -> Masks:
        """`logits` is a mask to refine: such as one of an earlier answer's."""
        points = [(x, y, Role.INSIDE if inside else Role.OUTSIDE) for x, y, inside in clicks]
        if box is not None:
            points.append((box.left, box.top, Role.TOP_LEFT))
            points.append((box.left + box.width, box.top + box.height, Role.BOTTOM_RIGHT))
        # SAM learned with one padding point after its prompts, and with two where it had none.
        points += [(0, 0, Role.PADDING)] * (1 if points else 2)
        table = np.array([points])
        shares = table[..., :2] / (encoding.width, encoding.height) + 0.5 / self.size_px
        side = self.size_px // 4
        mask = np.zeros((side, side)) if logits is None else logits
        answers, ious, presence, pointers = self._decoder.run(
            {
                "coarse": encoding.coarse,
                "medium": encoding.medium,
                "fine": encoding.fine,
                "points": shares.astype(np.float32),
                "roles": table[..., 2].astype(np.int64),
                "mask": np.asarray(mask[None, None], np.float32),
                "has_mask": np.array([logits is not None], np.float32),
            }
        )
        return Masks(answers, ious, presence.item(), pointers)
