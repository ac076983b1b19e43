import json
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.pretrained.sam import Encoding, Followed
from lobula.controllers.progress import Cancelled, unwatched
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.method.propagation import SETTINGS, FlowCarrier, SamCarrier
from lobula.controllers.walkway.service import propagation
from lobula.controllers.walkway.service.frames import open_for_labelling
from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.collection import Collection, open_collection
from lobula.controllers.walkway.store.label import Label, State, are_alike
from lobula.drivers.errors import LobulaError
from tests.moving_squares import SIZE, scene, scene_folder, texture
from tests.photos import opened, stored
from tests.support import eventually, write_video

pytestmark = pytest.mark.usefixtures("offline")

SMALL = replace(SETTINGS, flow_size_px=(192, 320))


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "walk.mp4", [scene(frame)[0] for frame in range(6)])


@pytest.fixture
def propagate(capsys, tmp_path, video):
    def call(mask, *options):
        if mask is not None:
            mask.save(tmp_path / "first.png")
        paths = (video, "--mask", tmp_path / "first.png", "--out", tmp_path / "out")
        return run(["walkway", "propagate", *map(str, paths), *options]), *capsys.readouterr()

    return call


@pytest.fixture
def walkway(station, monkeypatch):
    monkeypatch.setattr(propagation, "FlowCarrier", lambda: FlowCarrier(SMALL))
    return WalkwayController(station)


@pytest.fixture
def frames(workspace, tmp_path):
    return Collection(workspace, scene_folder(tmp_path / "frames", 7))


def label_of(frame, state=State.DONE, class_ids=(WALKWAY, WALKWAY)):
    return Label(scene(frame)[1], class_ids, state)


def carried(walkway, labeller, start, direction):
    labeller.go_to(start)
    walkway.carrying.carry(labeller, direction)
    eventually(lambda: not walkway.busy)
    return [stored(walkway, name) for name in labeller.names]


def test_the_command_follows_an_object_offline_and_says_what_it_lacks(propagate, tmp_path):
    status, out, errors = propagate(PIL.Image.fromarray(scene(0)[1] == 1), "--json")
    assert (status, json.loads(out)["frames"], json.loads(out)["lost"]) == (0, 6, [])
    assert "optical flow alone" in errors
    assert "SAM 2.1" in errors
    masks = [np.asarray(PIL.Image.open(tmp_path / "out" / f"{n:06d}.png")) for n in range(6)]
    assert np.array_equal(masks[0], (scene(0)[1] == 1) * 255)
    assert overlap(masks[5] == 255, scene(5)[1] == 1) > 0.75
    assert overlap(masks[0] == 255, scene(5)[1] == 1) < 0.35, "pasting would not pass"


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_several_objects_keep_their_values(propagate, tmp_path, mode):
    colours = np.array([(0, 0, 0), (200, 0, 0), (0, 90, 255)], np.uint8)
    first = PIL.Image.fromarray(colours[scene(0)[1]]).convert(mode, dither=PIL.Image.Dither.NONE)
    assert propagate(first)[0] == 0
    last = PIL.Image.open(tmp_path / "out" / "000005.png")
    assert last.mode == mode
    before, after = np.asarray(first.convert("RGB")), np.asarray(last.convert("RGB"))
    for number in (1, 2):
        colour = before[scene(0)[1] == number][0]
        assert overlap((after == colour).all(axis=2), scene(5)[1] == number) > 0.75


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.zeros(SIZE, np.uint8), "is empty"),
        (np.ones((48, 80), np.uint8), "80 × 48 pixels, but the video has 160 × 96"),
        (np.indices(SIZE, np.uint8)[0], "one for each object"),
    ],
)
def test_a_mask_that_will_not_do_is_refused(propagate, tmp_path, pixels, cause):
    status, _, errors = propagate(PIL.Image.fromarray(pixels))
    assert (status, cause in errors, (tmp_path / "out").exists()) == (1, True, False)


def test_only_its_own_masks_are_replaced_and_none_is_left_over(propagate, tmp_path, video):
    assert propagate(PIL.Image.fromarray(scene(0)[1]))[0] == 0
    write_video(video, [scene(frame)[0] for frame in range(2)])
    assert propagate(None)[0] == 0
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == ["000000", "000001"]
    PIL.Image.fromarray(scene(1)[1]).save(own := tmp_path / "out" / "000001.png")
    content = own.read_bytes()
    assert "no carried mask" in propagate(None)[2]
    assert own.read_bytes() == content


def test_flow_is_unsure_from_a_cut_onwards():
    carrier = FlowCarrier(SMALL)
    carrier.begin(carrier.look(scene(0)[0]), scene(0)[1])
    assert carrier.step(carrier.look(scene(1)[0]))[1:] == ((), ())
    elsewhere = carrier.look(texture(9, *SIZE, (120, 120, 120)))
    for _ in range(2):
        found = carrier.step(elsewhere)
        assert sorted(found.unsure + found.lost) == [1, 2]


class ScriptedSam:
    """An object's memory is its first column, and the script gives its answer by that."""

    def __init__(self, answers):
        self.answers = answers

    def remember(self, encoding, mask, frame):
        return int(mask[0].argmax())

    def follow(self, encoding, frame, labelled, recent, recent_maps):
        logits, iou = self.answers[labelled[0]]
        return Followed(np.array([logits], np.float32), iou, None)


def test_sam_gives_a_pixel_to_the_surest_object_and_tells_its_doubts():
    answers = [([5, 2, -1, -9], 0.95), ([-3, 4, 1, -9], 0.4), ([-9, -9, -9, -9], 0.1)]
    carrier, view = SamCarrier(ScriptedSam(answers)), Encoding(None, None, None, 1, 4)
    carrier.begin(view, np.array([[1, 2, 7, 0]], np.uint8))
    found = carrier.step(view)
    assert (found.objects.tolist(), found.unsure, found.lost) == ([[1, 2, 2, 0]], (2,), (7,))


def test_objects_are_carried_both_ways_with_their_classes(walkway, workspace, frames):
    dog = ClassStore(workspace).add("dog").id
    frames.save("3.png", label_of(3, class_ids=(dog, WALKWAY)))
    labeller = opened(walkway, frames.folder)
    assert carried(walkway, labeller, 3, 1)[:3] == [None] * 3
    labels = carried(walkway, labeller, 3, -1)
    assert [label.state for label in labels].count(State.CARRIED) == 6
    for frame in (0, 6):
        assert overlap(labels[frame].mask([dog]), scene(frame)[1] == 1) > 0.75
        assert overlap(labels[frame].mask([WALKWAY]), scene(frame)[1] == 2) > 0.75


@pytest.mark.parametrize(
    ("state", "imported"), [(State.EDITED, False), (State.DONE, False), (State.DONE, True)]
)
def test_a_label_on_the_way_is_kept_and_carried_on(walkway, frames, state, imported):
    frames.save("0.png", label_of(0))
    own = replace(Label.of_mask(scene(3)[1] == 2, state), imported=imported)
    frames.save("3.png", own)
    frames.save("5.png", label_of(0, State.UNSURE))
    frames.save("6.png", label_of(0, State.SUGGESTED))
    labels = carried(walkway, opened(walkway, frames.folder), 0, 1)
    assert are_alike(labels[3], own)
    assert [len(label.class_ids) for label in labels] == [2, 2, 2, 1, 1, 1, 1]
    assert labels[5].state is labels[6].state is State.CARRIED
    assert overlap(labels[5].objects > 0, scene(5)[1] == 2) > 0.75


def test_nothing_is_carried_past_a_frame_that_was_accepted_as_empty(walkway, frames):
    frames.save("0.png", label_of(0))
    frames.save("2.png", Label.of_mask(np.zeros(SIZE, bool), State.NO_WALKWAY))
    frames.save("5.png", label_of(5))
    labels = carried(walkway, opened(walkway, frames.folder), 0, 1)
    assert [frame for frame, label in enumerate(labels) if label is None] == [3, 4]


def test_an_edit_made_while_its_frame_is_worked_out_is_kept(walkway, frames, monkeypatch):
    frames.save("5.png", label_of(5))
    labeller, step = opened(walkway, frames.folder), FlowCarrier.step

    def while_the_user_paints(carrier, view):
        labeller.go_to(6)
        eventually(lambda: labeller.editor)
        with labeller.lock:
            labeller.editor.paint([(5, 5)], 3, True)
        return step(carrier, view)

    monkeypatch.setattr(FlowCarrier, "step", while_the_user_paints)
    assert carried(walkway, labeller, 5, 1)[6].state is State.EDITED
    assert not walkway.state.autosaver.refusals


def test_cancelling_keeps_the_drafts_so_far(walkway, frames, monkeypatch):
    frames.save("0.png", label_of(0))
    step = FlowCarrier.step

    def cancelled(carrier, view):
        eventually(lambda: walkway.task)
        walkway.task.cancel()
        return step(carrier, view)

    monkeypatch.setattr(FlowCarrier, "step", cancelled)
    labels = carried(walkway, opened(walkway, frames.folder), 0, 1)
    assert (labels[1].state, labels[2:]) == (State.CARRIED, [None] * 5)


def test_it_stops_once_everything_has_been_lost_for_a_while(walkway, frames, monkeypatch):
    frames.save("0.png", label_of(0))
    sam = ScriptedSam([([-9], 0.0)])
    sam.encode = lambda picture: Encoding(None, None, None, *SIZE)
    monkeypatch.setattr(propagation, "VideoSam", lambda *_, **__: sam)
    monkeypatch.setattr(propagation, "MOST_EMPTY_FRAMES", 2)
    labels = carried(walkway, opened(walkway, frames.folder), 0, 1)
    assert [label and label.state for label in labels[1:4]] == [State.LOST, State.LOST, None]
    assert "With an object lost: 2. It stopped" in walkway.state.notice.text


def test_drafts_are_accepted_or_discarded_in_bulk(walkway, frames):
    for frame, state in enumerate((State.EDITED, State.CARRIED, State.UNSURE, State.LOST)):
        frames.save(f"{frame}.png", label_of(frame, state))
    frames.save("4.png", Label.of_mask(np.zeros(SIZE, bool), State.LOST))
    labeller = opened(walkway, frames.folder)

    def after(action, *arguments):
        action(labeller, *arguments)
        eventually(lambda: not walkway.busy and not walkway.state.autosaver.unsaved)
        return " ".join(state.value for state, _ in frames.states().values())

    assert after(walkway.carrying.accept_drafts, False) == "edited done unsure lost lost"
    assert after(walkway.carrying.accept_drafts, True) == "edited done done done lost"
    assert after(walkway.carrying.discard_drafts) == "edited done done done"


@pytest.fixture
def long_video(tmp_path):
    return write_video(tmp_path / "long.mp4", [scene(frame)[0] for frame in range(25)], 25)


def test_labels_survive_every_change_of_rate(workspace, long_video):
    def at(rate_hz):
        return open_for_labelling(workspace, long_video, rate_hz, unwatched)

    usual, rates = at(None)
    assert (usual.names[1:], rates.chosen_hz) == (["frame-00000520.jpg"], 2)
    usual.save("frame-00000520.jpg", label_of(13))
    stamp = (usual.folder / "frame-00000520.jpg").stat().st_mtime_ns
    assert len(at(10)[0].names) == 10
    every, rates = at(rates.full_hz)
    assert len(every.names) == 25
    every.save("frame-00000040.jpg", label_of(1, State.EDITED))
    every.save("frame-00000080.jpg", label_of(2, State.CARRIED))
    assert [name[-7:-4] for name in at(1)[0].names] == ["000", "040", "520"]
    assert at(None)[1].chosen_hz == 1
    assert len(open_collection(workspace, long_video).states()) == len(at(25)[0].states()) == 3
    assert (usual.folder / "frame-00000520.jpg").stat().st_mtime_ns == stamp
    with pytest.raises(LobulaError, match="60 frames a second"):
        at(60)


def test_a_change_of_rate_that_is_cancelled_leaves_the_old_one(workspace, long_video):
    before, _ = open_for_labelling(workspace, long_video, None, unwatched)

    def cancel(progress):
        if progress.note.startswith("Taking") and progress.done > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        open_for_labelling(workspace, long_video, 25, cancel)
    after, rates = open_for_labelling(workspace, long_video, None, unwatched)
    assert (after.names, rates.chosen_hz) == (before.names, 2)
