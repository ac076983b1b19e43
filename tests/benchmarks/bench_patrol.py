"""Surveillance while turning: against MOG2, with parts left out, and how it explores."""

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


class Calibrated:
    """Alarms when its largest blob is a fifth above the largest late in learning."""

    def __init__(self):
        self.largest, self.threshold = [], np.inf

    def arm(self):
        self.threshold = max(1.2 * max(self.largest[len(self.largest) // 2 :]), 0.001)

    def __call__(self, beat):
        largest, boxes = boxes_over(self.changed(beat), self.threshold, beat.image)
        self.largest.append(largest)
        return bool(boxes), boxes


class Mog2(Calibrated):
    def __init__(self):
        super().__init__()
        self.model = cv2.createBackgroundSubtractorMOG2()

    def changed(self, beat):
        return cv2.medianBlur((self.model.apply(beat.image) == 255).astype(np.uint8), 5)


class ModelAlone(Calibrated):
    """The original method: the error of the one-step prediction."""

    last = None

    def changed(self, beat):
        now, last = beat.detector.situation, self.last or beat.detector.situation
        self.last = now
        before = last._replace(command=np.append(beat.done, last.command[:3]))
        return abs(beat.detector.model.predict_picture(before) - now.picture) > 0.15


class Without:
    def __init__(self, beat, **parts):
        self.detector = ChangeDetector(beat.detector.size, DetectorParts(**parts))
        self.arm = self.detector.arm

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
    for photo in PANORAMAS:
        print(photo.stem)
        compare(Beat(f"sim://room?seed=7&photo={photo}"), {"MOG2": Mog2()}, 60, 80)


def ablation():
    print("DetectorParts left out, with the light switched each minute")
    beat = Beat(f"sim://room?seed=7&photo={SHARED_DATA}/panoramas/lebombo.png")
    others = {f"no {part}": Without(beat, **{part: False}) for part in vars(DetectorParts())}
    compare(
        beat,
        others | {"model alone": ModelAlone()},
        4,
        40,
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
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
