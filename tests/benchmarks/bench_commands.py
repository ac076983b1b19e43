"""Every command that does work, from start to exit, on a usual input and on ten times as much."""

import subprocess

from lobula.drivers.registry import open_device
from tests.benchmarks.timing import SCRATCH, seconds
from tests.support import LOBULA, write_video

# Each has the usual amount, and `{n}` is that or ten times that. Later ones use what earlier made.
LINES = (
    (30, "evolve sim://khepera --recipe paper --generations {n} --out pilot.json"),
    (100, "evaluate pilot.json sim://khepera --trials {n} --trace trace.csv"),
    (60, "drive sim://khepera --left 1 --right 1 --seconds {n} --record drive{n}.mcap"),
    (30, "walkway render --frames {n} --out park{n}"),
    (30, "walkway segment starter park{n}/images --out masks{n}"),
    (300, "watch room{n}.mp4 --learn-frames 100 --report watch.csv"),
    (300, "track room{n}.mp4 --box 40,40,60,60 --report track.csv"),
    (6, "gimbal learn sim://gimbal --episodes {n} --out policy.onnx"),
    (20, "gimbal compare starter sim://gimbal --trials {n} --report errors.csv"),
    (3, "teach demonstrate sim://door --episodes {n} --out door{n}"),
    (3, "teach learn door{n} --out door.skill --no-pretrained"),
    (3, "teach generate door{n} --kind colour --out extractors"),
    (3, "teach run door.skill sim://door --trials {n}"),
)


def timed(line):
    return seconds(
        lambda: subprocess.run(
            [*LOBULA, *line.split()], cwd=SCRATCH, check=True, capture_output=True
        )
    )


room = open_device("sim://room?mount=fixed")
pictures = [room.read().image for _ in range(300)]
for repeats in (1, 10):
    write_video(SCRATCH / f"room{300 * repeats}.mp4", pictures * repeats)
for simple in ("--help", "runs", "alarms", "doctor", "devices --no-bluetooth"):
    print(f"{simple}: {timed(simple):.1f} s", flush=True)
for amount, template in LINES:
    usual_s, large_s = (timed(template.format(n=amount * factor)) for factor in (1, 10))
    print(
        f"{template.format(n=amount)}: {usual_s:.1f} s, and {large_s:.1f} s at ten times",
        flush=True,
    )
