"""What clicks and suggestions know of each photo, by the models that can be had."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING

from lobula.controllers.pretrained import cache
from lobula.controllers.pretrained.catalogue import DINO, SAM, Pretrained
from lobula.controllers.progress import Cancelled, Report, unwatched
from lobula.controllers.walkway.method.candidates import Decode
from lobula.controllers.walkway.method.features import COLUMNS, ROWS, quick_features
from lobula.controllers.walkway.method.prior import FeatureMap
from lobula.controllers.walkway.service import encoders
from lobula.controllers.walkway.store.encodings import Arrays, EncodingCache
from lobula.controllers.walkway.store.identity import Picture
from lobula.controllers.worker import Worker
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.walkway.service.decoder import SamDecoder

WITH_BOTH = "Using SAM 2.1 and DINOv2."

_FALLBACKS = {
    (DINO, SAM): "Using colour and texture only.",
    (DINO,): "Suggestions go by colour and texture.",
    (SAM,): "Clicks go by colour and texture.",
}
_FEATURES_IN_MEMORY = 8


class PhotoEncoder:
    """Each photo is encoded once. Its methods block, and are for one thread at a time.

    `read` gives the photo, and is called only if that is needed.
    """

    def __init__(self, wanted: tuple[Pretrained, ...] = (DINO, SAM)) -> None:
        self.status = "Using colour and texture until SAM and DINOv2 are ready."
        self.is_settled = False
        self._wanted = wanted
        self._models: list[Pretrained] = []
        self._worker: Worker | None = None
        self._decoder: SamDecoder | None = None
        self._cache = EncodingCache()
        self._features: OrderedDict[Picture, FeatureMap] = OrderedDict()

    @property
    def lacking(self) -> tuple[Pretrained, ...]:
        return tuple(model for model in self._wanted if model not in self._models)

    def load(self, report: Report, cancelled: threading.Event, in_worker: bool = True) -> None:
        """Fetch the models. A worker process leaves this one free, and takes longer to start."""
        causes = []
        try:
            for model in self._wanted:
                try:
                    self._load(model, report, cancelled, in_worker)
                    self._models.append(model)
                except LobulaError as error:
                    causes.append(str(error))
        except Cancelled:
            if not in_worker:
                raise
        finally:
            self.status = " ".join([*causes[-1:], _FALLBACKS.get(self.lacking, WITH_BOTH)])
            if not self._models:
                self.close()
            self.is_settled = True

    def features(
        self, picture: Picture, read: Callable[[], Image], cancelled: threading.Event
    ) -> FeatureMap:
        """By DINOv2, or else by colour and texture."""
        if picture in self._features:
            self._features.move_to_end(picture)
        elif DINO in self._models:
            (self._features[picture],) = self._encoded(DINO, picture, read, cancelled)
        else:
            self._features[picture] = quick_features(read()).reshape(ROWS, COLUMNS, -1)
        if len(self._features) > _FEATURES_IN_MEMORY:
            self._features.popitem(last=False)
        return self._features[picture]

    def decode(
        self, picture: Picture, read: Callable[[], Image], cancelled: threading.Event
    ) -> Decode | None:
        """The function by which SAM answers prompts on the photo, or None without SAM."""
        if self._decoder is None:
            return None
        return self._decoder.for_photo(self._encoded(SAM, picture, read, cancelled))

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def _load(
        self, model: Pretrained, report: Report, cancelled: threading.Event, in_worker: bool
    ) -> None:
        if not cache.is_fetched(model):  # else it is checked if it has to be loaded
            cache.fetch(model, report)
        if in_worker:
            self._live_worker().run(encoders.prepare, (model,), report, cancelled)
        if model == SAM:
            from lobula.controllers.walkway.service.decoder import SamDecoder

            self._decoder = SamDecoder(report)

    def _live_worker(self) -> Worker:
        """Work that is cancelled takes its process with it."""
        if not (self._worker and self._worker.alive):
            self._worker = Worker()
        return self._worker

    def _encoded(
        self,
        model: Pretrained,
        picture: Picture,
        read: Callable[[], Image],
        cancelled: threading.Event,
    ) -> Arrays:
        maker = f"{model.name}-{model.sha256[:8]}-{cache.GRAPH_VERSION}"
        if (arrays := self._cache.read(maker, picture)) is None:
            arrays = self._encode(model, read(), cancelled)
            self._cache.write(maker, picture, arrays)
        return arrays

    def _encode(self, model: Pretrained, photo: Image, cancelled: threading.Event) -> Arrays:
        if self._worker is None:
            return encoders.encode(model, photo, unwatched)
        try:
            arrays: Arrays = self._live_worker().run(
                encoders.encode, (model, photo), unwatched, cancelled
            )
        except LobulaError as error:  # no fault of the photo's, so it must not be skipped
            self.status = f"{error} Using colour and texture only. Restart for suggestions."
            self.is_settled = False
            raise Cancelled from error
        return arrays
