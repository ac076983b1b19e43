"""Every command that does work, from start to exit, on a usual input and on ten times as much.

`python -m tests.benchmarks.bench_commands WORD ...` runs the lines that have one of those words.
"""

import subprocess
import sys

import cv2

from lobula.drivers.registry import open_device
from tests.benchmarks.timing import SCRATCH, seconds
from tests.controllers.teaching.test_tubs import write_tub
from tests.photos import path_mask, path_photo
from tests.support import LOBULA, write_video

# Each has the usual amount, and `{n}` is that or ten times that. Later ones use what earlier made.
LINES = (
    (24, "evolve sim://khepera --generations {n} --out pilot.json"),
    (5, "evolve sim://rover --generations {n} --out rover.json"),
    (100, "evaluate khepera sim://khepera --trials {n} --trace trace.csv"),
    (1, "evaluate rover sim://rover --trials {n}"),
    (10, "pilot khepera sim://khepera --seconds {n} --spikes spikes.csv"),
    (60, "drive sim://khepera --left 1 --right 1 --seconds {n} --record drive{n}.mcap"),
    (12, "walkway render --frames {n} --out park{n}"),
    (12, "walkway segment starter park{n}/images --out masks{n}"),
    (12, "walkway score starter park{n}"),
    (12, "walkway prelabel starter park{n}/images"),
    (12, "walkway import park{n} park{n}"),
    (12, "walkway export park{n} --format yolo --out yolo{n}"),
    (12, "walkway suggest park{n}/images/park0000_0.jpg --out suggested.png"),
    (12, "walkway train park{n} --light --out light.onnx"),
    (1, "walkway click megapixels{n}.jpg --on 500,700 --out clicked.png"),
    (5, "walkway propagate room{n}.mp4 --mask first.png --out carried{n}"),
    (300, "watch room{n}.mp4 --learn-frames 100 --report watch.csv"),
    (300, "track room{n}.mp4 --box 40,40,60,60 --report track.csv"),
    (3, "gimbal learn sim://gimbal --episodes {n} --out policy.onnx"),
    (20, "gimbal compare starter sim://gimbal --trials {n} --report errors.csv"),
    (3, "teach demonstrate sim://door --episodes {n} --out door{n}"),
    (3, "teach learn door{n} --out door.skill"),
    (3, "teach run door.skill sim://door --trials {n}"),
    (1000, "teach import tub{n} --out laps{n}"),
    (10, "teach demonstrate sim://route?length={n} --walk --out walk{n}"),
    (10, "teach learn walk{n} --out route{n}.skill"),
    (10, "teach run route{n}.skill walk{n} --decisions decisions.csv"),
)
SIMPLE = ("--help", "runs", "alarms", "cameras", "models", "doctor", "devices --no-bluetooth")
OF_ONE_SIZE = ("silence khepera", "chip khepera --out pilot.c", "rover --out my-rover")


def timed(line):
    return seconds(
        lambda: subprocess.run(
            [*LOBULA, *line.split()], cwd=SCRATCH, check=True, capture_output=True
        )
    )


def is_wanted(line):
    return not sys.argv[1:] or not set(sys.argv[1:]).isdisjoint(line.split())


def make_inputs():
    room = open_device("sim://room?mount=fixed")
    pictures = [room.read().image for _ in range(300)]
    cv2.imwrite(SCRATCH / "first.png", path_mask(size=(240, 320)).astype("u1") * 255)
    for factor in (1, 10):
        write_video(SCRATCH / f"room{300 * factor}.mp4", pictures * factor)
        write_video(SCRATCH / f"room{5 * factor}.mp4", pictures[: 5 * factor])
        write_tub(SCRATCH / f"tub{1000 * factor}", 1000 * factor)
        side_px = round(1000 * factor**0.5)
        cv2.imwrite(SCRATCH / f"megapixels{factor}.jpg", path_photo(size=(side_px, side_px)))


make_inputs()
for simple in filter(is_wanted, SIMPLE + OF_ONE_SIZE):
    print(f"{simple}: {timed(simple):.1f} s", flush=True)
for amount, template in LINES:
    if is_wanted(template):
        usual_s, large_s = (timed(template.format(n=amount * factor)) for factor in (1, 10))
        line = template.format(n=amount)
        print(f"{line}: {usual_s:.1f} s, and {large_s:.1f} s at ten times", flush=True)
