"""From clicks and boxes to a mask, by the best means that are ready for a photo."""

from collections.abc import Sequence

from lobula.controllers.walkway.method.features import (
    PHOTO_SIZE,
    Features,
    quick_features,
)
from lobula.controllers.walkway.method.likeness_clicks import LikenessClicker
from lobula.controllers.walkway.method.masks import Mask, in_colour
from lobula.controllers.walkway.method.prompts import Prompt
from lobula.controllers.walkway.method.suggestions import Suggestion, SuggestionLearner
from lobula.drivers.device import Image


class Clicker:
    """One photo, made ready for prompts. A better one takes its place as the models catch up."""

    def __init__(
        self,
        photo: Image,
        features: Features | None = None,
        learner: SuggestionLearner | None = None,
    ) -> None:
        """It blocks briefly. From the photo alone, it goes by colour and texture."""
        if features is None:
            features = quick_features(in_colour(photo, *PHOTO_SIZE))
        self._likeness = LikenessClicker(photo, features)
        self.suggestion: Suggestion | None = learner.suggest(features, photo) if learner else None
        self._last: tuple[Mask, tuple[Prompt, ...], Mask] | None = None

    def mask(self, base: Mask, prompts: Sequence[Prompt], class_id: int) -> Mask:
        """What all the prompts so far make of `base`, the mask that was there before the first.

        It is quick enough for the GUI thread if the last call had the same `base` array and one
        prompt less. No array is changed.
        """
        mask, done = base, 0
        if self._last and self._last[0] is base and self._last[1] == tuple(prompts[:-1]):
            mask, done = self._last[2], len(self._last[1])
        for count in range(done, len(prompts)):
            mask = self._likeness.after(mask, prompts[count], prompts[:count])
        self._last = base, tuple(prompts), mask
        return mask
