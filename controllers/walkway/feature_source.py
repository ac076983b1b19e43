"""Where the labeller gets its features."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from lobula.controllers.progress import Cancelled, Report, unwatched
from lobula.controllers.walkway.features import PHOTO_SIZE, Features, colour_and_texture, smoothed
from lobula.controllers.walkway.masks import in_colour
from lobula.controllers.worker import Worker
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

WITH_DINO = "Using DINOv2 features."
WITHOUT_DINO = "Using colour and texture only."

_KEPT = 80


def _in_worker(photo: Image | None, report: Report) -> Features | None:
    from lobula.controllers.walkway.backbone import features_in_worker

    return features_in_worker(photo, report)


def quick_features(photo: Image) -> Features:
    return smoothed(colour_and_texture(photo), photo)


class FeatureSource:
    """DINOv2 in a process of its own, or else colour and texture. For one thread at a time."""

    def __init__(self) -> None:
        self.status = "Using colour and texture until DINOv2 is ready."
        self.is_settled = False
        self._worker: Worker | None = None
        self._kept: OrderedDict[object, Features] = OrderedDict()

    def load(self, report: Report, cancelled: threading.Event) -> None:
        worker = Worker()
        try:
            worker.run(_in_worker, (None,), report, cancelled)
            self._worker, self.status = worker, WITH_DINO
        except (LobulaError, Cancelled) as error:
            self.status = f"{error} {WITHOUT_DINO}".strip()
        finally:
            if self._worker is None:
                worker.close()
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
        if self._worker is None:
            return quick_features(photo)
        try:
            features: Features = self._worker.run(_in_worker, (photo,), unwatched, cancelled)
        except LobulaError as error:  # no fault of the photo's, so it must not be skipped
            self.status, self.is_settled = f"{error} {WITHOUT_DINO} Restart for suggestions.", False
            raise Cancelled from error
        return features

    def close(self) -> None:
        if self._worker:
            self._worker.close()
