"""One photo being labelled: its objects, the one in hand, and the edits to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.walkway.controller.palette import ClassPalette
from lobula.controllers.walkway.controller.undo_history import UndoHistory
from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.objects import Objects, looked_up, painted, parts_of
from lobula.controllers.walkway.method.outlines import (
    Outline,
    Point,
    filled,
    reshaped,
    stroked,
    traced,
)
from lobula.controllers.walkway.method.prompts import Click, Prompt
from lobula.controllers.walkway.store.identity import Picture
from lobula.controllers.walkway.store.label import ACCEPTED, Label, State, is_suggestion
from lobula.drivers.device import Image

NEW_OBJECT = 0


@dataclass
class _Draft:
    """The object being shaped. What it covers comes back when it shrinks again."""

    number: int
    class_ids: tuple[int, ...]
    others: Objects
    base: Mask
    """Its mask before the first of the prompts."""
    prompts: tuple[Prompt, ...] = ()


class MaskEditor:
    """Every change goes to `on_change` at once. Callers hold the labeller's lock."""

    def __init__(
        self,
        name: str,
        picture: Picture,
        photo: Image,
        label: Label | None,
        clicker: Clicker,
        palette: ClassPalette,
        history: UndoHistory,
        on_change: Callable[[Label | None], None],
    ) -> None:
        self.name, self.picture, self.photo, self.history = name, picture, photo, history
        self._size = photo.shape[:2]
        self.label = label and label.resized(*self._size)
        self.clicker, self.palette, self._on_change = clicker, palette, on_change
        self.proposal: Label | None = None
        self._blank = Label(np.zeros(self._size, np.uint8), (), State.UNTOUCHED)
        self._taken: int | None = None
        self._draft: _Draft | None = None
        self._outline: tuple[Objects, int, Outline] | None = None
        self._guesses: set[int] = set()
        """Objects that were suggested or carried, and have not been worked on."""

    @property
    def shown(self) -> Label:
        """The label, or else the suggestion. Objects of removed classes are in it, but unseen."""
        return self.label or self.proposal or self._blank

    @property
    def in_hand(self) -> int:
        """The object that edits go to: the one that was taken, or the chosen class's newest."""
        class_ids, chosen_id = self.shown.class_ids, self.palette.chosen.id
        numbers = [number for number, each in enumerate(class_ids, 1) if each == chosen_id]
        if self._taken is not None and self._taken in (NEW_OBJECT, *numbers):
            return self._taken
        if self._taken is not None and self._taken > len(class_ids):  # its start was undone
            return NEW_OBJECT
        return max(numbers, default=NEW_OBJECT)

    @property
    def mask(self) -> Mask:
        """Of the object in hand."""
        if (number := self.in_hand) == NEW_OBJECT:
            return self._blank.objects.view(bool)
        return np.asarray(self.shown.objects == number)

    @property
    def outline(self) -> Outline:
        """Of the object in hand."""
        objects, number, known = self.shown.objects, self.in_hand, self._outline
        if known is None or known[0] is not objects or known[1] != number:
            self._outline = known = objects, number, traced(self.mask)
        return known[2]

    @property
    def prompts(self) -> tuple[Prompt, ...]:
        """The clicks and boxes that are shaping the object in hand."""
        draft = self._draft
        return draft.prompts if draft and draft.number == self.in_hand else ()

    def improve(self, clicker: Clicker) -> None:
        """A better clicker has come. Prompts that were given meanwhile are answered anew."""
        self.clicker = clicker
        self.take_suggestion()
        if self._draft and self.prompts and self.shown.state is State.EDITED:
            self._set(self._drafted(self._draft, self._answer(self._draft)))

    def take_suggestion(self) -> None:
        """The clicker's, in the classes that are in use."""
        if suggestion := self.clicker.suggestion:
            self.proposal = self._visible(Label.of_classes(suggestion.classes, State.SUGGESTED))
        else:
            self.proposal = None

    def let_go(self) -> None:
        """Go back to the newest object of the chosen class."""
        self._taken = self._draft = None

    def choose_class(self, class_id: int) -> None:
        """A new object that was asked for will be of that class."""
        if class_id != self.palette.chosen.id and self._taken != NEW_OBJECT:
            self.let_go()
        self.palette.choose(class_id)

    def start_object(self) -> None:
        self._taken, self._draft = NEW_OBJECT, None

    def pick(self, x_px: float, y_px: float) -> bool:
        """Take the object there in hand, and choose its class. False if there is none."""
        number = self._number_at(x_px, y_px)
        if number and number != self.in_hand:
            self._taken, self._draft = number, None
            self.palette.choose(self.shown.class_ids[number - 1])
        return bool(number)

    def click(self, x_px: float, y_px: float, on: bool) -> None:
        """A first click goes to the object that it is on, unless it adds to another class."""
        if not self._is_within(x_px, y_px):
            return
        if not self.prompts and (number := self._number_at(x_px, y_px)):
            is_of_class = self.shown.class_ids[number - 1] == self.palette.chosen.id
            if not on or (is_of_class and self.in_hand != NEW_OBJECT):
                self.pick(x_px, y_px)
        self._prompt(Click(int(x_px), int(y_px), on))

    def box(self, box: Box) -> None:
        """Add what it surrounds. If it is clear of the object in hand, it starts a new one."""
        limits = self._size[::-1]
        left, top = np.floor(box[:2]).clip(0, limits).astype(int).tolist()
        right, bottom = np.ceil(box[:2] + box.size).clip(0, limits).astype(int).tolist()
        if left < right and top < bottom:
            if not self.mask[top:bottom, left:right].any():
                self.start_object()
            self._prompt(Box(left, top, right - left, bottom - top))

    def paint(self, stroke: Sequence[Point], radius_px: float, on: bool) -> None:
        area = stroked(stroke, radius_px, self._size)
        if on:
            self._shape(self.mask | area)
        else:
            self._erase(area)

    def fill(self, corners: Sequence[Point], on: bool) -> None:
        """A polygon that is clear of the object in hand starts a new one, and keeps its corners."""
        area, mask = filled([corners], self._size), self.mask
        if not on:
            self._erase(area)
        elif (mask & area).any():
            self._shape(mask | area)
        else:
            self.start_object()
            self._shape(area, Outline((tuple(corners),)))

    def reshape(self, outline: Outline) -> None:
        """To `self.outline` with other corners. A polygon that is left with two is gone."""
        outline = Outline(tuple(ring for ring in outline.rings if len(ring) > 2))
        self._shape(reshaped(self.mask, self.outline, outline), outline)

    def give_class(self, class_id: int) -> None:
        """To the object in hand, which stays in hand."""
        number, class_ids = self.in_hand, list(self.shown.class_ids)
        if number and class_ids[number - 1] != class_id:
            class_ids[number - 1] = class_id
            self._edit(self.shown.objects, tuple(class_ids))
            self._taken = number
        self.palette.choose(class_id)

    def delete_object(self) -> None:
        if (mask := self.mask).any():
            self._erase(mask)

    def split_object(self) -> None:
        """Make an object of each separate part of the one in hand, and keep the largest in hand."""
        (count, parts), number, shown = parts_of(self.mask), self.in_hand, self.shown
        if count > 1:
            class_ids = shown.class_ids + (self.palette.chosen.id,) * (count - 1)
            objects = np.where(parts > 1, parts + len(shown.class_ids) - 1, shown.objects)
            self._edit(objects.astype(np.min_scalar_type(len(class_ids))), class_ids)
            self._taken = number

    def sort(self, action: str) -> None:
        """Choosing its action again takes it back."""
        shown = self.shown
        state = shown.state if shown.state in ACCEPTED else State.EDITED
        action = "" if shown.action == action else action
        self._commit(Label(shown.objects, shown.class_ids, state, action))

    def accept(self) -> bool:
        """False for an empty label, which is more often a slip than "nothing here"."""
        if (shown := self.shown).state in ACCEPTED:
            return True
        if has_objects := bool(shown.mask(self.palette.classes.ids).any()):
            self._commit(Label(shown.objects, shown.class_ids, State.DONE, shown.action))
            self._guesses = set()
        return has_objects

    def mark_no_walkway(self) -> None:
        self._commit(replace(self._blank, state=State.NO_WALKWAY))

    def undo(self) -> None:
        if self.history.past:
            self._draft = None
            self._set(self.history.undo(self.label))

    def redo(self) -> None:
        if self.history.future:
            self._draft = None
            self._set(self.history.redo(self.label))

    def _is_within(self, x_px: float, y_px: float) -> bool:
        return bool(0 <= x_px < self._size[1] and 0 <= y_px < self._size[0])

    def _number_at(self, x_px: float, y_px: float) -> int:
        if not self._is_within(x_px, y_px):
            return 0
        number = int(self.shown.objects[int(y_px), int(x_px)])
        is_seen = number and self.palette.classes.get(self.shown.class_ids[number - 1])
        return number if is_seen else 0

    def _visible(self, label: Label) -> Label:
        ids = self.palette.classes.ids
        return label if set(label.class_ids) <= set(ids) else label.only(ids)

    def _take_draft(self) -> _Draft:
        if self._draft and self._draft.number == self.in_hand:
            return self._draft
        self._note_guesses()
        number, class_ids, mask = self.in_hand, self.shown.class_ids, self.mask
        if number == NEW_OBJECT:
            number, class_ids = len(class_ids) + 1, (*class_ids, self.palette.chosen.id)
            others = self.shown.objects
        else:
            others = painted(self.shown.objects, mask, 0)
        self._guesses.discard(number)
        return _Draft(number, class_ids, others, mask)

    def _note_guesses(self) -> None:
        if is_suggestion(self.shown):
            self._guesses = set(range(1, len(self.shown.class_ids) + 1))

    def _prompt(self, prompt: Prompt) -> None:
        draft = self._take_draft()
        draft = replace(draft, prompts=(*draft.prompts, prompt))
        self._commit_draft(draft, self._answer(draft))

    def _answer(self, draft: _Draft) -> Mask:
        """Clicks take nothing from the user's other objects, but for those that they are on."""
        mask = self.clicker.mask(draft.base, draft.prompts, draft.class_ids[draft.number - 1])
        giving_way, ids = {draft.number, *self._guesses}, self.palette.classes.ids
        for prompt in draft.prompts:
            if isinstance(prompt, Box):
                return mask
            if prompt.on:
                giving_way.add(int(draft.others[prompt.y_px, prompt.x_px]))
        are_kept = [
            class_id in ids and number not in giving_way
            for number, class_id in enumerate(draft.class_ids, 1)
        ]
        return mask & ~looked_up(draft.others, are_kept).view(bool) if any(are_kept) else mask

    def _shape(self, mask: Mask, outline: Outline | None = None) -> None:
        self._commit_draft(replace(self._take_draft(), base=mask, prompts=()), mask)
        if outline:
            self._outline = self.shown.objects, self.in_hand, outline

    def _commit_draft(self, draft: _Draft, mask: Mask) -> None:
        self._commit(self._drafted(draft, mask))
        self._taken, self._draft = draft.number, draft

    def _drafted(self, draft: _Draft, mask: Mask) -> Label:
        return self._edited(painted(draft.others, mask, draft.number), draft.class_ids)

    def _erase(self, area: Mask) -> None:
        """From every object that is seen."""
        seen = area & self.shown.mask(self.palette.classes.ids)
        self._edit(painted(self.shown.objects, seen, 0), self.shown.class_ids)

    def _edit(self, objects: Objects, class_ids: tuple[int, ...]) -> None:
        self._note_guesses()
        self._commit(self._edited(objects, class_ids))

    def _edited(self, objects: Objects, class_ids: tuple[int, ...]) -> Label:
        stays_done = self.shown.state is State.DONE and objects.any()
        state = State.DONE if stays_done else State.EDITED
        return Label(objects, class_ids, state, self.shown.action)

    def _commit(self, label: Label) -> None:
        self.history.record(self.label)
        self._draft = None
        self._set(label)

    def _set(self, label: Label | None) -> None:
        self.label = label
        self._on_change(label)
