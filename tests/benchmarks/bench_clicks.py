"""What each step behind a click costs, with the real SAM and DINOv2, on every core."""

import subprocess
import sys
import time
from functools import partial

import cv2
import numpy as np
import PIL.Image

from lobula.controllers.pretrained.catalogue import DINO, SAM
from lobula.controllers.progress import unwatched
from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.prior import PriorLearner
from lobula.controllers.walkway.method.prompts import Click
from lobula.controllers.walkway.service import encoders
from lobula.controllers.walkway.service.decoder import SamDecoder
from lobula.drivers.sim.park import Park
from tests.benchmarks.timing import SCRATCH, percentiles_ms, seconds

PICTURE = Park(np.random.default_rng(1)).read().image
CLICKS = ((0.5, 0.9, True), (0.5, 0.6, False), (0.1, 0.3, True))


def timed(title, work):
    started_s, used_s = time.perf_counter(), time.process_time()
    result = work()
    wall_s, processor_s = time.perf_counter() - started_s, time.process_time() - used_s
    print(f"{title}: {wall_s * 1000:.0f} ms, and {processor_s * 1000:.0f} ms of processor time")
    return result


def clicks(title, clicker, size):
    prompts = [Click(int(x * size[0]), int(y * size[1]), on) for x, y, on in CLICKS]
    times_s, used_s = [], time.process_time()
    for _ in range(10):
        base = clicker.suggestion.classes > 0
        for count in range(1, len(prompts) + 1):
            times_s.append(seconds(partial(clicker.mask, base, prompts[:count], 1)))
    mean_ms = (time.process_time() - used_s) / len(times_s) * 1000
    print(f"  {title}: {percentiles_ms(times_s)}, and {mean_ms:.0f} ms of processor time")


def command():
    PIL.Image.fromarray(PICTURE).save(photo := SCRATCH / "photo.png")
    words = ["walkway", "click", photo, "--on", "50,50", "--out", SCRATCH / "mask.png"]
    click = partial(
        subprocess.run, [sys.executable, "-m", "lobula", *words], check=True, capture_output=True
    )
    click()
    print(f"The command, once its photo is encoded: {seconds(click):.2f} s")


if __name__ == "__main__":
    for model in (DINO, SAM):
        encoders.prepare(model, unwatched)
    (features,) = timed("Encoding by DINOv2", partial(encoders.encode, DINO, PICTURE, unwatched))
    arrays = timed("Encoding by SAM", partial(encoders.encode, SAM, PICTURE, unwatched))
    decode, learner = SamDecoder(unwatched).for_photo(arrays), PriorLearner()
    height, width = PICTURE.shape[:2]
    nothing, middle = np.zeros((height, width), bool), Click(width // 2, height - 5, True)
    label = Clicker(PICTURE, decode=decode).mask(nothing, [middle], 1).view(np.uint8)
    timed("Learning a label", partial(learner.learn, "photo", features, label))
    prior = timed("Fitting the prior", partial(learner.prior, features))
    for size in ((640, 480), (4000, 3000)):
        photo = cv2.resize(PICTURE, size)
        title = f"{size[0]} × {size[1]}, a suggestion"
        clicks("a click", timed(title, partial(Clicker, photo, prior, decode)), size)
        clicks("a click without SAM", Clicker(photo, prior), size)
    command()
