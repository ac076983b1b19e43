"""Learning skills, routes and extractors.

Those that train import JAX when they are called, so that the window leaves it to a worker.
"""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.method.extractors import (
    Array,
    FilterKind,
    PatchModel,
    PretrainedExtractor,
)
from lobula.controllers.teaching.method.pretrained_senses import Describe
from lobula.controllers.teaching.method.route import key_frames
from lobula.controllers.teaching.method.sights import Models
from lobula.controllers.teaching.store import library
from lobula.controllers.teaching.store.demonstrations import read_folder, recordings_in
from lobula.controllers.teaching.store.skills import AnySkill
from lobula.controllers.teaching.store.tub_records import is_tub
from lobula.controllers.teaching.store.walks import read_walk
from lobula.controllers.workspace import Workspace
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError


class Learned(NamedTuple):
    """A skill, and a sentence for each thing that it had to do without."""

    skill: AnySkill
    notes: list[str]


def is_walk(source: Path) -> bool:
    """Whether it holds pictures alone, and no recordings."""
    if is_tub(source):
        raise LobulaError(f"{source} is a DonkeyCar tub. Use `lobula teach import` first.")
    return not recordings_in(source)


def generate(
    folder: Path, kinds: list[FilterKind], out: Path | None, workspace: Workspace, report: Report
) -> list[dict[str, object]]:
    """Into the folder `out`, or else the library. Returns each one's name, bits and file."""
    from lobula.controllers.teaching.method import learning

    if out:
        library.claim(Outputs(workspace, folder), out, kinds)
    (demonstrations, _), made = read_folder(folder, report), []
    for place, kind in enumerate(kinds):
        report(Progress(place, len(kinds), f"Generating a {kind} extractor"))
        name = f"{kind} from {folder.resolve().name}"[:200]
        made.append(learning.generate(kind, name, demonstrations))
    return [
        {"name": each.name, "bits": bits, "file": library.add(each, folder, workspace, out)}
        for each, bits in made
    ]


def _grids(
    extractor: PretrainedExtractor, model: PatchModel, report: Report, thumbnails: list[Image]
) -> Array:
    """A picture for each core, since one is too small to share."""
    grids: list[Array] = []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for grid in pool.map(partial(extractor.grid, model=model), thumbnails):
            report(Progress(len(grids), len(thumbnails), f"Looking by {extractor.name}"))
            grids.append(grid)
    finally:
        pool.shutdown(cancel_futures=True)
    return np.array(grids)


def _pretrained(
    wanted: bool, report: Report
) -> tuple[dict[PretrainedExtractor, Describe], Models, str]:
    extractors = library.pretrained() if wanted else []
    models, lacks = library.models((each.layers for each in extractors), report)
    describers: dict[PretrainedExtractor, Describe] = {
        each: partial(_grids, each, models[each.layers], report) for each in extractors if models
    }
    return describers, models, lacks


def learn(folder: Path, pretrained: bool, workspace: Workspace, report: Report) -> Learned:
    """From recordings. `pretrained` adds those extractors, which may mean a download."""
    from lobula.controllers.teaching.method import learning

    demonstrations, notes = read_folder(folder, report)
    describers, _, lacks = _pretrained(pretrained, report)
    skill = learning.learn(demonstrations, library.library(workspace), describers, report)
    return Learned(skill, [*notes, lacks] if lacks else notes)


def learn_route(source: Path, report: Report) -> Learned:
    """From a video, a folder of photos or a recording of one walk."""
    walk = read_walk(source, report)
    first = next(walk, None)  # a bad source is named before any download
    pictures = itertools.chain([first] if first else [], walk)
    return Learned(key_frames.learn_route(pictures, library.route_model(report), source.name), [])


def evaluate(
    folder: Path, generates: bool, workspace: Workspace, report: Report
) -> dict[str, float]:
    """How well the skill foresees the later actions and steering, and two simple guesses do."""
    from lobula.controllers.teaching.method import evaluation

    (demonstrations, _), filters = read_folder(folder, report), library.library(workspace)
    describers, models, _ = _pretrained(True, report)
    return evaluation.evaluate(demonstrations, filters, describers, models, generates, report)
