"""The pretrained models on one core, in processor time.

SAM's encoder is timed beside PyTorch's if TORCH_PYTHON names a Python that has PyTorch and
transformers, or if this one has them.
"""

import os
import subprocess
import sys
import time

from tests.benchmarks.timing import use_one_core

use_one_core()

IN_PYTORCH = """
import time, torch, transformers
torch.set_num_threads(1)
torch.set_grad_enabled(False)
model = transformers.Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny")
for _ in range(3):
    started_s = time.process_time()
    model.get_image_embeddings(torch.rand(1, 3, 1024, 1024))
    print(time.process_time() - started_s)
"""


def timed(name, work, *arguments, rounds=3):
    times_s = []
    for _ in range(rounds):
        started_s = time.process_time()
        work(*arguments)
        times_s.append(time.process_time() - started_s)
    print(f"{name}: {min(times_s) * 1000:.0f} ms", flush=True)
    return min(times_s)


def compare_with_pytorch(ours_s):
    python = os.environ.get("TORCH_PYTHON", sys.executable)
    done = subprocess.run([python, "-c", IN_PYTORCH], capture_output=True, text=True)
    if done.returncode:
        print(f"PyTorch was not timed: {done.stderr.strip().splitlines()[-1]}")
        return
    theirs_s = min(map(float, done.stdout.split()))
    print(f"PyTorch's encoder: {theirs_s * 1000:.0f} ms. Ours takes {ours_s / theirs_s:.2f} of it.")


def main():
    from lobula.controllers.pretrained.detr import DetrDetector
    from lobula.controllers.pretrained.dino import Dino
    from lobula.controllers.pretrained.sam import Sam, SamPoint, VideoSam
    from tests.outside.pretrained_reference import disc, picture

    photo, sam = picture(720, 960), Sam(threads=1)
    compare_with_pytorch(timed("SAM, encoding at 1024 px", sam.encode, photo))
    timed("SAM, a click", sam.decode, sam.encode(photo), [SamPoint(380, 360)], rounds=10)

    video = VideoSam(threads=1)
    timed(f"SAM, encoding at {video.size_px} px", video.encode, photo)
    encoding = video.encode(photo)
    memory = video.remember(encoding, disc(720, 960), 0)
    for count in (1, 6):
        name = f"SAM, following with {count} recent frames"
        timed(name, video.follow, encoding, 1, [memory], [memory] * count)

    timed("DINOv2, 27 × 36 patches", Dino(threads=1), photo, 27, 36)
    for size_px in (224, 320):
        timed(f"DETR, {size_px} px square", DetrDetector(size_px), picture(200, 200))


main()
