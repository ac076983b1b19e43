"""The files that say which class a number or a colour stands for."""

import contextlib
import csv
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from lobula.controllers.walkway.method.class_table import is_background
from lobula.controllers.walkway.store.formats.annotations import (
    class_name,
    read_json,
    refusing,
)
from lobula.controllers.walkway.store.layout import DEEPEST_FOLDER, is_label_folder
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_utf8

_LEVELS_ABOVE = 2


@dataclass(frozen=True, eq=False)
class Legend:
    """A data set's classes."""

    path: Path | None = None
    numbers: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    """By 0xRRGGBB."""
    has_keypoints: bool = False
    """What follows a YOLO box is then a pose, and no polygon."""

    @property
    def classes(self) -> list[str]:
        names = dict.fromkeys([*self.numbers.values(), *self.colours.values()])
        return [name for name in names if not is_background(name)]


class LegendFinder:
    """Finds the legend nearest to a folder of labels, and reads each only once."""

    def __init__(self) -> None:
        self._found: dict[Path, Legend | None] = {}

    def near(self, folder: Path) -> Legend:
        """In it, up to two above it, or beside the `labels` that it is in. Raises `LobulaError`."""
        places = [folder, *folder.parents]
        inner = (n for n, each in enumerate(places[:DEEPEST_FOLDER]) if is_label_folder(each.name))
        for place in places[: max(_LEVELS_ABOVE, next(inner, 0) + 1) + 1]:
            if place not in self._found:
                self._found[place] = _legend_in(place)
            if legend := self._found[place]:
                return legend
        return Legend()


def _legend_in(folder: Path) -> Legend | None:
    """Raises `LobulaError` if one is malformed, or two give a number different names."""
    problems: list[str] = []
    legends = []
    for pattern, read in _READERS.items():
        for path in sorted(folder.glob(pattern)):
            with refusing(path, problems):
                if not path.name.startswith(".") and (legend := read(path)):
                    legends.append(legend)
        if legends and pattern == "data.yaml":  # other YAML files are then of other data sets
            break
    if problems:
        raise LobulaError(problems[0])
    lists = [each for each in legends if each.numbers and not each.colours]
    for one, other in itertools.pairwise(lists):
        shared = one.numbers.keys() & other.numbers.keys()
        is_shifted = one.classes == other.classes
        if not is_shifted and any(one.numbers[each] != other.numbers[each] for each in shared):
            raise LobulaError(f"{one.path} and {other.path} list other classes. Remove one.")
    return legends[0] if legends else None


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_utf8(path).splitlines()]


def _numbered(names: Iterable[str]) -> dict[int, str]:
    return {number: class_name(name) for number, name in enumerate(names) if name.strip()}


def _whole(text: str | int) -> int:
    with contextlib.suppress(ValueError):
        if (number := float(text)).is_integer():
            return int(number)
    raise ValueError(f"'{text}' is no whole number")


def _coloured(entries: Iterable[tuple[str, Iterable[str | int]]]) -> dict[int, str]:
    colours: dict[int, str] = {}
    for stated, levels in entries:
        name = class_name(stated)
        try:
            red, green, blue = bytes(map(_whole, levels))
        except ValueError:
            raise ValueError(f"the colour of '{name}' is not three numbers up to 255") from None
        if (other := colours.setdefault(red << 16 | green << 8 | blue, name)) != name:
            raise ValueError(f"'{name}' and '{other}' have the same colour")
    return colours


def _plain_list(path: Path) -> Legend:
    """Line N names class N. In labelme's, the first line is class -1."""
    lines = _lines(path)
    names = lines[1:] if lines[:1] == ["__ignore__"] else lines
    pairs = [line.replace(":", " ", 1).split(maxsplit=1) for line in names if line]
    if len(pairs) > 1 and all(len(pair) == 2 and pair[0].isdecimal() for pair in pairs):
        numbers = {int(number): class_name(name) for number, name in pairs}
        if min(numbers) <= 1 and len(numbers) == len(pairs):  # each line begins with its number
            return Legend(path, numbers)
    if "" in itertools.dropwhile(lambda name: not name, reversed(names)):
        raise ValueError("a blank line among its names, which may or may not count as a class")
    return Legend(path, _numbered(names))


def _labelme_list(path: Path) -> Legend | None:
    """Other tools give this name to files of other kinds."""
    return _plain_list(path) if any(map(is_background, _lines(path)[:1])) else None


def _ultralytics(path: Path) -> Legend | None:
    try:
        # This loader makes only text, lists and tables, so a class called `no` stays a word.
        document = yaml.load(read_utf8(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, LobulaError) as error:
        if not path.stem.startswith("data"):
            return None
        raise ValueError(" ".join(str(error).split()).rstrip(".")) from None
    if not (isinstance(document, dict) and document.get("names")):
        return None
    if isinstance(names := document["names"], str):
        raise ValueError("its names are no list")
    if isinstance(names, dict):
        numbers = {int(number): class_name(name) for number, name in names.items()}
    else:
        numbers = _numbered(names)
    if mapping := document.get("label_mapping"):  # from the values in its masks to those numbers
        known = {str(number): name for number, name in numbers.items()}
        numbers = {int(value): known.get(number, "ignore") for value, number in mapping.items()}
    return Legend(path, numbers, has_keypoints="kpt_shape" in document)


def _label_map(path: Path) -> Legend:
    """CVAT's and Datumaro's `name:r,g,b:parts:actions`."""
    rows = [line.split(":") for line in _lines(path) if line and not line.startswith("#")]
    if all(len(row) == 1 for row in rows):
        return _plain_list(path)
    if odd := next((row for row in rows if len(row) == 1), None):
        raise ValueError(f"the line '{odd[0]}' is not as in name:0,128,255::")
    rows = [[":".join(row[:-3]), row[-3]] if len(row) > 4 else row for row in rows]
    return _of_datumaro(path, [(row[0], row[1].replace(",", " ").split()) for row in rows])


def _colour_list(path: Path) -> Legend:
    """CamVid's `r g b name`."""
    rows = [line.split(maxsplit=3) for line in _lines(path) if line and not line.startswith("#")]
    legend = _of_datumaro(path, [(row[-1], row[:-1]) for row in rows])
    return replace(legend, numbers={})  # those of CamVid's index masks are in another order


def _of_datumaro(path: Path, entries: list[tuple[str, list[str]]]) -> Legend:
    """The background is always number 0. Names that all lack a colour have those of VOC."""
    names = dict.fromkeys(["background", *(name.strip() for name, _ in entries)])
    colours = _coloured((name, levels) for name, levels in entries if levels)
    usual = ((name, voc_colour(number)) for number, name in enumerate(names))
    return Legend(path, _numbered(names), colours or _coloured(usual))


def voc_colour(number: int) -> bytes:
    """VOC deals a number's bits out to red, green and blue, from their highest bits down."""
    return bytes(
        sum((number >> (3 * turn + channel) & 1) << (7 - turn) for turn in range(8))
        for channel in range(3)
    )


def _table(path: Path) -> Legend:
    """Roboflow's `Pixel Value, Class`, or `name, r, g, b`."""
    lines = _lines(path)
    try:
        dialect = csv.Sniffer().sniff("".join(lines[:1]), delimiters=",;\t")
        cells = list(csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True))
    except csv.Error:
        cells = [[]]
    headings = [each.strip().casefold() for each in cells[0]]
    rows = [dict(zip(headings, row, strict=False)) for row in cells[1:] if any(row)]
    if {"pixel value", "class"} <= set(headings):
        return Legend(path, {_whole(row["pixel value"]): class_name(row["class"]) for row in rows})
    if headings[1:4] == ["r", "g", "b"]:
        entries = ((row[headings[0]], (row["r"], row["g"], row["b"])) for row in rows)
        return Legend(path, colours=_coloured(entries))
    raise ValueError("its first line is neither 'Pixel Value, Class' nor 'name,r,g,b'")


def _colour_map(path: Path) -> Legend:
    """X-AnyLabeling's, with a grey level or a colour for each name."""
    entries = read_json(path)["colors"].items()
    levels = ((name, [each] * 3 if isinstance(each, int) else each) for name, each in entries)
    return Legend(path, colours=_coloured(levels))


_READERS: dict[str, Callable[[Path], Legend | None]] = {
    "labelmap.txt": _label_map,
    "label_colors.txt": _colour_list,
    "class_dict.csv": _table,
    "_classes.csv": _table,
    "mask_*_map.json": _colour_map,
    "classes.txt": _plain_list,
    "class_names.txt": _plain_list,
    "label_names.txt": _plain_list,
    "*.names": _plain_list,
    "labels.txt": _labelme_list,
    "data.yaml": _ultralytics,
    "*.yaml": _ultralytics,
    "*.yml": _ultralytics,
}


def is_legend(path: Path) -> bool:
    return any(map(path.match, _READERS))
