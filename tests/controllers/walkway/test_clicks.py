import numpy as np
import pytest

from lobula.controllers.boxes import Box
from lobula.controllers.walkway.method.candidates import Candidates
from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.method.prior import MOST_LESSONS, PriorLearner, lessons_among
from lobula.controllers.walkway.method.prompts import Click
from lobula.controllers.walkway.method.sam_clicks import SamClicker
from tests.fake_sam import FakeSam, logits_of, rectangle
from tests.photos import SIZE, path_mask, path_photo

BLANK, PHOTO = np.zeros(SIZE, bool), np.full((*SIZE, 3), 128, np.uint8)
LEFT, RIGHT = rectangle(10, 30, 30, 60), rectangle(120, 30, 30, 60)


def test_offline_a_click_takes_its_region_and_others_only_add_or_only_remove():
    photo = path_photo()
    photo[:30, :60] = 150  # grey too, but apart
    clicker, on, off = Clicker(photo), Click(80, 100, True), Click(20, 10, False)
    assert overlap(clicker.mask(BLANK, [on], 1), path_mask()) > 0.9
    both = clicker.mask(BLANK, [on, Click(20, 10, True)], 1)
    assert both[:25, :55].all()
    cleaned = clicker.mask(both, [off], 1)
    assert not cleaned[:30].any()
    assert overlap(cleaned, path_mask()) > 0.85
    assert (cleaned <= both).all()
    trimmed = clicker.mask(cleaned, [Click(22, 118, False)], 1)
    assert overlap(trimmed, cleaned) > 0.9, "a trim is local"


def test_offline_a_box_takes_what_is_in_its_middle_and_nothing_beyond():
    found = Clicker(path_photo()).mask(BLANK, [Box(40, 80, 80, 40)], 1)
    assert overlap(found, path_mask() & rectangle(40, 80, 80, 40)) > 0.9


def test_sam_is_shown_only_the_part_that_is_clicked_and_the_other_stays():
    sam = FakeSam(LEFT, RIGHT)
    clicker, prompts = Clicker(PHOTO, decode=sam), [Click(20, 60, True), Click(140, 60, True)]
    assert overlap(clicker.mask(BLANK, prompts[:1], 1), LEFT) > 0.95
    assert overlap(clicker.mask(BLANK, prompts, 1), LEFT | RIGHT) > 0.95
    assert [len(clicks) for clicks, _, _ in sam.calls] == [1, 1], "and one run a click"


def test_a_drawn_mask_changes_only_where_the_click_asks():
    drawn = rectangle(10, 30, 30, 30) | rectangle(40, 33, 5, 1) | rectangle(100, 5, 1, 9)
    found = Clicker(PHOTO, decode=FakeSam(LEFT)).mask(drawn, [Click(25, 66, True)], 1)
    assert (found >= drawn).all(), "even lines that SAM does not see"
    assert overlap(found, drawn | LEFT) > 0.95


def test_a_click_removes_what_sam_leaves_out():
    spilt = LEFT | rectangle(40, 30, 30, 60) | RIGHT
    found = Clicker(PHOTO, decode=FakeSam(LEFT)).mask(spilt, [Click(55, 60, False)], 1)
    assert overlap(found, LEFT | RIGHT) > 0.95
    assert np.array_equal(found[:, 100:], RIGHT[:, 100:])


def test_a_click_on_the_edge_only_trims_when_sam_would_drop_everything():
    found = Clicker(PHOTO, decode=FakeSam()).mask(LEFT, [Click(10, 60, False)], 1)
    assert not found[60, 10]
    assert overlap(found, LEFT) > 0.95


@pytest.mark.parametrize(("x", "y"), [(0, 0), (159, 119), (80, 10)])
def test_a_clicked_pixel_obeys_whatever_sam_says(x, y):
    assert Clicker(PHOTO, decode=FakeSam()).mask(BLANK, [Click(x, y, True)], 1)[y, x]
    assert not Clicker(PHOTO, decode=FakeSam(~BLANK)).mask(~BLANK, [Click(x, y, False)], 1)[y, x]


def test_a_box_adds_what_it_surrounds_and_guides_later_clicks():
    sam, box = FakeSam(LEFT, RIGHT), Box(118, 28, 34, 64)
    clicker = Clicker(PHOTO, decode=sam)
    assert overlap(clicker.mask(LEFT, [box], 1), LEFT | RIGHT) > 0.95
    clicker.mask(LEFT, [box, Click(130, 40, True)], 1)
    assert sam.calls[1][1] == sam.calls[0][1] is not None


def test_a_reading_that_obeys_the_click_goes_before_sams_favourite():
    def decode(*_):
        return Candidates(np.array([logits_of(RIGHT), logits_of(LEFT)]), favourite=0)

    assert overlap(Clicker(PHOTO, decode=decode).mask(BLANK, [Click(20, 60, True)], 1), LEFT) > 0.95


def test_the_prior_decides_where_sam_is_unsure():
    whole = LEFT | rectangle(40, 30, 60, 60)

    def unsure(*_):
        return Candidates(np.maximum(logits_of(LEFT), logits_of(whole) / 10)[None], favourite=0)

    knows_nothing = SamClicker(unsure, SIZE)
    knows_the_class = SamClicker(unsure, SIZE, logits_of(LEFT) / 10)
    for sam, expected in ((knows_nothing, whole), (knows_the_class, LEFT)):
        sketch = sam.after(sam.begin(BLANK), [Click(20, 60, True)])
        assert overlap(sam.finish(sketch, BLANK), expected) > 0.95


def test_a_better_clicker_answers_anew_only_what_sam_has_not():
    quick, prompts = Clicker(PHOTO), [Click(20, 60, True)]
    quick.mask(BLANK, prompts, 1)
    (first := Clicker(PHOTO, decode=FakeSam(LEFT))).take_over(quick)
    (second := Clicker(PHOTO, decode=(unasked := FakeSam()))).take_over(first)
    assert overlap(second.mask(BLANK, prompts, 1), LEFT) > 0.95
    assert not unasked.calls


def features_of(classes):
    """Each class has a look of its own."""
    return np.eye(8, dtype=np.float32)[classes[2::5, 2::5]]


def test_every_class_is_suggested_and_sam_draws_its_outline():
    learner, lesson = PriorLearner(), (3 * LEFT + 7 * RIGHT).astype(np.uint8)
    learner.learn("a", features_of(lesson), lesson)
    swapped = (7 * LEFT + 3 * RIGHT).astype(np.uint8)
    prior = learner.prior(features_of(np.roll(swapped, 3, axis=1)))
    rough, sharp = (Clicker(PHOTO, prior, sam).suggestion for sam in (None, FakeSam(LEFT, RIGHT)))
    for class_id in (3, 7):
        truth = swapped == class_id
        assert 0.5 < overlap(rough.classes == class_id, truth) < 0.8, "it is a patch astray"
        assert overlap(sharp.classes == class_id, truth) > 0.95


def test_nothing_is_suggested_until_a_class_is_seen_or_once_it_is_forgotten():
    learner, features = PriorLearner(), features_of(LEFT.astype(np.uint8))
    learner.learn("empty", features_of(BLANK.view(np.uint8)), BLANK.view(np.uint8))
    assert learner.prior(features) is None
    learner.learn("a", features, LEFT.view(np.uint8))
    assert learner.prior(features).class_ids == (0, 1)
    learner.forget("a")
    assert learner.prior(features) is None


def test_a_class_that_fills_every_lesson_fills_the_suggestion():
    learner, full = PriorLearner(), np.full(SIZE, 2, np.uint8)
    learner.learn("a", features_of(full), full)
    suggestion = Clicker(PHOTO, learner.prior(features_of(full)), FakeSam()).suggestion
    assert np.array_equal(suggestion.classes, full)


def test_a_click_that_yielded_a_scrap_is_shown_to_sam_again():
    sam = FakeSam(rectangle(18, 58, 5, 5), RIGHT)
    Clicker(PHOTO, decode=sam).mask(BLANK, [Click(20, 60, True), Click(140, 60, True)], 1)
    assert [len(clicks) for clicks, _, _ in sam.calls] == [1, 2]


def test_one_more_accepted_photo_leaves_the_earlier_lessons_as_they_are():
    before, after = lessons_among(range(100)), lessons_among(range(101))
    assert set(before) <= set(after)
    assert len(after) <= MOST_LESSONS
