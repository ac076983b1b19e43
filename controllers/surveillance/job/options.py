"""What to watch, and how."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lobula.drivers.address import Address

if TYPE_CHECKING:
    from lobula.controllers.pretrained.detector import Detector
    from lobula.controllers.surveillance.store.frame_reports import FrameListener


@dataclass(frozen=True)
class WatchedCamera:
    """Where the pictures come from."""

    address: str
    name: str
    is_live: bool = True
    """A live camera's scene is saved. A file is learned anew each time."""
    hurried: bool = False


@dataclass(frozen=True)
class WatchOptions:
    """Each choice that is left out follows the workspace's settings."""

    patrols: bool = True
    seconds: float = math.inf
    learn_frames: int | None = None
    relearn: bool = False
    sensitivity: int | None = None
    mqtt: Address | None = None
    webhook: Address | None = None
    on_frame: "FrameListener | None" = None
    phone: Address | None = None
    detector: "Detector | None" = None
    """Names intruders, in place of DETR."""
    original: bool = False
    """The Shuffled Linear Model alone finds change."""
    follows: bool | None = None
    """A patrol turns after an intruder."""
