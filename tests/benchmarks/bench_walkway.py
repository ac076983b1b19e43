"""Labelling in the real window beside GrabCut, and driving on one core. It needs a display."""

import os
import time

import cv2
import numpy as np
import PIL.Image
import psutil

from controllers.walkway.follow import Follower
from drivers.sim.park import Park
from tests.benchmarks import desk
from tests.benchmarks.timing import SCRATCH, best_seconds, percentiles_ms, seconds, use_one_core

PICTURE = Park(np.random.default_rng(1)).read().image


def folder_of(count, size):
    (folder := SCRATCH / f"{count} of {size[0]}").mkdir()
    PIL.Image.fromarray(cv2.resize(PICTURE, size)).save(folder / "0.jpg")
    for number in range(1, count):
        os.link(folder / "0.jpg", folder / f"{number}.jpg")
    return folder


def opened(panel, folder):
    started_s, canvas = time.perf_counter(), panel.labelling.canvas
    before = canvas.sheet
    panel.controller.open(folder)
    desk.run_until(lambda: canvas.sheet not in (None, before))
    return time.perf_counter() - started_s


def clicks(panel, size):
    opened(panel, folder_of(3, size))
    labeller, canvas, times_s = panel.controller.labeller, panel.labelling.canvas, []
    desk.run_until(lambda: len(labeller._assisted) == 2)
    for _ in range(30):
        for x, y, on in ((0.5, 0.9, True), (0.05, 0.4, False), (0.5, 0.5, True)):
            started_s = time.perf_counter()
            canvas.clicked.emit(x * size[0], y * size[1], on)
            canvas.repaint()
            times_s.append(time.perf_counter() - started_s)
            desk.run_for(0.15)
        for _ in range(3):
            panel.labelling.undo.click()
    step_s = seconds(lambda: (labeller.step(1), panel.labelling.refresh(), canvas.repaint()))
    print(f"{size[0]} × {size[1]}, click to picture: {percentiles_ms(times_s)}")
    print(f"  to the next photo: {step_s * 1000:.0f} ms")


def grabcut():
    photo, seeds = cv2.resize(PICTURE, (640, 480)), np.full((480, 640), cv2.GC_PR_BGD, np.uint8)
    cv2.circle(seeds, (320, 430), 40, cv2.GC_FGD, cv2.FILLED)
    (time_s,) = best_seconds(
        lambda: cv2.grabCut(photo, seeds.copy(), None, None, None, 1, cv2.GC_INIT_WITH_MASK)
    )
    print(f"GrabCut, one iteration at 640 × 480: {time_s * 1000:.0f} ms")


def large_folder(panel):
    folder, before_mb = folder_of(10_000, (640, 480)), psutil.Process().memory_info().rss / 1e6
    print(f"10,000 photos open in {opened(panel, folder):.2f} s", end="")
    for index in range(0, 10_000, 50):
        panel.controller.labeller.go_to(index)
        desk.run_for(0.05)
    print(
        f"; memory after 200 jumps: {psutil.Process().memory_info().rss / 1e6 - before_mb:+.0f} MB"
    )


def driving():
    use_one_core()
    cv2.setNumThreads(1)
    follower, park = Follower("starter"), Park(np.random.default_rng(2))
    follower.prepare(park.description)
    readings = [park.read() for _ in range(200)]
    times_s = [
        seconds(lambda each=each: follower.step(each, park.description)) for each in readings
    ]
    print(f"a decision of the light model: {percentiles_ms(times_s)}")


if __name__ == "__main__":
    with desk.window() as window:
        window.layouts.switch("Label")
        desk.run_until(lambda: window.docks["Walkway"].panel)
        panel = window.docks["Walkway"].panel
        clicks(panel, (640, 480))
        grabcut()
        clicks(panel, (4000, 3000))
        large_folder(panel)
    driving()
