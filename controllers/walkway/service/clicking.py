"""The features that clicks and suggestions go by, and the mask that clicks make."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lobula.controllers.progress import Cancelled, Report, unwatched
from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.features import PHOTO_SIZE, Features, quick_features
from lobula.controllers.walkway.method.masks import Mask, in_colour
from lobula.controllers.walkway.method.prompts import Click
from lobula.controllers.worker import Worker
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

WITH_DINO = "Using DINOv2 features."
WITHOUT_DINO = "Using colour and texture only."

_KEPT = 80


def _dino_features(photo: Image | None, report: Report) -> Features | None:
    from lobula.controllers.walkway.store.backbone import features_in_worker

    return features_in_worker(photo, report)


class FeatureSource:
    """DINOv2 once it has loaded, or else colour and texture. For one thread at a time."""

    def __init__(self) -> None:
        self.status = "Using colour and texture until DINOv2 is ready."
        self.is_settled = self.has_dino = False
        self._worker: Worker | None = None
        self._kept: OrderedDict[object, Features] = OrderedDict()

    def load(self, report: Report, cancelled: threading.Event, in_worker: bool = True) -> None:
        """A process of its own leaves this one free, and takes longer to start."""
        self._worker = Worker() if in_worker else None
        try:
            self._run(None, report, cancelled)
            self.has_dino, self.status = True, WITH_DINO
        except (LobulaError, Cancelled) as error:
            self.status = f"{error} {WITHOUT_DINO}".strip()
        finally:
            if not self.has_dino:
                self.close()
                self._worker = None
            self.is_settled = True

    def features(
        self, key: object, photo: Callable[[], Image], cancelled: threading.Event
    ) -> Features:
        if key not in self._kept:
            small = in_colour(photo(), *PHOTO_SIZE)
            self._kept[key] = self._extract(small, cancelled)
        self._kept.move_to_end(key)
        while len(self._kept) > _KEPT:
            self._kept.popitem(last=False)
        return self._kept[key]

    def _extract(self, photo: Image, cancelled: threading.Event) -> Features:
        if not self.has_dino:
            return quick_features(photo)
        try:
            features: Features = self._run(photo, unwatched, cancelled)
        except LobulaError as error:  # no fault of the photo's, so it must not be skipped
            self.status, self.is_settled = f"{error} {WITHOUT_DINO} Restart for suggestions.", False
            raise Cancelled from error
        return features

    def _run(self, photo: Image | None, report: Report, cancelled: threading.Event) -> Any:
        if self._worker:
            return self._worker.run(_dino_features, (photo,), report, cancelled)
        return _dino_features(photo, report)

    def close(self) -> None:
        if self._worker:
            self._worker.close()


def click_mask(photo: Image, clicks: Sequence[Click], report: Report) -> tuple[Mask, str]:
    """What the clicks make of an empty mask, and why DINOv2 was not used, if it was not."""
    source, never = FeatureSource(), threading.Event()
    source.load(report, never, in_worker=False)
    try:
        clicker = Clicker(photo, source.features(None, lambda: photo, never))
    except Cancelled as error:
        raise LobulaError(str(error.__cause__)) from error
    mask = clicker.mask(np.zeros(photo.shape[:2], bool), clicks, 1)
    return mask, "" if source.has_dino else source.status
