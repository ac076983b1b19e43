"""The editor alone, with a clicker whose answers are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from lobula.controllers.boxes import Box
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.controller.palette import ClassPalette
from lobula.controllers.walkway.controller.undo_history import UndoHistory
from lobula.controllers.walkway.method.outlines import Corner
from lobula.controllers.walkway.method.suggestions import Suggestion
from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.label import (
    Label,
    State,
    are_alike,
    read_label,
    write_label,
)
from tests.photos import SIZE, path_photo

ROAD, CAR = 2, 3


def block(left, top, right, bottom):
    (mask := np.zeros(SIZE, bool))[max(top, 0) : bottom, max(left, 0) : right] = True
    return mask


def corners(left, top, right, bottom):
    return [(left, top), (right - 1, top), (right - 1, bottom - 1), (left, bottom - 1)]


class SquareClicker:
    """A click adds or removes 40 pixels square, and a box adds itself."""

    def __init__(self, suggested=None):
        self.suggestion = None if suggested is None else Suggestion(suggested, {})

    def mask(self, base, prompts, class_id):
        for each in prompts:
            if isinstance(each, Box):
                base = base | block(*each[:2], each.left + each.width, each.top + each.height)
            else:
                square = block(each.x_px - 20, each.y_px - 20, each.x_px + 20, each.y_px + 20)
                base = base | square if each.on else base & ~square
        return base


@pytest.fixture
def store(workspace):
    (store := ClassStore(workspace)).ensure(["road", "car"])
    return store


@pytest.fixture
def editor(store):
    parts = SquareClicker(), ClassPalette(store), UndoHistory()
    return MaskEditor("0.png", None, path_photo(), None, *parts, on_change=lambda label: None)


def objects_of(editor):
    """Each one's class and area."""
    label = editor.shown.only(range(256))
    return [(each, (label.objects == n).sum()) for n, each in enumerate(label.class_ids, 1)]


def test_an_imported_label_is_still_one_after_an_undo():
    imported = replace(Label.of_mask(np.ones(SIZE, bool), State.DONE), imported=True)
    (history := UndoHistory()).record(imported)
    assert history.undo(None).imported


def test_objects_that_touch_stay_separate_through_undo(editor):
    editor.choose_class(CAR)
    editor.click(20, 20, True)
    editor.start_object()
    editor.click(55, 20, True)
    two = editor.label
    assert objects_of(editor) == [(CAR, 1600), (CAR, 1400)], "the first keeps what they share"
    editor.undo()
    editor.redo()
    assert are_alike(editor.label, two)
    editor.undo()
    editor.click(100, 20, True)
    assert objects_of(editor) == [(CAR, 1600), (CAR, 1600)], "a second try is still a new object"


def test_a_first_click_on_an_object_of_its_class_refines_that_one(editor):
    editor.box(Box(0, 0, 20, 20))
    editor.box(Box(100, 0, 20, 20))
    editor.let_go()
    editor.click(10, 10, True)
    assert objects_of(editor) == [(WALKWAY, 900), (WALKWAY, 400)]


def test_a_click_takes_from_the_object_that_it_is_on_and_gives_it_back(editor):
    editor.fill(corners(0, 0, 100, 100), True)
    editor.choose_class(CAR)
    editor.click(50, 50, True)
    assert objects_of(editor) == [(WALKWAY, 8400), (CAR, 1600)]
    editor.click(70, 50, False)
    assert objects_of(editor) == [(WALKWAY, 9200), (CAR, 800)]


def test_a_suggestion_is_refined_class_by_class_and_gives_way(editor):
    suggested = np.where(block(0, 0, 80, 120), ROAD, 0).astype(np.uint8)
    suggested[block(120, 0, 160, 40)] = CAR
    editor.improve(SquareClicker(suggested))
    assert (editor.label, editor.shown.state) == (None, State.SUGGESTED)
    editor.click(140, 40, True)
    assert objects_of(editor) == [(ROAD, 9600), (CAR, 800), (WALKWAY, 1600)]
    editor.choose_class(CAR)
    editor.click(20, 20, False)
    assert (objects_of(editor)[0], editor.palette.chosen.id) == ((ROAD, 8000), ROAD)


def test_a_box_or_polygon_that_is_clear_of_the_object_starts_another(editor):
    editor.box(Box(-5, -5, 25, 25))
    editor.box(Box(10, 0, 20, 20))
    editor.box(Box(50, 0, 10, 10))
    editor.box(Box(500, 0, 10, 10))
    editor.fill(corners(100, 0, 110, 20), True)
    editor.fill(corners(105, 0, 120, 20), True)
    assert objects_of(editor) == [(WALKWAY, 600), (WALKWAY, 100), (WALKWAY, 400)]


def test_an_object_is_split_picked_given_a_class_and_deleted(editor):
    for x_px in (10, 100):
        editor.click(x_px, 20, True)
    editor.paint([(5, 100)], 0.5, True)
    editor.split_object()
    assert objects_of(editor) == [(WALKWAY, 1601), (WALKWAY, 1200)]
    assert not editor.pick(60, 100)
    assert editor.pick(10, 20)
    editor.give_class(ROAD)
    assert objects_of(editor) == [(WALKWAY, 1601), (ROAD, 1200)]
    editor.delete_object()
    editor.delete_object()
    assert objects_of(editor) == [(WALKWAY, 1601)]
    editor.undo()
    editor.undo()
    assert objects_of(editor) == [(WALKWAY, 1601), (WALKWAY, 1200)]


def test_a_closed_polygon_is_reshaped_and_uncovers_what_was_under_it(editor):
    editor.fill(corners(0, 0, 160, 120), True)
    editor.choose_class(CAR)
    editor.fill(drawn := corners(20, 20, 100, 60), True)
    assert editor.outline.rings == (tuple(drawn),)
    editor.reshape(editor.outline.moving(Corner(0, 1), (59, 20)).moving(Corner(0, 2), (59, 59)))
    assert objects_of(editor) == [(WALKWAY, 17600), (CAR, 1600)]
    editor.reshape(editor.outline.adding(editor.outline.edge_near((40, 61), 3), (40, 100)))
    assert editor.mask[90, 40]
    editor.reshape(editor.outline.deleting(editor.outline.corner_near((41, 99), 3)))
    assert np.array_equal(editor.mask, block(20, 20, 60, 60))
    for _ in range(2):
        editor.reshape(editor.outline.deleting(Corner(0, 0)))
    assert objects_of(editor) == [(WALKWAY, 19200)]


def test_moving_a_corner_leaves_no_sliver_and_keeps_the_rest_of_the_mask(editor):
    ring = cv2.circle(np.zeros(SIZE, np.uint8), (80, 60), 50, 1, cv2.FILLED)
    cv2.circle(ring, (60, 60), 12, 0, cv2.FILLED)
    editor.label = Label.of_mask(ring > 0, State.DONE)
    assert len(editor.outline.rings) == 2
    editor.reshape(editor.outline.moving(editor.outline.corner_near((130, 60), 15), (100, 60)))
    assert not editor.mask[58:63, 115:].any()
    assert np.array_equal(editor.mask[:, :95], ring[:, :95] > 0)
    assert cv2.connectedComponents(editor.mask.view(np.uint8))[0] == 2


def test_a_removed_class_is_out_of_reach_and_keeps_its_objects(editor, store):
    editor.choose_class(CAR)
    editor.fill(corners(0, 0, 40, 40), True)
    store.edit(CAR, removed=True)
    editor.palette.refresh()
    assert editor.palette.chosen.id == WALKWAY
    assert (editor.pick(5, 5), editor.accept()) == (False, False)
    editor.paint([(20, 20)], 100, False)
    assert objects_of(editor) == [(CAR, 1600)]


def test_the_256th_object_is_as_separate_as_the_first(editor, tmp_path):
    dots = ((CAR, block(n % 100, n // 100, n % 100 + 1, n // 100 + 1)) for n in range(255))
    editor.label = Label.of_objects(SIZE, dots, State.DONE)
    editor.click(100, 100, True)
    editor.undo()
    editor.redo()
    assert objects_of(editor) == [(CAR, 1)] * 255 + [(WALKWAY, 1600)]
    write_label(path := tmp_path / "label.png", "0.png", editor.label)
    assert are_alike(read_label(path, "0.png"), editor.label)
    assert np.array_equal(editor.label.mask([WALKWAY]), block(80, 80, 120, 120))
