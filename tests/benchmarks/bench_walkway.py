"""Labelling in the real window beside GrabCut. It needs a display."""

import io
import json
import time

import cv2
import numpy as np
import PIL.Image
import psutil
from PIL.PngImagePlugin import PngInfo

from lobula.controllers.walkway.store.migration import old_home
from lobula.drivers.sim.park import Park
from tests.benchmarks import desk
from tests.benchmarks.timing import SCRATCH, best_seconds, percentiles_ms, seconds
from tests.photos import path_mask

PICTURE = Park(np.random.default_rng(1)).read().image


def folder_of(name, count, size=(640, 480)):
    """Each photo ends in bytes of its own, so all are distinct without being encoded one by one."""
    (folder := SCRATCH / name).mkdir()
    PIL.Image.fromarray(cv2.resize(PICTURE, size)).save(file := io.BytesIO(), "JPEG")
    for number in range(count):
        padding = f"{name} {number}".encode()
        (folder / f"{number}.jpg").write_bytes(file.getvalue()[:-2] + padding + b"\xff\xd9")
    return folder


def opened(panel, folder):
    started_s, canvas = time.perf_counter(), panel.labelling.canvas
    before = canvas.editor
    panel.controller.open(folder)
    desk.run_until(lambda: canvas.editor not in (None, before))
    return time.perf_counter() - started_s


def clicks(panel, size):
    opened(panel, folder_of(str(size), 3, size))
    labeller, canvas, times_s = panel.controller.state.labeller, panel.labelling.canvas, []
    desk.run_until(lambda: len(labeller.suggester.assisted) == 2)
    for _ in range(30):
        for x, y, on in ((0.5, 0.9, True), (0.05, 0.4, False), (0.5, 0.5, True)):
            started_s = time.perf_counter()
            canvas.clicked.emit(x * size[0], y * size[1], on)
            canvas.repaint()
            times_s.append(time.perf_counter() - started_s)
            desk.run_for(0.15)
        for _ in range(3):
            panel.labelling.tool_box.undo.click()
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


def label_as_released(workspace, folder):
    """Every photo, as 0.2.0 stored its labels."""
    facts = {"version": 1, "state": "done", "action": "", "imported": False}
    (info := PngInfo()).add_text("lobula", json.dumps(facts))
    PIL.Image.fromarray(path_mask(0, (480, 640))).save(file := io.BytesIO(), "PNG", pnginfo=info)
    (home := old_home(workspace, folder.resolve())).mkdir(parents=True)
    (home / "photos.txt").write_text(f"{folder.resolve()}\n")
    for path in folder.iterdir():
        (home / f"{path.name}.png").write_bytes(file.getvalue())


def time_opening(panel, folder, case):
    started_s, shown_s = time.perf_counter(), opened(panel, folder)
    labeller = panel.controller.state.labeller
    desk.run_until(lambda: not labeller.statuses.unread)
    print(
        f"10,000 photos, {case}: open in {shown_s:.2f} s, and all are matched with "
        f"{len(labeller.states)} labels after {time.perf_counter() - started_s:.1f} s"
    )
    desk.run_for(1)


def large_folders(panel, workspace):
    """Cold is a folder that Lobula has not seen. The system has every file in its cache."""
    folder = folder_of("unlabelled", 10_000)
    time_opening(panel, folder, "unlabelled, cold")
    time_opening(panel, folder, "unlabelled, warm")
    label_as_released(workspace, folder := folder_of("labelled", 10_000))
    time_opening(panel, folder, "labelled by 0.2.0, and upgraded")
    time_opening(panel, folder, "labelled, warm")
    time_opening(panel, folder.rename(SCRATCH / "moved"), "labelled, cold after a move")


def jumps(panel):
    opened(panel, folder_of("jumps", 10_000))
    desk.run_until(lambda: not panel.controller.state.labeller.statuses.unread)
    before_mb = psutil.Process().memory_info().rss / 1e6
    for index in range(0, 10_000, 50):
        panel.controller.state.labeller.go_to(index)
        desk.run_for(0.05)
    print(f"Memory after 200 jumps: {psutil.Process().memory_info().rss / 1e6 - before_mb:+.0f} MB")


if __name__ == "__main__":
    with desk.window() as window:
        desk.enter(window, "Label")
        panel = window.docks["Walkway"].panel
        clicks(panel, (640, 480))
        grabcut()
        clicks(panel, (4000, 3000))
        large_folders(panel, window.station.workspace)
        jumps(panel)
