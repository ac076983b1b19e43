import csv
from dataclasses import replace

import cv2
import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.loop import Finished
from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.job.route import RouteJob
from lobula.controllers.teaching.method.action_selection import ExtractorSelection
from lobula.controllers.teaching.method.route.arrival import Arrival
from lobula.controllers.teaching.method.route.key_frames import learn_route
from lobula.controllers.teaching.method.route.localiser import Localiser
from lobula.controllers.teaching.method.route.steering import towards
from lobula.controllers.teaching.service import simulated
from lobula.controllers.teaching.store.skills import load_skill, saving_skill
from lobula.drivers.address import Address
from lobula.drivers.device import RANGE, STOP, Actuator, Description, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from tests.fake_dino import fake_patches
from tests.support import write_video

ROBOT = Description("Robot", 10, True, frozenset({Actuator.DRIVE}))
PLACES = 16


def view(place, shift=0.0, zoom=1.0):
    """Each place is a pattern of its own."""
    coarse = np.random.default_rng(place).integers(255, size=(24, 32, 3), dtype=np.uint8)
    scene = cv2.resize(coarse, (320, 240), interpolation=cv2.INTER_CUBIC)
    moved = np.array([[zoom, 0, 80 - 160 * zoom + 160 * shift], [0, zoom, 60 - 120 * zoom]])
    return cv2.warpAffine(scene, moved, (160, 120))


@pytest.fixture(scope="module")
def route():
    return learn_route(enumerate(map(view, range(PLACES))), fake_patches, "walk")


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr("lobula.controllers.teaching.store.library._dino", lambda *_: fake_patches)


def test_it_is_placed_and_turned_from_midway_through_pauses_and_hurrying(route):
    localiser = Localiser(route, fake_patches)
    for place, shift in ((5, 0.2), (5, -0.1), (6, 0.03), (8, -0.25), (10, 0.11)):
        fix = localiser.locate(view(place, shift) // 3)
        assert (fix.is_sure, fix.key) == (True, place)
        assert fix.shift == pytest.approx(shift, abs=0.015)


def test_it_finds_the_cameras_zoom(route):
    localiser = Localiser(route, fake_patches)
    fixes = [localiser.locate(view(0, zoom=0.63)) for _ in range(4)]
    assert (fixes[-1].is_sure, fixes[-1].key) == (True, 0)
    assert localiser.zoom == pytest.approx(0.63, abs=0.01)


@pytest.mark.usefixtures("stand_in")
def test_it_stops_off_the_route_goes_on_once_back_and_ends_at_the_end(route):
    (job := RouteJob(route)).prepare(ROBOT)

    def step(picture):
        return job.step(Reading(picture), ROBOT)

    command = step(view(0, 0.15))
    assert command.left > command.right
    assert "right" in job.situation
    assert job.situation.endswith(", 0% of the way.")
    assert ([step(view(99)) for _ in range(9)][-1], job.asks) == (STOP, True)
    assert all(step(view(place)) != STOP for place in range(11, PLACES))
    while step(view(PLACES - 1)) != STOP:
        assert not job.has_arrived
    assert job.situation == "It has arrived."
    with pytest.raises(Finished):
        step(view(PLACES - 1))


@pytest.mark.usefixtures("stand_in")
def test_it_waits_while_its_range_finder_sees_something_near(route):
    (job := RouteJob(route)).prepare(ROBOT)
    assert job.step(Reading(view(0), sensors={RANGE.name: 0.3}), ROBOT) == STOP
    assert job.situation == "Stopped, because something is in the way."
    assert job.step(Reading(view(0), sensors={RANGE.name: 2.0}), ROBOT) != STOP
    assert job.step(Reading(view(0)), ROBOT) == STOP
    assert job.situation == "Stopped, because the range finder is silent."


def test_it_arrives_on_time_though_the_walker_paused_and_the_last_view_is_never_recognised():
    arrival, steps = Arrival(np.array([*range(0, 100, 10), *range(900, 1110, 10)])), 0
    while not arrival.has_arrived:
        arrival.note(min(round(steps / 7), 29), pace=1)
        steps += 1
    assert steps / 7 == pytest.approx(30, abs=0.6)


def test_a_round_trip_has_not_arrived_at_its_start():
    pictures = [view(0, 0.05), *map(view, range(1, PLACES)), view(0)]
    localiser = Localiser(learn_route(enumerate(pictures), fake_patches, "walk"), fake_patches)
    assert [localiser.locate(view(0)).key for _ in range(3)] == [0] * 3


def test_a_car_keeps_rolling_and_a_fast_robot_keeps_to_a_walk():
    spin, lock = (towards(1, replace(ROBOT, turns_on_the_spot=each)) for each in (True, False))
    assert spin.left == -spin.right > 0
    assert lock.left > lock.right == 0
    assert towards(0, replace(ROBOT, top_speed_m_s=4)).left == 0.25


@pytest.mark.usefixtures("stand_in")
def test_a_video_keeps_only_new_views_and_places_are_its_frames(tmp_path):
    video = write_video(tmp_path / "walk.MP4", [view(n // 9) for n in range(9 * PLACES)], 30)
    skill, report, later = tmp_path / "a.skill", tmp_path / "a.csv", tmp_path / "later"
    later.mkdir()
    for number, place in enumerate((8, 9, 11)):
        PIL.Image.fromarray(view(place, 0.1)).save(later / f"{number + 9}.png")
    assert run(["teach", "learn", str(video), "--out", str(skill)]) == 0
    assert len(load_skill(skill)) == PLACES
    assert run(["teach", "run", str(skill), str(later), "--decisions", str(report)]) == 0
    rows = list(csv.DictReader(report.read_text().splitlines()))
    assert [(row["sure"], row["place"]) for row in rows] == [("1", "72"), ("1", "81"), ("1", "99")]
    assert all(float(row["left"]) > float(row["right"]) for row in rows)


@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        ([view(0)] * 20, "at least 8 different views, and walk shows 1"),
        ([view(0) * 0] * 20, "walk shows 0"),
        ([view(0), np.rot90(view(1))], "Picture 2 of walk has another shape"),
    ],
)
def test_a_bad_walk_is_named(pictures, cause):
    with pytest.raises(LobulaError, match=cause):
        learn_route(enumerate(pictures), fake_patches, "walk")


def test_without_the_model_a_route_says_what_it_lacks(tmp_path, capsys):
    PIL.Image.fromarray(view(0)).save(tmp_path / "1.png")
    assert run(["teach", "learn", str(tmp_path), "--out", str(tmp_path / "a.skill")]) == 1
    assert "A walked route needs a pretrained model" in capsys.readouterr().err


def test_a_newer_or_damaged_route_is_refused(route, tmp_path):
    with saving_skill(path := tmp_path / "a.skill") as save:
        save(route)
    assert np.array_equal(load_skill(path).preview(3), route.preview(3))
    for change, cause in (({"version": 2}, "newer Lobula"), ({"frames": [1]}, "not a whole")):
        with path.open("wb") as file:
            np.savez(file, **{"version": 1, **vars(route), **change})
        with pytest.raises(LobulaError, match=cause):
            load_skill(path)


def test_the_simulated_route_keeps_its_path_and_changes_its_light():
    park = open_device("sim://route?length=5&seed=1")
    marks, first = park.scene().marks, park.read().image
    park.new_trial()
    assert abs(park.read().image.mean() - first.mean()) > 5
    while not park.is_over:
        park.write(park.teach())
        park.read()
    assert (park.scene().marks, park.has_arrived, park.has_touched) == (marks, True, False)


@pytest.mark.outside
def test_a_walk_in_the_park_is_repeated_under_other_light(tmp_path):
    park, photos, skill = "sim://route?park=6&length=15", tmp_path / "walk", tmp_path / "a.skill"
    assert run(["teach", "demonstrate", park, "--walk", "--out", str(photos)]) == 0
    assert run(["teach", "learn", str(photos), "--out", str(skill)]) == 0
    route, address = load_skill(skill), Address.parse(park)
    (trial,) = simulated.run_trials(route, address, 1, 5, ExtractorSelection.SUBSETS, unwatched)
    assert (trial.arrived, trial.contact) == (True, False)
