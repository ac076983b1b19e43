"""From clicks and boxes to a mask, by the best means that are ready for a photo."""

from collections.abc import Sequence
from typing import NamedTuple

from lobula.controllers.walkway.method.candidates import SIDE, Decode
from lobula.controllers.walkway.method.likeness_clicks import LikenessClicker
from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.objects import resampled
from lobula.controllers.walkway.method.prior import Prior
from lobula.controllers.walkway.method.prompts import Prompt
from lobula.controllers.walkway.method.sam_clicks import SamClicker, Sketch
from lobula.controllers.walkway.method.suggestions import suggest
from lobula.drivers.device import Image


class _Answer(NamedTuple):
    base: Mask
    prompts: tuple[Prompt, ...]
    class_id: int
    mask: Mask
    sketch: Sketch | None = None
    """What SAM carries on from."""


class Clicker:
    """One photo, made ready for prompts. A better one takes its place as the models catch up."""

    def __init__(
        self,
        photo: Image,
        prior: Prior | None = None,
        decode: Decode | None = None,
    ) -> None:
        """It blocks briefly. Without SAM's `decode`, it goes by colour and texture."""
        self.suggestion = suggest(prior, photo, decode) if prior else None
        self._size = photo.shape[0], photo.shape[1]
        self._means = decode or LikenessClicker(photo)
        self._last: _Answer | None = None

    def mask(self, base: Mask, prompts: Sequence[Prompt], class_id: int) -> Mask:
        """What all the prompts so far make of `base`, the mask that was there before the first.

        It is quick enough for the GUI thread if the last call had the same `base` array and one
        prompt less. No array is changed.
        """
        known, prompts = self._last, tuple(prompts)
        if not (
            known
            and known.base is base
            and (known.prompts, known.class_id) == (prompts[: len(known.prompts)], class_id)
        ):
            known = _Answer(base, (), class_id, base)
        if known.prompts != prompts:
            known = self._last = self._carried_on(known, prompts)
        return known.mask

    def take_over(self, earlier: "Clicker") -> None:
        """Carry on from its prompts. An answer of SAM's stands, and any other is made anew."""
        if (last := earlier._last) is None:
            return
        if last.sketch:
            self._last = last
        else:
            self.mask(last.base, last.prompts, last.class_id)

    def _carried_on(self, known: _Answer, prompts: tuple[Prompt, ...]) -> _Answer:
        places, mask = range(len(known.prompts), len(prompts)), known.mask
        if isinstance(self._means, LikenessClicker):
            for place in places:
                mask = self._means.after(mask, prompts[place], prompts[:place])
            return known._replace(prompts=prompts, mask=mask)
        sam = self._sam_for(self._means, known.class_id)
        sketch = known.sketch or sam.begin(known.base)
        for place in places:
            sketch = sam.after(sketch, prompts[: place + 1])
        return known._replace(prompts=prompts, mask=sam.finish(sketch, known.base), sketch=sketch)

    def _sam_for(self, decode: Decode, class_id: int) -> SamClicker:
        if self.suggestion is None:
            return SamClicker(decode, self._size)
        suggested = resampled(self.suggestion.classes, SIDE, SIDE) == class_id
        return SamClicker(decode, self._size, self.suggestion.priors.get(class_id), suggested)
