"""Training any of the models. JAX is loaded only for those that need it."""

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.method.masks import ACTIONS, Mask
from lobula.controllers.walkway.method.segmenter import GreyFilter, square
from lobula.controllers.walkway.method.training_photos import evenly
from lobula.controllers.walkway.method.training_result import TrainingResult
from lobula.controllers.walkway.store.datasets import Example, Examples
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.errors import LobulaError

MODEL_KINDS = {
    "light": "Light segmenter, for driving",
    "large": "Large segmenter, on DINOv2",
    "steering": "Steering classifier",
    "original": "The original CNN, on the grey filter",
}
STEERING_KINDS = ("steering", "original")
LIGHT_STEPS = 1500
MOST_MASKS = 3000


def train(
    examples: Examples,
    kind: str,
    seed: int = 0,
    steps: int = LIGHT_STEPS,
    report: Report = unwatched,
) -> TrainingResult:
    """`kind` is one of `MODEL_KINDS`. The seed is a segmenter's, and the steps the light one's."""
    if not examples.classes.walkable_ids:
        raise LobulaError("No class is marked as walkable. Tick one in the list under Label.")
    if kind in STEERING_KINDS:
        return _train_steering(examples, kind == "original", report)
    from lobula.controllers.walkway.service.segmenter_training import train_large, train_light

    return (train_light if kind == "light" else train_large)(examples, seed, steps, report)


def _train_steering(examples: Examples, original: bool, report: Report) -> TrainingResult:
    from lobula.controllers.walkway.method.steering_training import fit_steering

    chosen = evenly([each for each in examples.labelled if each.action], MOST_MASKS)
    actions = [each.action for each in chosen]
    if missing := " or ".join(action for action in ACTIONS if action not in actions):
        raise LobulaError(f"No accepted mask is sorted as {missing}. It needs all three.")
    views = _views(chosen, original, report)
    return fit_steering([each.name for each in chosen], views, actions, original, report)


def _views(examples: list[Example], original: bool, report: Report) -> list[Mask]:
    """The original classifier learns from what the grey filter makes of each photo."""
    views, grey = [], GreyFilter()
    for place, each in enumerate(examples):
        report(Progress(place, len(examples), f"Reading mask {place + 1} of {len(examples)}"))
        by_filter = original and each.photo
        views.append(
            grey.view(grey.mask(read_photo(by_filter, 640))) if by_filter else square(each.mask())
        )
    return views
