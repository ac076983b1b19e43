"""From experience to a policy, and to what the baselines need to know of the rig."""

from functools import partial

import numpy as np

from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.policy import FACT, PolicyFacts
from lobula.controllers.gimbal.method.recipe import ANGLES, OFFSET, NfqRecipe
from lobula.controllers.gimbal.method.steering import (
    USUAL_VIEW_DEG,
    ControlLaw,
    Geometry,
    Pid,
    focal_widths_at,
)
from lobula.controllers.networks.ops import Weights
from lobula.controllers.progress import Progress, Report, unwatched

_REFITS = 4
_LONGEST_DELAY = 10


def measure(experience: Experience) -> Geometry:
    """How the picture follows the motors, and how late. Its angles are as a usual lens has them."""
    windows, _, outcomes = experience.transitions(_LONGEST_DELAY + 2)
    windows = np.hstack([windows, outcomes[:, None]])[np.isfinite(outcomes[:, 0])]
    # Second differences, in which the target's own smooth motion hardly shows.
    jerks = np.diff(windows[..., ANGLES], 2, axis=1)
    shifts = np.diff(windows[..., OFFSET], 2, axis=1)[:, -1]
    fits = [np.linalg.lstsq(jerks[:, -1 - delay], shifts)[0] for delay in range(_LONGEST_DELAY + 1)]
    misses = [((jerks[:, -1 - each] @ fit - shifts) ** 2).sum() for each, fit in enumerate(fits)]
    delay = int(np.argmin(misses))
    to_picture = np.degrees(fits[delay].T / focal_widths_at(USUAL_VIEW_DEG))
    return Geometry(-np.linalg.pinv(to_picture), delay)


def reflex(experience: Experience) -> ControlLaw:
    """Turns gently towards the target, by what the first steps have shown of the rig."""
    geometry = measure(experience)
    left, _, right = np.linalg.svd(geometry.to_motors)  # its directions are surer than its size
    gains = np.array([12 / (geometry.delay_steps + 2), 0, 0, 0])
    return Pid(geometry._replace(to_motors=left @ right), gains)


def refit(
    recipe: NfqRecipe,
    experience: Experience,
    weights: Weights | None,
    seed: int,
    report: Report = unwatched,
) -> tuple[Weights, bytes]:
    """It imports JAX, so a window calls it in a worker."""
    from lobula.controllers.gimbal.method.fitting import fit
    from lobula.controllers.gimbal.method.networks import q_values
    from lobula.controllers.networks.export import to_onnx

    rng = np.random.default_rng([seed, len(experience.episodes)])
    for _ in range(1 if weights else _REFITS):
        report(Progress(note="Fitting"))
        weights = fit(recipe, experience, weights, rng)
    assert weights is not None
    geometry = measure(experience)
    facts = PolicyFacts(
        rig=experience.rig,
        recipe=recipe,
        episodes=len(experience.episodes),
        to_motors=geometry.to_motors.tolist(),
        delay_steps=geometry.delay_steps,
    )
    network = partial(q_values, recipe, weights)
    shapes = ("states", recipe.state_size), ("states", len(recipe.actions))
    return weights, to_onnx(network, *shapes, {FACT: facts.model_dump_json()})
