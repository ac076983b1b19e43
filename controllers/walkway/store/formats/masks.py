"""Masks as images, with a grey level, palette index or colour for each class."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lobula.controllers.walkway.method.class_table import is_background
from lobula.controllers.walkway.method.objects import MOST_OBJECTS
from lobula.controllers.walkway.method.segmenter import square
from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    ClassIds,
    ForeignLabel,
    Size,
    refusing,
)
from lobula.controllers.walkway.store.formats.legends import Legend, LegendFinder
from lobula.controllers.walkway.store.formats.writing import Export
from lobula.controllers.walkway.store.label import Label, State, read_label
from lobula.controllers.walkway.store.layout import unmarked
from lobula.controllers.walkway.store.mask_files import (
    GREY,
    WHITE,
    png_of,
    png_of_indices,
    read_mask_image,
    read_values,
)
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes

UNSURE = 128
"""Between 0 and `WHITE`, in a mask of one class."""

_VOC_VOID = 0xE0E0C0


class _Survey(NamedTuple):
    """What a mask holds."""

    path: Path
    colours: dict[int, int]
    """What each of its values looks like."""
    in_colour: bool
    has_palette: bool


def read(result: Annotations, paths: Iterable[Path]) -> None:
    """What a value means is decided for all the masks of one legend together."""
    legends, surveys = LegendFinder(), defaultdict(list)
    for path in paths:
        legend = legends.near(path.parent)
        with refusing(path, result.problems):
            image = read_mask_image(path)
            if image.is_label:
                draw = partial(_stored_label, path)
                result.labels.append(ForeignLabel(path, (path.stem,), draw, is_ours=True))
            else:
                survey = _Survey(path, image.colours(), image.in_colour, bool(image.palette))
                surveys[legend if legend.path else None].append(survey)
    for found, group in surveys.items():
        _add(result, group, found or Legend())


def _add(result: Annotations, surveys: list[_Survey], legend: Legend) -> None:
    result.declared |= dict.fromkeys(legend.classes)
    in_colour = any(each.in_colour for each in surveys)
    values = {
        value
        for each in surveys
        if not _goes_by_colour(each, legend, in_colour)
        for value, colour in each.colours.items()
        if (value, colour) != (WHITE, _VOC_VOID)
    }
    numbers, doubt = _numbering(legend, values)
    result.doubt = result.doubt or doubt
    is_mixed = any({1, WHITE} <= each.colours.keys() for each in surveys)
    if values - {0} == {1, WHITE} and len(legend.classes) <= 1 and not is_mixed:
        numbers[1] = numbers[WHITE] = numbers.get(1, str(WHITE))  # two ways to write one class
    for survey in surveys:
        with refusing(survey.path, result.problems):
            if _goes_by_colour(survey, legend, in_colour):
                names = _by_colour(survey, legend)
            else:
                names = {
                    value: numbers.get(value, str(value))
                    for value, colour in survey.colours.items()
                    if (value, colour) != (WHITE, _VOC_VOID)
                }
            for value, name in names.items():
                result.alias(f"#{value:06x}" if survey.in_colour else str(value), name)
            classes = tuple(name for value, name in names.items() if (value, name) != (0, "0"))
            stem = survey.path.stem
            stems = tuple(dict.fromkeys([stem, unmarked(stem), stem.removesuffix("_L")]))
            draw = partial(_draw, survey.path, names)
            result.labels.append(ForeignLabel(survey.path, stems, draw, classes))


def _goes_by_colour(survey: _Survey, legend: Legend, any_in_colour: bool) -> bool:
    if survey.in_colour:
        return True
    colours = set(survey.colours.values())
    if legend.colours:
        is_distinct = len(colours) == len(survey.colours)
        return is_distinct and colours <= {0, _VOC_VOID, *legend.colours}
    # Among masks in colour, one that holds only black and white is in colour too.
    return any_in_colour and not survey.has_palette and colours <= {0, WHITE * GREY}


def _by_colour(survey: _Survey, legend: Legend) -> dict[int, str]:
    names = {}
    for value, colour in survey.colours.items():
        if colour in legend.colours:
            names[value] = legend.colours[colour]
        elif colour not in (0, _VOC_VOID):
            if legend.colours:
                raise LobulaError(
                    f"{survey.path} has the colour #{colour:06x}, which {legend.path} lacks."
                )
            names[value] = f"#{colour:06x}"
    return names


def _numbering(legend: Legend, values: set[int]) -> tuple[dict[int, str], str]:
    """The names of the values, or else why the legend could be read in two ways."""
    numbers, marked = legend.numbers, values - {0}
    is_binary = marked in ({WHITE}, {UNSURE, WHITE})
    if len(legend.classes) == 1 and (len(numbers) <= 1 or is_binary) and WHITE not in numbers:
        if is_binary or len(marked) == 1:  # one class, which is whatever the masks mark
            return {max(marked): legend.classes[0]}, ""
        numbers = {1: legend.classes[0]}
    if not (numbers and values):
        return {}, ""
    is_zero_a_class = not is_background(numbers.get(0, "background"))
    is_unclear = is_binary and not marked <= numbers.keys()
    if is_zero_a_class and (is_unclear or not marked or not marked <= {*numbers, WHITE}):
        return {}, (
            f"{legend.path} does not fit the values in the masks, so 0 may or may not be "
            f"'{numbers[0]}'. Give it a line for each value, or choose a class by its number."
        )
    return ({} if is_unclear else {WHITE: "ignore"} | numbers), ""


def _draw(path: Path, names: dict[int, str], ids: ClassIds, _size: Size) -> Label:
    values = read_values(path)
    taken = [(ids[name], value) for value, name in names.items() if name in ids]
    classes = np.zeros(values.shape, np.uint8)
    for class_id, value in taken:
        classes[values == value] = class_id
    for folder in path.parents:
        if folder.name == "SegmentationClass":
            objects = folder.with_name("SegmentationObject") / path.relative_to(folder)
            if objects.exists():
                return _with_objects(classes, objects)
    return Label.of_classes(classes, State.DONE)


def _with_objects(classes: np.ndarray, path: Path) -> Label:
    """VOC tells the objects apart in a second mask."""
    if (things := read_values(path)).shape != classes.shape:
        raise ValueError(f"{path} is of another size")
    pairs = np.where(classes > 0, things.astype(np.int64) << 8 | classes, 0)
    found = np.union1d([0], pairs)
    if len(found) > MOST_OBJECTS:
        raise ValueError(f"over {MOST_OBJECTS:,} objects")
    objects = np.searchsorted(found, pairs).astype(np.uint16)
    return Label(objects, tuple((found[1:] & 255).tolist()), State.DONE)


def _stored_label(path: Path, _ids: ClassIds, _size: Size) -> Label:
    if (label := read_label(path, path.stem)) is None:
        raise LobulaError(f"{path} is damaged.")
    return label


def write(export: Export) -> None:
    """A data set to train on."""
    for photo in export:
        label = photo.copy_to(export.folder / "images")
        png = png_of_indices(label.classes) if export.all_classes else png_of(label.objects > 0)
        write_bytes(export.folder / "masks" / f"{photo.stem}.png", png)
    export.write_split_lists()
    if export.all_classes:
        export.write_lines("classes.txt", names := ["background", *export.class_names])
        export.write_data_yaml(names, masks_dir="masks")


def write_sorted(export: Export) -> None:
    """As a steering classifier gets them, in a folder for each action."""
    for photo in export:
        label = photo.label()
        png = png_of(square(label.objects > 0))
        write_bytes(export.folder / label.action / f"{photo.stem}.png", png)
