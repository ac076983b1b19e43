import copy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method import pixels
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Visibility
from lobula.controllers.surveillance.method.geometry import Size, box_mask, rescaled
from lobula.controllers.surveillance.method.patrol import Curiosity, PatrolCalibration
from lobula.controllers.surveillance.method.shuffled import WIDTH
from lobula.controllers.surveillance.method.zones import Zone
from lobula.controllers.surveillance.store import scenes
from lobula.drivers.arrays import Damaged, write_arrays
from lobula.drivers.device import Command
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.room import Intruder
from tests.patrols import KINDS, Beat, contest, ours

WARDROBE = Intruder(np.full((9, 9, 4), 255, np.uint8), 0, z_m=(0, 1.9))


def copied(beat):
    """The room is made anew, since its cues hold on to the old one."""
    room = type(beat.room)(beat.address)
    memo = {id(beat.room): room, id(beat.patrol): None}
    twin = copy.deepcopy(beat, memo)
    twin.patrol = twin.motors.patrol(copy.deepcopy(beat.calibration), twin.rng)
    room.rover, room._angles_deg = copy.deepcopy(beat.room.rover), beat.room._angles_deg.copy()
    return twin


@pytest.fixture(scope="module")
def learned():
    beats = {}

    def learned(mount):
        if mount not in beats:
            beats[mount] = Beat(f"sim://room?seed=2&mount={mount}").learn()
        return copied(beats[mount])

    return learned


def run(beat, steps):
    return [beat.step() for _ in range(steps)]


@given(st.integers(0, 2**32 - 1))
def test_a_deviation_is_the_mahalanobis_distance(seed):
    rng, side = np.random.default_rng(seed), 8
    memory = np.zeros((side + 2, pixels.LAYERS, side + 2), np.float32)
    pictures = (rng.normal(0, 8, (300, 3)) @ rng.normal(0, 1, (3, 3)) + 120).astype(np.float32)
    gain, inside = np.ones((3, side, side), np.float32), np.ones((side, side), np.uint8)
    for colour in pictures[:150]:
        seen = gain * colour[:, None, None]
        pixels.learn(memory, seen, gain, inside, 0 * inside, 0 * gain[0], 1, 1, 0.0, 30.0, 4.0)
    spread = np.cov(pictures[:150].T, bias=True)
    spread += np.eye(3) * (1.5**2 + (40**2 + 24 * spread.trace()) / 151**2)
    miss = pictures[-1] - pictures[:150].mean(axis=0)
    noise = pixels.noise_factors(memory, gain, 1, 1, 1.5, 40.0, 0.0, 0.0, 1.0)
    seen = gain * pictures[-1][:, None, None]
    found = pixels.deviations(memory, noise, seen, gain, inside, 1, 1, 4.0, 0.0)
    assert found == pytest.approx(np.sqrt(miss @ np.linalg.solve(spread, miss)), rel=0.01)


@pytest.mark.parametrize("mount", ["rover", "pan-tilt"])
@pytest.mark.slow
def test_a_patrol_catches_dark_and_small_intruders_and_ignores_the_flicker(learned, mount):
    beat = learned(mount)
    (tally,) = contest(beat, [ours], 0.3, len(KINDS))
    assert all(all(caught) for caught in tally.caught.values())
    assert not any(tally.quiet)
    assert np.hypot(beat.room.rover.x_m, beat.room.rover.y_m) < 0.2


def test_the_band_of_the_learned_matrix_shifts_with_the_turn(learned):
    beat = learned("pan-tilt")

    def offset(turn):
        now = beat.detector.situation._replace(command=np.array([turn, 0, 0, turn, 0, 0]))
        return beat.detector.model.matrix(now)[WIDTH // 2].argmax() - WIDTH // 2

    power = beat.calibration.powers[0]
    assert offset(-power) < offset(0) == 0 < offset(power)


def test_exploration_prefers_progress_to_noise():
    curiosity = Curiosity(["noise", "turn"], np.random.default_rng(0))
    for step in range(6):
        curiosity.note("noise", 0.01 * (-1) ** step)
        curiosity.note("turn", 0.002)
    assert 0.75 < np.mean([curiosity.choose(["noise", "turn"]) == "turn" for _ in range(200)]) < 1


@pytest.mark.slow
def test_a_standing_intruder_outlasts_time_and_a_light_switch_until_accepted(learned):
    beat = learned("fixed")
    beat.send_in("large dark")
    assert all(detection.intruders for detection in run(beat, 250)[1:])
    beat.room.cue("Switch the light")
    detections = run(beat, 60)
    assert all(detection.intruders for detection in detections)
    assert sum(detection.light_switched for detection in detections) == 1
    beat.detector.accept()
    assert not any(detection.intruders for detection in run(beat, 30))


def test_somebody_who_passes_during_learning_does_not_blind_it():
    beat = Beat("sim://room?seed=2&mount=fixed")
    beat.learn(lambda: beat.steps == 100 and beat.send_in("large dark", walks=True, stays_s=4))
    run(beat, 20)
    beat.send_in("1% dark")
    assert any(detection.intruders for detection in run(beat, 10))


def test_a_light_switch_raises_no_alarm_and_hides_no_newcomer(learned):
    beat = learned("fixed")
    beat.room.cue("Switch the light")
    assert not any(detection.intruders for detection in run(beat, 5))
    beat.send_in("large dark", walks=True)
    assert all(detection.intruders for detection in run(beat, 20)[9:])


def test_shake_and_zoom_are_compensated_and_new_ground_is_learned(learned):
    beat, rng = learned("fixed"), np.random.default_rng(0)
    for step in range(120):
        beat.room.rover.heading_rad += 0.008
        change = cv2.getRotationMatrix2D((160, 120), rng.normal(0, 0.3), 1.03 + step / 300)
        change[:, 2] += rng.normal(0, 1.5, 2)
        picture = cv2.warpAffine(
            beat.room.read().image, change, (320, 240), borderMode=cv2.BORDER_REFLECT
        )
        detection = beat.detector.see(picture)
        assert not detection.intruders
        assert detection.visibility is Visibility.CLEAR
    assert len(beat.detector.atlas.views) > 2


def paint_zone(detector, zone, box, on):
    """As a stored scene may have it. The box is on a picture of 320 by 240 pixels."""
    detector.zones.clear()
    mask = box_mask(rescaled(box, Size(320, 240), detector.size), detector.size)
    for view, part in detector.atlas.showing(mask, on.view, on.pose):
        view.zones[part > 0] = zone


def test_a_covered_camera_is_told_from_a_knocked_one_and_both_recover(learned):
    beat = learned("fixed")
    paint_zone(beat.detector, Zone.WATCH, Box(0, 0, 32, 24), beat.detection)
    for cue, sight in (
        ("Cover the lens", Visibility.COVERED),
        ("Cover the lens", Visibility.CLEAR),
        ("Knock the camera", Visibility.KNOCKED),
    ):
        beat.room.cue(cue)
        detections = run(beat, 20)
        assert detections[-1].visibility is sight
        assert not any(detection.intruders for detection in detections)
    assert any(detection.jolted for detection in run(beat, 40))
    assert beat.detection.visibility is Visibility.CLEAR
    beat.send_in("large dark")
    assert run(beat, 2)[-1].intruders


@pytest.mark.parametrize("cause", ["knock", "accept"])
def test_a_scene_just_learned_does_not_give_way_to_somebody_who_stands_in_it(learned, cause):
    beat = learned("fixed")
    if cause == "knock":
        beat.room.cue("Knock the camera")
    else:
        beat.room.intruders = [WARDROBE]
        run(beat, 5)
        beat.detector.accept()
    run(beat, 70)
    beat.room.cue("Standing intruder")
    assert all(detection.intruders for detection in run(beat, 120)[1:])


def test_a_change_is_accepted_after_the_camera_has_turned_away(learned):
    beat = learned("pan-tilt")
    run(beat, 12)
    beat.send_in("large bright")
    assert any(beat.step().out_of_sight for _ in range(60))
    beat.detector.accept()
    assert not any(detection.intruders for detection in run(beat, 130))


@pytest.mark.parametrize("mount", ["fixed", "pan-tilt"])
@pytest.mark.slow
def test_a_change_to_infrared_and_back_is_a_light_switch_and_the_watch_goes_on(learned, mount):
    beat = learned(mount)
    for lens in (lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), lambda image: image):
        beat.lens, beat.room.intruders = lens, []
        detections = run(beat, 140)
        assert detections[0].light_switched
        assert not any(detection.intruders or detection.jolted for detection in detections)
        beat.send_in("large dark")
        assert run(beat, 3)[-1].intruders


def test_a_knock_within_a_known_scene_is_noticed(learned):
    beat = learned("rover")
    run(beat, 5)
    beat.room.cue("Knock the camera")
    assert any(detection.jolted for detection in run(beat, 10))


@pytest.mark.parametrize(("zone", "alarms"), [(Zone.IGNORE, False), (Zone.WATCH, True)])
def test_a_zone_stays_on_the_scene_as_the_camera_turns(learned, zone, alarms):
    beat = learned("rover")
    beat.patrol, beat.command = None, Command()
    detection = run(beat, 2)[-1]
    paint_zone(beat.detector, zone, Box(112, 48, 96, 144), detection)
    beat.send_in("1% dark")
    beat.command = Command(0.1, -0.1)
    assert {bool(detection.intruders) for detection in run(beat, 14)[1:]} == {alarms}
    beat.command = Command()
    beat.send_in("1% dark")
    assert bool(run(beat, 2)[-1].intruders) is not alarms


@pytest.mark.slow
def test_an_intruder_is_kept_in_mind_until_the_place_is_seen_empty(learned):
    beat = learned("pan-tilt")
    run(beat, 12)
    beat.send_in("large bright")
    detections = run(beat, 130)
    away = "".join("-" if each.intruders or each.out_of_sight else "x" for each in detections)
    assert any(each.out_of_sight for each in detections)
    assert "x" * 5 not in away
    assert len({one.visitor for each in detections for one in each.intruders}) == 1
    beat.room.intruders = []
    assert not run(beat, 130)[-1].out_of_sight


@pytest.mark.slow
def test_a_saved_scene_is_armed_and_finds_its_place(learned, tmp_path):
    beat, path = learned("pan-tilt"), tmp_path / "scene.npz"
    scenes.write(path, scenes.copy_of(beat.detector, beat.calibration))
    run(beat, 25)
    beat.detector, calibration = scenes.read(path)
    assert (calibration.powers == beat.calibration.powers).all()
    assert all(each.visibility is Visibility.CLEAR and not each.intruders for each in run(beat, 20))
    beat.send_in("1% dark")
    assert any(each.intruders for each in run(beat, 5))


def test_a_damaged_or_newer_scene_is_named(tmp_path):
    arrays, path = (
        scenes.copy_of(ChangeDetector(scenes.Size(160, 120)), PatrolCalibration()),
        tmp_path / "scene.npz",
    )
    write_arrays(path, 99, arrays)
    with pytest.raises(LobulaError, match="newer Lobula"):
        scenes.read(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(Damaged):
        scenes.read(path)
