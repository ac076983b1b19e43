"""Following an object through a video, from the frames on which it is labelled."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.networks.model import Array
from lobula.controllers.pretrained.catalogue import SAM
from lobula.controllers.pretrained.loading import load
from lobula.controllers.pretrained.sam.memory import (
    MOST_POINTERS,
    MOST_RECENT_FRAMES,
    define_mask_prompt,
    define_recalling,
    define_remembering,
)
from lobula.controllers.pretrained.sam.photos import SURE_LOGIT, Encoding, Masks, Sam, coverage
from lobula.controllers.progress import Report, unwatched


class Memory(NamedTuple):
    """What SAM keeps of one object in one frame."""

    features: Array
    pointer: Array
    frame: int


class Followed(NamedTuple):
    """An object as it was found in a new frame."""

    logits: Array
    """As one of `Masks.logits`, and negative all over if the object is out of view."""
    iou: float
    memory: Memory


class VideoSam(Sam):
    """SAM with its memory. The caller keeps the memories, so one serves any number of objects."""

    def __init__(
        self,
        size_px: int = 512,
        threads: int = 0,
        report: Report = unwatched,
        quantised: bool = True,
    ) -> None:
        super().__init__(size_px, threads, report, quantised)
        prompting = partial(define_mask_prompt, size_px=size_px)
        self._prompting = load(SAM, f"mask-prompt-{size_px}", prompting, threads, report)
        remembering = partial(define_remembering, size_px=size_px, quantised=quantised)
        self._remembering = load(SAM, f"remember-{self._variant}", remembering, threads, report)
        recalling = partial(define_recalling, size_px=size_px, quantised=quantised)
        self._recalling = load(SAM, f"recall-{self._variant}", recalling, threads, report)

    def remember(self, encoding: Encoding, mask: npt.NDArray[np.bool_], frame: int) -> Memory:
        """The memory of a frame that the user has labelled."""
        covered = coverage(mask, self.size_px)
        (prompt,) = self._prompting.run({"mask": covered[None, None]})
        masks = self.decode(encoding, logits=prompt[0, 0])
        features = self._features(encoding, covered, is_absent=not mask.any())
        return Memory(features, masks.pointers[masks.best(multimask=True)], frame)

    def follow(
        self,
        encoding: Encoding,
        frame: int,
        labelled: Sequence[Memory],
        recent: Sequence[Memory] = (),
        recent_maps: int = MOST_RECENT_FRAMES,
    ) -> Followed:
        """Find the object in a new frame, going forward or back.

        `labelled` holds at least one memory from `remember`. `recent` holds those that `follow`
        gave, with the newest last, of which 15 are used. The time grows with the number of
        labelled frames and with `recent_maps`, which is how many recent ones are seen in full.
        """
        masks = self.recall(encoding, frame, labelled, recent, recent_maps)
        best, is_absent = masks.best(multimask=True), masks.presence <= 0
        logits = masks.logits[best]
        if is_absent:
            logits = np.full_like(logits, -2 * SURE_LOGIT)
        enlarged = cv2.resize(logits, (self.size_px, self.size_px), interpolation=cv2.INTER_LINEAR)
        chances = (1 + np.tanh(enlarged / 2)) / 2  # the logistic function, with no overflow
        memory = Memory(self._features(encoding, chances, is_absent), masks.pointers[best], frame)
        return Followed(logits, float(masks.ious[best]), memory)

    def recall(
        self,
        encoding: Encoding,
        frame: int,
        labelled: Sequence[Memory],
        recent: Sequence[Memory] = (),
        recent_maps: int = MOST_RECENT_FRAMES,
    ) -> Masks:
        """The answers that `follow` chooses from, for a caller that keeps no memory of them."""
        newest_first = list(reversed(recent))[: MOST_POINTERS - 1]
        in_full = newest_first[: min(recent_maps, MOST_RECENT_FRAMES)]
        pointing = [*labelled, *newest_first]
        (recalled,) = self._recalling.run(
            {
                "coarse": encoding.coarse,
                "maps": np.stack([each.features for each in (*labelled, *in_full)]),
                "map_ages": np.array([0] * len(labelled) + [*range(1, len(in_full) + 1)], np.int64),
                "pointers": np.stack([each.pointer for each in pointing]),
                "pointer_ages": np.array([[abs(frame - m.frame)] for m in pointing], np.float32),
            }
        )
        return self.decode(encoding._replace(coarse=recalled))

    def _features(self, encoding: Encoding, chances: Array, is_absent: bool) -> Array:
        inputs: dict[str, npt.NDArray[np.floating]] = {
            "coarse": encoding.coarse,
            "mask": np.asarray((2 * chances[None, None] - 1) * SURE_LOGIT, np.float32),
            "is_absent": np.array([is_absent], np.float32),
        }
        return self._remembering.run(inputs)[0]
