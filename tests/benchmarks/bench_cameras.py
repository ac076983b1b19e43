"""Eight 1080p cameras at 10 frames/s, with decoding, naming and clips: processor time and memory.

Each camera plays a quiet opening and then a visit, several times over. The argument is how often.
"""

import itertools
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import av
import cv2
import numpy as np
import psutil

from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.controllers.surveillance.method.change_detector import warm_up
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.workspace import Workspace
from lobula.drivers.registry import open_device
from tests.benchmarks.bench_surveillance import footage
from tests.benchmarks.timing import SCRATCH

CAMERAS, RATE_HZ, FRAMES, LEARN_FRAMES = 8, 10, 200, 100


def film(path):
    """H.264 at 4 Mbit/s, with sensor noise. Somebody is there for the last quarter."""
    noise = np.random.default_rng(0).integers(5, size=(7, 1080, 1920, 3), dtype=np.uint8)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", RATE_HZ, {"preset": "superfast", "bf": "0", "g": "20"})
        stream.width, stream.height, stream.bit_rate = 1920, 1080, 4_000_000
        for small, grain in zip(footage((480, 270))[130:][:FRAMES], itertools.cycle(noise)):
            image = cv2.add(cv2.resize(small, (1920, 1080)), grain)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        file.mux(stream.encode())
    return str(path)


def watch(video, store, rounds):
    with ExitStack() as stack:
        pipelines, options = [], WatchOptions(learn_frames=LEARN_FRAMES)
        for number in range(CAMERAS):
            camera = WatchedCamera(f"camera://{number}", f"Camera {number}", hurried=True)
            pipelines.append(stack.enter_context(closing(CameraPipeline(store, camera, options))))
            pipelines[-1].open()
        for turn in range(rounds):
            started_s, decoding_s = time.process_time(), 0.0
            sources = [open_device(video) for _ in pipelines]
            for frame in range(turn * FRAMES, (turn + 1) * FRAMES):
                for source, pipeline in zip(sources, pipelines, strict=True):
                    decoding_s -= time.thread_time()
                    reading = source.read()
                    decoding_s += time.thread_time()
                    pipeline.step(replace(reading, time_s=frame / RATE_HZ))
            cores = np.array([time.process_time() - started_s, decoding_s]) / (FRAMES / RATE_HZ)
            print(
                f"Round {turn + 1}: {cores[0]:.2f} cores, of which {cores[1]:.2f} read the video; "
                f"{psutil.Process().memory_info().rss / 1e6:.0f} MB; "
                f"{sum(each.alarms.count for each in pipelines)} alarms",
                *{fault for each in pipelines for fault in each.faults},
                flush=True,
            )
            for source in sources:
                source.close()


if __name__ == "__main__":
    warm_up()
    with closing(AlarmStore(Workspace.find(), lambda alarm: None)) as book:
        watch(film(SCRATCH / "camera.mp4"), book, int(sys.argv[1]) if sys.argv[1:] else 10)
