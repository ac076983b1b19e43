"""Surveillance while turning: against MOG2, with parts left out, and how it explores.

The arguments are any of `exploration`, `ablation` and `panoramas`, and `short` for a brief patrol.
"""

import copy
import sys

import cv2
import numpy as np

from lobula.controllers.surveillance.method.change_detector import ChangeDetector, DetectorParts
from lobula.controllers.surveillance.method.patrol import Curiosity
from lobula.controllers.surveillance.method.shuffled import ShuffledLinearModel
from tests.benchmarks.timing import use_one_core
from tests.patrols import Beat, contest, ours
from tests.support import SHARED_DATA

PANORAMAS = sorted((SHARED_DATA / "panoramas").glob("*.png"))


def boxes_over(changed, least_share, image):
    _, _, stats, _ = cv2.connectedComponentsWithStats(changed.astype(np.uint8))
    shares = stats[1:, 4] / changed.size
    boxes = (
        stats[1:, :4][shares > least_share] / (changed.shape[::-1] * 2) * (image.shape[1::-1] * 2)
    )
    return shares.max(initial=0), list(boxes)


class CompensatedMog2:
    """MOG2 that follows the camera: the recent pictures are aligned to this one, and replayed.

    OpenCV's model cannot be warped, and this comes to the same. Motion is a homography from
    Lucas-Kanade flow, and the light is levelled. Its settings were the best of four on one photo.
    """

    history, variance_threshold, least_share = 2, 100, 0.002

    def __init__(self):
        self.earlier, self.grey, self.largest, self.threshold = [], None, [], np.inf

    def arm(self):
        self.threshold = max(np.percentile(self.largest, 99), self.least_share)

    def motion_to(self, grey):
        corners = cv2.goodFeaturesToTrack(self.grey, 150, 0.01, 5)
        if corners is None or len(corners) < 8:
            return np.eye(3)
        moved, _, _ = cv2.calcOpticalFlowPyrLK(self.grey, grey, corners, None)
        motion, _ = cv2.findHomography(corners, moved, cv2.RANSAC, 1.0)
        return np.eye(3) if motion is None else motion

    def changed(self, image):
        grey, size = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), image.shape[1::-1]
        motion = self.motion_to(grey) if self.earlier else None
        self.earlier = [(picture, motion @ pose) for picture, pose in self.earlier[-self.history :]]
        model = cv2.createBackgroundSubtractorMOG2(500, self.variance_threshold, False)
        known = np.zeros(grey.shape, bool)
        for count, (picture, pose) in enumerate(self.earlier, 1):
            inside = cv2.warpPerspective(np.full_like(grey, 255), pose, size) == 255
            aligned = cv2.warpPerspective(picture, pose, size)
            gain = np.median((grey[inside] + 1.0) / (aligned[inside].mean(axis=1) + 1))
            model.apply(cv2.convertScaleAbs(aligned, alpha=gain), learningRate=1 / count)
            known = inside if count == 1 else known
        changed = (model.apply(image, learningRate=0) == 255) & known
        self.grey = grey
        self.earlier.append((image, np.eye(3)))
        return cv2.medianBlur(changed.astype(np.uint8), 5)

    def __call__(self, beat):
        image = cv2.resize(beat.image, beat.detector.size, interpolation=cv2.INTER_AREA)
        largest, boxes = boxes_over(self.changed(image), self.threshold, beat.image)
        self.largest.append(largest)
        return bool(boxes), boxes


class Without:
    def __init__(self, beat, is_original=False, **parts):
        self.detector = ChangeDetector(beat.detector.size, DetectorParts(**parts))
        self.detector.is_original, self.arm = is_original, self.detector.arm

    def __call__(self, beat):
        self.detection = self.detector.see(beat.image, beat.done)
        return ours(self)


def compare(beat, others, minutes, intrusions, each_minute=lambda: None):
    beat.learn(lambda: [other(beat) for other in others.values()])
    for other in others.values():
        other.arm()
    tallies = contest(beat, [ours, *others.values()], minutes, intrusions, each_minute)
    for name, tally in zip(("Lobula", *others), tallies, strict=True):
        print(f"  {name}: {tally}", flush=True)


def panoramas():
    length = (4, 40) if "short" in sys.argv else (60, 80)
    for photo in PANORAMAS:
        print(photo.stem)
        compare(
            Beat(f"sim://room?seed=7&photo={photo}"),
            {"MOG2, compensated": CompensatedMog2()},
            *length,
        )


def ablation():
    print("DetectorParts left out, with the light switched each minute")
    beat = Beat(f"sim://room?seed=7&photo={SHARED_DATA}/panoramas/lebombo.png")
    others = {f"no {part}": Without(beat, **{part: False}) for part in vars(DetectorParts())}
    compare(
        beat,
        others | {"model alone": Without(beat, is_original=True)},
        *((2, 16) if "short" in sys.argv else (4, 40)),
        lambda: beat.room.cue("Switch the light"),
    )


class Aimless(Curiosity):
    def choose(self, allowed):
        return allowed[self._rng.integers(len(allowed))]


def explore(seed, curiosity=None):
    """Each step's action, situation and outcome, from the end of finding the pace."""
    beat, steps = Beat(f"sim://room?seed={seed}", seed=seed), []
    if curiosity:
        beat.patrol.curiosity = curiosity(list(beat.patrol.actions), beat.rng)
    while not beat.patrol.calibration.powers[2]:
        beat.step()
    beat.detector.model = model = ShuffledLinearModel()
    while beat.patrol.learned_share < 0.25:
        last = beat.detector.situation
        beat.step()
        before = last._replace(command=np.append(beat.done, last.command[:3]))
        steps.append(
            (
                before,
                beat.detector.situation.picture,
                copy.deepcopy(model) if len(steps) % 5 == 4 else None,
            )
        )
    return steps


def exploration(seeds=12):
    needed, still = {"progress": [], "random": []}, {"progress": [], "random": []}
    for seed in range(seeds):
        runs = {"progress": explore(seed), "random": explore(seed, Aimless)}
        # The test is a third run's, with each action weighing the same.
        by_action = {}
        for before, picture, _ in explore(seed, Rota):
            by_action.setdefault(tuple(before.command[:3].round(2)), []).append((before, picture))

        def error(model, by_action=by_action):
            errors = (
                [
                    np.mean((model.predict_picture(before) - after) ** 2)
                    for before, after in some[:6]
                ]
                for some in by_action.values()
            )
            return np.mean([np.mean(each) for each in errors])

        curves = {
            name: [error(model) for *_, model in steps if model] for name, steps in runs.items()
        }
        goal = 1.25 * max(curve[-1] for curve in curves.values())
        for name, curve in curves.items():
            needed[name].append(5 + 5 * int(np.argmax(np.array(curve) <= goal)))
            still[name].append(np.mean([not before.command[:3].any() for before, *_ in runs[name]]))
    for name, steps in needed.items():
        print(f"Exploring by {name}: {np.mean(steps):.0f} steps to the goal", end="; ")
        print(f"still before the flicker for {np.mean(still[name]):.0%} of the time")


class Rota(Curiosity):
    turn = 0

    def choose(self, allowed):
        self.turn += 3
        return allowed[self.turn % len(allowed)]


if __name__ == "__main__":
    use_one_core()
    cv2.setNumThreads(1)
    for part in (exploration, ablation, panoramas):
        if part.__name__ in sys.argv[1:] or set(sys.argv[1:]) <= {"short"}:
            part()
