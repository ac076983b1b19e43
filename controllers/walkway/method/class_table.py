"""The classes that a segmenter tells apart."""

import json
from collections.abc import Container, Iterable, Mapping
from dataclasses import asdict, dataclass

import numpy as np
import numpy.typing as npt

from lobula.drivers.errors import LobulaError

OTHER = "other"
"""Whatever is none of the classes, such as an obstacle. It is always the first."""
IGNORED = 255
"""In place of a class, where a pixel is neither learned from nor scored."""

_BACKGROUND = "background"
_NAMES_OF_OTHER = (OTHER, _BACKGROUND)
_NAMES_IGNORED = ("unlabelled", "unlabeled", "void", "ignore")


@dataclass(frozen=True)
class ClassTable:
    """In the order of the model's maps. By default, the walkway and the rest."""

    names: tuple[str, ...] = (OTHER, "walkway")
    values: tuple[int, ...] = (0, 255)
    """What stands for each in a mask file."""
    walkable: tuple[bool, ...] = (False, True)

    @staticmethod
    def of(legends: Iterable[Mapping[int, str]], walkable: Container[str]) -> "ClassTable":
        """Classes of one name are one, and keep their first value unless another has it.

        `walkable` holds names in lower case.
        """
        entries = [entry for legend in legends for entry in legend.items()]
        others = [
            value for value, name in entries if _key(name) in _NAMES_OF_OTHER + _NAMES_IGNORED
        ]
        found = {OTHER: (OTHER, others[0] if others else IGNORED)}
        for value, name in entries:
            if _key(name) not in (*found, *_NAMES_OF_OTHER, *_NAMES_IGNORED):
                free = set(range(256)) - {taken for _, taken in found.values()}
                if len(found) == IGNORED:
                    raise LobulaError(f"A model can learn up to {IGNORED - 1} classes.")
                found[_key(name)] = name, value if value in free else min(free)
        names, values = zip(*found.values(), strict=True)
        return ClassTable(names, values, tuple(name.casefold() in walkable for name in names))

    @staticmethod
    def from_json(text: str) -> "ClassTable":
        return ClassTable(**{field: tuple(each) for field, each in json.loads(text).items()})

    def as_json(self) -> str:
        return json.dumps(asdict(self))

    def places(self, legend: Mapping[int, str]) -> npt.NDArray[np.uint8]:
        """For each value of a mask, the place of its class here, or `IGNORED`."""
        known = {_key(name): place for place, name in enumerate(self.names)}
        known |= dict.fromkeys(_NAMES_OF_OTHER, 0)
        names = (_key(legend.get(value, "")) for value in range(256))
        return np.array([known.get(name, IGNORED) for name in names], np.uint8)

    def is_walkable(self, places: npt.NDArray[np.uint8]) -> npt.NDArray[np.bool_]:
        return np.isin(places, np.flatnonzero(self.walkable))


WALKWAY_ONLY = ClassTable()


def is_background(name: str) -> bool:
    """Whether another tool's name stands for no class, as `_background_` and `__ignore__` do."""
    return _key(name) in (_BACKGROUND, *_NAMES_IGNORED)


def _key(name: str) -> str:
    return name.strip("_").casefold()
