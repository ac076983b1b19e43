"""A recipe or a room that is being edited: open it, change it, undo, and save it."""

import pkgutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.controller import Controller, ControllerState
from lobula.controllers.outputs import Outputs
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task

if TYPE_CHECKING:
    from lobula.controllers.evolution.store.edited_files import Fields
    from lobula.drivers.documents import Document

_UNDO_DEPTH = 200


@dataclass(frozen=True)
class Draft:
    """A document's fields as the user has typed them, which may be wrong."""

    name: str
    fields: "Fields"
    stored: "Fields"
    """As they were opened, or last saved."""
    path: Path | None = None
    """Of the file that saving may replace."""
    gesture: object = None
    """What made it. Further changes by the same drag, or in the same field, are undone with it."""

    @property
    def is_changed(self) -> bool:
        return self.fields != self.stored


@dataclass(frozen=True)
class DraftState(ControllerState):
    undo_stack: tuple[Draft, ...] = ()
    saved: tuple[Path, ...] = ()

    @property
    def draft(self) -> Draft | None:
        return self.undo_stack[-1] if self.undo_stack else None


class DraftEditor(Controller[DraftState]):
    """Opening another document loses nothing, since `undo` goes back to the one before."""

    def __init__(self, station: Station, noun: str, kind: str) -> None:
        """`kind` names the `Document` as `module:Class`, so that it loads when first needed."""
        super().__init__(station, DraftState())
        self.noun, self._kind = noun, kind

    @property
    def kind(self) -> "type[Document]":
        kind: type[Document] = pkgutil.resolve_name(self._kind)
        return kind

    def start(self, name: str, fields: "Fields") -> None:
        self._push(Draft(name, fields, fields))

    def open(self, path: Path) -> None:
        def read(_task: Task[None]) -> None:
            from lobula.controllers.evolution.store import edited_files

            fields = edited_files.read_fields(self.kind, path)
            is_ours = edited_files.saved_by_an_editor(self.kind).matches(path)
            self._push(Draft(path.stem, fields, fields, path if is_ours else None))

        self.enqueue(read)

    def edit(self, fields: "Fields", gesture: object = None) -> None:
        with self._lock:
            if (draft := self.state.draft) and fields != draft.fields:
                if gesture is not None and gesture == draft.gesture:
                    self.update(undo_stack=self.state.undo_stack[:-1])
                self._push(replace(draft, fields=fields, gesture=gesture))

    def undo(self) -> None:
        with self._lock:
            if len(stack := self.state.undo_stack) > 1:
                self.update(undo_stack=(*stack[:-2], replace(stack[-2], gesture=None)), notice=None)

    def save(self, path: Path) -> None:
        if (draft := self.state.draft) is None:
            return

        def write(_task: Task[None]) -> None:
            from lobula.controllers.evolution.store.edited_files import save_fields

            save_fields(self.kind, draft.fields, path, Outputs(self.station.workspace))
            with self._lock:
                stack = tuple(
                    Draft(path.stem, each.fields, draft.fields, path)
                    if each.stored is draft.stored
                    else each
                    for each in self.state.undo_stack
                )
                self.update(undo_stack=stack, saved=(*self.state.saved, path))

        self.enqueue(write, when_done=f"Saved {path}. The Evolution panel now uses it.")

    def losses_on_quitting(self) -> list[str]:
        newest = {id(each.stored): each for each in self.state.undo_stack}  # of each document
        changed = (each.name for each in newest.values() if each.is_changed)
        return [f"The {self.noun} {name} is not saved." for name in changed]

    def _push(self, draft: Draft) -> None:
        with self._lock:
            self.update(undo_stack=(*self.state.undo_stack[-_UNDO_DEPTH:], draft), notice=None)
