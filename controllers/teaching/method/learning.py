"""From demonstrations to new extractors, and to a skill."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.method import extractors
from lobula.controllers.teaching.method.actions import Actions
from lobula.controllers.teaching.method.demonstration import Demonstration, at_one_limit
from lobula.controllers.teaching.method.detours import TrainingViews, shifted, with_detours
from lobula.controllers.teaching.method.extractors import (
    AnyExtractor,
    Array,
    Extractor,
    FilterKind,
    PretrainedExtractor,
)
from lobula.controllers.teaching.method.information import Labels, fit_filter, fit_readout
from lobula.controllers.teaching.method.isodata import isodata
from lobula.controllers.teaching.method.pretrained_senses import (
    Describe,
    cells_and_axes,
    lookout_for,
)
from lobula.controllers.teaching.method.skill import (
    Memory,
    Sense,
    Skill,
    SkillAction,
    binned,
    distances,
    substates,
)
from lobula.drivers.errors import LobulaError

_CHUNK, _MOST_STEPS, _MOST_FITTED, _MOST_FILTERED = 128, 2000, 3000, 450
_FAMILIAR, _STRANGE = 300, 2.0
# A teacher stops at a definite place, but steers a little differently each time.
_SMOOTHNESS = (1.5e-4, 1e-3)
_WIDEST, _NEAREST, _LEAST_SHARE = 0.13, 0.12, 0.015
_SMOOTHING_STEPS = 9


def taught(demonstrations: list[Demonstration]) -> tuple[Actions, Labels]:
    commands = np.vstack([each.commands for each in demonstrations])
    if len((actions := Actions.of(commands)).names) < 2:
        names = ", ".join(dict.fromkeys(each.name for each in demonstrations))
        raise LobulaError(
            f"There is only one action, {actions.names[0].lower()}, in {names}, and so nothing "
            "to learn. Record some turning or stopping too."
        )
    return actions, actions.labels(commands)


def _some(count: int, most: int) -> Labels:
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def _learned_steps(demonstrations: list[Demonstration]) -> Labels:
    """Long demonstrations are thinned out first, so that a short correction stays whole."""
    lengths = np.array([len(each) for each in demonstrations])
    most = lengths.max()
    while most > 1 and lengths.clip(max=most).sum() > _MOST_STEPS:
        most = int(0.97 * most)
    firsts = lengths.cumsum() - lengths
    return np.hstack([first + _some(n, most) for first, n in zip(firsts, lengths, strict=True)])


def generate(
    kind: FilterKind, name: str, demonstrations: list[Demonstration]
) -> tuple[Extractor, float]:
    """With the bits that it tells of the taught action."""
    _, labels = taught(demonstrations)
    steps = [(each, step) for each in demonstrations for step in range(len(each))]
    chosen = _some(len(steps), _MOST_FILTERED)
    inputs = np.vstack(
        [extractors.taps(kind, steps[place][0].clips([steps[place][1]])) for place in chosen]
    )
    weights, bits = fit_filter(kind, inputs, labels[chosen], np.random.default_rng(0))
    return Extractor(name=name, kind=kind, weights=_short(weights)), bits


def _short(values: Array) -> tuple[float, ...]:
    return tuple(float(f"{value:.6g}") for value in values)


def _cells(
    library: list[Extractor], demonstrations: list[Demonstration], views: TrainingViews
) -> Array:
    """Extractors × views × cells."""
    cells, first = np.empty((len(library), len(views.steps), extractors.CELLS), np.float32), 0
    order = np.argsort(views.steps, kind="stable")
    for each in demonstrations:
        start, end = np.searchsorted(views.steps, (first, first + len(each)), sorter=order)
        for chunk in np.array_split(order[start:end], (end - start) // _CHUNK + 1):
            clips = shifted(
                each.clips(views.steps[chunk] - first),
                views.shifts_px[chunk],
                views.halted[chunk],
            )
            for place, extractor in enumerate(library if len(chunk) else ()):
                cells[place, chunk] = extractors.reduced(extractor.pictures(clips))
        first += len(each)
    return cells


def _subsets(values: Array, demonstrations: list[Demonstration], steps: Labels) -> Labels:
    """By the substates over about a second, and by how far along its route each step is."""
    travelled = [abs(each.commands).sum(axis=1).cumsum() for each in demonstrations]
    progress = np.hstack([each / (each[-1] + 1e-9) for each in travelled])[steps]
    ends = np.searchsorted(steps, np.cumsum([len(each) for each in demonstrations]))
    smooth = []
    for own in np.split(values, ends[:-1]):
        padded = np.pad(own, ((_SMOOTHING_STEPS // 2,) * 2, (0, 0)), "edge")
        smooth.append(np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING_STEPS, 0))
    points = np.column_stack([np.vstack(smooth).mean(axis=2), progress])
    return isodata(points, _WIDEST, _NEAREST, round(_LEAST_SHARE * len(values)) + 1)


class _Read(NamedTuple):
    """A sense, with the cells and the substates that it gives of each view."""

    sense: Sense
    cells: Array
    values: Array


def _read(
    extractor: AnyExtractor,
    cells: Array,
    actions: Actions,
    labels: Labels,
    axes: Array | None = None,
) -> _Read:
    """How to read an extractor in this task."""
    familiar = cells[np.random.default_rng(0).permutation(len(cells))[:_FAMILIAR]]
    squares, reach = distances(cells, familiar), float(cells.var(axis=0).sum()) + 1e-6
    likenesses, mutual = np.exp(-squares / reach), np.exp(-distances(familiar, familiar) / reach)
    readouts, bits = np.zeros((2, len(familiar) + 1), np.float32), 0.0
    everywhere = np.arange(len(labels))
    moving = np.flatnonzero(actions.commands[labels].any(axis=1))
    for part, matters in enumerate((everywhere, moving)):  # a robot at rest has no steering
        some = matters[_some(len(matters), _MOST_FITTED)]
        if np.ptp(levels := actions.levels[labels[some], part]):
            readouts[part], more_bits = fit_readout(
                likenesses[some], mutual, levels, _SMOOTHNESS[part]
            )
            bits += more_bits
    sense = Sense(
        extractor=extractor,
        axes=axes,
        familiar=tuple(map(_short, familiar)),
        reach=reach,
        strange_beyond=max(_STRANGE * float(squares.min(axis=1).max()), reach),
        speed=_short(readouts[0]),
        steering=_short(readouts[1]),
        bits=bits,
    )
    return _Read(sense, cells, substates(readouts, likenesses))


def _longest_wait_steps(demonstration: Demonstration) -> int:
    return int(np.diff(np.flatnonzero(demonstration.commands.any(axis=1))).max(initial=0))


def _filters(
    library: list[Extractor],
    demonstrations: list[Demonstration],
    views: TrainingViews,
    actions: Actions,
    report: Report,
) -> list[_Read]:
    """The most telling one of each kind."""
    report(Progress(note="Filtering the pictures"))
    best: dict[str, _Read] = {}
    for place, cells in enumerate(_cells(library, demonstrations, views)):
        extractor = library[place]
        report(Progress(place, len(library), f"Learning to read {extractor.name}"))
        read = _read(extractor, cells, actions, views.labels)
        if extractor.kind not in best or read.sense.bits > best[extractor.kind].sense.bits:
            best[extractor.kind] = read
    return [best[kind] for kind in FilterKind if kind in best]


def _memory(
    reads: list[_Read],
    demonstrations: list[Demonstration],
    views: TrainingViews,
    actions: Actions,
    steps: Labels,
) -> Memory:
    commands = np.vstack([each.commands for each in demonstrations])[views.steps]
    is_detour = views.labels != actions.labels(commands)
    commands[is_detour] = actions.commands[views.labels[is_detour]]
    first = demonstrations[0].name
    frames = np.hstack([np.where(each.name == first, each.frames, -1) for each in demonstrations])
    return Memory(
        cells=np.stack([each.cells for each in reads], axis=1).astype(np.float16),
        commands=commands.clip(-1, 1).astype(np.float32),
        actions=views.labels.astype(np.int8),
        steps=np.searchsorted(steps, views.steps).astype(np.int32),
        shifts=(views.shifts_px / extractors.WIDTH).astype(np.float16),
        frames=frames[views.steps].astype(np.int32),
    )


def learn(
    demonstrations: list[Demonstration],
    filters: list[Extractor],
    pretrained: Mapping[PretrainedExtractor, Describe],
    report: Report,
) -> Skill:
    """It keeps the most telling filter of each kind, and learns how to read every extractor."""
    demonstrations = at_one_limit(demonstrations)
    actions, labels = taught(demonstrations)
    _, first_of_each_action = np.unique(labels, return_index=True)
    steps = np.union1d(_learned_steps(demonstrations), first_of_each_action)
    views = with_detours(labels, actions, np.random.default_rng(0)).of_steps(steps)
    rows, lookout = np.searchsorted(steps, views.steps), None
    reads = _filters(filters, demonstrations, views, actions, report)
    values = np.hstack([each.values for each in reads])[: len(steps)]
    subsets = _subsets(values, demonstrations, steps)
    thumbnails = [small for each in demonstrations for small in each.thumbnails]
    for extractor in sorted(pretrained, key=lambda each: each.cost_ms):
        grids = pretrained[extractor]([thumbnails[step] for step in steps])
        cells, axes = cells_and_axes(grids, rows, views.shifts_px)
        reads.append(_read(extractor, cells, actions, views.labels, axes))
    if pretrained:
        drives = np.hstack([[each.name] * len(each) for each in demonstrations])
        lookout = lookout_for(grids, drives[steps])
    instances, counts = np.unique(
        np.column_stack([*(binned(each.values) for each in reads), views.labels, subsets[rows]]),
        axis=0,
        return_counts=True,
    )
    return Skill(
        version=2,
        senses=tuple(each.sense for each in reads),
        speed_limit=demonstrations[0].speed_limit,
        longest_wait_steps=max(map(_longest_wait_steps, demonstrations)),
        actions=tuple(
            SkillAction(name=name, left=left, right=right)
            for name, (left, right) in zip(
                actions.names, actions.commands.clip(-1, 1).tolist(), strict=True
            )
        ),
        instances=np.column_stack([instances, counts]).tolist(),
        memory=_memory(reads, demonstrations, views, actions, steps),
        lookout=lookout,
    )
