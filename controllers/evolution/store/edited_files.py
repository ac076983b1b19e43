"""Recipes and rooms as the editors read and save them: the TOML files that the commands take."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lobula.controllers.evolution.store.field_notes import note_on
from lobula.controllers.outputs import OutputKind, Outputs
from lobula.drivers.documents import Document
from lobula.drivers.files import read_bytes
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan

Fields = Mapping[str, Any]


def fields_of(document: Document) -> dict[str, Any]:
    fields = document.model_dump(mode="json", exclude_none=True)
    if not fields.get("texture", {}).get("levels", True):
        del fields["texture"]["levels"]  # they are read from the picture
    return fields


def _lines(fields: Fields, prefix: str = "") -> Iterator[str]:
    """JSON's numbers, strings and lists are TOML's too. A section's own fields come first."""
    for name, value in sorted(fields.items(), key=lambda field: isinstance(field[1], dict)):
        is_section, why = isinstance(value, dict), note_on(prefix + name).why
        text = json.dumps(value, ensure_ascii=False)
        line = f"[{prefix}{name}]" if is_section else f"{name} = {text}"
        yield "\n" * is_section + (f"{line:24}  # {why}" if why else line)
        if is_section:
            yield from _lines(value, f"{prefix}{name}.")


def _toml(document: Document) -> bytes:
    return "".join(f"{line}\n" for line in _lines(fields_of(document))).encode()


def saved_by_an_editor(kind: type[Document]) -> OutputKind:
    """Any other file may hold a user's comments, which saving would lose."""
    return OutputKind(
        "file from this editor", lambda path: read_bytes(path) == _toml(kind.from_toml(path))
    )


def _with_picture(fields: Fields, picture: Path) -> Fields:
    return {**fields, "texture": {**fields["texture"], "image": picture.as_posix()}}


def read_fields(kind: type[Document], path: Path) -> Fields:
    """A room's picture gets its whole path, since the room may be saved in another folder."""
    fields = fields_of(kind.from_toml(path))
    if "texture" in fields:
        return _with_picture(fields, path.absolute().parent / fields["texture"]["image"])
    return fields


def save_fields(kind: type[Document], fields: Fields, path: Path, outputs: Outputs) -> None:
    """Raises `LobulaError` if a field is wrong, or if a room's picture cannot be read."""
    if "image" in fields.get("texture", ()):
        picture, folder = Path(fields["texture"]["image"]).expanduser(), path.absolute().parent
        is_beside = picture.is_relative_to(folder)
        fields = _with_picture(fields, picture.relative_to(folder) if is_beside else picture)
    document = kind.checked(fields, "It cannot be saved")
    if isinstance(document, FloorPlan):
        document.with_texture_from(path.parent)
    outputs.write(path, saved_by_an_editor(kind), _toml(document))
