"""The tracker beside OpenCV's CSRT, on the clips that its settings were not chosen on.

With `moved`, from two slightly moved first boxes in place of the true one. With `tuning`, on the
other clips. With `alone`, without CSRT. Times are the processor's, and leave out decoding.
"""

import sys
import time

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.tracking.tracker import Tracker
from tests.support import SHARED_DATA

TUNING = "otb_basketball", "otb_crossing", "otb_liquor", "tlp_bike", "uav_wakeboard7"
HELD_OUT = "otb_car4", "otb_human3", "otb_jogging", "tlp_drone1", "uav_boat1", "uav_wakeboard10"
MOVES = [(1, -1, -1, 1), (-1, 1, 1, -1)] if "moved" in sys.argv else [(0, 0, 0, 0)]
MOVE_SHARE, WRONG_OVERLAP = 0.03, 0.1


def pictures(clip):
    if (clip / "img").is_dir():
        return [cv2.imread(str(path)) for path in sorted((clip / "img").iterdir())]
    video, frames = cv2.VideoCapture(str(clip / "video.mp4")), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame)
    return frames


def lobula(first, box):
    tracker = Tracker(Box(*box), waits=True)
    tracker.open()

    def update(image):
        return tracker.update(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).box

    update(first)
    return update


def csrt(first, box):
    tracker = cv2.TrackerCSRT.create()
    tracker.init(first, box)

    def update(image):
        found, box = tracker.update(image)
        return Box(*box) if found else None

    return update


def score(start, images, truth, move):
    """The mean overlap, the share of frames on the wrong thing, and milliseconds a frame."""
    true = truth[0].round()
    first = true + move * np.tile(np.maximum((true[2:] * MOVE_SHARE).round(), 1), 2)
    update, started_s = start(images[0], first.astype(int).tolist()), time.process_time()
    boxes = [Box(*first), *map(update, images[1:])]
    taken_ms = (time.process_time() - started_s) / len(images) * 1000
    pairs = zip(boxes, truth, strict=True)
    overlaps = np.array([box.overlap(Box(*row)) if box else 0 for box, row in pairs])
    wrong = (overlaps < WRONG_OVERLAP) & [box is not None for box in boxes]
    return overlaps.mean(), wrong.mean(), taken_ms


def show(title, name, scores):
    overlap, wrong, taken_ms = np.mean(scores, axis=0)
    print(
        f"{title:16} {name:7} IoU {overlap:.2f}, wrong {wrong:.1%}, {taken_ms:.1f} ms", flush=True
    )


if not (SHARED_DATA / "track").is_dir():
    print("The footage is absent.")
    sys.exit()
cv2.setNumThreads(1)
totals = {each: [] for each in ([lobula] if "alone" in sys.argv else [lobula, csrt])}
for clip_name in TUNING if "tuning" in sys.argv else HELD_OUT:
    folder = SHARED_DATA / "track" / clip_name
    film = pictures(folder), np.loadtxt(folder / "groundtruth.txt", delimiter=",")
    for tracker_of, total in totals.items():
        total += (runs := [score(tracker_of, *film, move) for move in MOVES])
        show(clip_name, tracker_of.__name__, runs)
for tracker_of, total in totals.items():
    show("All", tracker_of.__name__, total)
