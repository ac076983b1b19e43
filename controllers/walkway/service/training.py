"""Training any of the models. JAX is loaded only for those that need it."""

from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway.method.class_table import WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.evaluation import TrainingResult
from lobula.controllers.walkway.method.masks import ACTIONS
from lobula.controllers.walkway.method.training_photos import evenly
from lobula.controllers.walkway.service.scoring import sorted_masks
from lobula.controllers.walkway.store.datasets import Examples
from lobula.drivers.errors import LobulaError

MODEL_KINDS = {
    "light": "Light segmenter, for driving",
    "large": "Large segmenter, for labelling",
    "tiny": "Tiny segmenter, with no download",
    "steering": "Steering classifier",
    "original": "PiTanq's network, on its grey filter",
}
DRIVING_KINDS = ("light", "tiny")
STEERING_KINDS = ("steering", "original")
MOST_MASKS = 3000


def train(
    examples: Examples,
    kind: str,
    all_classes: bool = False,
    seed: int = 0,
    steps: int | None = None,
    report: Report = unwatched,
) -> TrainingResult:
    """`kind` is one of `MODEL_KINDS`. The other choices are a segmenter's."""
    all_classes = all_classes and kind not in STEERING_KINDS
    if not (examples.classes.walkable_ids or all_classes):
        raise LobulaError("No class is marked as walkable. Tick one in the list under Label.")
    if kind in STEERING_KINDS:
        return _train_steering(examples, kind == "original", report)
    from lobula.controllers.walkway.service.segmenter_training import train_segmenter

    legends = (each.legend for each in examples.labelled)
    table = ClassTable.of(legends, examples.walkable) if all_classes else WALKWAY_ONLY
    return train_segmenter(examples.labelled, table, kind, seed, steps, report)


def _train_steering(examples: Examples, original: bool, report: Report) -> TrainingResult:
    from lobula.controllers.walkway.method.steering_training import fit_steering

    chosen = evenly([each for each in examples.labelled if each.action], MOST_MASKS)
    actions = [each.action for each in chosen]
    if missing := " or ".join(action for action in ACTIONS if action not in actions):
        raise LobulaError(f"No accepted mask is sorted as {missing}. It needs all three.")
    return fit_steering(sorted_masks(chosen, original, report), original, report)
