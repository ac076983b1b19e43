"""Following the park's paths: a decision's time, both seasons beside the grey filter, obstacles.

Give a number of trials for steadier figures, and an ONNX file to try in place of the starter model.
"""

import sys
import time

import cv2
import numpy as np

from lobula.controllers.loop import run_offline
from lobula.controllers.walkway.job import WalkwayFollower
from lobula.controllers.walkway.method.course import Caution
from lobula.controllers.walkway.service.park import (
    LENGTH_M,
    distance_m,
    render_dataset,
    trial_park,
)
from lobula.controllers.walkway.service.training import train
from lobula.controllers.walkway.store.datasets import from_dataset
from lobula.drivers.device import STOP, Reading
from lobula.drivers.sim.catalogue import SEASONS
from lobula.drivers.sim.park import BOX, PERSON
from tests.benchmarks.timing import SCRATCH, percentiles_ms, use_one_core

SEED = 12
HEEDLESS = Caution(least_ground=0, least_reach=1, most_blocked=1, ground_width=1, calm_steps=0)
"""The grey filter was published with no stop for obstacles, and a shadow looks like one to it."""


class RecalibratedGrey(WalkwayFollower):
    """The filter at its best: on the whole picture, and set by the ground ahead in each frame."""

    def step(self, reading, description):
        self._segmenter._brightness = float(np.median(reading.image[-40:, 120:200]))
        return super().step(Reading(cv2.resize(reading.image, (240, 240))), description)


def decisions(title, model):
    follower, park = WalkwayFollower(model, trusted=True), trial_park(SEED, 0, SEASONS[0])
    follower.prepare(park.description)
    times_s = []
    for reading in (park.read() for _ in range(100)):
        started_s = time.process_time()
        follower.step(reading, park.description)
        times_s.append(time.process_time() - started_s)
    print(f"a whole decision of the {title} model: {percentiles_ms(times_s)}")


def paths(title, new_follower, trials):
    for season in SEASONS:
        parks = (trial_park(SEED, trial, season) for trial in range(trials))
        ends = [(distance_m(park, new_follower()), park.is_off_path) for park in parks]
        distances_m, left = np.array(ends).T
        print(
            f"{title}, {season}: {(distances_m >= LENGTH_M).sum()} of {trials} completed, "
            f"{left.sum():.0f} left the path, {distances_m.mean():.0f} m on average"
        )


def obstacles(model, trials):
    """Each appears 2.5 m ahead of the moving rover, up to 0.4 m beside the path's middle."""
    for kind in (PERSON, BOX):
        clearances_m, stops = [], 0
        for trial in range(trials):
            park, nearest_m = trial_park(SEED, trial, SEASONS[trial % 2]), np.inf
            drive = run_offline(WalkwayFollower(model, trusted=True), park, 7)
            for step, (_, command) in enumerate(drive):
                if step == 15:
                    park.obstruct(kind, 2.5, np.random.default_rng(trial).uniform(-0.4, 0.4))
                nearest_m, is_standing = min(nearest_m, park.clearance_m), command == STOP
            clearances_m.append(nearest_m)
            stops += is_standing
        print(
            f"{kind}: {stops} of {trials} stopped, {sum(each < 0 for each in clearances_m)} "
            f"touched, median clearance {np.median(clearances_m):.2f} m"
        )


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2
    chosen = sys.argv[2] if sys.argv[2:] else "starter"
    render_dataset(SCRATCH / "park", 2, 2, 0)
    (light := SCRATCH / "light.onnx").write_bytes(
        train(from_dataset(SCRATCH / "park"), "light").onnx
    )
    use_one_core()
    cv2.setNumThreads(1)
    decisions("light", light)
    decisions("starter", "starter")
    paths(chosen, lambda: WalkwayFollower(chosen, trusted=True), count)
    paths("grey filter", lambda: WalkwayFollower("grey"), count)
    paths("grey filter, heedless", lambda: WalkwayFollower("grey", caution=HEEDLESS), count)
    paths("the same, recalibrated", lambda: RecalibratedGrey("grey", caution=HEEDLESS), count)
    obstacles(chosen, 2 * count)
