"""The score and the mask of every frame, as files for the user."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import PIL.Image

from lobula.controllers.outputs import Outputs, marked_png, picture
from lobula.controllers.surveillance.method.detection import Detection
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

FrameListener = Callable[[int, Detection, Callable[[], Image]], None]
"""Is given a frame's number, its detection, and a function that makes its mask."""

_HEADINGS = "frame,score,alarm,labels", "frame,score,alarm"
"""Today's, and that of 0.2.0."""
_MASK_SOFTWARE = "Lobula, intruders"


@contextlib.contextmanager
def writing_reports(
    outputs: Outputs, report: Path | None, masks: Path | None
) -> Iterator[FrameListener]:
    def note(number: int, detection: Detection, make_mask: Callable[[], Image]) -> None:
        if write:
            labels = " ".join(sorted({each.label for each in detection.intruders if each.label}))
            write(number, f"{detection.score:.3f}", int(bool(detection.intruders)), labels)
        if masks:
            mask = PIL.Image.fromarray(make_mask())
            try:
                masks.mkdir(parents=True, exist_ok=True)
                png = marked_png(mask, _MASK_SOFTWARE, compress_level=1)
                (masks / f"{number:06d}.png").write_bytes(png)
            except OSError as error:
                raise LobulaError(f"{masks} cannot be written: {error.strerror}.") from error

    if masks:
        outputs.series(masks, picture("mask of intruders", _MASK_SOFTWARE), r"\d{6,}\.png")
    rows = outputs.writing_csv(report, *_HEADINGS) if report else contextlib.nullcontext()
    with rows as write:
        yield note
