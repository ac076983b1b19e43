"""The half of SAM that answers prompts. Importing this module is slow."""

from collections.abc import Sequence
from functools import partial

from lobula.controllers.boxes import Box
from lobula.controllers.pretrained import sam
from lobula.controllers.pretrained.catalogue import SAM
from lobula.controllers.pretrained.loading import load
from lobula.controllers.pretrained.sam.decoder import define_decoder
from lobula.controllers.progress import Report
from lobula.controllers.walkway.method.candidates import SIDE, Candidates, Decode
from lobula.controllers.walkway.method.masks import Scores
from lobula.controllers.walkway.method.prompts import Click
from lobula.controllers.walkway.store.encodings import Arrays

_TO_MIDDLE = 0.375  # of a cell, since SAM adds half a pixel of its own


class SamDecoder(sam.Sam):
    """SAM without its encoder, which takes a second to load and is not needed for kept photos."""

    def __init__(self, report: Report) -> None:
        self.size_px = size_px = sam.FULL_SIZE_PX
        define = partial(define_decoder, size_px=size_px)
        self._decoder = load(SAM, f"decoder-{size_px}", define, 0, report)

    def for_photo(self, arrays: Arrays) -> Decode:
        coarse, medium, fine = arrays
        encoding = sam.Encoding(coarse, medium, fine, SIDE, SIDE)

        def decode(clicks: Sequence[Click], box: Box | None, logits: Scores | None) -> Candidates:
            points = [sam.SamPoint(x + _TO_MIDDLE, y + _TO_MIDDLE, on) for x, y, on in clicks]
            masks = self.decode(encoding, points, box, logits)
            is_vague = len(clicks) == 1 and box is None and logits is None
            return Candidates(masks.logits, masks.best(multimask=is_vague))

        return decode
