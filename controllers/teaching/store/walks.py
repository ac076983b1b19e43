"""The pictures of one walk along a route: a video, a folder of photos, or a recording."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import PIL.Image

from lobula.controllers.camera_checks import check_picture
from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.cameras.files import open_path, pictures_in
from lobula.drivers.device import Image
from lobula.drivers.files import replacing

_LEAST_GAP_S = 0.09  # a walker gets no more than 15 cm in that time


def read_walk(source: Path, report: Report) -> Iterator[tuple[int, Image]]:
    """Up to ten pictures a second, upright, each with its number among all of them."""
    last_s = -math.inf
    with contextlib.closing(open_path(Address.parse(str(source.absolute())))) as walk:
        name = walk.description.name
        for number, (time_s, image) in enumerate(pictures_in(walk)):
            if abs(time_s - last_s) >= _LEAST_GAP_S:
                report(Progress(last_s := time_s, walk.duration_s, f"Following {name}"))
                check_picture(image, name)
                yield number, image


def write_walk(folder: Path, pictures: Iterable[Image], workspace: Workspace) -> list[Path]:
    """Into a new folder, as photos."""
    Outputs(workspace).new_folder(folder)
    paths = []
    for number, picture in enumerate(pictures):
        paths.append(folder / f"{number:04}.jpg")
        with replacing(paths[-1]) as draft:
            PIL.Image.fromarray(picture).save(draft, quality=90)
    return paths
