"""The suggestion for a photo, and the mask that prompts make on it."""

import logging
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.pretrained.catalogue import DINO, SAM
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.prior import FeatureMap, PriorLearner, lessons_among
from lobula.controllers.walkway.method.prompts import Prompt
from lobula.controllers.walkway.service.encoding import PhotoEncoder
from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.identity import Picture, identify, stamp_of
from lobula.controllers.walkway.store.label import ACCEPTED
from lobula.controllers.walkway.store.label_store import Photo, PhotoChanged
from lobula.controllers.workspace import Workspace
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError, UnreadableImage

_ENOUGH_PX = 1024
_log = logging.getLogger(__name__)


class FoundMask(NamedTuple):
    """A mask, and what the user should know of how it came about."""

    mask: Mask
    notes: list[str]


def read_for_encoding(photo: Photo) -> Image:
    """Raises `PhotoChanged`, so that no encoding is ever filed under another picture."""
    image = read_photo(photo.path, _ENOUGH_PX)
    photo.check()
    return image


def features_of(encoder: PhotoEncoder, photo: Photo, cancelled: threading.Event) -> FeatureMap:
    return encoder.features(photo.picture, partial(read_for_encoding, photo), cancelled)


def clicker_for(
    encoder: PhotoEncoder,
    photo: Photo,
    image: Image,
    learner: PriorLearner,
    cancelled: threading.Event,
) -> Clicker:
    """The best that can be had. It takes seconds for a photo that has not been encoded."""
    prior = learner.prior(features_of(encoder, photo, cancelled)) if learner else None
    decode = encoder.decode(photo.picture, partial(read_for_encoding, photo), cancelled)
    return Clicker(image, prior, decode)


def find_mask(
    workspace: Workspace,
    path: Path,
    prompts: Sequence[Prompt],
    from_suggestion: bool,
    class_name: str | None,
    report: Report,
) -> FoundMask:
    """What the prompts make of the suggestion, or of nothing. By default, of what is walkable."""
    stamp, picture, image = stamp_of(path), identify(path), read_photo(path)
    for prompt in prompts:
        _check_within(prompt, picture)
    classes = ClassStore(workspace).read()
    ids = (classes.named(class_name).id,) if class_name else classes.walkable_ids
    if from_suggestion and not ids:
        raise LobulaError("No class is walkable. Choose one with --class.")
    encoder = PhotoEncoder((DINO, SAM) if from_suggestion else (SAM,))
    learner, never = PriorLearner(), threading.Event()
    encoder.load(report, never, in_worker=False)
    notes = [encoder.status] if encoder.lacking else []
    if from_suggestion:
        _learn_folder(Collection(workspace, path.parent, as_given=True), encoder, learner, report)
    report(Progress(note=f"Looking at {path.name}"))
    photo = Photo(path.name, path, stamp, picture, picture.digest)
    clicker = clicker_for(encoder, photo, image, learner, never)
    base = np.zeros(image.shape[:2], bool)
    if clicker.suggestion:
        base = np.isin(clicker.suggestion.classes, ids)
    elif from_suggestion:
        notes.append("There is no suggestion, since no mask has been accepted in its folder.")
    return FoundMask(clicker.mask(base, prompts, ids[0] if ids else WALKWAY), notes)


def _check_within(prompt: Prompt, picture: Picture) -> None:
    if isinstance(prompt, Box):
        last_x, last_y = prompt.left + prompt.width - 1, prompt.top + prompt.height - 1
        what = "The box {:g},{:g},{:g},{:g}".format(*prompt)
    else:
        last_x, last_y = prompt.x_px, prompt.y_px
        what = f"The click {last_x},{last_y}"
    if last_x >= picture.width or last_y >= picture.height:
        size = f"{picture.width} × {picture.height}"
        raise LobulaError(f"{what} is not within the photo's {size} pixels.")


def _learn_folder(
    collection: Collection, encoder: PhotoEncoder, learner: PriorLearner, report: Report
) -> None:
    labelled = collection.labelled(report)
    lessons = lessons_among([photo for photo, (state, _) in labelled if state in ACCEPTED])
    for place, photo in enumerate(lessons):
        report(Progress(place, len(lessons), f"Learning from photo {place + 1} of {len(lessons)}"))
        try:
            if label := collection.store.read(photo):
                features = features_of(encoder, photo, threading.Event())
                learner.learn(photo.name, features, label.classes)
        except (UnreadableImage, PhotoChanged) as error:
            _log.warning("Skipped: %s", error)
