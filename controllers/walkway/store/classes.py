"""The workspace's one list of classes. Any number of programs may share it."""

import colorsys
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import pydantic

from lobula.controllers.walkway.store.locking import locked
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, write_text

VERSION = 1
WALKWAY = 1
"""The id of the class that every workspace begins with. 0 means no class."""
MOST_CLASSES = 255
LONGEST_NAME = 100

# Okabe and Ito's, which colour-blind users can tell apart, and then two of Paul Tol's.
_COLOURS = ("#2b8fd0", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#882255", "#5e48c8")
_GOLDEN_TURN = 0.618


@dataclass(frozen=True)
class LabelClass:
    """A kind of thing that is labelled. Labels hold its id, which never changes or is reused."""

    id: int
    name: str
    colour: str
    """As #rrggbb."""
    walkable: bool = False
    removed: bool = False
    """Its objects stay in their labels, unseen, so that it can be brought back."""


@dataclass(frozen=True)
class ClassList:
    """The classes at one moment. Iterating gives those in use, in the order of their keys."""

    entries: tuple[LabelClass, ...] = (LabelClass(WALKWAY, "walkway", _COLOURS[0], True),)
    """The removed ones too."""

    def __iter__(self) -> Iterator[LabelClass]:
        return (each for each in self.entries if not each.removed)

    @property
    def ids(self) -> tuple[int, ...]:
        return tuple(each.id for each in self)

    @property
    def walkable_ids(self) -> tuple[int, ...]:
        return tuple(each.id for each in self if each.walkable)

    def get(self, class_id: int) -> LabelClass | None:
        """None for one that is removed."""
        return next((each for each in self if each.id == class_id), None)

    def find(self, name: str) -> LabelClass | None:
        """In any letter case, and also if it is removed."""
        wanted = name.strip().casefold()
        return next((each for each in self.entries if each.name.casefold() == wanted), None)

    def named(self, name: str) -> LabelClass:
        """One that is in use, or else raises `LobulaError`."""
        if (found := self.find(name)) is None or found.removed:
            names = ", ".join(each.name for each in self)
            raise LobulaError(f"There is no class '{name}'. The classes are: {names}.")
        return found

    def including(self, name: str, colour: str = "", walkable: bool = False) -> "ClassList":
        """A class that has the name is kept, or brought back if it was removed."""
        if found := self.find(name):
            colour, walkable = colour or found.colour, walkable or found.walkable
            return self.changing(LabelClass(found.id, found.name, colour, walkable))
        if (new_id := max(each.id for each in self.entries) + 1) > MOST_CLASSES:
            raise LobulaError(f"A workspace holds up to {MOST_CLASSES} classes.")
        new = _checked(LabelClass(new_id, name, colour or _colour_for(new_id), walkable))
        return ClassList((*self.entries, new))

    def changing(self, changed: LabelClass) -> "ClassList":
        """With it in the place of the class that has its id."""
        changed = _checked(changed)
        if (other := self.find(changed.name)) and other.id != changed.id:
            kind = "A removed class" if other.removed else "Another class"
            raise LobulaError(f"{kind} is called '{other.name}'.")
        result = ClassList(tuple(changed if c.id == changed.id else c for c in self.entries))
        if not result.ids:
            raise LobulaError("The last class cannot be removed. Rename it, or add another first.")
        return result


class _ClassFile(pydantic.BaseModel):
    version: int
    classes: tuple[LabelClass, ...] = pydantic.Field(min_length=1)


class ClassStore:
    """Each change is made to the list as it is stored then, so it undoes no other window's.

    Every method blocks on the disk, and raises `LobulaError` when that fails.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.folder / Place.LABEL_CLASSES

    def read(self) -> ClassList:
        if not self.path.exists():
            return ClassList()
        try:
            stored = _ClassFile.model_validate_json(read_bytes(self.path))
        except pydantic.ValidationError as error:
            raise LobulaError(f"The list of classes is damaged: {self.path}.") from error
        if stored.version > VERSION:
            raise LobulaError(f"The list of classes is from a newer Lobula: {self.path}.")
        return ClassList(stored.classes)

    def add(self, name: str, colour: str = "", walkable: bool = False) -> LabelClass:
        """The name of a removed class brings that back, with its objects."""

        def added(classes: ClassList) -> ClassList:
            if (other := classes.find(name)) and not other.removed:
                raise LobulaError(f"Another class is called '{other.name}'.")
            return classes.including(name, colour, walkable)

        return self._change(added).named(name)

    def ensure(self, names: Iterable[str]) -> dict[str, int]:
        """The id for each name. Those that are missing are added, all of them or none."""
        wanted = list(names)

        def added(classes: ClassList) -> ClassList:
            for name in wanted:
                classes = classes.including(name)
            return classes

        classes = self._change(added)
        return {name: classes.named(name).id for name in wanted}

    def edit(
        self,
        class_id: int,
        name: str | None = None,
        colour: str | None = None,
        walkable: bool | None = None,
        removed: bool | None = None,
    ) -> ClassList:
        """What is None stays as it is."""

        def edited(classes: ClassList) -> ClassList:
            if (old := next((c for c in classes.entries if c.id == class_id), None)) is None:
                raise LobulaError(f"There is no class with the id {class_id}.")
            new = LabelClass(
                class_id,
                old.name if name is None else name,
                old.colour if colour is None else colour,
                old.walkable if walkable is None else walkable,
                old.removed if removed is None else removed,
            )
            return classes.changing(new)

        return self._change(edited)

    def _change(self, change: Callable[[ClassList], ClassList]) -> ClassList:
        with locked(self.path.with_name(".classes.lock")):
            before = self.read()
            if (after := change(before)) != before:
                stored = _ClassFile(version=VERSION, classes=after.entries)
                write_text(self.path, stored.model_dump_json(indent=2))
        return after


def _checked(new: LabelClass) -> LabelClass:
    name = new.name.strip()
    if not (name and name.isprintable() and len(name) <= LONGEST_NAME):
        raise LobulaError(f"A class needs a name of one line, with 1 to {LONGEST_NAME} characters.")
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", new.colour):
        raise LobulaError(f"'{new.colour}' is no colour. Write it as #rrggbb, such as #2b8fd0.")
    return replace(new, name=name, colour=new.colour.lower())


def _colour_for(class_id: int) -> str:
    if class_id <= len(_COLOURS):
        return _COLOURS[class_id - 1]
    shares = colorsys.hsv_to_rgb(class_id * _GOLDEN_TURN % 1, 0.7, 0.95)
    return "#" + bytes(round(share * 255) for share in shares).hex()
