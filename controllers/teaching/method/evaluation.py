"""How well a skill foresees the later part of its demonstrations, beside two simple guesses."""

from collections.abc import Mapping

import numpy as np

from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.method.action_selection import ActionSelector
from lobula.controllers.teaching.method.demonstration import Demonstration
from lobula.controllers.teaching.method.extractors import Extractor, FilterKind, PretrainedExtractor
from lobula.controllers.teaching.method.learning import generate, learn, taught
from lobula.controllers.teaching.method.pretrained_senses import Describe
from lobula.controllers.teaching.method.sights import Models
from lobula.drivers.errors import LobulaError

_LEARNED_SHARE = 0.7
_MOST_COMPARED = 10_000


def _flat(demonstrations: list[Demonstration]) -> np.ndarray:
    rows = [each.thumbnails.reshape(len(each), -1) for each in demonstrations]
    return np.vstack(rows, dtype=np.float32) - 128


def evaluate(
    demonstrations: list[Demonstration],
    library: list[Extractor],
    pretrained: Mapping[PretrainedExtractor, Describe],
    models: Models,
    generates: bool,
    report: Report,
) -> dict[str, float]:
    """Nothing is learned from the last 30% of any demonstration, new extractors included."""
    cuts = [(each, round(_LEARNED_SHARE * len(each))) for each in demonstrations]
    first = [each.part(np.s_[:cut]) for each, cut in cuts]
    rest = [each.part(np.s_[cut:]) for each, cut in cuts if cut < len(each)]
    if not rest or sum(map(len, demonstrations)) > _MOST_COMPARED:
        raise LobulaError(f"An evaluation needs from a few pictures up to {_MOST_COMPARED:,}.")
    for kind in FilterKind if generates else ():
        report(Progress(note=f"Generating a {kind} extractor"))
        library = [*library, generate(kind, f"new {kind}", first)[0]]
    skill, (actions, labels) = learn(first, library, pretrained, report), taught(first)
    truth = actions.labels(np.vstack([each.commands for each in rest]))
    selectors = ((ActionSelector(skill, models=models), each) for each in rest)
    choices = [selector.decide(small) for selector, each in selectors for small in each.thumbnails]
    known = _flat(first)
    nearest = ((known**2).sum(axis=1) - 2 * _flat(rest) @ known.T).argmin(axis=1)
    guesses = {
        "skill": [each.action for each in choices],
        "commonest_action": np.bincount(labels).argmax(),
        "nearest_thumbnail": labels[nearest],
    }
    shares = {name: float(np.mean(truth == guess)) for name, guess in guesses.items()}
    turns = np.array([each.command.left - each.command.right for each in choices])
    taught_turns = np.hstack([each.commands @ (1, -1) for each in rest])
    varies = np.ptp(turns) and np.ptp(taught_turns)
    explained = max(float(np.corrcoef(turns, taught_turns)[0, 1]), 0) ** 2 if varies else 0.0
    return shares | {"steering_explained": explained}
