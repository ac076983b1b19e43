"""A genome as one C file: its numbers as macros, then the parts that every pilot shares.

An eye is a part of its own. It defines `open_eye`, and `see`, which turns a picture and the
wheels' speeds into `SEEN` numbers, and says whether the picture could be used.
"""

import json
import math
from collections.abc import Iterable
from string import Template
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import CYCLE_MS, SECTOR_CUES, Recipe
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.outputs import OutputKind, first_line
from lobula.drivers.bodies import BODIES, PERIOD_S, TITLES
from lobula.resources import PILOT_PARTS

USUAL_FRACTION_BITS = 16  # whole bytes, by which an 8-bit chip shifts at no cost
_STRONGEST_CUE = 9.0
_PREFACE = PILOT_PARTS / "preface.c"

C_FILE = OutputKind("exported pilot", lambda path: first_line(path) == first_line(_PREFACE))


class _Eye(NamedTuple):
    parts: tuple[str, ...]
    macros: dict[str, object]
    memory_s: tuple[float, ...] = ()
    """The spans over which its cues are averaged. With none, it gives spikes."""
    pixels: str = "PILOT_PIXELS grey levels, the leftmost first"


def _looming_macros() -> dict[str, object]:
    from lobula.controllers.evolution.method import looming, rover_sight, senses

    body, tuning = BODIES["rover"], looming.TUNING
    side = math.exp(-0.5 / tuning.blur_px**2)
    numbers = {name.upper(): value for name, value in tuning._asdict().items()} | {
        "SEEN": looming.SECTORS,
        "BANDS": looming.BANDS,
        "CELL_PX": looming.CELL_PX,
        "DETECTORS": looming.DETECTORS,
        "NEARNESS_STEP": looming.NEARNESS_STEP,
        "FIRST_TURNS": looming.FIRST_TURNS,
        "FIRST_STRIDE": looming.FIRST_STRIDE,
        "BLUR_SIDE": side / (1 + 2 * side),
        "FOCAL_PX": looming.COLUMNS / 2 / math.tan(body.view_rad / 2),
        "WHEEL_BASE_M": body.motor_spacing_m,
        "BLIND_LOOKS": rover_sight.BLIND_LOOKS,
        "USUAL_NEARNESS_PER_M": senses.USUAL_NEARNESS_PER_M,
    }
    refinements = _braced(_braced(map(_float, steps)) for steps in looming.REFINEMENTS_PX)
    macros = {
        name: each if isinstance(each, int) else _float(each) for name, each in numbers.items()
    }
    return macros | {"REFINEMENTS_PX": refinements}


def _eye(recipe: Recipe) -> _Eye:
    if recipe.looming:
        pixels = "160 x 120 grey levels, row by row from the top"
        return _Eye(("looming_eye",), _looming_macros(), recipe.looming.memory_s, pixels)
    eyes = recipe.receptors.photoreceptors
    if motion := recipe.motion:
        seen = motion.sectors * len(SECTOR_CUES)
        macros: dict[str, object] = {
            "SEEN": seen,
            "PHOTORECEPTORS": eyes,
            "SECTORS": motion.sectors,
        }
        return _Eye(("line_camera", "motion_eye"), macros, motion.memory_s)
    return _Eye(("line_camera", "contrast_eye"), {"SEEN": eyes, "PHOTORECEPTORS": eyes})


def fraction_bits(genome: Genome) -> int:
    """How many a potential can have, if it is to fit 32 bits however the neurons fire."""
    network, wiring = genome.recipe.network, genome.wiring
    from_neurons, from_receptors = (
        abs(weights.astype(int)).sum(axis=2).max()
        for weights in (wiring.from_neurons, wiring.from_receptors)
    )
    each_ms = from_neurons + from_receptors / CYCLE_MS + network.reset
    most = each_ms * (network.membrane_ms + 1) + from_receptors * _STRONGEST_CUE + network.threshold
    return min(math.floor(math.log2(2**31 / (2 * most))), USUAL_FRACTION_BITS)


def _float(value: float) -> str:
    return f"{np.float32(value)!s}f"


def _share(value: float) -> str:
    return f"{min(round(value * 2**16), 2**16 - 1)}u"


def _braced(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def _table(rows: npt.NDArray[np.int8]) -> str:
    return "{ \\\n" + "".join(f"  {_braced(row)}, \\\n" for row in rows.tolist()) + "}"


def _macros(genome: Genome, eye: _Eye) -> dict[str, object]:
    recipe, body, wiring = genome.recipe, BODIES[genome.robot], genome.wiring
    network, unit = recipe.network, 2 ** fraction_bits(genome)
    return eye.macros | {
        "FLIES": int(body.flies),
        "NEVER_BACKS": int(body.sees_pictures),
        "TOP_SPEED_M_S": _float(body.top_speed_m_s),
        "SPANS": len(eye.memory_s),
        "UPTAKES": _braced(_float(PERIOD_S / (PERIOD_S + span_s)) for span_s in eye.memory_s),
        "WHEEL_ERRORS": 2 if recipe.receptors.wheel_error and not body.flies else 0,
        "RECEPTORS": recipe.receptor_count(genome.robot),
        "NEURONS": network.neurons,
        "UNIT": f"INT32_C({unit})",
        "THRESHOLD": _float(network.threshold),
        "SLOW_DECAY": _share(math.exp(-1 / network.membrane_ms)),
        "FAST_DECAY": _share(math.exp(-1 / network.membrane_ms - 1 / network.synapse_ms)),
        "DELAY_MS": network.delay_ms,
        "RESET": f"INT32_C({round(network.reset * unit)})",
        "RESET_NOISE": _share(network.reset_noise),
        "MOTOR_WINDOW_MS": network.motor_window_ms,
        "MOTOR_GAIN": _float(network.motor_gain),
        "IS_SILENCED": _braced(wiring.silenced[0].astype(int)),
        "FROM_NEURONS": _table(wiring.weights[0].T),
        "FROM_RECEPTORS": _table(wiring.from_receptors[0]),
    }


def c_source(genome: Genome) -> str:
    eye = _eye(genome.recipe)
    preface = Template(_PREFACE.read_text(encoding="utf-8")).substitute(
        name=json.dumps(genome.name),  # so that no line end in it can close the comment
        pixels=eye.pixels,
        robot=TITLES[genome.robot],
        view_deg=round(math.degrees(BODIES[genome.robot].view_rad)),
    )
    macros = "".join(f"#define {name} {value}\n" for name, value in _macros(genome, eye).items())
    names = ("basics", *eye.parts, "receptors", "network", "pilot")
    parts = ((PILOT_PARTS / f"{name}.c").read_text(encoding="utf-8") for name in names)
    return "\n".join((preface, macros, *parts))
