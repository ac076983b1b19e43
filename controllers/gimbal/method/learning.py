"""From experience to a policy. A fit imports JAX, so a window runs it in a worker."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lobula.controllers.gimbal.method.choices import Choices
from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.identification import identify, measure
from lobula.controllers.gimbal.method.policy import FACT, Policy, PolicyFacts
from lobula.controllers.gimbal.method.recipe import ForecastRecipe, NfqRecipe, Recipe
from lobula.controllers.gimbal.method.rig_model import RigModel
from lobula.controllers.networks.ops import Ops, Tensor, Weights
from lobula.controllers.progress import Progress, Report, unwatched

_FIRST_FITS = 4


class Fit(NamedTuple):
    """A policy, and what the next fit goes on from."""

    onnx: bytes
    weights: Weights | None = None
    """Of an `NfqRecipe`, whose one network is kept throughout."""


def refit(
    recipe: Recipe,
    experience: Experience,
    earlier: Fit | None,
    seed: int,
    report: Report = unwatched,
) -> Fit:
    rng = np.random.default_rng([seed, len(experience.episodes)])
    if isinstance(recipe, NfqRecipe):
        return _on_stored_steps(recipe, experience, earlier, rng, report)
    return _on_imagined_steps(recipe, experience, earlier, rng, report)


def _on_stored_steps(
    recipe: NfqRecipe,
    experience: Experience,
    earlier: Fit | None,
    rng: np.random.Generator,
    report: Report,
) -> Fit:
    from lobula.controllers.gimbal.method.fitting import fit
    from lobula.controllers.gimbal.method.networks import q_values

    weights = earlier.weights if earlier else None
    for _ in range(1 if earlier else _FIRST_FITS):
        report(Progress(note="Fitting the policy"))
        weights = fit(recipe, experience, weights, rng)
    assert weights is not None
    network, sizes = partial(q_values, recipe, weights), (recipe.state_size, len(recipe.actions))
    return Fit(_exported(network, sizes, recipe, experience, None), weights)


def _on_imagined_steps(
    recipe: ForecastRecipe,
    experience: Experience,
    earlier: Fit | None,
    rng: np.random.Generator,
    report: Report,
) -> Fit:
    from lobula.controllers.gimbal.method.imagining import fit

    model = identify(experience, Policy(earlier.onnx).facts.model if earlier else None, report)
    choices = Choices(recipe, model)
    network = fit(recipe, model, experience, rng, report)
    sizes = choices.state_size, len(choices.actions)
    return Fit(_exported(network, sizes, recipe, experience, model))


def _exported(
    network: Callable[[Ops, Tensor], Tensor],
    sizes: tuple[int, int],
    recipe: Recipe,
    experience: Experience,
    model: RigModel | None,
) -> bytes:
    from lobula.controllers.networks.export import to_onnx

    geometry = (model.sight if model else measure(experience)).geometry
    facts = PolicyFacts(
        rig=experience.rig,
        recipe=recipe,
        episodes=len(experience.episodes),
        to_motors=geometry.to_motors.tolist(),
        delay_steps=geometry.delay_steps,
        motion_s=experience.motion_s,
        model=model,
    )
    inputs, outputs = (("states", size) for size in sizes)
    return to_onnx(network, inputs, outputs, {FACT: facts.model_dump_json()})
