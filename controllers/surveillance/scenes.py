"""A learned scene on disk."""

from pathlib import Path
from typing import Any

import numpy as np

from lobula.controllers.surveillance.geometry import Size
from lobula.controllers.surveillance.patrol import Habits
from lobula.controllers.surveillance.sentry import Sentry
from lobula.controllers.surveillance.view import View
from lobula.drivers.arrays import reading_arrays, write_arrays

VERSION = 1

_SUMS = ("weights", "first", "products", "squares")


def copy_of(sentry: Sentry, habits: Habits) -> dict[str, Any]:
    """Quick, so that the job can go on while another thread writes it."""
    atlas, model = sentry.atlas, sentry.model
    arrays: dict[str, Any] = {
        "size": sentry.size,
        "threshold": sentry.calibrated,
        "views": list(atlas.views),
        "pose": atlas.pose,
        "powers": habits.powers,
        "advance_sign": habits.advance_sign,
        "has_learned": habits.has_learned,
        "centres": model.centres,
    }
    for name, regression in (("pixels", model.pixels), ("motions", model.motions)):
        arrays |= {f"{name}.{part}": getattr(regression, part) for part in _SUMS}
    for number, view in atlas.views.items():
        links = [(other, *link.ravel()) for other, link in view.links.items()]
        arrays |= {f"{number}.{part}": getattr(view, part) for part in ("memory", "light", "zones")}
        arrays[f"{number}.links"] = np.reshape(links, (-1, 10))
    return {name: np.array(value) for name, value in arrays.items()}


def write(path: Path, arrays: dict[str, Any]) -> None:
    write_arrays(path, VERSION, arrays)


def read(path: Path) -> tuple[Sentry, Habits]:
    """The sentry is armed."""
    with reading_arrays(path, VERSION, "a learned scene") as stored:
        return _restored(stored)


def _restored(stored: Any) -> tuple[Sentry, Habits]:
    sentry = Sentry(Size(*stored["size"].tolist()))
    sentry.armed, sentry.calibrated = True, float(stored["threshold"])
    model, atlas = sentry.model, sentry.atlas
    model.centres = stored["centres"]
    for name, regression in (("pixels", model.pixels), ("motions", model.motions)):
        for part in _SUMS:
            getattr(regression, part)[:] = stored[f"{name}.{part}"]
    atlas.views.clear()
    for number in stored["views"].tolist():
        view = View(number, sentry.size)
        for part in ("memory", "light", "zones"):
            getattr(view, part)[:] = stored[f"{number}.{part}"]
        view.links = {int(row[0]): row[1:].reshape(3, 3) for row in stored[f"{number}.links"]}
        atlas.enter(view, stored["pose"])
    return sentry, Habits(
        stored["powers"], float(stored["advance_sign"]), bool(stored["has_learned"])
    )
