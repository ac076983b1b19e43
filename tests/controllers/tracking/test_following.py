"""Each case is run with the filters alone, and with SAM where it can be downloaded."""

import cv2
import numpy as np
import pytest

from lobula.controllers.boxes import Box
from lobula.controllers.tracking.targets import CameraMotion, TrackState
from lobula.controllers.tracking.tracker import Tracker
from tests.stages import Stage, standing, through_lens

SEEN, COASTING, LOST = TrackState.SEEN, TrackState.COASTING, TrackState.LOST


@pytest.fixture(params=["filters", pytest.param("sam", marks=pytest.mark.outside)])
def start(request):
    def start(image, box):
        tracker = Tracker(box, waits=True)
        tracker.open()
        assert is_on(tracker.update(image), box, 0.999)
        tracker.update(image.copy())
        assert ("less surely" in tracker.note) == (request.param == "filters")
        return tracker

    return start


def is_on(track, box, least_overlap=0.6):
    return track.state is SEEN and track.box.overlap(box) > least_overlap


def test_it_coasts_behind_a_post_and_goes_on(start):
    stage, boxes = Stage(), [standing(x) for x in range(100, 300, 4)]
    post = stage.post, Box(178, 45, 44, 150)
    images = [stage.picture((stage.red, box), post) for box in boxes]
    tracker = start(images[0], boxes[0])
    tracks = [tracker.update(image) for image in images[1:]]
    behind = boxes.index(standing(200))
    assert tracks[behind - 1].state is COASTING
    assert tracks[behind - 1].box.overlap(boxes[behind]) > 0.3
    assert LOST not in {track.state for track in tracks}
    assert is_on(tracks[-1], boxes[-1])


def test_it_says_lost_and_finds_the_target_elsewhere_at_another_size(start):
    stage, back = Stage(1), standing(320, 140, height=100)
    tracker = start(stage.with_target(standing(80)), standing(80))
    for x in range(81, 90):
        tracker.update(stage.with_target(standing(x)))
    tracks = [tracker.update(stage.picture((stage.blue, standing(220)))) for _ in range(40)]
    assert SEEN not in {track.state for track in tracks}
    assert tracks[25:] == [(LOST, None)] * 15
    assert is_on([tracker.update(stage.with_target(back)) for _ in range(30)][-1], back)


def test_a_twin_that_was_there_all_along_is_not_taken_for_the_target(start):
    stage = Stage(2)
    twin, own = (stage.red, standing(260)), (stage.red, standing(100))
    tracker = start(stage.picture(twin, own), standing(100))
    for _ in range(6):
        tracker.update(stage.picture(twin, own))
    assert SEEN not in {tracker.update(stage.picture(twin)).state for _ in range(40)}
    assert is_on([tracker.update(stage.picture(twin, own)) for _ in range(20)][-1], own[1])


def test_it_keeps_to_its_own_when_a_look_alike_crosses_in_front(start):
    stage = Stage(3)
    steps = [(standing(130 + step), standing(250 - step, 128)) for step in range(0, 120, 4)]
    images = [stage.picture((stage.red, own), (stage.red, other)) for own, other in steps]
    tracker = start(images[0], steps[0][0])
    assert is_on([tracker.update(image) for image in images[1:]][-1], steps[-1][0])


def test_a_target_that_walks_out_is_lost_at_once(start):
    stage = Stage(4)
    tracker = start(stage.with_target(standing(340)), standing(340))
    tracks = [tracker.update(stage.with_target(standing(x))) for x in range(345, 450, 5)]
    assert tracks[-1].state is LOST
    assert all(box.left + box.width <= 400 for _, box in tracks if box)


def test_it_follows_a_zoom_that_nobody_tells_it_of(start):
    stage, box = Stage(5), standing(180, height=60)
    tracker = start(stage.with_target(box), box)
    for zoom in np.geomspace(1, 2.5, 30):
        image, now = through_lens(stage.with_target(box), box, zoom)
        track = tracker.update(image)
    assert is_on(track, now, 0.7)


def test_a_sudden_turn_and_zoom_are_followed_by_the_hint(start):
    stage, box = Stage(6), standing(150, height=60)
    tracker = start(stage.with_target(box), box)
    image, now = through_lens(stage.with_target(box), box, 2, right_px=220)
    assert is_on(tracker.update(image, CameraMotion(220, 0, 2)), now, 0.8)


@pytest.mark.parametrize("scale", [0.5, 3])
def test_the_picture_may_change_its_size(start, scale):
    stage, box = Stage(7), standing(300)
    tracker = start(stage.with_target(box), box)
    for _ in range(6):
        track = tracker.update(cv2.resize(stage.with_target(box), None, fx=scale, fy=scale))
        assert is_on(track, box.moved(scale, np.zeros(2)), 0.7)


def test_a_film_gives_the_same_boxes_each_time_also_in_grey(start):
    stage, boxes = Stage(8), [standing(x) for x in range(100, 160, 3)]
    images = [cv2.cvtColor(stage.with_target(box), cv2.COLOR_RGB2GRAY) for box in boxes]
    trackers = start(images[0], boxes[0]), start(images[0], boxes[0])
    first, second = ([each.update(image) for image in images[1:]] for each in trackers)
    assert first == second
    assert is_on(first[-1], boxes[-1])


def test_a_blank_picture_shows_no_target(start):
    stage = Stage(9)
    tracker = start(image := stage.with_target(standing(200)), standing(200))
    assert SEEN not in {tracker.update(np.full_like(image, 255)).state for _ in range(8)}
