"""Carrying the first mask through real videos, in which people have outlined every frame."""

import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import PIL.Image

from lobula.controllers.progress import unwatched
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.propagation import propagate
from lobula.controllers.workspace import Workspace
from tests.support import SHARED_DATA

CLIPS = SHARED_DATA / "moving_objects"
FOR_SETTINGS = ("breakdance", "car-roundabout", "dog", "libby", "paragliding-launch")
"""The settings were chosen on these, so the others are scored unless clips are named."""


def read(file):
    with PIL.Image.open(file) as mask:
        return np.asarray(mask.convert("L")) > 0


def score(clip, scratch):
    """Each later frame's overlap, and whether it was marked as unsure or lost."""
    with zipfile.ZipFile(clip / "masks.zip") as packed:
        truth = [read(packed.open(name)) for name in sorted(packed.namelist())]
    PIL.Image.fromarray(truth[0]).save(first := scratch / "first.png")
    workspace, out = Workspace(scratch / "workspace"), scratch / clip.name
    started_s = time.process_time()
    summary = propagate(workspace, clip / "video.mp4", first, out, unwatched)
    spent_s, later = time.process_time() - started_s, range(1, len(truth))
    overlaps = [overlap(read(out / f"{frame:06d}.png"), truth[frame]) for frame in later]
    pasted = np.mean([overlap(truth[0], truth[frame]) for frame in later])
    print(
        f"{clip.name}, by {'optical flow' if summary.lacking else 'SAM'}: "
        f"IoU {np.mean(overlaps):.3f} (pasted {pasted:.3f}), "
        f"{spent_s / len(truth):.2f} s of processor time a frame",
        flush=True,
    )
    return overlaps, [frame in summary.unsure + summary.lost for frame in later]


def main():
    if not CLIPS.exists():
        print(f"Skipped, since there is no {CLIPS}.")
        return
    others = sorted(clip.name for clip in CLIPS.glob("*/") if clip.name not in FOR_SETTINGS)
    with tempfile.TemporaryDirectory() as scratch:
        scores = [score(CLIPS / name, Path(scratch)) for name in sys.argv[1:] or others]
    print(f"Mean IoU: {np.mean([np.mean(overlaps) for overlaps, _ in scores]):.3f}")
    overlaps, marked = (np.concatenate(each) for each in zip(*scores, strict=True))
    for name, chosen in (("Sure", ~marked), ("Unsure or lost", marked)):
        if chosen.any():
            print(f"{name}: {chosen.sum()} frames, IoU {overlaps[chosen].mean():.3f}")


if __name__ == "__main__":
    main()
