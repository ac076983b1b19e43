"""From demonstrations to new extractors, and to a skill."""

import numpy as np

from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.method import extractors
from lobula.controllers.teaching.method.actions import Actions
from lobula.controllers.teaching.method.demonstration import Demonstration
from lobula.controllers.teaching.method.detours import TrainingViews, shifted, with_detours
from lobula.controllers.teaching.method.extractors import Array, Extractor, FilterKind
from lobula.controllers.teaching.method.information import Labels, fit_filter, fit_readout
from lobula.controllers.teaching.method.isodata import isodata
from lobula.controllers.teaching.method.skill import (
    Sense,
    Skill,
    SkillAction,
    binned,
    distances,
    substates,
)
from lobula.drivers.errors import LobulaError

_CHUNK, _MOST_FITTED, _MOST_FILTERED = 128, 3000, 450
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
            for place, extractor in enumerate(library):
                cells[place, chunk] = extractors.reduced(extractor.pictures(clips))
        first += len(each)
    return cells


def _subsets(values: Array, demonstrations: list[Demonstration]) -> Labels:
    """By the substates over about a second, and by how far along its route each step is."""
    points, ends = [], np.cumsum([len(each) for each in demonstrations])
    for each, own in zip(demonstrations, np.split(values, ends[:-1]), strict=True):
        padded = np.pad(own, ((_SMOOTHING_STEPS // 2,) * 2, (0, 0)), "edge")
        smooth = np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING_STEPS, 0).mean(axis=2)
        travelled = abs(each.commands).sum(axis=1).cumsum()
        points.append(np.column_stack([smooth, travelled / (travelled[-1] + 1e-9)]))
    return isodata(np.vstack(points), _WIDEST, _NEAREST, round(_LEAST_SHARE * len(values)) + 1)


def _sense(
    extractor: Extractor, cells: Array, actions: Actions, labels: Labels
) -> tuple[Sense, Array]:
    """How to read an extractor in this task, and the substates that it then gives."""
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
        familiar=tuple(map(_short, familiar)),
        reach=reach,
        strange_beyond=max(_STRANGE * float(squares.min(axis=1).max()), reach),
        speed=_short(readouts[0]),
        steering=_short(readouts[1]),
        bits=bits,
    )
    return sense, substates(readouts, likenesses)


def _longest_wait_steps(demonstration: Demonstration) -> int:
    return int(np.diff(np.flatnonzero(demonstration.commands.any(axis=1))).max(initial=0))


def learn(demonstrations: list[Demonstration], library: list[Extractor], report: Report) -> Skill:
    """It keeps the library's most telling extractor of each kind, and learns how to read it."""
    actions, labels = taught(demonstrations)
    views = with_detours(labels, actions, np.random.default_rng(0))
    labels = views.labels
    report(Progress(note="Filtering the pictures"))
    best: dict[FilterKind, tuple[Sense, Array]] = {}
    for place, cells in enumerate(_cells(library, demonstrations, views)):
        extractor = library[place]
        report(Progress(place, len(library), f"Learning to read {extractor.name}"))
        sense, values = _sense(extractor, cells, actions, labels)
        if extractor.kind not in best or sense.bits > best[extractor.kind][0].bits:
            best[extractor.kind] = sense, values
    senses, columns = zip(*(best[kind] for kind in FilterKind if kind in best), strict=True)
    values = np.hstack(columns)
    subsets = _subsets(values[: sum(map(len, demonstrations))], demonstrations)
    rows, counts = np.unique(
        np.column_stack([*map(binned, columns), labels, subsets[views.steps]]),
        axis=0,
        return_counts=True,
    )
    return Skill(
        version=1,
        senses=senses,
        speed_limit=min(
            (each.speed_limit for each in demonstrations if each.speed_limit), default=None
        ),
        longest_wait_steps=max(map(_longest_wait_steps, demonstrations)),
        actions=tuple(
            SkillAction(name=name, left=left, right=right)
            for name, (left, right) in zip(
                actions.names, actions.commands.clip(-1, 1).tolist(), strict=True
            )
        ),
        instances=np.column_stack([rows, counts]).tolist(),
    )
